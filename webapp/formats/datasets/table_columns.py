"""The columns of a CSV: ours, and what those of other tools and of spreadsheets mean."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from facecore.schemes import FIVE
from webapp.formats.datasets import fields
from webapp.formats.labels import POINT_NAMES, BadLabels, NotLabels

PHOTO = ("file", "photo_width", "photo_height")
BOX = ("x", "y", "width", "height")
CORNERS = ("xmin", "ymin", "xmax", "ymax")  # in place of a box
POINTS = tuple(f"{name}_{axis}" for name in POINT_NAMES for axis in "xy")
_ABOUT = ("person", "person_is_guess", "cluster", "status", "score")
COLUMNS = (*PHOTO, *_ABOUT, *BOX, *POINTS, "points_are_guess", "landmarks_are_guess", "photo_complete")
LANDMARK = "landmark:"  # in front of the columns of the library's scheme, where it is not the three points
AXES = ("x", "y", "visibility")
LINES_BEFORE_HEADER = 20

_OTHER_NAMES = {
    "file": ("filename", "file_name", "image", "image_name", "image_path", "path"),
    "width": ("w",),
    "height": ("h",),
    "xmin": ("x_min", "x1", "left"),
    "ymin": ("y_min", "y1", "top"),
    "xmax": ("x_max", "x2", "right"),
    "ymax": ("y_max", "y2", "bottom"),
    "class": ("category", "class_name"),
    "label": (),
    "score": tuple(fields.SCORES),
}
_MEANINGS = {name: column for column, others in _OTHER_NAMES.items() for name in (column, *others)}
_NAMED_POINT = re.compile(r"(?P<point>.+)[ _-](?P<axis>x|y|visibility)", re.IGNORECASE)
_NUMBERED_POINT = re.compile(r"(?P<axis>[xy])[ _-]?(?P<point>\d{1,4})", re.IGNORECASE)


def of_attribute(name: str) -> str:
    """A column that cannot be taken for anything else."""
    like_a_point = _NAMED_POINT.fullmatch(name) or _NUMBERED_POINT.fullmatch(name)
    return fields.PREFIX + name if like_a_point else fields.field_name(name, (*COLUMNS, *_MEANINGS))


def read_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The first line that names the columns: its number, the separator that it shows, and the names."""
    for position, line in enumerate(islice(lines, LINES_BEFORE_HEADER), 1):
        for separator in ",;\t|":
            names = []
            with suppress(csv.Error):  # another separator may split this line
                names = _names(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            if {"file", *BOX} <= set(names) or {"file", *CORNERS} <= set(names):
                if twice := [name for name, uses in Counter(names).items() if name and uses > 1]:
                    raise BadLabels(f"Line {position}: two columns are called “{twice[0][:40]}”.")
                return position, separator, names
    raise NotLabels("The CSV needs a header with the columns file, x, y, width and height (or xmin, ymin, xmax, ymax).")


def _names(cells: list[str]) -> list[str]:
    """Our columns are known in any spelling. The others keep theirs, since they name attributes and points."""
    plain = list(map(fields.plain_name, cells))
    ours = {name: name for name in plain if name in COLUMNS or name in fields.OURS}
    numbers_points = "x3" in plain  # then x1 and x2 are no corners
    for name in plain:
        if name in _MEANINGS and _MEANINGS[name] not in ours.values() and not (numbers_points and name[-1].isdigit()):
            ours[name] = _MEANINGS[name]
    meant = set(ours.values())
    if meant >= set(BOX) or not meant >= set(CORNERS[:2]):
        ours = {name: column for name, column in ours.items() if column not in CORNERS}
    else:
        # Beside four corners, a width and a height are the photo's.
        sizes, origin = {"width": "photo_width", "height": "photo_height"}, {"xmin": "x", "ymin": "y"}
        ours = {name: (sizes if meant >= set(CORNERS) else origin).get(column, column) for name, column in ours.items()}
    return [ours.get(name) or _other(cell.strip(), plain) for name, cell in zip(plain, cells, strict=True)]


def _other(name: str, plain: list[str]) -> str:
    """A point's columns become POINT_x, POINT_y and POINT_visibility."""
    found = _NAMED_POINT.fullmatch(name) or _NUMBERED_POINT.fullmatch(name)
    if not found or name.startswith(fields.PREFIX):
        return name
    start, end = found.span("axis")
    if not all(fields.plain_name(name[:start] + axis + name[end:]) in plain for axis in "xy"):
        return name
    point = re.sub(f"^{LANDMARK}", "", found["point"], flags=re.IGNORECASE)
    point = fields.plain_name(point) if fields.plain_name(point) in FIVE.point_names else point
    return f"{LANDMARK}{point}_{found['axis'].lower()}"


def point_names(header: list[str]) -> tuple[str, ...]:
    """Of the landmarks in a header that was read. Where the names imply an order, that of the columns is ignored."""
    names = [name[len(LANDMARK) : -2] for name in header if name.startswith(LANDMARK) and name.endswith("_x")]
    if set(names) == set(FIVE.point_names):
        return FIVE.point_names
    return tuple(sorted(names, key=int) if all(name.isdecimal() and len(name) < 5 for name in names) else names)
