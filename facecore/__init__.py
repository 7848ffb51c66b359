"""Finding, describing and grouping faces: arrays in, arrays out. `docs/facecore.md` has examples."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from facecore.api import Descriptions, Doubt, audit_names, describe_faces, find_faces, group_faces
    from facecore.detections import Detection, Detections

__all__ = [
    "Descriptions",
    "Detection",
    "Detections",
    "Doubt",
    "audit_names",
    "describe_faces",
    "find_faces",
    "group_faces",
]

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        """The public names are imported on first use, since every process of the app imports this package."""
        if name not in __all__:
            raise AttributeError(f"module 'facecore' has no attribute {name!r}")
        return getattr(import_module("facecore.detections" if name == "Detection" else "facecore.api"), name)


def __dir__() -> list[str]:
    return __all__
