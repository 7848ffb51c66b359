"""Find faces by skin colour times eigenface fit (Veino, 2004)."""

from facecore.detectors.faceness.detector import FacenessDetector
from facecore.detectors.faceness.settings import PUBLISHED, Settings
from facecore.detectors.faceness.training import train

__all__ = ["PUBLISHED", "FacenessDetector", "Settings", "train"]
