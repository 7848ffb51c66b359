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

from facecore.matching import same_face
from facecore.splitting import verification_pairs
from webapp.errors import UserError
from webapp.formats.datasets import cutouts, pictures, table
from webapp.formats.filenames import UniqueNames, without_extension
from webapp.formats.labels import FaceLabel, PhotoLabels
from webapp.formats.orientation import turned
from webapp.formats.stills.images import OpenedPhoto, open_photo
from webapp.library import search
from webapp.library.catalog.photos import main_file
from webapp.library.exchange.photo_names import upright_copy
from webapp.library.exchange.selection import Export, Files, Labelled
from webapp.library.exporting import splits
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


def _opened(path: Path, photo: Photo) -> OpenedPhoto:
    return open_photo(path, *photo.pose)


def _copy(path: Path, photo: Photo, covered: list[FaceLabel]) -> tuple[str, bytes]:
    """An extension, and an upright picture without metadata. A JPEG that is upright already loses no quality."""
    opened = _opened(path, photo)
    if opened.format in ("JPEG", "MPO") and turned(photo.orientation, photo.turn) == 1 and not covered:
        with suppress(OSError):  # decoding it will name the cause
            if bare := pictures.bare_jpeg(path.read_bytes()):
                return ".jpg", bare
    image, extension = pictures.whole(opened.picture), ".png" if path.suffix.lower() in _LOSSLESS else ".jpg"
    pictures.cover(image, [face.box for face in covered])
    return extension, pictures.encode(image, extension)


def copies(export: Export, photo_ids: list[int]) -> Iterator[tuple[PhotoLabels, bytes]]:
    """Each photo as a picture that any loader reads the same way, with the labels for that picture."""
    made = _from_originals(export, export.upright(photo_ids), lambda path, photo, _: _copy(path, photo, []))
    return ((upright_copy(labels, extension), data) for labels, (extension, data) in made)


def crops(export: Export) -> Files:
    folders = cutouts.CropFolders()
    shares = export.options.split
    for side, photo_ids in (splits.sides_of(export, shares) if shares else {"": export.ids()}).items():
        for labels, cut in _cut(export, export.upright(photo_ids), "eyes"):
            yield from zip((posixpath.join(side, path) for path in folders.paths(labels)), cut, strict=True)


def _cut(export: Export, labelled: Labelled, usual_alignment: str) -> Iterator[tuple[PhotoLabels, list[bytes]]]:
    style = export.options.crop_style(usual_alignment)

    def cut(path: Path, photo: Photo, labels: PhotoLabels) -> list[bytes]:
        picture = _opened(path, photo).picture
        return [cutouts.crop(picture, face, style) for face in labels.faces]

    return _from_originals(export, (entry for entry in labelled if entry[1].faces), cut)


def pairs(export: Export) -> Files:
    """Only names that a person gave count, since a guess would favour the model that made it."""
    shares, named = export.options.split, {}
    photo_ids = [*splits.sides_of(export, shares).values()][-1] if shares else export.ids()
    for photo_id, labels in export.upright(photo_ids):
        if faces := [face for face in labels.faces if face.confirmed and face.name and not face.name_is_guess]:
            named[photo_id] = replace(labels, faces=faces)
    folders, originals = cutouts.CropFolders(), splits.originals()
    everyone = [(photo_id, face) for photo_id, labels in named.items() for face in labels.faces]
    people = [face.cluster or 0 for _, face in everyone]
    shots = [originals.get(photo_id, photo_id) for photo_id, _ in everyone]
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
            shown = [face for face in theirs if face.confirmed and not face.name_is_guess]
            guessed += len(theirs) - len(shown)
            yield photo_id, replace(labels, faces=[face for face in labels.faces if not _is_among(face, shown)])

    labelled = to_cover(export.upright(doubtful=True))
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
