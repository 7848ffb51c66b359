"""The scan: windows from a pyramid, a vote between networks, and one box for each face."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from facecore.arrays import Floats, Ints, Pixels, probability
from facecore.detections import Detections
from facecore.detectors import Detector
from facecore.detectors.window.features import describe
from facecore.detectors.window.network import Network
from facecore.detectors.window.pyramid import Pyramid, moved
from facecore.detectors.window.rejection import Rejection
from facecore.detectors.window.settings import Settings
from facecore.geometry import areas, intersections, iou, suppress_overlaps
from facecore.landmarks import LandmarkRegressor
from facecore.patches import BATCH, boxes_of
from facecore.picture import Picture
from facecore.training import load_arrays, part, plain, prefixed, save_arrays

STARTER = Path(__file__).with_name("starter.npz")
WORTH_A_LOOK = -2.0  # log-odds
DOUBTFUL = 0.3  # of the threshold: lower scores are dropped
MOST_WINDOWS = 2000  # that are merged, so that a badly trained model still answers quickly
MOST_FACES = 500  # in one photo
SAME_FACE, INSIDE = 0.4, 0.6  # IoU; share of the smaller box
# The second look: across, down and log size, in tenths of a face.
JITTERS = np.array([[0, 0, 0], [0.3, 0.3, 0.5], [-0.3, 0.3, -0.5], [0.3, -0.3, -0.5], [-0.3, -0.3, 0.5]])
MARK = 3  # pixels of a level, each way from a window's centre


@dataclass(frozen=True, eq=False)
class WindowDetector(Detector):
    """`dataclasses.replace` with other settings of the scan gives a variant without training again."""

    name = "window"
    settings: Settings
    networks: list[Network]
    rejection: Rejection | None
    landmarks: LandmarkRegressor
    hardest: Pixels  # (n, h, w): the non-faces that bootstrapping found most face-like

    @cached_property
    def threshold(self) -> float:  # type: ignore[override]
        return self.settings.threshold

    @staticmethod
    @cache
    def starter() -> "WindowDetector":
        """The model that ships with the package."""
        return WindowDetector.load(STARTER)

    @classmethod
    def load(cls, path: Path) -> "WindowDetector":
        arrays = load_arrays(path)
        settings = Settings(**plain(part("settings", arrays)))
        networks = [Network.from_arrays(part(f"network{index}", arrays)) for index in range(settings.networks)]
        stages = [Network.from_arrays(stage) for name in ("linear", "small") if (stage := part(name, arrays))]
        landmarks = LandmarkRegressor(**part("landmarks", arrays))
        return cls(settings, networks, Rejection(*stages) if stages else None, landmarks, arrays["hardest"])

    def save(self, path: Path) -> None:
        networks = {f"network{index}": network for index, network in enumerate(self.networks)}
        if self.rejection:
            networks |= {"linear": self.rejection.linear, "small": self.rejection.network}
        arrays = prefixed("settings", asdict(self.settings)) | prefixed("landmarks", vars(self.landmarks))
        for name, network in networks.items():
            arrays |= prefixed(name, network.arrays())
        save_arrays(path, arrays | {"hardest": self.hardest})

    def detect(self, picture: Picture) -> Detections:
        boxes, scores = (column[:MOST_FACES] for column in self.find(picture))
        return Detections(boxes, scores, self.points_in(picture, boxes))

    def points_in(self, picture: Picture, boxes: Floats) -> Floats:
        return self.landmarks.points_in(picture, boxes)

    def find(self, picture: Picture) -> tuple[Floats, Floats]:
        """The boxes (n, 4) and scores (n,) of `detect`, without the work on landmarks."""
        pyramid = Pyramid(picture, self.settings)
        return self.faces_from(pyramid, *self.scan(pyramid), picture.size)

    def faces_from(
        self, pyramid: Pyramid, spots: Floats, outputs: Floats, size: tuple[int, int]
    ) -> tuple[Floats, Floats]:
        """Boxes and scores from the result of `scan`, in a photo of this size."""
        promising = outputs[:, 0] > WORTH_A_LOOK
        spots, outputs = spots[promising], outputs[promising]
        if self.settings.second_look:
            spots = moved(spots, outputs[:, 1:])
        scores = probability(outputs[:, 0])
        if self.settings.merge:
            spots, scores = _merged(spots, scores)
        if self.settings.second_look and len(spots):
            spots, scores = self._second_look(pyramid, spots)
        boxes = boxes_of(spots)
        kept = _distinct(boxes, scores) if self.settings.merge else np.argsort(-scores, kind="stable")
        kept = kept[scores[kept] >= DOUBTFUL * self.threshold]
        corners = np.clip(np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]), 0, size * 2)
        return np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])[kept], scores[kept]

    def scan(self, pyramid: Pyramid, candidates: Floats | None = None) -> tuple[Floats, Floats]:
        """The most face-like windows' spots (n, 3), best first, and the networks' outputs (n, 4) for them."""
        spots: list[Floats] = [np.empty((0, 3))]
        outputs: list[Floats] = [np.empty((0, 4), np.float32)]
        for batch, windows in self._windows(pyramid, candidates):
            spots.append(batch)
            outputs.append(self.vote(windows))
        answers = np.concatenate(outputs)
        best = np.argsort(-answers[:, 0])[:MOST_WINDOWS]
        return np.concatenate(spots)[best], answers[best]

    def vote(self, windows: Floats) -> Floats:
        """The networks' mean outputs (n, 4) for grey windows (n, h, w): the log-odds of a face, and its offset."""
        features = describe(windows, self.settings.gradients)
        return np.asarray(np.mean([network(features) for network in self.networks], axis=0))

    def _windows(self, pyramid: Pyramid, candidates: Floats | None) -> Iterator[tuple[Floats, Floats]]:
        if candidates is None:
            if not (self.rejection and self.settings.rejection):
                yield from pyramid.every_window(self.settings)
                return
            candidates = self.rejection.survivors(pyramid)[1]
        for start in range(0, len(candidates), BATCH):
            spots = candidates[start : start + BATCH]
            yield spots, pyramid.cut(spots, self.settings.size, self.settings.face)

    def _second_look(self, pyramid: Pyramid, spots: Floats) -> tuple[Floats, Floats]:
        """Judge each spot from several nearby windows and their mirror images: a face survives that, a fluke less."""
        jittered = moved(np.repeat(spots, len(JITTERS), axis=0), np.tile(JITTERS, (len(spots), 1)))
        windows = pyramid.cut(jittered, self.settings.size, self.settings.face)
        outputs = (self.vote(windows) + self.vote(windows[..., ::-1]) * np.array([1, -1, 1, 1])) / 2
        centred = moved(jittered, outputs[:, 1:]).reshape(len(spots), -1, 3).mean(axis=1)
        return centred, probability(outputs[:, 0].reshape(len(spots), -1).mean(axis=1))


