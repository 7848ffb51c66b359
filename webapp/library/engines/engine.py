"""A detector and an embedder, and keeping them in memory."""

import zipfile
import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

from facecore.detectors import Detector
from facecore.embedders import Embedder
from webapp.errors import UserError
from webapp.library.engines.registry import Method as Method

UNREADABLE_MODEL = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Engine:
    detector: Method
    embedder: Method


def load_detector(method: Method) -> Detector:
    return cast(Detector, _load(method))


def load_embedder(method: Method) -> Embedder:
    return cast(Embedder, _load(method))


def _load(method: Method) -> Detector | Embedder:
    try:
        status = method.trained.stat() if method.trained else None  # a restore puts other models under the same names
        return _loaded(method, status and (status.st_ino, status.st_size, status.st_mtime_ns))
    except Exception as error:  # onnxruntime's errors share no base class
        # A `UserError` stops the scan. Any other would be blamed on each photo in turn.
        if method.trained and isinstance(error, UNREADABLE_MODEL):
            problem = f"The trained model {method.trained.name} is missing or damaged."
            raise UserError(f"{problem} Switch to another version on the Train page, or train anew.") from error
        raise UserError(f"{method.name} could not be loaded: {error}") from error


@lru_cache(maxsize=6)
def _loaded(method: Method, stamp: object) -> Detector | Embedder:
    return method.model.load(method)
