"""Placeholder for `formats` to replace."""

from webapp.formats.labels import FaceLabel
from webapp.models import Photo


def absorb(photo: Photo, labels: list[FaceLabel]) -> None:
    pass
