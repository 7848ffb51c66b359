"""Labels out: the library's faces, or those of a search, in each format."""

from __future__ import annotations

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

from peewee import JOIN, ModelSelect, fn

from facecore.picture import Picture
from facecore.work import Progress
from webapp.database import db, listed
from webapp.errors import UserError
from webapp.files import atomically
from webapp.formats import coco, cutouts, dlib, facialpoints, output, table, voc, yolo
from webapp.formats.filenames import Kind, UniqueNames, fold, kind_of, without_extension
from webapp.formats.labels import FaceLabel, PhotoLabels
from webapp.library.catalog.photos import open_original
from webapp.library.core.slices import Steps
from webapp.library.exchange import sidecars
from webapp.library.exchange.photo_names import export_names
from webapp.models import Face, Person, Photo
from webapp.words import readable

PAGE = 500  # photos read from the database at a time

Files = Iterator[tuple[str, bytes]]


@dataclass
class Export:
    """A choice of photos, and the tally of writing them."""

    where: Any = True
    confirmed_only: bool = False
    photos: int = 0
    faces: int = 0
    problems: list[tuple[str, str]] = field(default_factory=list)  # a photo's name, and why it was left out

    @cached_property
    def names(self) -> dict[int, str]:
        return export_names()

    def chosen(self) -> ModelSelect[Photo]:
        return Photo.select(Photo.id, Photo.width, Photo.height).where(Photo.shown == 1, self.where)

    def labels(self) -> Iterator[tuple[int, PhotoLabels]]:
        """Each photo's id and labels, by name, with no cursor left open in between."""
        names = self.names
        rows = db.execute(self.chosen()).fetchall()
        rows.sort(key=lambda row: names.setdefault(row[0], f"missing-{row[0]}.jpg"))
        for start in range(0, len(rows), PAGE):
            page = rows[start : start + PAGE]
            faces = self._faces([row[0] for row in page])
            for photo_id, width, height in page:
                yield photo_id, PhotoLabels(names[photo_id], (width, height), faces[photo_id])
                self.photos += 1
                self.faces += len(faces[photo_id])

    def _faces(self, photo_ids: list[int]) -> dict[int, list[FaceLabel]]:
        status = fn.IIF(Face.flagged, "proposed", Face.status)  # a verdict on a picture that has since changed
        about = (Face.photo, Face.points, Face.score, status, Face.person, Person.id, Person.name)
        query = Face.select(*about, Face.x, Face.y, Face.width, Face.height).order_by(Face.id)
        query = query.join(Person, JOIN.LEFT_OUTER, on=Face.group == Person.id)
        faces = defaultdict(list)
        for row in db.execute(query.where(Face.photo.in_(listed(photo_ids)), Face.live == 1)):
            photo_id, points, score, state, decided, cluster, name = row[: len(about)]
            confirmed = state == "confirmed"
            if confirmed or not self.confirmed_only:
                name = None if self.confirmed_only and not decided else name
                faces[photo_id].append(
                    FaceLabel(
                        row[len(about) :],
                        name,
                        points and json.loads(points),
                        1.0 if score is None else score,
                        confirmed,
                        cluster,
                        name_is_guess=bool(name and confirmed and not decided),
                    )
                )
        return faces


def _yolo(export: Export) -> Files:
    yield "data.yaml", yolo.DATASET.encode()
    yield from _file_per_photo(export, "labels/", ".txt", lambda photo: yolo.write(photo).encode())


def _file_per_photo(export: Export, folder: str, extension: str, write: Callable[[PhotoLabels], bytes]) -> Files:
    """Named after the photo; its own extension stays only where IMG.jpg and IMG.png would meet."""
    names, stems = UniqueNames(), Counter(fold(without_extension(name)) for name in export.names.values())
    for _, photo in export.labels():
        stem = without_extension(photo.file_name)
        yield folder + names.take(photo.file_name if stems[fold(stem)] > 1 else stem, extension), write(photo)


def _crops(export: Export) -> Files:
    folders = cutouts.CropFolders()
    yield from _from_originals(
        export, lambda photo_id, photo: folders.write(photo, _picture(photo_id)) if photo.faces else ()
    )


def _picture(photo_id: int) -> Picture:
    return open_original(Photo.get_by_id(photo_id)).picture


