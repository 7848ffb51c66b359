"""Where things go in the Lab's line charts. `lab/_macros.html` draws them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from facecore.arrays import Floats
from webapp.library.lab.evaluation import Evaluation

Point = tuple[float, float]
WIDTH, HEIGHT = 440, 250
LEFT, RIGHT, TOP, BOTTOM = 44, 420, 10, 208
MOST_TICKS = 5
CURVE_STEPS = 200


@dataclass(frozen=True)
class Axis:
    title: str
    high: float
    ticks: list[tuple[float, str]]
    low: float = 0

    @classmethod
    def up_to(cls, title: str, value: float) -> "Axis":
        """From zero to the first round number that reaches `value`."""
        rough = (value or 1) / MOST_TICKS
        step = next(s for digit in (1, 2, 5, 10) if (s := digit * 10 ** math.floor(math.log10(rough))) >= rough)
        values = [step * index for index in range(math.ceil((value or 1) / step - 1e-9) + 1)]
        return cls(title, values[-1], [(value, f"{value:g}") for value in values])

    @classmethod
    def percent(cls, title: str) -> "Axis":
        return cls(title, 1, [(quarter / 4, f"{25 * quarter}%") for quarter in range(5)])

    @classmethod
    def of_names(cls, title: str, names: Sequence[object]) -> "Axis":
        """Evenly spaced, at 0, 1, 2 and so on."""
        return cls(title, len(names) - 0.5, [(index, str(name)) for index, name in enumerate(names)], low=-0.5)

    def share(self, value: float) -> float:
        return min(1, max(0, (value - self.low) / (self.high - self.low)))


@dataclass(frozen=True)
class Line:
    title: str
    points: Sequence[Point]
    dots: Sequence[Point] = ()


@dataclass(frozen=True)
class Chart:
    across: Axis
    up: Axis
    lines: list[Line]
    size = WIDTH, HEIGHT
    frame = LEFT, TOP, RIGHT, BOTTOM

    def x(self, value: float) -> float:
        return round(LEFT + self.across.share(value) * (RIGHT - LEFT), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - self.up.share(value) * (BOTTOM - TOP), 1)


def variance(held: Floats, used: int) -> Chart:
    """`held` is the share of the variance in the first 1, 2, 3 ... eigenfaces."""
    points = list(enumerate([0, *held.tolist()]))
    return Chart(Axis.up_to("Eigenfaces", len(held)), Axis.percent("Variance held"), [Line("", points, [points[used]])])


def curves(results: Mapping[str, Evaluation]) -> Chart:
    """Recall against false boxes, with a dot at each detector's threshold."""
    across = Axis.up_to("False boxes per photo", max(1, *(1.5 * r.false_per_photo for r in results.values())))
    allowed = np.linspace(0, across.high, CURVE_STEPS + 1).tolist()
    lines = [
        Line(title, [(x, r.curve.recall_within(x)) for x in allowed], [(r.false_per_photo, r.recall)])
        for title, r in results.items()
    ]
    return Chart(across, Axis.percent("Faces found"), lines)


def sweep(setting: str, results: Mapping[object, Evaluation]) -> list[Chart]:
    across = Axis.of_names(setting, list(results))
    recall, false = ([getattr(r, name) for r in results.values()] for name in ("recall", "false_per_photo"))
    axes = Axis.percent("Faces found"), Axis.up_to("False boxes per photo", max(false))
    series = (list(enumerate(values)) for values in (recall, false))
    return [Chart(across, up, [Line("", points, points)]) for up, points in zip(axes, series, strict=True)]
