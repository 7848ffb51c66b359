"""One photo, as each detector sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from facecore.arrays import Floats, Pixels
from facecore.detectors.faceness.detector import Maps
from facecore.masks import face_mask
from webapp.library.catalog import photos, previews
from webapp.library.core.store import Library
from webapp.library.datasets import proposals
from webapp.library.lab import drawing
from webapp.library.lab.contenders import Contender, candidates, highest_score
from webapp.library.lab.models import faceness_of, points_of
from webapp.models import Face, Photo

MOST_BOXES = 150
MASK_SIDE = 480
BRIGHTEST_SKIN = 1.5  # of the colour map, on which typical skin is 1


@dataclass(frozen=True)
class DetectorResult:
    contender: Contender
    threshold: float
    boxes: Floats
    scores: Floats


def findings(library: Library, photo: Photo, contenders: list[Contender]) -> list[DetectorResult]:
    picture, found = photos.open_original(photo).picture, []
    for contender in contenders:
        if stored := contender.proposal_set:
            nothing = np.empty((0, 4)), np.empty(0)
            threshold, (boxes, scores) = (
                stored.threshold,
                proposals.on_photos(stored, [photo.id]).get(photo.id, nothing),
            )
        else:
            detector = contender.load(library)
            threshold, (boxes, scores) = detector.threshold, candidates(detector, picture)
        found.append(DetectorResult(contender, threshold, boxes[:MOST_BOXES], scores[:MOST_BOXES]))
    return found


def mask(photo: Photo) -> Pixels:
    """White where the library has a face."""
    scale = MASK_SIDE / max(photo.width, photo.height)
    live = Face.select().where(Face.photo == photo, Face.live == 1)
    points = np.array([points_of(face) for face in live]).reshape(-1, 3, 2)
    size = max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
    return face_mask(size, points * scale).astype(np.uint8) * np.uint8(255)


def maps_of(library: Library, photo: Photo, contender: Contender) -> Maps:
    return library.state(_recent_maps)(library, photo, previews.photo_key(photo), contender)


def _recent_maps() -> Callable[[Library, Photo, str, Contender], Maps]:
    @lru_cache(maxsize=4)
    def maps(library: Library, photo: Photo, pixels_key: str, contender: Contender) -> Maps:
        return faceness_of(library, contender).maps(photos.open_original(photo).picture)

    return maps


def map_picture(library: Library, photo: Photo, contender: Contender, name: str, threshold: float | None) -> Pixels:
    """The "colour", "eigenface" or "combined" map, or the "components" of the last that reach the threshold."""
    maps, detector = maps_of(library, photo, contender), faceness_of(library, contender)
    if name == "colour":
        return drawing.heat(np.zeros(maps.shape) if maps.colour is None else maps.colour / BRIGHTEST_SKIN)
    if name == "components":
        threshold = detector.threshold if threshold is None else threshold
        labels = maps.components(detector.cut or max(threshold, 0.01))
        return drawing.regions(labels * np.isin(labels, labels[maps.combined >= threshold]))
    return drawing.heat((maps.eigenface if name == "eigenface" else maps.combined) / highest_score(detector.threshold))