def _xmp(export: Export) -> Files:
    names = UniqueNames()

    def files(photo_id: int, photo: PhotoLabels) -> Files:
        if sidecar := sidecars.sidecar_copy(photo_id):
            yield names.take(photo.file_name, ".xmp"), sidecar

    yield from _from_originals(export, files)


def _from_originals(export: Export, files: Callable[[int, PhotoLabels], Iterable[tuple[str, bytes]]]) -> Files:
    """One photo that is offline must not stop the rest; a note in the export lists those left out."""
    for photo_id, photo in export.labels():
        try:
            yield from files(photo_id, photo)
        except UserError as error:
            export.problems.append((photo.file_name, str(error)))
    if export.problems:
        note = "".join(f"{readable(name)}: {problem}\n" for name, problem in export.problems)
        yield "README-left-out.txt", note.encode()


@dataclass(frozen=True)
class Format:
    """It has either `text`, and is one file, or `files`, and is a folder or a ZIP."""

    title: str
    about: str
    file_name: str
    text: Callable[[Iterable[PhotoLabels]], Iterator[str]] | None = None
    files: Callable[[Export], Files] | None = None


FORMATS = {
    "coco": Format("COCO", "Boxes, points and names in one JSON file.", "faces.json", coco.write),
    "csv": Format("CSV", "A row for each face, for spreadsheets.", "faces.csv", table.write),
    "xmp": Format("XMP sidecars", "Confirmed names, for digiKam, Lightroom and Immich.", "faces-xmp.zip", files=_xmp),
    "crops": Format("Face crops", "Aligned faces, in a folder for each person.", "face-crops.zip", files=_crops),
    "yolo": Format("YOLO", "Boxes, in a text file for each photo.", "faces-yolo.zip", files=_yolo),
    "voc": Format(
        "Pascal VOC",
        "Boxes and names, in an XML file for each photo.",
        "faces-voc.zip",
        files=lambda export: _file_per_photo(export, "", ".xml", lambda photo: voc.write(photo).encode()),
    ),
    "dlib": Format("dlib XML", "Boxes, points and names, for imglab.", "faces-dlib.xml", dlib.write),
    "facialpoints": Format("facialpoints.txt", "Three points for each face.", "facialpoints.txt", facialpoints.write),
    "masks": Format(
        "Face masks",
        "A picture for each photo, white where the faces are.",
        "face-masks.zip",
        files=lambda export: _file_per_photo(export, "", ".png", cutouts.mask),
    ),
}


def stream(kind: Format, export: Export) -> Iterator[bytes]:
    """The export as one file, which is a ZIP where the format has many."""
    if kind.files:
        return output.zipped(kind.files(export))
    assert kind.text
    return output.encoded(kind.text(photo for _, photo in export.labels()))


def write(kind: Format, export: Export, out: Path) -> Steps[None]:
    """Write to a file, or fill a folder. No photo can be overwritten either way."""
    total = export.chosen().count()
    with closing(_write(kind, export, out)) as pieces:
        yield from (Progress("Exporting", export.photos, total) for _ in pieces)


def _write(kind: Format, export: Export, out: Path) -> Generator[object, None, None]:
    if kind.text or out.suffix.lower() == ".zip":
        with opened(out / kind.file_name if out.is_dir() else out) as file:
            yield from map(file.write, stream(kind, export))
        return
    assert kind.files
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{readable(out)} is in use. Choose a new or empty folder, or a name that ends in .zip.")
    out.mkdir(parents=True, exist_ok=True)
    for name, data in kind.files(export):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        yield (out / name).write_bytes(data)


def check_target(out: Path) -> None:
    real = Path(os.path.realpath(out))
    if real.is_dir():
        raise UserError(f"{readable(out)} is a folder. Give the name of a file.")
    if kind_of(real.name) in (Kind.PHOTO, Kind.RAW, Kind.VIDEO, Kind.SIDECAR) or real == Path(db.database):
        raise UserError(f"Labels are never written over a photo, a sidecar or the library: {readable(out)}.")


def is_stream(out: Path) -> bool:
    """A pipe or device, which must be written to and not replaced. /dev/stdout may lead to an ordinary file."""
    return out.as_posix().startswith(("/dev/std", "/dev/fd/")) or out.is_fifo() or out.is_char_device()


@contextmanager
def opened(out: Path) -> Iterator[BinaryIO]:
    check_target(out)
    if not is_stream(out):
        out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("ab") if is_stream(out) else atomically(out) as file:
        yield file
