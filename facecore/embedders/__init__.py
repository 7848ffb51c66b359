"""Embedders describe a face as a vector."""

from dataclasses import dataclass
from typing import Protocol

from facecore.arrays import Floats
from facecore.detections import Detections
from facecore.picture import Picture


@dataclass(frozen=True)
class Descriptions:
    vectors: Floats  # (n, d), unit length; comparable only with the same embedder's
    quality: Floats  # (n,): 0 for a tiny or blurred face, 1 for a clear one


class Embedder(Protocol):
    name: str

    def describe(self, picture: Picture, faces: Detections) -> Descriptions: ...
