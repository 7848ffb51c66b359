"""The trained model: a photo's colour map, eigenface map and their product, and the faces read from them."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from facecore.alignment import boxes_from_points
from facecore.arrays import Floats, Ints, probability
from facecore.detections import Detections
from facecore.detectors import Detector
from facecore.detectors.faceness.colour import SHRINK, ColourModel, Histograms
from facecore.detectors.faceness.fit import FITS, Basis, Fit, points_of, pyramid
from facecore.detectors.faceness.settings import Settings
from facecore.geometry import areas, intersections
from facecore.landmarks import LandmarkRegressor
from facecore.picture import Picture
from facecore.training import load_arrays, part, plain, prefixed, save_arrays

BATCH_VALUES = 200_000  # windows are judged in batches that fit the processor's cache
# Colour only tips the odds, so that no light and no skin can rule a face out.
COLOUR_FLOOR = 0.2
COLOUR_POWER = 2.0
NO_COLOUR = 0.5  # what a grey photo counts as, on the scale where typical skin is 1
SKIN_REACH = (0.45, 0.6)  # outer-eye distances from a window's middle
TEMPERATURE = 2.0  # spreads log-odds out over scores of 0-1
MOST_WINDOWS = 600  # the best of a photo, among which peaks are sought
SAME_FACE = 0.4  # two boxes that share this much of the smaller one are one face, or a face and its cheek
SMALLEST_COMPONENT = 12  # map pixels
DOUBTFUL_SHARE = 0.7  # of the threshold; weaker peaks are not worth a look even in review


@dataclass(frozen=True)
class Maps:
    """Every window judged in one image. Places are in its pixels; maps (h, w) are 1 / SHRINK of its size."""

    shape: tuple[int, int]
    colour: Floats | None  # 1 for typical skin; None for a grey photo
    centres: Floats  # (n, 2)
    across: Floats  # (n, 2): the eye line of a face that would fill the window
    log_odds: Floats  # (n,): by the eigenface fit alone
    fit: Fit

    @classmethod
    def of(cls, image: Image.Image, colours: ColourModel, fit: Fit) -> "Maps":
        centres: list[Floats] = [np.empty((0, 2))]
        across: list[Floats] = [np.empty((0, 2))]
        log_odds: list[Floats] = [np.empty(0)]
        for level in pyramid(image, fit.settings):
            places = fit.worth_a_look(level)
            batches = np.array_split(places, 1 + len(places) * len(fit.basis.mean) // BATCH_VALUES)
            log_odds += [fit.log_odds(level.windows(batch)) for batch in batches]
            centres.append(level.centres(places))
            across.append(np.broadcast_to(level.across, (len(places), 2)))
        colour = colours.map(image, fit.settings.colour, fit.settings.even_lighting)
        shape = -(-image.height // SHRINK), -(-image.width // SHRINK)
        return cls(shape, colour, np.concatenate(centres), np.concatenate(across), np.concatenate(log_odds), fit)

    def peaks(self) -> Detections:
        """The windows whose odds, fit times colour, beat every window that overlaps them."""
        best, scores = self._scored
        points = points_of(self.centres[best], self.across[best])
        boxes = boxes_from_points(points)
        kept, left = [], np.argsort(-scores, kind="stable")
        while len(left):
            kept.append(left[0])
            shared = intersections(boxes[left[:1]], boxes[left])[0]
            left = left[shared < SAME_FACE * np.minimum(areas(boxes[left]), areas(boxes[left[:1]]))]
        return Detections(boxes, scores, points)[np.array(kept, dtype=np.intp)]

    def components(self, cut: float) -> Ints:
        """Labels (h, w) of the cleaned-up regions where the combined map reaches `cut`; 0 elsewhere."""
        from scipy import ndimage

        labels, _ = ndimage.label(ndimage.binary_opening(self.combined >= cut))
        return np.asarray(np.where(np.bincount(labels.ravel())[labels] >= SMALLEST_COMPONENT, labels, 0))

    def centroids(self, cut: float) -> Detections:
        """A face in the middle of each component, of the size of the best window in it."""
        from scipy import ndimage

        labels = self.components(cut)
        of_window = labels[self.cells(self.centres)]
        found = np.setdiff1d(of_window, [0])
        if not len(found):
            return Detections.none()
        best = np.ravel(ndimage.maximum_position(self.log_odds, of_window, found))
        centres = (np.array(ndimage.center_of_mass(labels > 0, labels, found))[:, ::-1] + 0.5) * SHRINK
        points, scores = points_of(centres, self.across[best]), np.array(ndimage.maximum(self.combined, labels, found))
        return Detections(boxes_from_points(points), scores, points)[np.argsort(-scores, kind="stable")]

    @cached_property
    def eigenface(self) -> Floats:
        """How well eigenfaces fit around each pixel, 0-1."""
        if self.fit.settings.finding == "peaks":
            best = self._scored[0]
            return self._painted(best, probability(self.log_odds[best] / TEMPERATURE))
        return self._levels_added()

    @cached_property
    def combined(self) -> Floats:
        """The eigenface map times the colour map, 0-1, on the scale of the faces' scores."""
        if self.fit.settings.finding == "peaks":
            return self._painted(*self._scored)
        return self.eigenface if self.colour is None else (self.eigenface * self.colour).clip(0, 1)

    def cells(self, places: Floats) -> tuple[Ints, Ints]:
        """The row and column in the maps of each place (n, 2)."""
        rows, columns = (places[:, ::-1] / SHRINK).astype(int).clip(0, np.array(self.shape) - 1).T
        return rows, columns

    @cached_property
    def _scored(self) -> tuple[Ints, Floats]:
        """The windows that fit best, and their scores once colour is counted."""
        count = min(MOST_WINDOWS, len(self.log_odds))
        best = np.argpartition(-self.log_odds, count - 1)[:count] if count else np.empty(0, np.intp)
        colour_odds = COLOUR_POWER * np.log(self._skin_in(best) + COLOUR_FLOOR)
        return best, probability((self.log_odds[best] + colour_odds) / TEMPERATURE)

    def _skin_in(self, windows: Ints) -> Floats:
        if self.colour is None:
            return np.full(len(windows), NO_COLOUR)
        sums = np.pad(self.colour.cumsum(axis=0, dtype=np.float64).cumsum(axis=1), ((1, 0), (1, 0)))
        reach = np.linalg.norm(self.across[windows], axis=1, keepdims=True) * SKIN_REACH
        top, left = self.cells(self.centres[windows] - reach)
        bottom, right = np.add(self.cells(self.centres[windows] + reach), 1)
        total = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return np.asarray(total / ((bottom - top) * (right - left)))

    def _painted(self, windows: Ints, values: Floats) -> Floats:
        """The largest value at each pixel, when each window spreads its own over the middle of its face."""
        rows, columns = ((np.arange(side) + 0.5) * SHRINK for side in self.shape)
        painted = np.zeros(self.shape)
        for (x, y), across, value in zip(self.centres[windows], self.across[windows], values, strict=True):
            width, height = np.hypot(*across) * np.array(SKIN_REACH)
            spot = np.outer(value * np.exp(-(((rows - y) / height) ** 4)), np.exp(-(((columns - x) / width) ** 4)))
            np.maximum(painted, spot, out=painted)
        return painted

    def _levels_added(self) -> Floats:
        from scipy.ndimage import grey_dilation

        settings, total = self.fit.settings, np.zeros(self.shape)
        sizes, level_of = np.unique(np.linalg.norm(self.across, axis=1), return_inverse=True)
        for level, size in enumerate(sizes):
            layer, here = np.zeros(self.shape), level_of == level
            layer[self.cells(self.centres[here])] = probability(self.log_odds[here])
            spacing = settings.step * size * settings.window_span / settings.window_width / SHRINK
            total += grey_dilation(layer, int(np.ceil(spacing)))
        return total / max(len(sizes), 1)