def _merged(spots: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """One spot for each heap of overlapping ones: their mean, weighted by score, with the best one's score."""
    boxes = boxes_of(spots)
    leaders = suppress_overlaps(boxes, scores, SAME_FACE)
    weights = (iou(boxes[leaders], boxes) > SAME_FACE) * scores
    return weights @ spots / weights.sum(axis=1, keepdims=True), scores[leaders]


def _distinct(boxes: Floats, scores: Floats) -> Ints:
    """Indices, best first, of the boxes that neither lie in a better one nor surround it."""
    order = suppress_overlaps(boxes, scores)
    boxes = boxes[order]
    nested = intersections(boxes, boxes) > INSIDE * np.minimum.outer(areas(boxes), areas(boxes))
    return np.asarray(order[~np.tril(nested, -1).any(axis=1)])


@dataclass(frozen=True, eq=False)
class Level:
    grey: Pixels  # (h, w)
    face_height: float  # of the faces that fit the window here, in pixels of the photo
    centres: Floats  # (n, 2): of the windows that the networks judged, in pixels of this level
    scores: Floats  # (n,)

    def response(self) -> Floats:
        """The best score (h, w) of the windows centred near each pixel; NaN where the networks were not asked."""
        response = np.full(self.grey.shape, np.nan, np.float32)
        for index in np.argsort(self.scores):
            x, y = np.maximum(self.centres[index].astype(int), MARK)
            response[y - MARK : y + MARK, x - MARK : x + MARK] = self.scores[index]
        return response


@dataclass(frozen=True, eq=False)
class Inspection:
    levels: list[Level]
    windows: tuple[Floats, Floats]  # boxes (n, 4) and scores (n,) before merging, best first
    faces: tuple[Floats, Floats]  # and after


def inspect(detector: WindowDetector, picture: Picture) -> Inspection:
    pyramid, face = Pyramid(picture, detector.settings), detector.settings.face
    spots, outputs = detector.scan(pyramid)
    scores = probability(outputs[:, 0])
    level_of = pyramid.nearest_levels(spots, face) if len(spots) else np.empty(0, int)
    levels = [
        Level(grey, float(face / scale[1]), spots[level_of == index, :2] * scale, scores[level_of == index])
        for index, (grey, scale) in enumerate(zip(pyramid.levels, pyramid.scales, strict=True))
    ]
    return Inspection(levels, (boxes_of(spots), scores), detector.faces_from(pyramid, spots, outputs, picture.size))
