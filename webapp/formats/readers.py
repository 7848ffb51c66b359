"""Which reader a label file needs."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path, PurePosixPath

from webapp.formats import coco, dlib, facialpoints, picasa, table, voc, xmltext, xmp, yolo
from webapp.formats.labels import BadLabels, PhotoLabels

MAX_BYTES = 256_000_000
EXTENSIONS = (".json", ".xmp", ".ini", ".txt", ".xml", ".csv", ".tsv")
_TOO_LARGE = f"Label files may hold {MAX_BYTES // 10**6} MB at most."
_YOLO_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*(\d+[ \t]+[-\d.]|\Z)")


def read_path(path: Path) -> list[PhotoLabels]:
    """The labels in a file, a ZIP or a folder."""
    try:
        if path.is_dir():
            names = [file.relative_to(path).as_posix() for file in sorted(path.rglob("*")) if file.is_file()]
            return _read_many((name, _load(path / name)) for name in names if _is_label_file(name))
        return read(_load(path), path.name)
    except OSError as error:
        raise BadLabels(f"Cannot read {error.filename}: {error.strerror}.") from error


def read(data: bytes, name: str) -> list[PhotoLabels]:
    """The labels in a file or a ZIP called `name`."""
    if len(data) > MAX_BYTES:
        raise BadLabels(_TOO_LARGE)
    if not data.strip():
        raise BadLabels(f"{name} is empty.")
    return _read_many(_unzip(data) if name.lower().endswith(".zip") else iter([(name, data)]))


def _load(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise BadLabels(_TOO_LARGE)
    return path.read_bytes()


def _is_label_file(name: str) -> bool:
    last = PurePosixPath(name.lower()).name
    return last.endswith(EXTENSIONS) and not last.startswith(("._", "readme", "classes.", "desktop."))


def _unzip(data: bytes) -> Iterator[tuple[str, bytes]]:
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if _is_label_file(member.filename)]
            if sum(member.file_size for member in members) > MAX_BYTES:
                raise BadLabels(_TOO_LARGE)
            for member in members:
                with archive.open(member) as file:
                    yield member.filename, file.read(member.file_size)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise BadLabels("The ZIP file is damaged or locked with a password.") from error


def _read_many(files: Iterator[tuple[str, bytes]]) -> list[PhotoLabels]:
    photos = []
    for name, data in files:
        try:
            photos += _read_one(data, name)
        except BadLabels as error:
            raise BadLabels(f"{name}: {error}") from error
    return photos


def _read_one(data: bytes, name: str) -> list[PhotoLabels]:
    match name.lower().rpartition(".")[2]:
        case "json":
            return coco.read(data)
        case "xmp":
            return xmp.read(data, name)
        case "ini":
            folder = PurePosixPath(name).parent
            return [replace(photo, file_name=str(folder / photo.file_name)) for photo in picasa.read(data)]
        case "txt":
            return yolo.read(data, name) if _YOLO_LINE.match(data) else facialpoints.read(data)
        case "csv" | "tsv":
            return table.read(data)
        case "xml":
            root = xmltext.parse(data)
            if reader := {"annotation": voc.read, "dataset": dlib.read}.get(root.tag):
                return reader(root)
            raise BadLabels("This XML is neither Pascal VOC nor dlib's.")
    raise BadLabels(f"Not a label file. Its name must end in {', '.join(EXTENSIONS)} or .zip.")
