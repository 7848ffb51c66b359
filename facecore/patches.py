"""Many small grey patches cut at once, from many pictures, at any size and angle."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from facecore.arrays import Floats, Ints, Pixels
from facecore.picture import Picture

FACE_ASPECT = 1.3  # a face box's height over its width


def spots_of(boxes: Floats) -> Floats:
    """Boxes (n, 4) as spots (n, 3): centre x, centre y, and the height of a usual face box of the same area."""
    return np.column_stack([boxes[:, :2] + boxes[:, 2:] / 2, np.sqrt(boxes[:, 2] * boxes[:, 3] * FACE_ASPECT)])


def boxes_of(spots: Floats) -> Floats:
    sizes = spots[:, 2:] / np.array([FACE_ASPECT, 1])
    return np.hstack([spots[:, :2] - sizes / 2, sizes])


def chips(picture: Picture, spots: Floats, side: int, face: float) -> Pixels:
    """A grey square (n, side, side) around each spot, in which the face is `face` pixels high."""
    cuts = np.empty((len(spots), side, side), np.uint8)
    for index, (x, y, height) in enumerate(spots):
        # Cut at twice the size and average down, which blurs like a pyramid level and does not alias.
        step = height / face / 2
        cut = picture.cut(np.array([[step, 0, x - side * step], [0, step, y - side * step]]), (2 * side, 2 * side))
        # The photo's edge continues outside it, as it does in a scan.
        first = np.ceil(side / 2 - np.array([x, y]) / (2 * step))
        last = first + np.array(picture.size) / (2 * step) - 2
        columns, rows = np.arange(side).clip(first[:, None], last[:, None]).clip(0, side - 1).astype(int)
        cuts[index] = np.asarray(Image.fromarray(cut).convert("L").reduce(2))[rows][:, columns]
    return cuts


class Stack:
    """Grey pictures of any sizes, at least 2x2, in one buffer, so that one gather reads from all of them."""

    def __init__(self, pictures: Sequence[Pixels] | Pixels) -> None:
        self._sizes = np.array([picture.shape for picture in pictures])
        self._starts = np.concatenate([[0], self._sizes.prod(axis=1).cumsum()])
        self._values = np.concatenate([picture.ravel() for picture in pictures])

    def __len__(self) -> int:
        return len(self._sizes)

    def cut(
        self, which: Ints, centres: Floats, steps: Floats, size: tuple[int, int], angles: Floats | None = None
    ) -> Floats:
        """Patches (n, h, w) of `size` (w, h), valued 0-255. Edge pixels continue outside a picture.

        Patch i is centred on `centres[i]` (x, y) of picture `which[i]`, takes a sample every `steps[i]` pixels,
        and is turned clockwise by `angles[i]` radians.
        """
        step = _per_patch(steps)
        x = step * (np.arange(size[0], dtype=np.float32) - (size[0] - 1) / 2)
        y = step * (np.arange(size[1], dtype=np.float32) - (size[1] - 1) / 2)[:, None]
        if angles is not None:
            cos, sin = _per_patch(np.cos(angles)), _per_patch(np.sin(angles))
            x, y = cos * x - sin * y, sin * x + cos * y
        heights, widths = self._sizes[which].T
        left, right_share = _between(x + _per_patch(centres[:, 0]), widths)
        top, lower_share = _between(y + _per_patch(centres[:, 1]), heights)
        row = widths[:, None, None]
        first = top * row + self._starts[which, None, None] + left
        upper, lower = self._along_row(first, right_share), self._along_row(first + row, right_share)
        return np.asarray(upper + lower_share * (lower - upper))

    def _along_row(self, first: Ints, share: Floats) -> Floats:
        left = self._values.take(first).astype(np.float32)
        return np.asarray(left + share * (self._values[1:].take(first) - left))


def _per_patch(values: Floats | Ints) -> Floats:
    return values.astype(np.float32)[:, None, None]


def _between(positions: Floats, lengths: Ints) -> tuple[Ints, Floats]:
    """The pixel before each position, and how far the position lies towards the next one."""
    positions = np.minimum(np.maximum(positions - 0.5, 0), _per_patch(lengths) - 1.01)
    before = np.floor(positions)
    return before.astype(np.intp), positions - before


def blurred(patches: Floats) -> Floats:
    """Patches (..., h, w) under a 3x3 binomial kernel, with their edges continued."""
    padded = np.concatenate([patches[..., :1, :], patches, patches[..., -1:, :]], axis=-2)
    rows = padded[..., :-2, :] + padded[..., 2:, :] + 2 * patches
    rows = np.concatenate([rows[..., :1], rows, rows[..., -1:]], axis=-1)
    return np.asarray((rows[..., :-2] + rows[..., 2:] + 2 * rows[..., 1:-1]) / 16)


def degraded(patches: Floats, random: np.random.Generator) -> Floats:
    """Patches (n, h, w) as other cameras would give them: softer or sharper, flatter, darker, noisier."""
    count = len(patches)
    patches = patches + _per_patch(random.uniform(-0.5, 1, count)) * (blurred(patches) - patches)
    patches = 255 * (np.clip(patches, 1, 255) / 255) ** _per_patch(np.exp(random.normal(0, 0.3, count)))
    noise = random.random(patches.shape, np.float32) - 0.5
    return patches * _per_patch(random.uniform(0.4, 1.1, count)) + noise * _per_patch(random.exponential(4, count))
