"""CSV: a row a face."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from io import BytesIO, StringIO, TextIOWrapper
from itertools import islice
from typing import Any

from webapp.formats import fields, keypoints
from webapp.formats.context import MOST_FACES, TOO_MANY_FACES, ReadContext
from webapp.formats.labels import (
    NOT_UTF8,
    PLAIN,
    POINT_NAMES,
    VISIBLE,
    BadLabels,
    FaceLabel,
    NotLabels,
    PhotoLabels,
    Vocabulary,
    as_box,
    as_points,
    as_size,
    reading,
)

_PHOTO = ("file", "photo_width", "photo_height")
_ABOUT = ("person", "person_is_guess", "cluster", "status", "score")
_BOX = ("x", "y", "width", "height")
_POINTS = tuple(f"{name}_{axis}" for name in POINT_NAMES for axis in "xy")
COLUMNS = (*_PHOTO, *_ABOUT, *_BOX, *_POINTS, "points_are_guess", "landmarks_are_guess", "photo_complete")
_SPELLINGS = {"confidence": "score"}
_LANDMARK = "landmark:"  # in front of the columns of the library's scheme, where it is not the three points
_AXES = ("x", "y", "visibility")
_LINES_BEFORE_HEADER = 20
# A spreadsheet runs such a cell as a formula unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def write(photos: Iterable[PhotoLabels], vocabulary: Vocabulary = PLAIN) -> Iterator[str]:
    scheme = () if vocabulary.point_names == POINT_NAMES else vocabulary.point_names
    landmarks = [f"{_LANDMARK}{name}_{axis}" for name in scheme for axis in _AXES]
    attributes = [as_cell(_column_of(name)) for name in vocabulary.attributes]
    yield "\ufeff" + as_line([*COLUMNS, *attributes, *landmarks])  # the mark makes Excel read UTF-8
    for photo in photos:
        for face in photo.faces:
            row: list[object] = [as_cell(photo.file_name), *(photo.size or (None, None)), as_cell(face.name or "")]
            row += _mark(face.name_is_guess), face.cluster, face.status, round(face.score, 4)
            row += [round(value, 2) for value in face.box]
            row += [round(value, 2) for point in face.points or () for value in point] or ("",) * 6
            row += _mark(face.points_are_guess), _mark(face.landmarks_are_guess), _mark(photo.complete)
            row += [as_cell(fields.as_text(face.attributes.get(name, ""))) for name in vocabulary.attributes]
            for x, y, visibility in keypoints.of_face(face, scheme):
                row += (round(x, 2), round(y, 2), visibility) if visibility else ("", "", visibility)
            yield as_line(row)


def _column_of(attribute: str) -> str:
    like_a_point = fields.plain_name(attribute).rpartition("_")[2] in _AXES
    return fields.PREFIX + attribute if like_a_point else fields.field_name(attribute, (*COLUMNS, *_SPELLINGS))


def _mark(flag: bool) -> int | None:
    return 1 if flag else None


def as_line(cells: Iterable[object]) -> str:
    csv.writer(text := StringIO()).writerow(cells)
    return text.getvalue()


def as_cell(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def read(data: bytes, context: ReadContext | None = None) -> list[PhotoLabels]:
    """Rows are read one at a time, and those of unwanted photos are not kept."""
    context = context or ReadContext()
    if data.count(b"\n") > MOST_FACES + _LINES_BEFORE_HEADER:
        raise BadLabels(TOO_MANY_FACES)
    try:
        lines = TextIOWrapper(BytesIO(data), encoding="utf-8-sig")
        start, separator, header = _header(lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        return _photos(((start + reader.line_num, cells) for cells in reader), header, context)
    except UnicodeDecodeError as error:
        raise BadLabels(NOT_UTF8) from error
    except csv.Error as error:
        raise BadLabels(f"Line {start + reader.line_num}: {error}.") from error


def _header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The first line that names the columns: its number, the separator that it shows, and the names."""
    for position, line in enumerate(islice(lines, _LINES_BEFORE_HEADER), 1):
        for separator in ",;\t|":
            if {"file", *_BOX} <= set(map(fields.plain_name, line.rstrip("\n").split(separator))):
                names = list(map(_column_name, next(csv.reader([line], delimiter=separator, skipinitialspace=True))))
                if twice := [name for name, uses in Counter(names).items() if name and uses > 1]:
                    raise BadLabels(f"Line {position}: two columns are called “{twice[0][:40]}”.")
                return position, separator, names
    raise NotLabels("The CSV needs a header with the columns file, x, y, width and height.")


def _column_name(cell: str) -> str:
    """Our columns are known in any spelling. The others keep theirs, since they name attributes and points."""
    plain = _SPELLINGS.get(fields.plain_name(cell), fields.plain_name(cell))
    return plain if plain in COLUMNS or plain in fields.OURS else _from_text(cell.strip())


def _photos(rows: Iterator[tuple[int, list[str]]], header: list[str], context: ReadContext) -> list[PhotoLabels]:
    photos: dict[str, PhotoLabels] = {}
    landmarks, file_column = _landmark_columns(header), header.index("file")
    for position, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise BadLabels(f"Line {position}: there are more cells than columns.")
        if not any(cell.strip() for cell in cells):
            continue
        context.count_face()
        if not (name := _from_text("".join(cells[file_column : file_column + 1]).strip())):
            raise BadLabels(f"Line {position}: 'file' is missing.")
        if name not in photos and not context.takes(name):
            continue
        with reading(f"Line {position}"):
            row = {key: text for key, cell in zip(header, cells, strict=False) if (text := cell.strip())}
            _, width, height, complete = (row.pop(key, None) for key in (*_PHOTO, "photo_complete"))
            if name not in photos:
                photos[name] = PhotoLabels(name, as_size(width, height), complete=fields.is_set(complete))
            photos[name].faces.append(_face(row, landmarks, context))
    return fields.settle_scores(list(photos.values()))


def _landmark_columns(header: list[str]) -> dict[str, str]:
    """Each pair of columns NAME_x and NAME_y, other than the three points: the point's name, by NAME."""
    stems = [name[:-2] for name in header if name.endswith("_x") and f"{name[:-2]}_y" in header]
    return {
        stem: stem.removeprefix(_LANDMARK)
        for stem in stems
        if stem not in POINT_NAMES and not stem.startswith(fields.PREFIX)
    }


def _face(row: dict[str, str], landmarks: dict[str, str], context: ReadContext) -> FaceLabel:
    def take(column: str) -> str:
        # No coordinate is written with a thousands separator, so a comma in one is a decimal comma.
        return row.pop(column).replace(",", ".")

    box, points = as_box([take(key) for key in _BOX]), []
    for stem in landmarks:
        visibility = row.pop(f"{stem}_visibility", VISIBLE)
        given = f"{stem}_x" in row or f"{stem}_y" in row
        points.append(
            keypoints.landmark(take(f"{stem}_x"), take(f"{stem}_y"), visibility) if given else keypoints.NOWHERE
        )
    geometry = keypoints.read(points, tuple(landmarks.values()))
    if not row.keys().isdisjoint(_POINTS):
        geometry["points"] = as_points([take(key) for key in _POINTS])
    if row.pop("", None):
        context.leave_out("cells in a column that has no name")
    named: dict[str, Any] = {key: take(key) for key in ("score", "cluster") if key in row}
    for key, cell in row.items():
        named[key] = _from_text(cell) if key in fields.OURS else fields.from_text(_from_text(cell))
    return FaceLabel(box, **geometry, **fields.read(named, context))
