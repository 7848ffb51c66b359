"""A detector and an embedder, named in a form that can be sent to another process."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from platformdirs import user_cache_path

from facecore.detectors import Detector
from facecore.embedders import Embedder
from webapp.errors import UserError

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


@contextmanager
def _loading(method: Method) -> Iterator[None]:
    """A network that cannot be loaded stops the scan; any other error would be blamed on each photo in turn."""
    try:
        yield
    except Exception as error:  # onnxruntime's errors share no base class
        raise UserError(f"{method.name} could not be loaded: {error}") from error


@lru_cache(maxsize=4)
def load_detector(method: Method) -> Detector:
    if method.trained:
        try:
            return _trained_detector(method, method.trained)
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            problem = f"The trained model {method.trained.name} is missing or damaged."
            raise UserError(f"{problem} Switch to another version on the Train page, or train anew.") from error
    if method.network:
        from facecore.detectors.yunet import YuNet

        with _loading(method):
            return YuNet(method.network, _prepared_networks())
    from facecore.detectors.window import WindowDetector

    return WindowDetector.starter()


def _trained_detector(method: Method, path: Path) -> Detector:
    if method.network:
        from facecore.detectors.rescoring import Rescored

        return Rescored.load(path, load_detector(Method(method.name, method.network)))
    if method.name == "faceness":
        from facecore.detectors.faceness import FacenessDetector

        return FacenessDetector.load(path)
    from facecore.detectors.window import WindowDetector

    return WindowDetector.load(path)


@lru_cache(maxsize=2)
def load_embedder(method: Method) -> Embedder:
    if method.network:
        from facecore.embedders.sface import SFace

        with _loading(method):
            return SFace(method.network, _prepared_networks())
    from facecore.embedders.eigenfaces import Eigenfaces

    return Eigenfaces()
