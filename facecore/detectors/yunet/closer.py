"""The closer pass, which finds faces from about 40 pixels high in a photo of any size.

Where a face is too small for it, the network still gives a faint hint. So the photo is scanned at a quarter of its
size, the surroundings of the hints at half size, and those of the hints that are left at full size. Only a photo that
turns out to have small faces is scanned whole at half size, which finds those that gave no hint at first.
Sizes are in pixels of the photo at half size.
"""

from dataclasses import replace
from itertools import product
from math import ceil

import numpy as np
from PIL import Image, ImageStat

from facecore.arrays import Floats
from facecore.detections import Detections
from facecore.detectors.yunet.upright import SURE
from facecore.detectors.yunet.views import CANDIDATE, DOUBTFUL, Views, distinct, moved
from facecore.geometry import parts_of
from facecore.picture import CLOSER_SCALE, Picture

# The network runs faster on parts that fit the processor's cache. A small face lies whole in one of them.
PART, OVERLAP = 576, 32
MONOCHROME = 4  # levels by which the colours of a black-and-white photo vary, at most
MONOCHROME_ENLARGING, MOST_ENLARGED_PIXELS = 1.4, 16_000_000

FAINT_HINT, HINT, CLEAR_HINT = 0.005, 0.015, 0.15  # the least scores: at a quarter, at half size, and of a larger face
# Hints followed for each megapixel, the best first: a limit for photos that are all gravel or leaves.
MOST_FAINT_HINTS, MOST_HINTS, MOST_IN_WHOLE_SCAN = 200, 15, 150
SMALL_FACE, SURROUNDINGS = 32, 40
FAR_AWAY = 40  # beside a face under this height there may be others that gave no hint
SHEET_COLUMNS, SHEET_CUTS = 4, 64
WORTH_A_LOOK, CONVINCING = 0.5, 0.8
# This pass searches many more places than the first, so more things pass for a face. Its scores count for less.
SCORES, DISCOUNTED_SCORES = (0, 0.68, CONVINCING, 0.9, 1), (0, DOUBTFUL, 0.66, 0.9, 1)


def candidates(views: Views, picture: Picture, known: Floats) -> Detections:
    """Whatever may be a face, apart from those in the boxes (n, 4) that are known."""
    image = _copy_to_scan(picture)
    back = np.divide(picture.size, image.size)
    known = known / np.tile(back, 2)
    far = apart_from(known, moved(_scan(views, picture.reduced(image, 2), FAINT_HINT), 2))
    found = far[(far.scores >= WORTH_A_LOOK) & (far.boxes[:, 3] >= SMALL_FACE)]
    if not (known[:, 3] < FAR_AWAY).any():
        # The size of a faint hint says little.
        near = _around(views, image, far[far.boxes[:, 3] < 2 * SMALL_FACE], SURROUNDINGS, MOST_FAINT_HINTS)
        found = Detections.joined(found, _followed(views, image, near, MOST_HINTS))
    if (np.concatenate([known, found.boxes[found.scores >= CONVINCING]])[:, 3] < FAR_AWAY).any():
        near = apart_from(known, _scan(views, image, HINT))
        found = Detections.joined(found, _followed(views, image, near, MOST_IN_WHOLE_SCAN))
    return moved(distinct(apart_from(known, found)), back)


def discounted(faces: Detections) -> Detections:
    faces = replace(faces, scores=np.interp(faces.scores, SCORES, DISCOUNTED_SCORES))
    return faces[faces.scores >= DOUBTFUL]


def apart_from(known: Floats, faces: Detections) -> Detections:
    """The faces that are neither one of the known boxes nor a part of one."""
    return faces[np.delete(np.arange(len(faces)), parts_of(faces.boxes, known, 0.5)[:, 0])]


def _copy_to_scan(picture: Picture) -> Image.Image:
    """Without colour the network needs a face to be larger, so a black-and-white photo is enlarged."""
    image = picture.roughly(CLOSER_SCALE)
    colours = ImageStat.Stat(image.resize((64, 64), Image.Resampling.NEAREST).convert("YCbCr")).stddev[1:]
    if max(colours) < MONOCHROME and image.width * image.height <= MOST_ENLARGED_PIXELS:
        return image.resize([round(side * MONOCHROME_ENLARGING) for side in image.size], Image.Resampling.BILINEAR)
    return image


def _followed(views: Views, image: Image.Image, seen: Detections, most: int) -> Detections:
    """What is worth a look, once the hints among what was seen have been enlarged."""
    heights = seen.boxes[:, 3]
    is_unsure = (seen.scores >= CLEAR_HINT) & (heights > 0.75 * SMALL_FACE) & (heights < 2 * SMALL_FACE)
    larger = apart_from(seen.boxes[seen.scores >= SURE], seen[is_unsure])
    found = Detections.joined(
        seen[heights >= SMALL_FACE],
        _around(views, image, seen[heights < SMALL_FACE], SMALL_FACE, most, enlarging=2),
        _around(views, image, larger, 2 * SMALL_FACE, most / 4, enlarging=2),
    )
    return found[found.scores >= WORTH_A_LOOK]


def _around(
    views: Views, image: Image.Image, hints: Detections, side: int, most: float, enlarging: int = 1
) -> Detections:
    """What is seen in a square around each of the best hints. The squares are scanned side by side, on sheets."""
    centres, found = _centres(hints)[np.argsort(-hints.scores, kind="stable")], []
    # The best hint in each cell of a grid. Faint ones are so many that a second grid thins them out along its lines.
    least, shifts = (HINT, (0, 0.5)) if enlarging == 1 else (CANDIDATE, (0,))
    for shift in shifts:
        centres = centres[np.sort(np.unique((2 * centres / side + shift) // 1 @ (1, 1j), return_index=True)[1])]
    centres = centres[: ceil(most * image.width * image.height / 1e6)]
    for start in range(0, len(centres), SHEET_CUTS):
        corners = (centres[start : start + SHEET_CUTS] - side / 2).round().astype(int)
        grid = np.array([SHEET_COLUMNS, ceil(len(corners) / SHEET_COLUMNS)])
        sheet = Image.new("RGB", (grid * side).tolist())
        for index, (x, y) in enumerate(corners.tolist()):
            row, column = divmod(index, SHEET_COLUMNS)
            sheet.paste(image.crop((x, y, x + side, y + side)), (column * side, row * side))
        sheet = sheet.resize((grid * side * enlarging).tolist(), Image.Resampling.BILINEAR)
        seen = moved(views.seen_in(sheet, least), 1 / enlarging)
        places = (_centres(seen) // side).astype(int).clip(0, grid - 1)
        origins = corners.take(places @ (1, SHEET_COLUMNS), axis=0, mode="clip")
        found.append(moved(seen, offsets=origins - places * side))
    return Detections.joined(*found)


def _scan(views: Views, image: Image.Image, least: float) -> Detections:
    found = []
    starts = (range(0, max(side - OVERLAP, 1), PART - OVERLAP) for side in image.size)
    for left, top in product(*starts):
        end = min(left + PART, image.width), min(top + PART, image.height)
        found.append(moved(views.seen_in(image.crop((left, top, *end)), least), offsets=(left, top)))
    return Detections.joined(*found)


def _centres(faces: Detections) -> Floats:
    return faces.boxes[:, :2] + faces.boxes[:, 2:] / 2
