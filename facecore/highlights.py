"""Choosing a person's best photos: clear, large faces, spread over the years, with no near repeats."""

import numpy as np

from facecore.arrays import Floats, Ints

SHARP_HEIGHT = 200  # pixels; a taller face looks no sharper on a screen
LARGE_SHARE = 0.25  # of the photo's height; a face this large is what the photo is about
DARK, WELL_LIT = 15, 70  # grey levels
WORTH_SHOWING = 0.4  # of the best face's merit
SAME_PICTURE = 0.92  # correlation of two thumbnails
SAME_SCENE, SAME_MOMENT = 0.5, 5 / (24 * 60)  # a lower correlation is enough for photos this many days apart
CROWDED = 0.2  # what a photo taken at the same time as a chosen one counts for, against one far from all of them


def face_brightness(thumbnails: Floats, boxes: Floats) -> Floats:
    """The mean grey level under each of (n, 4) boxes, given as fractions of (n, side, side) thumbnails."""
    side = thumbnails.shape[-1]
    edges = np.arange(side)
    start, end = boxes[:, :2, None] * side, (boxes[:, :2] + boxes[:, 2:])[:, :, None] * side
    across, down = np.moveaxis(np.clip(np.minimum(end, edges + 1) - np.maximum(start, edges), 1e-9, 1), 1, 0)
    return np.asarray(np.einsum("nyx,ny,nx->n", thumbnails, down, across) / (down.sum(1) * across.sum(1)))


def merit(quality: Floats, heights: Floats, shares: Floats, brightness: Floats) -> Floats:
    """How well each face shows its person, from 0 to 1.

    `quality` is the embedding's, `heights` are in pixels, and `shares` are the heights as fractions of the photo's.
    """
    size = np.minimum(heights / SHARP_HEIGHT, 1) * np.minimum(shares / LARGE_SHARE, 1)
    light = np.clip((brightness - DARK) / (WELL_LIT - DARK), 0.01, 1)
    return np.asarray(quality * np.sqrt(size) * light)


def best_of(merits: Floats, days: Floats, thumbnails: Floats, count: int) -> Ints:
    """The indices of at most `count` photos, the best first.

    `days` are the capture times, NaN where unknown. Each round takes the photo with the most merit, discounted by how
    close in time it is to one already taken (maximal marginal relevance; Carbonell and Goldstein, 1998).
    """
    if not len(merits):
        return np.zeros(0, np.int64)
    patterns = thumbnails.reshape(len(merits), -1).astype(np.float32)
    patterns -= patterns.mean(axis=1, keepdims=True)
    patterns /= np.maximum(np.linalg.norm(patterns, axis=1, keepdims=True), 1e-6)
    dated = ~np.isnan(days)
    even_gap = max(np.ptp(days[dated]) / count, 1) if dated.any() else 1
    distance = np.where(dated, 1.0, 0.5)  # to the nearest chosen photo, in even gaps; unknown counts as middling
    available = merits >= WORTH_SHOWING * merits.max()
    chosen: list[int] = []
    while len(chosen) < count and available.any():
        best = int(np.argmax(np.where(available, merits * (CROWDED + (1 - CROWDED) * distance), -1)))
        chosen.append(best)
        # Not `@`, whose threads cost more than so small a product.
        apart, alike = np.abs(days - days[best]), np.einsum("np,p->n", patterns, patterns[best])
        # Equal times are dates known only to the day or the year, and say nothing about the moment.
        available &= alike < np.where((apart > 0) & (apart < SAME_MOMENT), SAME_SCENE, SAME_PICTURE)
        available[best] = False
        distance = np.fmin(distance, apart / even_gap)
    return np.array(chosen, np.int64)
