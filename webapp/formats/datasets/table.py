"""CSV: a row a face, in our columns or in those of other tools and of spreadsheets."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO, StringIO, TextIOWrapper
from itertools import islice
from typing import Any

from facecore.schemes import FIVE, VISIBLE
from webapp.formats.datasets import fields, keypoints
from webapp.formats.datasets.fields import MOST_FACES, PLAIN, ReadContext, Vocabulary, as_size, box_around, reading
from webapp.formats.datasets.keypoints import POINT_NAMES
from webapp.formats.labels import MAIN_FACE, NOT_UTF8, BadLabels, FaceLabel, NotLabels, PhotoLabels, as_box, as_points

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
_WITHOUT_BOX = {"name": "person", "identity": "person", "score": "person_score"}
_WITHOUT_BOX |= {"width": "photo_width", "height": "photo_height"}
_MEANINGS = {name: column for column, others in _OTHER_NAMES.items() for name in (column, *others)}
_NAMED_POINT = re.compile(r"(?P<point>.+)[ _-](?P<axis>x|y|visibility)", re.IGNORECASE)
_NUMBERED_POINT = re.compile(r"(?P<axis>[xy])[ _-]?(?P<point>\d{1,4})", re.IGNORECASE)
# A spreadsheet runs such a cell as a formula unless an apostrophe comes first.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")
_DECIMAL_COMMA = re.compile(rb"[;\t|]\d+,\d+[;\t|\r\n]")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")
_THOUSANDS = re.compile(r"[ \xa0\u202f](?=\d{3})|,(?=\d{3}\.)|\.(?=\d{3},)")


def write(photos: Iterable[PhotoLabels], vocabulary: Vocabulary = PLAIN) -> Iterator[str]:
    scheme = () if vocabulary.point_names == POINT_NAMES else vocabulary.point_names
    landmarks = [f"{LANDMARK}{name}_{axis}" for name in scheme for axis in AXES]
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
    if data.count(b"\n") > MOST_FACES + LINES_BEFORE_HEADER:
        raise BadLabels(fields.TOO_MANY_FACES)
    try:
        lines = TextIOWrapper(BytesIO(data), encoding="utf-8-sig")
        start, separator, header = _read_header(lines)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = ((start + reader.line_num, cells) for cells in reader)
        # Where cells have decimal commas, a full stop before three digits may mark thousands.
        unclear = "," if separator == "," else "." if _DECIMAL_COMMA.search(data) else ""
        return _photos(rows, list(map(_from_text, header)), partial(_as_number, unclear), context)
    except UnicodeDecodeError as error:
        raise BadLabels(NOT_UTF8) from error
    except csv.Error as error:
        raise BadLabels(f"Line {start + reader.line_num}: {error}.") from error


def _photos(
    rows: Iterator[tuple[int, list[str]]], header: list[str], as_number: Callable[[str], str], context: ReadContext
) -> list[PhotoLabels]:
    photos: dict[str, PhotoLabels] = {}
    landmarks, file_column = _point_names(header), header.index("file")
    has_box = "x" in header or "xmax" in header
    numeric = {*PHOTO[1:], *BOX, *CORNERS, *POINTS, "score", "person_score", "cluster"}
    numeric |= {name for name in header if name.startswith(LANDMARK)}
    for position, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise BadLabels(f"Line {position}: there are more cells than columns.")
        if not any(cell.strip() for cell in cells):
            continue
        context.count_face()
        if not (name := _from_text("".join(cells[file_column : file_column + 1]).strip())):
            raise BadLabels(f"Line {position}: 'file' is missing.")
        # A photo with too many faces is refused later, so its further rows need not be read.
        if len(photos[name].faces) > fields.MOST_IN_A_PHOTO if name in photos else not context.takes(name):
            continue
        with reading(f"Line {position}"):
            row = {key: text for key, cell in zip(header, cells, strict=False) if (text := cell.strip())}
            row |= {key: as_number(row[key]) for key in row if key in numeric and not row[key].isdigit()}
            _, width, height, complete = (row.pop(key, None) for key in (*PHOTO, "photo_complete"))
            if name not in photos:
                photos[name] = PhotoLabels(name, as_size(width, height), complete=fields.is_set(complete))
            if (has_box or "person" in row) and (of_class := _class_of(row, context)) is not None:
                photos[name].faces.append(_face(row | of_class, has_box, landmarks, context))
    return fields.settle_scores(list(photos.values()))


def _as_number(unclear: str, cell: str) -> str:
    """A number as a spreadsheet shows it, such as 12,5 or 1 300.5, as Python reads it."""
    if (found := _GROUPED.fullmatch(cell)) and found[1] == unclear:
        raise ValueError(f"the “{unclear}” in {cell!r} may mark thousands or decimals. Save the numbers without it")
    return _THOUSANDS.sub("", cell).replace(",", ".")


def _class_of(row: dict[str, str], context: ReadContext) -> dict[str, Any] | None:
    """See `ReadContext.face_class`. A column called label may hold classes, or anything else."""
    column = "label" if "class" not in row and "label" in row and context.is_class(row["label"]) else "class"
    name = row.pop(column, None)
    return {} if name is None else context.face_class(name, alone=name == "0")


def _face(row: dict[str, str], has_box: bool, point_names: tuple[str, ...], context: ReadContext) -> FaceLabel:
    if "x" not in row and "xmax" in row:
        box = box_around(list(map(row.pop, CORNERS)))
    else:
        box = as_box(list(map(row.pop, BOX))) if has_box else MAIN_FACE
    points = []
    for name in point_names:
        x, y, visibility = (f"{LANDMARK}{name}_{axis}" for axis in AXES)
        seen = row.pop(visibility, VISIBLE)
        points.append(keypoints.landmark(row.pop(x), row.pop(y), seen) if x in row or y in row else keypoints.NOWHERE)
    geometry = keypoints.read(points, point_names)
    if not row.keys().isdisjoint(POINTS):
        geometry["points"] = as_points(list(map(row.pop, POINTS)))
    if row.pop("", None):
        context.leave_out("cells in a column that has no name")
    named = {
        key: _from_text(cell) if key in fields.OURS else fields.from_text(_from_text(cell)) for key, cell in row.items()
    }
    return FaceLabel(box, **geometry, **fields.read(named, context))


def _column_of(name: str) -> str:
    """A column that cannot be taken for anything else."""
    like_a_point = _NAMED_POINT.fullmatch(name) or _NUMBERED_POINT.fullmatch(name)
    return fields.PREFIX + name if like_a_point else fields.field_name(name, (*COLUMNS, *_MEANINGS))


def _read_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The first line that names the columns: its number, the separator that it shows, and the names."""
    for position, line in enumerate(islice(lines, LINES_BEFORE_HEADER), 1):
        for separator in ",;\t|":
            names = []
            with suppress(csv.Error):  # another separator may split this line
                names = _names(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
            only_names = "person" in names and {*BOX[:2], *CORNERS}.isdisjoint(names)
            if "file" in names and (only_names or set(BOX) <= set(names) or set(CORNERS) <= set(names)):
                if twice := [name for name, uses in Counter(names).items() if name and uses > 1]:
                    raise BadLabels(f"Line {position}: two columns are called “{twice[0][:40]}”.")
                return position, separator, names
    raise NotLabels(
        "The CSV needs a header with the columns file, x, y, width and height (or xmin, ymin, xmax, ymax), "
        "or with just file and person."
    )


def _names(cells: list[str]) -> list[str]:
    """Our columns are known in any spelling. The others keep theirs, since they name attributes and points."""
    plain = list(map(fields.plain_name, cells))
    ours = {name: name for name in plain if name in COLUMNS or name in fields.OURS}
    numbers_points = "x3" in plain  # then x1 and x2 are no corners
    for name in plain:
        if name in _MEANINGS and _MEANINGS[name] not in ours.values() and not (numbers_points and name[-1].isdigit()):
            ours[name] = _MEANINGS[name]
    meant = set(ours.values())
    if meant.isdisjoint({*BOX[:2], *CORNERS}):  # with no box, a size is the photo's, and a score is the name's
        for name in plain:
            if (column := _WITHOUT_BOX.get(ours.get(name, name))) and column not in ours.values():
                ours[name] = column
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


def _point_names(header: list[str]) -> tuple[str, ...]:
    """Of the landmarks in a header that was read. Where the names imply an order, that of the columns is ignored."""
    names = [name[len(LANDMARK) : -2] for name in header if name.startswith(LANDMARK) and name.endswith("_x")]
    if set(names) == set(FIVE.point_names):
        return FIVE.point_names
    return tuple(sorted(names, key=int) if all(name.isdecimal() and len(name) < 5 for name in names) else names)
