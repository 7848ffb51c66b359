"""The trained model, and its file."""

from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from PIL import Image

from facecore.arrays import Floats
from facecore.detections import Detections
from facecore.detectors.faceness.colour import ColourModel
from facecore.detectors.faceness.fit import FITS, Basis, Fit
from facecore.detectors.faceness.histograms import Histograms
from facecore.detectors.faceness.maps import Maps
from facecore.detectors.faceness.settings import Settings
from facecore.landmarks import LandmarkRegressor
from facecore.picture import Picture
from facecore.training import load_arrays, part, plain, prefixed, save_arrays

DOUBTFUL_SHARE = 0.7  # of the threshold; weaker peaks are not worth a look even in review


def working_image(picture: Picture, settings: Settings) -> tuple[Image.Image, float]:
    """The photo at the size it is scanned at, and that scale."""
    scale = settings.longest_side / max(picture.size)
    return picture.resized(scale), scale


@dataclass
class FacenessDetector:
    """Skin colour times eigenface fit (Veino, 2004)."""

    colours: ColourModel
    fit: Fit
    landmarks: LandmarkRegressor
    threshold: float
    cut: float  # where the combined map is cut into components, if the settings find faces that way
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
            | prefixed("colours", asdict(self.colours.histograms))
            | prefixed("basis", asdict(self.fit.basis))
            | prefixed("histograms", asdict(self.fit.histograms))
            | prefixed("fit", weights)
            | prefixed("landmarks", self.landmarks.arrays()),
        )

    @classmethod
    def load(cls, path: Path) -> "FacenessDetector":
        arrays = load_arrays(path)
        settings = Settings(**plain(part("settings", arrays)))
        basis, histograms = Basis(**part("basis", arrays)), Histograms(**part("histograms", arrays))
        return cls(
            ColourModel(Histograms(**part("colours", arrays))),
            FITS[settings.fit](basis, settings, histograms, **part("fit", arrays)),
            LandmarkRegressor.from_arrays(part("landmarks", arrays)),
            **plain(part("levels", arrays)),
        )
