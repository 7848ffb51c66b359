"""What a user may choose for an export. The command, the page and the API all come through `ExportOptions.parse`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from webapp.errors import UserError
from webapp.formats.datasets.cutouts import ALIGNMENTS, CropStyle
from webapp.formats.labels import Size

SIDES = ("train", "val", "test")
USUAL_SHARES = (80, 10, 10)
SMALLEST_CROP, LARGEST_CROP = 8, 2048
LARGEST_MARGIN = 2
LONGEST_TITLE = 200
USUAL_PAIRS, MOST_PAIRS = 6000, 1_000_000


@dataclass(frozen=True)
class ExportOptions:
    confirmed: bool = False  # leave out proposals and guessed names
    complete: bool = False  # only photos in which every face is marked
    only_searched: bool = False  # only the faces of the people whom the search names
    placed_points: bool = False  # leave out the points that a model guessed
    everything: bool = False  # also doubtful boxes, proposal sets, hidden photos and "not this person"
    scheme: str | None = None  # of the landmarks, in place of the library's
    pictures: bool = False
    split: tuple[int, ...] | None = None  # percentages, in the order of SIDES
    align: str | None = None
    size: Size | None = None
    margin: float = 0.0
    pairs: int = USUAL_PAIRS
    keep: tuple[str, ...] = ()  # the people whose faces stay uncovered
    guesses: bool = False  # also write guessed names into sidecars and copies
    by_date: bool = False  # name copies by their date
    title: str | None = None  # of a gallery

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "ExportOptions":
        """From text as people type it. Empty values and other keys are passed over."""
        values = {field.name: given[field.name] for field in fields(cls) if given.get(field.name)}
        options = cls(**{name: _PARSERS.get(name, bool)(value) for name, value in values.items()})
        if options.everything and (options.confirmed or options.only_searched or options.placed_points):
            raise UserError("An export cannot keep everything and also leave out some faces or points.")
        return options

    @classmethod
    def flags(cls) -> set[str]:
        return {field.name for field in fields(cls) if field.default is False}

    def chosen(self) -> set[str]:
        """The names of the options that are not at their default."""
        return {field.name for field in fields(self) if getattr(self, field.name) != field.default}

    def crop_style(self, usual_alignment: str) -> CropStyle:
        return CropStyle(self.align or usual_alignment, self.size, self.margin)


def _shares(text: object) -> tuple[int, ...]:
    shares = tuple(map(int, re.findall(r"\d{1,3}", str(text))))
    if not re.fullmatch(r"\s*\d+%?(\s*[/,:]\s*\d+%?){1,2}\s*", str(text)) or sum(shares) != 100 or not all(shares):
        raise UserError("Give the split as two or three percentages that add up to 100, such as 80/10/10 or 90/10.")
    return shares


def _size(text: object) -> Size:
    found = re.fullmatch(r"\s*(\d{1,5})(?:\s*[x×]\s*(\d{1,5}))?\s*", str(text).lower())
    size = (int(found[1]), int(found[2] or found[1])) if found else (0, 0)
    if not all(SMALLEST_CROP <= side <= LARGEST_CROP for side in size):
        raise UserError(f"Give the size as 224 or 96x112, from {SMALLEST_CROP} to {LARGEST_CROP:,} pixels a side.")
    return size


def _number(text: object, most: float, message: str) -> float:
    try:
        value = float(str(text))
    except ValueError:
        value = math.nan
    if not 0 <= value <= most:
        raise UserError(message)
    return value


def _alignment(text: object) -> str:
    if text not in list(ALIGNMENTS):
        raise UserError(f"Crops are aligned by one of: {', '.join(ALIGNMENTS)}.")
    return str(text)


_PARSERS: dict[str, Any] = {
    "scheme": str,
    "title": lambda text: str(text).strip()[:LONGEST_TITLE],
    "split": _shares,
    "align": _alignment,
    "size": _size,
    "margin": lambda text: _number(
        text, LARGEST_MARGIN, f"The margin is a fraction of the face from 0 to {LARGEST_MARGIN}, such as 0.2."
    ),
    "pairs": lambda text: int(_number(text, MOST_PAIRS, f"Ask for {MOST_PAIRS:,} pairs at most.")),
    "keep": lambda names: tuple(filter(None, map(str.strip, [names] if isinstance(names, str) else names))),
}
