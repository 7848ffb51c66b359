"""Reading Picasa's `.picasa.ini`, which lists the faces of the photos in its folder."""

import re
from functools import lru_cache
from pathlib import Path

from webapp.formats.filenames import fold
from webapp.formats.labels import BadLabels, FaceLabel, Frame, PhotoLabels, text_lines

MAX_BYTES = 64_000_000
_FACE = re.compile(r"rect64\(([0-9a-f]{1,16})\)\s*(?:,\s*(\w+))?", re.IGNORECASE)


def read(data: bytes) -> list[PhotoLabels]:
    # Not configparser: Picasa repeats sections and keys, and leaves stray lines.
    names, listed, section = {}, {}, ""
    for line in map(str.strip, text_lines(data)):
        key, _, text = (part.strip() for part in line.partition("="))
        if line.startswith("[") and line.endswith("]"):
            section = line[1:-1]
        elif section.lower() == "contacts2":
            names[key.lower()] = text.split(";")[0].strip() or None
        elif key.lower() == "faces":
            listed[section] = _FACE.findall(text)
    return [
        PhotoLabels(
            file_name,
            faces=[_face(int(corners, 16), names.get(contact.lower())) for corners, contact in faces],
            frame=Frame.STORED_FRACTIONS,
        )
        for file_name, faces in listed.items()
    ]


def regions_of(photo_name: str, path: Path) -> list[FaceLabel]:
    """One photo's faces in the Picasa file at `path`, which is parsed once for its whole folder."""
    status = path.stat()
    if status.st_size > MAX_BYTES:
        raise BadLabels(f"The Picasa file is larger than {MAX_BYTES // 10**6} MB.")
    return _folder(path, status.st_mtime_ns, status.st_size).get(fold(photo_name), [])


@lru_cache(maxsize=8)
def _folder(path: Path, *version: int) -> dict[str, list[FaceLabel]]:
    return {fold(photo.file_name): photo.faces for photo in read(path.read_bytes())}


def _face(corners: int, name: str | None) -> FaceLabel:
    left, top, right, bottom = ((corners >> shift & 0xFFFF) / 0xFFFF for shift in (48, 32, 16, 0))
    return FaceLabel((left, top, right - left, bottom - top), name)
