"""YuNet (Wu, Peng and Yu, 2023), a small network that sees faces of about 10 to 300 pixels."""

from pathlib import Path

import numpy as np

from facecore.alignment import points_from_boxes
from facecore.arrays import Floats, Pixels
from facecore.detections import Detections
from facecore.geometry import suppress_overlaps
from facecore.networks import Network
from facecore.picture import Picture

STRIDES = (8, 16, 32)
FLOOR = 0.4


def three_points(five: Floats) -> Floats:
    across = five[:, 1] - five[:, 0]
    return np.stack([five[:, 0] - 0.22 * across, five[:, 1] + 0.22 * across, five[:, 2]], axis=1)


class YuNet:
    name = "yunet"
    threshold = 0.7

    def __init__(self, model_file: Path, cache: Path) -> None:
        self._network = Network(model_file, cache, "yunet")

    def detect(self, picture: Picture) -> Detections:
        scale = min(1.0, 1024 / max(picture.size))
        found = [self._scan(np.asarray(picture.resized(s)), s) for s in (scale, scale / 3)]
        boxes, scores, five = (np.concatenate(part) for part in zip(*found, strict=True))
        return Detections(boxes, scores, three_points(five), five)[suppress_overlaps(boxes, scores)]

    def points_in(self, picture: Picture, boxes: Floats) -> Floats:
        return points_from_boxes(boxes)

    def _scan(self, pixels: Pixels, scale: float) -> tuple[Floats, Floats, Floats]:
        padded = np.pad(pixels, [(0, -pixels.shape[0] % 32), (0, -pixels.shape[1] % 32), (0, 0)])
        found = []
        for stride, (output,) in zip(STRIDES, self._network(padded[None]), strict=True):
            scores = np.sqrt((0.5 + np.tanh(output[:2] / 2) / 2).prod(axis=0))
            rows, columns = np.nonzero(scores >= FLOOR)
            cells, raw = np.stack([columns, rows], axis=1), output[:, rows, columns].T
            sizes = np.exp(raw[:, 4:6])
            boxes = np.hstack([cells + raw[:, 2:4] - sizes / 2, sizes]) * stride / scale
            found.append(
                (boxes, scores[rows, columns], (raw[:, 6:].reshape(-1, 5, 2) + cells[:, None]) * stride / scale)
            )
        boxes, scores, five = (np.concatenate(part) for part in zip(*found, strict=True))
        return boxes, scores, five
