"""CSV: a row a face."""

import csv
import re
from collections.abc import Iterable, Iterator
from io import StringIO

from webapp.formats.labels import (
    POINT_NAMES,
    BadLabels,
    FaceLabel,
    PhotoLabels,
    as_box,
    as_points,
    as_size,
    number,
    reading,
    text_lines,
)

_BOX = ("x", "y", "width", "height")
_POINTS = tuple(f"{name}_{axis}" for name in POINT_NAMES for axis in "xy")
_ABOUT = ("person", "person_is_guess", "cluster", "status", "score")
COLUMNS = ("file", "photo_width", "photo_height", *_ABOUT, *_BOX, *_POINTS)
# A spreadsheet runs such a cell as a formula unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def write(photos: Iterable[PhotoLabels]) -> Iterator[str]:
    yield "\ufeff" + _line(COLUMNS)  # the mark makes Excel read UTF-8
    for photo in photos:
        for face in photo.faces:
            points = [round(value, 2) for point in face.points or () for value in point] or ("",) * 6
            guess = 1 if face.name_is_guess else None
            about = _as_text(face.name or ""), guess, face.cluster, face.status, round(face.score, 4)
            box = [round(value, 2) for value in face.box]
            yield _line([_as_text(photo.file_name), *(photo.size or (None, None)), *about, *box, *points])


def read(data: bytes) -> list[PhotoLabels]:
    photos: dict[str, PhotoLabels] = {}
    for position, row in _rows(text_lines(data)):
        with reading(f"Line {position}"):
            if not (name := _from_text(row["file"])):
                raise KeyError("file")
            if name not in photos:
                photos[name] = PhotoLabels(name, as_size(row.get("photo_width"), row.get("photo_height")))
            photos[name].faces.append(_face(row))
    return list(photos.values())


def _line(cells: Iterable[object]) -> str:
    csv.writer(line := StringIO()).writerow(cells)
    return line.getvalue()


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def _rows(lines: list[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Numbered rows by column name. The header is the first line that names the columns; it shows the separator."""
    start, separator, header = _header(lines)
    reader = csv.reader((f"{line}\n" for line in lines[start:]), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise BadLabels(f"Line {start + reader.line_num}: there are more cells than columns.")
            if any(cell.strip() for cell in cells):
                yield start + reader.line_num, dict(zip(header, map(str.strip, cells), strict=False))
    except csv.Error as error:
        raise BadLabels(f"Line {start + reader.line_num}: {error}.") from error


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    for position, line in enumerate(lines[:20], 1):
        for separator in ",;\t|":
            names = [re.sub(r"[ -]", "_", name.strip('" \xa0').lower()) for name in line.split(separator)]
            if {"file", *_BOX} <= set(names):
                return position, separator, names
    raise BadLabels("The CSV needs a header with the columns file, x, y, width and height.")


def _face(row: dict[str, str]) -> FaceLabel:
    # No coordinate is written with a thousands separator, so a comma in one is a decimal comma.
    numbers = {key: cell.replace(",", ".") for key, cell in row.items() if cell}
    status = row.get("status", "").lower() or "confirmed"
    if status not in ("confirmed", "proposed"):
        raise ValueError(f"the status must be confirmed or proposed, not {status[:40]!r}")
    return FaceLabel(
        as_box([numbers[key] for key in _BOX]),
        name=_from_text(row.get("person", "")) or None,
        points=as_points([numbers[key] for key in _POINTS]) if numbers.keys() & _POINTS else None,
        score=number(numbers.get("score", 1)),
        confirmed=status == "confirmed",
        name_is_guess=bool(number(numbers.get("person_is_guess", 0))),
        cluster=int(number(numbers["cluster"])) if "cluster" in numbers else None,
    )
