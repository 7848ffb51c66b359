"""What the window detector is trained on: augmented faces, and non-faces from three sources."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from facecore.arrays import Floats, Ints, Pixels
from facecore.detectors.window.detector import WindowDetector
from facecore.detectors.window.pyramid import OFFSET_UNIT
from facecore.patches import Stack, chips, spots_of
from facecore.picture import Picture
from facecore.training import Example, Training, on_every_core

CHIP, CHIP_FACE = 64, 34  # pixels: the square kept around each face, and the face's height in it
SMALLEST_FACE = 16  # pixels; a smaller one teaches nothing
BACKDROP_PIXELS = 250_000
MOST_BACKDROPS = 200  # scanning them in every round is most of a training's time
TILT = np.radians(9)


@dataclass(frozen=True)
class Backdrop:
    """A small grey copy of a photo, to take non-faces from."""

    grey: Pixels
    boxes: Floats  # where it has faces, or may have

    def view(self, random: np.random.Generator) -> tuple[Picture, Floats]:
        """The photo and its faces at another size, perhaps mirrored or turned: new non-faces in every round."""
        size = np.maximum(np.round(np.array(self.grey.shape[::-1]) * random.uniform(0.8, 1.1)), 1).astype(int)
        pixels = np.asarray(Image.fromarray(self.grey).resize(tuple(size), Image.Resampling.BICUBIC))
        boxes = self.boxes * np.tile(size / self.grey.shape[::-1], 2)
        for axis in np.flatnonzero(random.random(2) < (0.5, 0.25)).tolist():
            pixels = np.flip(pixels, 1 - axis)
            boxes[:, axis] = size[axis] - boxes[:, axis] - boxes[:, axis + 2]
        if random.random() < 0.2:
            pixels, boxes = pixels.T, boxes[:, [1, 0, 3, 2]]
        return Picture.of(pixels), boxes


@dataclass(frozen=True)
class Material:
    faces: Pixels  # (n, CHIP, CHIP)
    rejected: Pixels  # (m, CHIP, CHIP)
    backdrops: list[Backdrop]


def read(examples: Sequence[Example], most_backdrops: int = MOST_BACKDROPS) -> Training[Material]:
    """Open each photo once, and keep only what training needs of it. Completed photos become backdrops first."""
    chosen = set(sorted(range(len(examples)), key=lambda index: not examples[index].complete)[:most_backdrops])
    parts = yield from on_every_core(
        "Reading photos", lambda index: _material_of(examples[index], index in chosen), range(len(examples))
    )
    faces, rejected = np.concatenate([part.faces for part in parts]), np.concatenate([part.rejected for part in parts])
    return Material(faces, rejected, [backdrop for part in parts for backdrop in part.backdrops])


def _material_of(example: Example, as_backdrop: bool) -> Material:
    picture, spots = example.open(), spots_of(example.boxes)
    backdrops = [_backdrop(picture, example)] if as_backdrop else []
    faces = chips(picture, spots[spots[:, 2] >= SMALLEST_FACE], CHIP, CHIP_FACE)
    return Material(faces, chips(picture, spots_of(example.rejected), CHIP, CHIP_FACE), backdrops)


def _backdrop(picture: Picture, example: Example) -> Backdrop:
    scale = min(1, (BACKDROP_PIXELS / np.prod(picture.size)) ** 0.5)
    grey, boxes = np.asarray(picture.resized(scale).convert("L")), example.boxes * scale
    if not example.complete:
        # It may have faces that nobody marked. The rest is worth having: on faces alone, the networks grow credulous.
        boxes = np.vstack([boxes, WindowDetector.starter().find(Picture.of(grey))[0]])
    return Backdrop(grey, boxes)


def jittered(
    stack: Stack, which: Ints, size: tuple[int, int], face: float, reach: float, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Windows on chips, turned, shifted, resized and half of them mirrored, with the offsets (n, 3) to their faces.

    `reach` is the largest shift, in tenths of a face.
    """
    offsets = random.uniform(-reach, reach, (len(which), 3)) * np.array([1, 1, 1.3])
    angles = random.normal(0, TILT, len(which))
    heights = CHIP_FACE * np.exp(-OFFSET_UNIT * offsets[:, 2])
    shifts = (offsets[:, 0] + 1j * offsets[:, 1]) * np.exp(1j * angles) * OFFSET_UNIT * heights
    windows = stack.cut(which, CHIP / 2 - np.column_stack([shifts.real, shifts.imag]), heights / face, size, angles)
    mirrored = random.random(len(which)) < 0.5
    windows[mirrored] = windows[mirrored, :, ::-1]
    offsets[mirrored, 0] *= -1
    return windows, offsets.astype(np.float32)


def plain_patterns(count: int, size: tuple[int, int], random: np.random.Generator) -> Floats:
    """Non-faces (n, h, w) that photos may lack: flat patches, noise and straight edges."""
    x, y = np.meshgrid(np.linspace(-1, 1, size[0]), np.linspace(-1, 1, size[1]))
    angle, place, dark, light = random.random((4, count, 1, 1))
    kind = np.arange(count)[:, None, None] % 3
    edges = x * np.cos(2 * np.pi * angle) + y * np.sin(2 * np.pi * angle) > place - 0.5
    pattern = np.select([kind == 1, kind == 2], [random.random((count, *x.shape)), edges])
    return np.asarray(255 * (dark + (light - dark) * pattern), np.float32)


def turned_over(windows: Floats, random: np.random.Generator) -> Floats:
    """Non-faces (n, h, w), some of them mirrored and some flipped."""
    mirrored, flipped = random.random((2, len(windows), 1, 1)) < np.array([0.5, 0.1]).reshape(2, 1, 1, 1)
    windows = np.where(mirrored, windows[..., ::-1], windows)
    return np.where(flipped, windows[:, ::-1], windows)
