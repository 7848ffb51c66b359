"""The Lab's pictures: what the built-in detectors have learned, and what they make of a photo."""

from io import BytesIO

import numpy as np
from PIL import Image

from facecore.alignment import face_mask, points_from_boxes
from facecore.arrays import Floats, Pixels
from facecore.detectors.faceness import FacenessDetector
from facecore.detectors.faceness.detector import Maps
from facecore.detectors.faceness.fit import face_windows, scaled
from facecore.detectors.window import WindowDetector, corrected, oval_mask
from facecore.detectors.window.detector import Level
from facecore.detectors.window.pyramid import Pyramid
from facecore.patches import spots_of
from webapp.library.catalog import faces, photos
from webapp.library.engines.registry import DETECTORS
from webapp.library.lab.contenders import highest_score
from webapp.library.learning import examples
from webapp.models import Face, Photo

# Dark to light, so that the order survives any colour blindness.
HEAT = np.array([(13, 16, 38), (36, 62, 150), (40, 140, 190), (130, 210, 170), (255, 246, 190)])
REGION_COLOURS = np.array([(143, 176, 255), (242, 196, 109), (127, 214, 160), (255, 157, 149), (205, 170, 255)])
BRIGHTEST_SKIN = 1.5  # of the colour map, on which typical skin is 1
LONGEST_SIDE = 480  # pixels, of a mask or a level of the pyramid
DIMMED = 0.5
RECENT_FACES = 300
CLEAR_HEIGHT = 60  # pixels


def png(pixels: Pixels, height: int | None = None) -> bytes:
    """Grey or RGB pixels, smoothly enlarged to `height` if one is given."""
    image, file = Image.fromarray(pixels), BytesIO()
    if height:
        image = image.resize((round(image.width * height / image.height), height), Image.Resampling.BICUBIC)
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def heat(values: Floats) -> Pixels:
    """Values (h, w) of 0-1 as RGB."""
    stops = np.linspace(0, 1, len(HEAT))
    return np.stack([np.interp(values, stops, channel) for channel in HEAT.T], axis=-1).astype(np.uint8)


def stretched(values: Floats) -> Pixels:
    """Any values as grey, from black to white."""
    return np.asarray(255 * (values - values.min()) / max(float(np.ptp(values)), 1e-12), np.uint8)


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


def mask(photo: Photo) -> Pixels:
    """White where the library has a face."""
    scale = LONGEST_SIDE / max(photo.width, photo.height)
    live = Face.select().where(Face.photo == photo, Face.live == 1)
    points = np.array([points_of(face) for face in live]).reshape(-1, 3, 2)
    size = max(1, round(photo.width * scale)), max(1, round(photo.height * scale))
    return face_mask(size, points * scale).astype(np.uint8) * np.uint8(255)


def eigenface(detector: FacenessDetector, number: int) -> Pixels:
    """Counted from 1; 0 is the mean face."""
    basis = detector.fit.basis
    return stretched(np.vstack([basis.mean, basis.eigenfaces])[number].reshape(detector.settings.window_shape))


def rebuilt(detector: FacenessDetector, face: Face, counts: list[int]) -> list[Pixels]:
    """The face as each of these numbers of eigenfaces draws it, and last as the detector is given it."""
    picture = photos.open_original(face.photo).picture
    window = scaled(face_windows(picture, points_of(face)[None], detector.settings), detector.settings)
    drawn = [*(detector.fit.basis.rebuilt(window, count) for count in counts), window]
    return [stretched(each.reshape(detector.settings.window_shape)) for each in drawn]


def table(detector: FacenessDetector, model: str, name: str) -> Pixels:
    """For "colour" or "fit": the "face" or "other" counts, their "table", or its "smooth" stand-in.

    The first measurement runs across and the second up.
    """
    histograms = detector.colours if model == "colour" else detector.fit.histograms
    if name == "smooth":
        values = detector.colours.gaussian() if model == "colour" else detector.fit.table
    else:
        values = histograms.table if name == "table" else np.sqrt(getattr(histograms, name))
    return heat(values.T[::-1] / max(float(values.max()), 1e-12))


def map_of(detector: FacenessDetector, maps: Maps, name: str) -> Pixels:
    """The "colour", "eigenface" or "combined" map."""
    if name == "colour":
        return heat(np.zeros(maps.shape) if maps.colour is None else maps.colour / BRIGHTEST_SKIN)
    return heat(getattr(maps, name) / highest_score(detector.threshold))


def components(detector: FacenessDetector, maps: Maps, threshold: float) -> Pixels:
    """The pieces of the combined map that reach the threshold, each in a colour of its own."""
    labels = maps.components(detector.cut or max(threshold, 0.01))
    reaches = (labels > 0) & np.isin(labels, labels[maps.combined >= threshold])
    return np.where(reaches[..., None], REGION_COLOURS[labels % len(REGION_COLOURS)], HEAT[0]).astype(np.uint8)


def window_mask(detector: WindowDetector) -> Pixels:
    return oval_mask(*detector.settings.size).astype(np.uint8) * np.uint8(255)


def windows(detector: WindowDetector, face: Face) -> tuple[Pixels, Pixels]:
    """The face as a window of the scan, before and after the mask and the lighting correction."""
    picture, settings = photos.open_original(face.photo).picture, detector.settings
    cut = Pyramid(picture, settings).cut(spots_of(faces.boxes_of([face])), settings.size, settings.face)
    return np.asarray(cut[0], np.uint8), np.asarray(255 * corrected(cut)[0], np.uint8)


def level_picture(level: Level) -> Pixels:
    """The level in dim grey, with the networks' response in colour where they were asked."""
    shrink = min(1, LONGEST_SIDE / max(level.grey.shape))
    size = max(1, round(level.grey.shape[1] * shrink)), max(1, round(level.grey.shape[0] * shrink))
    grey = DIMMED * np.asarray(Image.fromarray(level.grey).resize(size, Image.Resampling.BILINEAR))
    response = np.asarray(Image.fromarray(level.response()).resize(size, Image.Resampling.NEAREST))
    colours = heat(np.interp(np.nan_to_num(response), (0, 1), (0.2, 1)))  # the darkest heat would not show
    return np.where(np.isnan(response)[..., None], grey[..., None], colours).astype(np.uint8)
