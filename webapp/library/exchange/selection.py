"""What an export is asked for, by the command, the page or the API: its options and photos. It keeps the tally too."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from peewee import ModelSelect

from facecore.schemes import Scheme
from webapp.database import db
from webapp.errors import UserError
from webapp.formats.datasets.pictures import ALIGNMENTS
from webapp.formats.labels import PhotoLabels, Size
from webapp.library import search
from webapp.library.catalog import visible
from webapp.library.datasets import schemes
from webapp.library.exchange.files import Place, export_names, places
from webapp.models import Photo

SMALLEST_CROP, LARGEST_CROP = 8, 2048
LARGEST_MARGIN = 2
LONGEST_TITLE = 200
USUAL_PAIRS, MOST_PAIRS = 6000, 1_000_000

Shares = tuple[int, ...]  # percentages, for train, val and test


def option(default: Any, help: str, metavar: str = "", parse: Callable[[Any], object] = bool) -> Any:
    """A field that is also an option of the command and of the API. `parse` reads it from what people type."""
    return field(default=default, metadata={"help": help, "metavar": metavar, "parse": parse})


def _shares(text: object) -> Shares:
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


def _up_to(most: float, kind: type, message: str) -> Callable[[Any], object]:
    def parse(text: Any) -> object:
        with suppress(ValueError):
            if 0 <= float(text) <= most:
                return kind(float(text))
        raise UserError(message)

    return parse


def _alignment(text: object) -> str:
    if text not in list(ALIGNMENTS):
        raise UserError(f"Crops are aligned by one of: {', '.join(ALIGNMENTS)}.")
    return str(text)


def _title(text: object) -> str:
    return str(text).strip()[:LONGEST_TITLE]


def _names(given: Any) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, given.splitlines() if isinstance(given, str) else given)))


_margin = _up_to(LARGEST_MARGIN, float, f"The margin is a fraction of the face from 0 to {LARGEST_MARGIN}, like 0.2.")
_pairs = _up_to(MOST_PAIRS, int, f"Ask for {MOST_PAIRS:,} pairs at most.")


@dataclass(frozen=True)
class ExportOptions:
    only_searched: bool = option(False, "Only the faces of the people whom the search names.")
    confirmed: bool = option(False, "Leave out proposed faces and guessed names.")
    complete: bool = option(False, "Only the photos in which every face is marked.")
    placed_points: bool = option(False, "Leave out the points that a model guessed.")
    scheme: str | None = option(None, "The landmark scheme, if not the library's.", "NAME", str)
    everything: bool = option(False, "coco: also doubtful boxes, proposal sets, turns and hidden photos.")
    pictures: bool = option(False, "Put upright copies of the photos beside the labels.")
    split: Shares | None = option(None, "Split into train, val and test. Nobody is on two sides.", "80/10/10", _shares)
    align: str | None = option(None, "crops, pairs: how to cut each face.", "|".join(ALIGNMENTS), _alignment)
    size: Size | None = option(None, "crops, pairs: the size in pixels, such as 224 or 96x112.", "WxH", _size)
    margin: float = option(0.0, "crops, pairs: what to add on each side, such as 0.2.", "FRACTION", _margin)
    pairs: int = option(USUAL_PAIRS, f"pairs: how many at most, if not {USUAL_PAIRS:,}.", "N", _pairs)
    keep: tuple[str, ...] = option((), "blurred: someone whose face stays uncovered.", "NAME", _names)
    title: str | None = option(None, "gallery: its heading, if not the names in the search.", "TEXT", _title)
    by_date: bool = option(False, "photos: name the copies by their date.")
    guesses: bool = option(False, "photos, xmp: also write the names that are only guesses.")

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> ExportOptions:
        """From text as people type it. Empty values and other keys are passed over."""
        typed = (one for one in fields(cls) if given.get(one.name))
        options = cls(**{one.name: one.metadata["parse"](given[one.name]) for one in typed})
        if options.everything and (options.confirmed or options.only_searched or options.placed_points):
            raise UserError("An export cannot keep everything and also leave out some faces or points.")
        return options

    @classmethod
    def flags(cls) -> set[str]:
        return {field.name for field in fields(cls) if field.default is False}

    def chosen(self) -> set[str]:
        """The names of the options that are not at their default."""
        return {field.name for field in fields(self) if getattr(self, field.name) != field.default}


Files = Iterator[tuple[str, Any]]  # each file's path in the export, and its bytes or the `Path` to copy them from


@dataclass
class Export:
    query: str = ""
    options: ExportOptions = field(default_factory=ExportOptions)
    photos: int = 0
    videos_written: int = 0  # of the photos
    faces: int = 0
    problems: list[tuple[str, str]] = field(default_factory=list)  # a photo's name, and why it was left out
    notes: list[str] = field(default_factory=list)  # whatever else the user should know, in sentences
    proposed: int = 0  # of the faces
    selected: Any = None  # a condition on Photo, where the user has picked among the search's results
    is_coco: bool = False  # which has a place for rejected boxes, and gives the photos ids

    @cached_property
    def search(self) -> search.Search:
        found = search.understand(self.query)
        if self.options.only_searched and not found.people:
            raise UserError("To export only the faces of the people searched for, give a search that names someone.")
        return found

    @property
    def where(self) -> Any:
        return self.search.where if self.selected is None else self.selected

    @cached_property
    def files(self) -> dict[int, dict[Place, str]]:
        """For each photo, the file that stands for it and then its copies, with their names."""
        files: dict[int, dict[Place, str]] = {}
        for file, name in export_names(places()).items():
            files.setdefault(file.photo_id, {})[file] = name
        return files

    @cached_property
    def names(self) -> dict[int, str]:
        return {photo_id: next(iter(own.values())) for photo_id, own in self.files.items()}

    def files_of(self, photo_id: int) -> dict[Place, str]:
        return self.files.get(photo_id) or {Place(photo_id): self.names[photo_id]}

    @cached_property
    def scheme(self) -> Scheme:
        return schemes.named(self.options.scheme) if self.options.scheme else schemes.current()

    def chosen(self, *, videos: bool = False) -> ModelSelect[Photo]:
        """The ids of the photos, or else of the videos. A box in one frame of a video is no label for its file."""
        photos = visible.photos() if self.options.everything else Photo.select().where(Photo.shown == 1)
        found = photos.select(Photo.id).where(self.where, Photo.duration.is_null(not videos))
        return found.where(Photo.complete == 1) if self.options.complete else found

    def ids(self) -> list[int]:
        """The chosen photos, by name."""
        found = [row[0] for row in db.execute(self.chosen())]
        return sorted(found, key=lambda photo_id: self.names.setdefault(photo_id, f"missing-{photo_id}.jpg"))

    def count(self, photo: PhotoLabels) -> None:
        self.photos += 1
        self.faces += sum(face.live for face in photo.faces)
        self.proposed += sum(face.status == "proposed" for face in photo.faces)
