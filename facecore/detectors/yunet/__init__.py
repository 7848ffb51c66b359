"""YuNet (Wu, Peng and Yu, 2023), a small network that sees roughly upright faces of about 10 to 300 pixels."""

from facecore.detectors.yunet.detector import YuNet

__all__ = ["YuNet"]
