"""Writing confirmed names into XMP sidecars. This happens only when the user asks for it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from peewee import ModelSelect, fn

from facecore.work import Progress
from webapp.database import db
from webapp.errors import UserError
from webapp.formats import output, xmp_writer
from webapp.formats.filenames import has_twin, sidecar_names
from webapp.formats.images import OpenedPhoto, open_photo
from webapp.formats.labels import FaceLabel
from webapp.formats.orientation import to_stored
from webapp.library.catalog.photos import OfflineError, files_with_paths, is_as_read, open_original
from webapp.library.core.slices import Steps
from webapp.library.exchange import absorbing
from webapp.library.sources.walk import sidecar_stamp
from webapp.models import Directory, Face, File, Person, Photo, SeenLabel


@dataclass
class Tally:
    written: int = 0
    unchanged: int = 0
    problems: list[tuple[str, str]] = field(default_factory=list)  # a photo's path, and why it was left out


def candidates(where: Any = True) -> ModelSelect[Photo]:
    """The photos that have a confirmed name, or have had one in a sidecar, by id."""
    named = Face.select().join(Person, on=Face.person).where(Face.photo == Photo.id, Person.name.is_null(False))
    exchanged = SeenLabel.select().where(SeenLabel.photo == Photo.id)
    stills = Photo.select().where(Photo.shown == 1, Photo.duration.is_null(), where)
    return stills.where(fn.EXISTS(named) | fn.EXISTS(exchanged)).order_by(Photo.id)


def holds_photos(folder: Path) -> bool:
    """Whether this is one of the library's folders, or a subfolder of one."""
    return bool(Directory.select().where(Directory.real_path == os.path.realpath(folder)).exists())


def sidecar_copy(photo_id: int) -> bytes | None:
    """What the photo's sidecar would hold, without writing it. None if there is nothing to say."""
    photo = candidates(Photo.id == photo_id).get_or_none()
    return _updated(photo, open_original(photo), _named_faces(photo)) if photo else None


def write_all(where: Any = True, *, lightroom: bool = False, under: Path | None = None) -> Steps[Tally]:
    tally, chosen = Tally(), list(candidates(where).select(Photo.id).scalars())
    for done, photo_id in enumerate(chosen, 1):
        if photo := candidates(Photo.id == photo_id).get_or_none():
            write_beside(photo, tally, lightroom=lightroom, under=under)
        yield Progress("Writing sidecars", done, len(chosen))
    return tally


def write_beside(photo: Photo, tally: Tally, *, lightroom: bool = False, under: Path | None = None) -> None:
    """Write the sidecar of each of the photo's files. A new one is `IMG.jpg.xmp`, or `IMG.xmp` for Lightroom."""
    for file in list(files_with_paths().where(File.photo == photo, File.state != "excluded", File.role == "main")):
        try:
            if under is None or file.path.is_relative_to(under):
                _write(photo, file, tally, lightroom)
        except (UserError, OSError) as error:
            tally.problems.append((str(file.path), getattr(error, "strerror", None) or str(error)))


def _write(photo: Photo, file: File, tally: Tally, lightroom: bool) -> None:
    if not is_as_read(file):
        raise OfflineError("The file is offline, or has changed since the last scan.")
    if Face.select().where(Face.photo == photo, Face.flagged == 1).exists():
        raise UserError("Its picture has changed since it was labelled. Review its faces first.")
    opened = open_photo(file.path, *photo.pose)
    with db.atomic():
        absorbing.absorb(photo, opened.labels())  # what another program added since the last scan
    named = _named_faces(photo)
    content = _updated(photo, opened, named)
    if content is None:
        return
    target = _target(file.path, opened, lightroom)
    # Noted first: after a crash in between, a name must not be able to come back as news.
    absorbing.mark_seen(photo.id, named)
    if target.exists() and target.read_bytes() == content:
        tally.unchanged += 1
        return
    up_to_date = sidecar_stamp(file.path) == file.sidecars
    output.write_atomically(target, [content])
    if up_to_date:
        File.update(sidecars=sidecar_stamp(file.path)).where(File.id == file.id).execute()
    tally.written += 1


def _named_faces(photo: Photo) -> list[FaceLabel]:
    query = Face.select(Person.name, Face.x, Face.y, Face.width, Face.height).join(Person, on=Face.person)
    query = query.where(Face.photo == photo, Face.live == 1, Person.name.is_null(False)).order_by(Face.id)
    return [FaceLabel(row[1:], row[0]) for row in db.execute(query)]


def _updated(photo: Photo, opened: OpenedPhoto, named: list[FaceLabel]) -> bytes | None:
    # A name that was taken in and is no longer on its face was removed by the user.
    withdrawn = [label for label in opened.labels() if label.name and absorbing.was_seen(photo.id, label)]
    if not named and not withdrawn:
        return None
    withdrawn += [FaceLabel(face.box) for face in Face.select().where(Face.photo == photo, Face.status == "rejected")]
    regions, removed = (
        to_stored(faces, opened.sidecar_orientation, opened.picture.size) for faces in (named, withdrawn)
    )
    try:
        existing = opened.sidecar_path.read_bytes() if opened.sidecar_path else None
    except OSError as error:
        raise UserError(f"Its sidecar cannot be read: {error.strerror}.") from error
    return xmp_writer.write(existing, opened.stored_size, regions, [face.box for face in removed])


def _target(path: Path, opened: OpenedPhoto, lightroom: bool) -> Path:
    """The sidecar that the photo has, unless that is shared with another photo of the same stem."""
    own, _, short, _ = (path.with_name(name) for name in sidecar_names(path.name))
    wanted = opened.sidecar_path or (short if lightroom and not short.exists() else own)
    return wanted if wanted.stem == path.name or not has_twin(path) else own
