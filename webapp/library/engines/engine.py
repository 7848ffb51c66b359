"""A detector and an embedder, named in a form that can be sent to another process, and loading them."""

import zipfile
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from facecore.detectors import Detector
from facecore.embedders import Embedder
from facecore.embedders.arcface import ArcFace, Preprocessing
from facecore.networks.published import prepared_networks
from webapp.errors import UserError
from webapp.library.core.store import active_library
from webapp.library.engines.registry import MODELS, code

UNREADABLE_MODEL = (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Method:
    name: str
    network: Path | None = None  # an ONNX file
    trained: Path | None = None  # a version trained in this library
    preprocessing: tuple[str, str] | None = None  # of a network that the user added: its pixel range and channels

    @property
    def signature(self) -> str:
        """Changes when the results would."""
        return f"{self.name}:{self.trained.stem}" if self.trained else self.name


@dataclass(frozen=True)
class Engine:
    detector: Method
    embedder: Method


class _Loaded:
    """The models in memory: each library has its own, and so has each worker process."""

    def __init__(self) -> None:
        self.get = lru_cache(maxsize=6)(lambda method, stamp: _make(method))


_in_worker = _Loaded()


def load_detector(method: Method) -> Detector:
    detector: Detector = _load(method)
    return detector


def load_embedder(method: Method) -> Embedder:
    embedder: Embedder = _load(method)
    return embedder


def _load(method: Method) -> Any:
    library = active_library.get(None)
    loaded = library.state(_Loaded) if library else _in_worker
    if not method.trained:
        return loaded.get(method, None)
    try:
        status = method.trained.stat()  # a restore puts other models under the same names
        return loaded.get(method, (status.st_ino, status.st_size, status.st_mtime_ns))
    except UNREADABLE_MODEL as error:
        problem = f"The trained model {method.trained.name} is missing or damaged."
        raise UserError(f"{problem} Switch to another version on the Train page, or train anew.") from error


def _make(method: Method) -> Any:
    if method.trained:
        plain = [_load(replace(method, trained=None))] if method.network else []
        return code(MODELS[method.name].trained_loader)(method.trained, *plain)
    if not method.network:
        return code(MODELS[method.name].loader)()
    try:
        if method.preprocessing:
            return ArcFace(method.network, Preprocessing(*method.preprocessing), method.name)
        return code(MODELS[method.name].loader)(method.network, prepared_networks())
    except Exception as error:  # onnxruntime's errors share no base class
        # A `UserError` stops the scan. Any other would be blamed on each photo in turn.
        raise UserError(f"{method.name} could not be loaded: {error}") from error
