"""The detector for those who bring their own boxes."""

from facecore.detectors import Detector

NoDetector = Detector
