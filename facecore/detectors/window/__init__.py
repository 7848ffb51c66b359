"""A neural network over a sliding window (Brimblecombe, after Rowley, Baluja and Kanade)."""

from facecore.detectors.window.detector import WindowDetector
from facecore.detectors.window.features import corrected, oval_mask
from facecore.detectors.window.learning import train
from facecore.detectors.window.settings import ALGORITHMS, PUBLISHED, Settings

__all__ = ["ALGORITHMS", "PUBLISHED", "Settings", "WindowDetector", "corrected", "oval_mask", "train"]
