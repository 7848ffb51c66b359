"""The closer pass, which finds faces from about 40 pixels high in a photo of any size.

The photo is scanned at half its size. Such a face is then so small that the network often gives only a faint hint of
it, so each hint is enlarged and scanned again. That costs far less than a scan at full size.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np
from PIL import Image, ImageChops, ImageFilter, ImageStat

from facecore.arrays import Bools, Floats
from facecore.detections import Detections
from facecore.detectors.yunet.upright import SURE
from facecore.detectors.yunet.views import CANDIDATE, DOUBTFUL, Views, concatenated, distinct, faces_of, five_of, moved
from facecore.geometry import parts_of
from facecore.picture import Picture

SCALE = 1 / 2
# The network runs twice as fast on parts that fit the processor's cache. Each is seen with a margin around it.
PART, MARGIN = 512, 16
CELL = 32  # pixels of the scan; a cell is searched or skipped as a whole
COARSE = 4  # times smaller: the copy that shows which cells are flat, and the faces too large for the margin
FLAT = 5  # grey levels by which a pixel of that copy stands out from its neighbours; in a dim face, one does by 12
MONOCHROME = 4  # levels by which the colours of a black-and-white photo vary, at most
MONOCHROME_ENLARGING, MOST_ENLARGED_PIXELS = 1.4, 16_000_000

HINT = 0.015  # the least score
ENLARGED_SHARE = 0.155  # of the photo: a limit for those that are all gravel or leaves
WORTH_A_LOOK = 0.5
SMALL_FACE = 32  # pixels of the scan. Up to twice that, a face is enlarged if it gives a clearer hint
CLEARER_HINT = 0.15
ENLARGING, HINT_BATCH = 2, 32
# This pass searches many more places than the first, so more things pass for a face. Its scores count for less.
SCORES, DISCOUNTED_SCORES = (0, 0.68, 0.8, 0.9, 1), (0, DOUBTFUL, 0.66, 0.9, 1)


def candidates(views: Views, picture: Picture, known: Floats) -> Detections:
    """Whatever may be a face, apart from those in the boxes (n, 4) that are known."""
    image, coarse = _copies_to_scan(picture)
    back = np.divide(picture.size, image.size)
    cells = _detailed(coarse) & ~_covered(known / np.tile(back, 2), image.size)
    seen = _scan_in_parts(views, image, cells, HINT)
    heights = seen.boxes[:, 3]
    small = _hints(seen[heights < SMALL_FACE], image, SMALL_FACE)
    is_unsure = (seen.scores >= CLEARER_HINT) & (heights > 0.75 * SMALL_FACE) & (heights < 2 * SMALL_FACE)
    larger = _hints(apart_from(seen.boxes[seen.scores >= SURE], seen[is_unsure]), image, 2 * SMALL_FACE)
    near = concatenated(
        seen[(heights >= SMALL_FACE) & (seen.scores >= CANDIDATE)],
        *_enlarged(views, image, small, SMALL_FACE),
        *_enlarged(views, image, larger, 2 * SMALL_FACE),
    )
    is_finer_than_first_pass = picture.overview_scale / 2 < SCALE / COARSE
    far = _scan_in_parts(views, coarse, np.full(_grid(coarse.size), is_finer_than_first_pass), CANDIDATE)
    found = concatenated(moved(near, back), moved(far, back * COARSE))
    return distinct(apart_from(known, found[found.scores >= WORTH_A_LOOK]))


def discounted(faces: Detections) -> Detections:
    faces = replace(faces, scores=np.interp(faces.scores, SCORES, DISCOUNTED_SCORES))
    return faces[faces.scores >= DOUBTFUL]


def apart_from(known: Floats, faces: Detections) -> Detections:
    """The faces that are neither one of the known boxes nor a part of one."""
    return faces[np.delete(np.arange(len(faces)), parts_of(faces.boxes, known, 0.5)[:, 0])]


def _copies_to_scan(picture: Picture) -> tuple[Image.Image, Image.Image]:
    """The fine and the coarse one. Without colour the network needs a face to be larger, so those are enlarged."""
    image = picture.roughly(SCALE)
    coarse = image.reduce(COARSE)
    colours = ImageStat.Stat(coarse.reduce(4).convert("YCbCr")).stddev[1:]
    if max(colours) < MONOCHROME and image.width * image.height <= MOST_ENLARGED_PIXELS:
        image = image.resize([round(side * MONOCHROME_ENLARGING) for side in image.size], Image.Resampling.BILINEAR)
        coarse = image.reduce(COARSE)
    return image, coarse


def _grid(size: tuple[int, int]) -> tuple[int, int]:
    return ceil(size[1] / CELL), ceil(size[0] / CELL)


def _detailed(coarse: Image.Image) -> Bools:
    """Which cells show anything: sky, a wall or a blurred background cannot hold a face."""
    grey = coarse.convert("L")
    detail = np.asarray(ImageChops.difference(grey, grey.filter(ImageFilter.BoxBlur(1))))
    rows, columns = (np.arange(0, length, CELL // COARSE) for length in detail.shape)
    return np.asarray(np.maximum.reduceat(np.maximum.reduceat(detail, rows), columns, axis=1) > FLAT)


def _covered(boxes: Floats, size: tuple[int, int]) -> Bools:
    """Which cells lie well inside a box. Its corners may show someone behind."""
    covered = np.zeros(_grid(size), bool)
    inner = np.hstack([boxes[:, :2] + boxes[:, 2:] * 0.15, boxes[:, :2] + boxes[:, 2:] * 0.85]).clip(0) / CELL
    for left, top, right, bottom in inner.tolist():
        covered[ceil(top) : int(bottom), ceil(left) : int(right)] = True
    return covered


def _hints(seen: Detections, image: Image.Image, side: int) -> Floats:
    """The centres (n, 2) of the likeliest faces up to this size, one for each spot."""
    seen = seen[np.argsort(-seen.scores, kind="stable")]
    centres = seen.boxes[:, :2] + seen.boxes[:, 2:] / 2
    _, best = np.unique(centres // (side / 2) @ np.array([1, 1j]), return_index=True)
    return np.asarray(centres[np.sort(best)[: ceil(ENLARGED_SHARE * image.width * image.height / side**2)]])


def _enlarged(views: Views, image: Image.Image, centres: Floats, side: int) -> Iterator[Detections]:
    """What a scan of the enlarged surroundings of each centre shows, in pixels of the image."""
    corners, large = (centres - side / 2).round().astype(int), ENLARGING * side
    for start in range(0, len(corners), HINT_BATCH):
        batch = corners[start : start + HINT_BATCH]
        cuts = Image.new("RGB", (side, side * len(batch)))  # one above the other, to enlarge them at once
        for index, (x, y) in enumerate(batch.tolist()):
            cuts.paste(image.crop((x, y, x + side, y + side)), (0, side * index))
        enlarged = np.asarray(cuts.resize((large, large * len(batch)), Image.Resampling.BILINEAR))
        owners, seen = views.run(enlarged.reshape(-1, large, large, 3))
        boxes = seen.boxes / ENLARGING + np.pad(batch[owners], ((0, 0), (0, 2)))
        yield faces_of(boxes, seen.scores, five_of(seen) / ENLARGING + batch[owners, None])


def _scan_in_parts(views: Views, image: Image.Image, cells: Bools, least: float) -> Detections:
    found = []
    for left, top, right, bottom in _parts(cells):
        start = max(left - MARGIN, 0), max(top - MARGIN, 0)
        end = min(right + MARGIN, image.width), min(bottom + MARGIN, image.height)
        seen = views.scan_part(image, (*start, *end), least)
        # A face at the margin's edge is cut off, and the next part sees it whole.
        centres, slack = seen.boxes[:, :2] + seen.boxes[:, 2:] / 2, MARGIN / 2
        inside = (centres >= (left - slack, top - slack)) & (centres < (right + slack, bottom + slack))
        found.append(seen[inside[:, 0] & inside[:, 1]])
    return concatenated(*found)


def _parts(cells: Bools) -> Iterator[tuple[int, int, int, int]]:
    """Left, top, right and bottom of parts that hold all the chosen cells, each trimmed to those that it holds."""
    bands = [np.array_split(np.arange(length), ceil(length * CELL / PART)) for length in cells.shape]
    for rows in bands[0]:
        for columns in bands[1]:
            down, across = np.nonzero(cells[np.ix_(rows, columns)])
            if len(down):
                first, last = (columns[across.min()], rows[down.min()]), (columns[across.max()], rows[down.max()])
                yield int(first[0] * CELL), int(first[1] * CELL), int(last[0] + 1) * CELL, int(last[1] + 1) * CELL