def working_image(picture: Picture, settings: Settings) -> tuple[Image.Image, float]:
    """The photo at the size it is scanned at, and that scale."""
    scale = settings.longest_side / max(picture.size)
    return picture.resized(scale), scale


@dataclass
class FacenessDetector(Detector):
    """Skin colour times eigenface fit (Veino, 2004)."""

    colours: ColourModel
    fit: Fit
    landmarks: LandmarkRegressor
    threshold: float = 0.0
    cut: float = 0.0  # where the combined map is cut into components, if the settings find faces that way
    name = "faceness"

    @property
    def settings(self) -> Settings:
        return self.fit.settings

    def with_settings(self, **changes: Any) -> "FacenessDetector":
        """The same model, scanning differently: other levels, factor, start level or tilt."""
        return replace(self, fit=replace(self.fit, settings=replace(self.settings, **changes)))

    def maps(self, picture: Picture) -> Maps:
        return Maps.of(working_image(picture, self.settings)[0], self.colours, self.fit)

    def faces_in(self, maps: Maps) -> Detections:
        """Every candidate, however weak, in pixels of the working image."""
        return maps.peaks() if self.settings.finding == "peaks" else maps.centroids(self.cut)

    def detect(self, picture: Picture) -> Detections:
        image, scale = working_image(picture, self.settings)
        found = self.faces_in(Maps.of(image, self.colours, self.fit))
        found = found[found.scores >= DOUBTFUL_SHARE * self.threshold]
        return Detections(found.boxes / scale, found.scores, self.points_in(picture, found.boxes / scale))

    def points_in(self, picture: Picture, boxes: Floats) -> Floats:
        return self.landmarks.points_in(picture, boxes)

    def save(self, path: Path) -> None:
        nested = {"basis", "settings", "histograms"}
        weights = {field.name: getattr(self.fit, field.name) for field in fields(self.fit) if field.name not in nested}
        save_arrays(
            path,
            prefixed("settings", asdict(self.settings))
            | prefixed("levels", {"threshold": self.threshold, "cut": self.cut})
            | prefixed("colours", asdict(self.colours))
            | prefixed("basis", asdict(self.fit.basis))
            | prefixed("histograms", asdict(self.fit.histograms))
            | prefixed("fit", weights)
            | prefixed("landmarks", vars(self.landmarks)),
        )

    @classmethod
    def load(cls, path: Path) -> "FacenessDetector":
        arrays = load_arrays(path)
        settings = Settings(**plain(part("settings", arrays)))
        basis, histograms = Basis(**part("basis", arrays)), Histograms(**part("histograms", arrays))
        return cls(
            ColourModel(**part("colours", arrays)),
            FITS[settings.fit](basis, settings, histograms, **part("fit", arrays)),
            LandmarkRegressor(**part("landmarks", arrays)),
            **plain(part("levels", arrays)),
        )
