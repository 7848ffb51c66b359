"""A detector and an embedder, named in a form that can be sent to another process."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from platformdirs import user_cache_path

from facecore.detectors import Detector
from facecore.embedders import Embedder

DETECTORS = ("yunet", "window", "faceness")
EMBEDDERS = ("sface", "eigenfaces")


@dataclass(frozen=True)
class Method:
    name: str
    network: Path | None = None  # a published ONNX file
    trained: Path | None = None  # a version trained in this library

    @property
    def signature(self) -> str:
        """Changes when the results would."""
        return f"{self.name}:{self.trained.stem}" if self.trained else self.name


@dataclass(frozen=True)
class Engine:
    detector: Method
    embedder: Method


def _prepared_networks() -> Path:
    return user_cache_path("facealbum", appauthor=False, ensure_exists=True)


@lru_cache(maxsize=4)
def load_detector(method: Method) -> Detector:
    if method.network:
        from facecore.detectors.yunet import YuNet

        if method.trained:
            from facecore.detectors.rescoring import Rescored

            return Rescored.load(method.trained, load_detector(Method(method.name, method.network)))
        return YuNet(method.network, _prepared_networks())
    if method.name == "faceness" and method.trained:
        from facecore.detectors.faceness import FacenessDetector

        return FacenessDetector.load(method.trained)
    from facecore.detectors.window import WindowDetector

    return WindowDetector.load(method.trained) if method.trained else WindowDetector.starter()


@lru_cache(maxsize=2)
def load_embedder(method: Method) -> Embedder:
    if method.network:
        from facecore.embedders.sface import SFace

        return SFace(method.network, _prepared_networks())
    from facecore.embedders.eigenfaces import Eigenfaces

    return Eigenfaces()
