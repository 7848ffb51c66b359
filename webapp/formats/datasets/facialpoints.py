"""`facialpoints.txt` (Veino, 2004): for each photo its number, a line of x values and a line of y values."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from facecore.alignment import boxes_from_points
from webapp.formats.datasets.fields import reading
from webapp.formats.labels import BadLabels, FaceLabel, NotLabels, PhotoLabels, as_box, as_points, number, text_lines

COLUMN = 5


def write(photos: Iterable[PhotoLabels], vocabulary: object = None) -> Iterator[str]:
    """A photo that is not called `N.jpg` has no number, so its path takes that line."""
    for photo in photos:
        numbered = re.fullmatch(r"([0-9]{1,14})\.jpg", photo.file_name)
        yield (numbered[1] if numbered else re.sub(r"[\r\n]", " ", photo.file_name)) + "\n"
        points = [point for face in photo.faces for point in face.points or ()]
        for axis in (0, 1):
            yield "".join(f"{round(point[axis]):{COLUMN}d}" for point in points) + "\n"


def read(data: bytes) -> list[PhotoLabels]:
    # Going by what a line holds, not by its position, survives editors that drop or add empty lines.
    entries: list[tuple[int, str, list[list[float]]]] = []
    for position, line in enumerate(text_lines(data), 1):
        text = line.strip()
        if re.fullmatch(r"[0-9]+", text) and len(line.rstrip()) < 3 * COLUMN:
            entries.append((position, f"{text}.jpg", []))
        elif re.search(r"\.[A-Za-z]\w+\Z", text):
            entries.append((position, text, []))
        elif text and not entries:
            raise NotLabels(f"Line {position}: expected the number of a photo.")
        elif text:
            with reading(f"Line {position}"):
                entries[-1][2].append(_values(line.rstrip()))
    if not any(rows for _, _, rows in entries) and b"\n\n" not in data.replace(b"\r", b""):
        raise NotLabels("This is a list of photos, with no points.")
    return [PhotoLabels(name, None, _faces(position, rows)) for position, name, rows in entries]


def _values(line: str) -> list[float]:
    # Five-digit values fill their columns and touch.
    touching = len(line) % COLUMN == 0 and "." not in line and max(map(len, line.split())) > COLUMN
    cells = [line[start : start + COLUMN] for start in range(0, len(line), COLUMN)] if touching else line.split()
    return [number(cell) for cell in cells]


def _faces(position: int, rows: list[list[float]]) -> list[FaceLabel]:
    if not rows:
        return []
    if len(rows) != 2 or len(rows[0]) != len(rows[1]) or len(rows[0]) % 3:
        raise BadLabels(f"Line {position}: this photo needs a line of x values and one of y values, three to a face.")
    points = np.array(rows).T.reshape(-1, 3, 2)
    with reading(f"Line {position}"):
        return [
            FaceLabel(
                as_box(box.tolist()),
                points=as_points(three.ravel().tolist()),
                box_is_estimate=True,
                status_is_assumed=True,
            )
            for box, three in zip(boxes_from_points(points), points, strict=True)
        ]
