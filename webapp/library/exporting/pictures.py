"""Exports that are made from the photos' pixels: upright copies, crops, verification pairs and blurred copies."""

from __future__ import annotations

import os
import posixpath
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from facecore.geometry import same_face
from facecore.splitting import verification_pairs
from webapp.errors import UserError
from webapp.formats.datasets import pictures, table
from webapp.formats.filenames import UniqueNames, without_extension
from webapp.formats.labels import FaceLabel, PhotoLabels
from webapp.formats.orientation import turned
from webapp.formats.stills.images import open_photo
from webapp.library import search
from webapp.library.catalog.photos import main_file
from webapp.library.exchange.files import upright_copy
from webapp.library.exchange.selection import Export, Files
from webapp.library.exporting.labels import Labelled, upright
from webapp.library.exporting.splits import sides_of
from webapp.models import CoveredPhoto, Photo
from webapp.words import counted

Made = TypeVar("Made")

THREADS = min(os.cpu_count() or 1, 4)  # Pillow decodes and encodes outside the interpreter's lock
FOLDS = 10
_LOSSLESS = (".png", ".gif", ".bmp", ".pgm", ".ppm", ".pbm", ".pnm")


def _from_originals(
    export: Export, labelled: Labelled, make: Callable[[Path, Photo, PhotoLabels], Made]
) -> Iterator[tuple[PhotoLabels, Made]]:
    """What `make` gives for each photo, in order. A photo that is offline or unreadable must not stop the rest."""
    waiting: deque[tuple[PhotoLabels, Future[Made]]] = deque()

    def finished(leave: int) -> Iterator[tuple[PhotoLabels, Made]]:
        while len(waiting) > leave:
            labels, future = waiting.popleft()
            try:
                made = future.result()
            except UserError as error:
                export.problems.append((labels.file_name, str(error)))
                continue
            export.count(labels)
            yield labels, made

    with ThreadPoolExecutor(THREADS) as pool:
        for photo_id, labels in labelled:
            try:
                if photo := Photo.first_where("id = ?", photo_id):
                    waiting.append((labels, pool.submit(make, main_file(photo).path, photo, labels)))
            except UserError as error:
                export.problems.append((labels.file_name, str(error)))
            yield from finished(THREADS)
        yield from finished(0)


def _copy(path: Path, photo: Photo, covered: list[FaceLabel]) -> tuple[str, bytes]:
    """An extension, and an upright picture without metadata. A JPEG that is upright already loses no quality."""
    opened = open_photo(path, *photo.pose)
    if opened.format in ("JPEG", "MPO") and turned(photo.orientation, photo.turn) == 1 and not covered:
        with suppress(OSError):  # decoding it will name the cause
            if bare := pictures.bare_jpeg(path.read_bytes()):
                return ".jpg", bare
    image, extension = pictures.whole(opened.picture), ".png" if path.suffix.lower() in _LOSSLESS else ".jpg"
    pictures.cover(image, [face.box for face in covered])
    return extension, pictures.encode(image, extension)


def upright_photos(export: Export, photo_ids: list[int]) -> Iterator[tuple[PhotoLabels, bytes]]:
    """Each photo as a picture that any loader reads the same way, with the labels for that picture."""
    made = _from_originals(export, upright(export, photo_ids), lambda path, photo, _: _copy(path, photo, []))
    return ((upright_copy(labels, extension), data) for labels, (extension, data) in made)


def crops(export: Export) -> Files:
    folders = pictures.CropFolders()
    for side, photo_ids in sides_of(export, unsplit="").items():
        for labels, cut in _cut(export, upright(export, photo_ids), "eyes"):
            yield from zip((posixpath.join(side, path) for path in folders.paths(labels)), cut, strict=True)


def _cut(export: Export, labelled: Labelled, usual_alignment: str) -> Iterator[tuple[PhotoLabels, list[bytes]]]:
    style = export.options.align or usual_alignment, export.options.size, export.options.margin

    def cut(path: Path, photo: Photo, labels: PhotoLabels) -> list[bytes]:
        picture = open_photo(path, *photo.pose).picture
        return [pictures.crop(picture, face, *style) for face in labels.faces]

    return _from_originals(export, (entry for entry in labelled if entry[1].faces), cut)


