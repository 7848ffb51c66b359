"""Pictures of what the built-in detectors have learned."""

import numpy as np

from facecore.alignment import points_from_boxes
from facecore.arrays import Floats, Pixels
from facecore.detectors.faceness import FacenessDetector
from facecore.detectors.faceness.fit import face_windows, scaled
from facecore.detectors.window import WindowDetector, corrected, oval_mask
from facecore.detectors.window.pyramid import Pyramid
from facecore.patches import spots_of
from webapp.library.catalog import faces, photos
from webapp.library.core.store import Library
from webapp.library.engines.registry import DETECTORS
from webapp.library.lab import drawing
from webapp.library.lab.contenders import Contender
from webapp.library.learning import examples
from webapp.models import Face, Photo

RECENT_FACES = 300
CLEAR_HEIGHT = 60  # pixels


def faceness_of(library: Library, contender: Contender) -> FacenessDetector:
    detector = contender.load(library)
    assert isinstance(detector, FacenessDetector)
    return detector


def window_of(library: Library, contender: Contender) -> WindowDetector:
    detector = contender.load(library)
    assert isinstance(detector, WindowDetector)
    return detector


def sample_faces(count: int) -> list[Face]:
    """Clear faces to demonstrate on: of the newest, those that a detector was surest of."""
    newest = Face.select(Face, Photo).join(Photo).order_by(Face.id.desc()).limit(RECENT_FACES)
    usable = [f for f in newest if f.live and f.shown and not f.forgotten and f.photo.availability == "online"]
    readable = examples.readable(face.photo_id for face in usable)
    return sorted(
        (face for face in usable if face.photo_id in readable and face.moment is None),
        key=lambda face: (face.source not in DETECTORS, face.height < CLEAR_HEIGHT, -(face.score or 0)),
    )[:count]


def points_of(face: Face) -> Floats:
    """Its landmarks (3, 2), or their usual places in its box until it has some."""
    return np.array(face.points) if face.points else points_from_boxes(faces.boxes_of([face]))[0]


def eigenface(detector: FacenessDetector, number: int) -> Pixels:
    """Counted from 1; 0 is the mean face."""
    basis = detector.fit.basis
    return drawing.stretched(np.vstack([basis.mean, basis.eigenfaces])[number].reshape(detector.settings.window_shape))


def rebuilt(detector: FacenessDetector, face: Face, components: int | None) -> Pixels:
    """The face as so many eigenfaces draw it; with None, as the detector is given it."""
    picture = photos.open_original(face.photo).picture
    window = scaled(face_windows(picture, points_of(face)[None], detector.settings), detector.settings)
    drawn = window if components is None else detector.fit.basis.rebuilt(window, components)
    return drawing.stretched(drawn.reshape(detector.settings.window_shape))


def table(detector: FacenessDetector, model: str, name: str) -> Pixels:
    """For "colour" or "fit": the "face" or "other" counts, their "table", or its "smooth" stand-in.

    The first measurement runs across and the second up.
    """
    histograms = detector.colours.histograms if model == "colour" else detector.fit.histograms
    if name == "smooth":
        values = detector.colours.gaussian() if model == "colour" else detector.fit.table
    else:
        values = histograms.table if name == "table" else np.sqrt(getattr(histograms, name))
    return drawing.heat(values.T[::-1] / max(float(values.max()), 1e-12))


def window_mask(detector: WindowDetector) -> Pixels:
    return oval_mask(*detector.settings.size).astype(np.uint8) * np.uint8(255)


def window(detector: WindowDetector, face: Face, correct: bool) -> Pixels:
    """The face as a window of the scan, before or after the mask and the lighting correction."""
    picture, settings = photos.open_original(face.photo).picture, detector.settings
    cut = Pyramid(picture, settings).cut(spots_of(faces.boxes_of([face])), settings.size, settings.face)
    return np.asarray(255 * corrected(cut)[0] if correct else cut[0], np.uint8)