def pairs(export: Export) -> Files:
    """Only names that a person gave count, since a guess would favour the model that made it."""
    photo_ids = [*sides_of(export).values()][-1]
    named = {key: replace(one, faces=[f for f in one.faces if f.is_named]) for key, one in upright(export, photo_ids)}
    everyone = [(photo_id, face) for photo_id, labels in named.items() for face in labels.faces]
    people, shots = [face.cluster or 0 for _, face in everyone], [photo_id for photo_id, _ in everyone]
    folders = pictures.CropFolders()
    chosen = verification_pairs(people, shots, export.options.pairs, FOLDS, np.random.default_rng(0))
    if not chosen:
        export.notes.append("There are no pairs. They need two named people, and two photos of one of them.")
    needed, paths = {id(everyone[index][1]) for pair in chosen for index in pair[:2]}, {}
    wanted = (
        (photo_id, replace(labels, faces=[face for face in labels.faces if id(face) in needed]))
        for photo_id, labels in named.items()
    )
    for labels, cut in _cut(export, wanted, "arcface"):
        for face, path, data in zip(labels.faces, folders.paths(labels), cut, strict=True):
            paths[id(face)] = f"faces/{path}"
            yield f"faces/{path}", data
    rows = [[*(paths.get(id(everyone[index][1])) for index in pair[:2]), int(pair.same), pair.fold] for pair in chosen]
    rows = [row for row in rows if row[0] and row[1]]
    export.notes.append(f"pairs.csv lists {counted(len(rows), 'pair')}.")
    yield "pairs.csv", (table.as_line(["first", "second", "same", "fold"]) + "".join(map(table.as_line, rows))).encode()


def kept_people(export: Export) -> set[int]:
    """Whose faces stay uncovered. A name must mean one person, or a namesake would be shown by mistake."""
    kept = set()
    for name in export.options.keep:
        found = search.understand(name).people
        if len(found) != 1:
            raise UserError(
                f"“{name}” must name one person to keep. Give each name by itself, and a namesake as person:ID."
            )
        kept.add(found[0])
    return kept


def blurred(export: Export) -> Files:
    kept, names, guessed = kept_people(export), UniqueNames(), 0

    def to_cover(labelled: Labelled) -> Labelled:
        nonlocal guessed
        no_model = (Photo.detector == "none") & Photo.id.not_in(CoveredPhoto.select(CoveredPhoto.photo))
        waiting = (Photo.redetect == 1) | (Photo.closer_due == 1) | no_model
        unsearched = set(export.chosen().where(waiting, Photo.complete == 0).scalars())
        for photo_id, labels in labelled:
            if photo_id in unsearched:
                export.problems.append((labels.file_name, "Its faces have not all been looked for. Scan it first."))
                continue
            theirs = [face for face in labels.faces if face.cluster in kept]
            shown = [face for face in theirs if face.is_named]
            guessed += len(theirs) - len(shown)
            yield photo_id, replace(labels, faces=[face for face in labels.faces if not _is_among(face, shown)])

    labelled = to_cover(upright(export, export.ids(), doubtful=True))
    made = _from_originals(export, labelled, lambda path, photo, labels: _copy(path, photo, labels.faces))
    for labels, (extension, data) in made:
        yield names.take(without_extension(labels.file_name), extension), data
    if guessed:
        export.notes.append(f"Covered because the name is only a guess: {counted(guessed, 'face')}.")
    export.notes.append("A face that no detector found is not covered. Look through the copies before you share them.")


def _is_among(face: FaceLabel, shown: list[FaceLabel]) -> bool:
    """A doubtful box on a face that stays uncovered is that face again."""
    if face.doubtful and shown:
        return bool(same_face(np.array([face.box]), np.array([other.box for other in shown])).any())
    return face in shown
