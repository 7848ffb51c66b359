"""Writing what the library knows into XMP sidecars. This happens only when the user asks for it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from peewee import ModelSelect, fn

from facecore.work import Progress
from webapp.database import db
from webapp.errors import UserError
from webapp.files import atomically
from webapp.formats.filenames import Kind, UniqueNames, has_twin, is_in_bundle, kind_of, sidecar_names
from webapp.formats.metadata import annotated
from webapp.formats.metadata.annotated import Annotations
from webapp.formats.orientation import turned
from webapp.formats.stills.images import open_photo
from webapp.library.catalog import renditions, visible
from webapp.library.catalog.decoding import in_worker
from webapp.library.catalog.photos import OfflineError, files_with_paths, is_as_read, main_file, timeline
from webapp.library.core.slices import Steps
from webapp.library.exchange.selection import Export, Files
from webapp.library.handover import photo_people
from webapp.library.handover.photo_people import Posed
from webapp.library.importing import absorbing
from webapp.library.sources.walk import sidecar_stamp
from webapp.models import Directory, Face, File, Person, Photo, Rendition, SeenLabel


@dataclass
class Tally:
    written: int = 0
    unchanged: int = 0
    guesses_left_out: int = 0
    videos: int = 0  # which get no sidecar
    problems: list[tuple[str, str]] = field(default_factory=list)  # a photo's path, and why it was left out


def candidates(where: Any = True, *, guesses: bool = False) -> ModelSelect[Photo]:
    """The photos that have something to write, or may have something to take back."""
    named = Face.select().join(Person, on=photo_people.WHO if guesses else Face.person)
    named = named.where(Face.photo == Photo.id, Person.name.is_null(False))
    exchanged = SeenLabel.select().where(SeenLabel.photo == Photo.id)
    stills = Photo.select().where(Photo.shown == 1, Photo.duration.is_null(), Photo.page == 0, where)
    with_sidecar = File.select().where(File.photo == Photo.id, File.sidecars != "")
    corrected = (Photo.turn != 0) | Photo.set_date.is_null(False) | Photo.set_caption.is_null(False)
    wanted = corrected | fn.EXISTS(named) | fn.EXISTS(exchanged) | fn.EXISTS(with_sidecar)
    return stills.where(wanted).order_by(Photo.id)


def holds_photos(folder: Path) -> bool:
    """Whether this is one of the library's folders, or a subfolder of one."""
    return bool(Directory.select().where(Directory.real_path == os.path.realpath(folder)).exists())


def files(export: Export) -> Files:
    """The export called "xmp": what the sidecars would hold, without writing beside the photos."""
    file_names, guesses = UniqueNames(), export.options.guesses
    wanted = set(candidates(export.where, guesses=guesses).select(Photo.id).scalars())
    for photo_id in filter(wanted.__contains__, export.ids()):
        try:
            photo = visible.photo(photo_id)
            posed = Posed(main_file(photo).path, *photo.pose)
            known = photo_people.annotations(photo, in_worker(photo_people.found_in, posed), guesses=guesses)
            if sidecar := in_worker(_sidecar, (posed, known)):
                export.photos += 1
                export.faces += len(known.faces)
                yield file_names.take(export.names[photo_id], ".xmp"), sidecar
        except UserError as error:
            export.problems.append((export.names[photo_id], str(error)))
    photo_people.note_guesses(export, videos=False)


def write_all(
    where: Any = True, *, lightroom: bool = False, guesses: bool = False, under: Path | None = None
) -> Steps[Tally]:
    """Write a sidecar for each file of each photo. A new one is `IMG.jpg.xmp`, or `IMG.xmp` for Lightroom."""
    tally, chosen = Tally(), list(candidates(where, guesses=guesses).select(Photo.id).scalars())
    for done, photo_id in enumerate(chosen, 1):
        theirs = files_with_paths().where(
            File.photo == photo_id, File.state != "excluded", File.kind != Kind.VIDEO, File.page == 0
        )
        for file in list(theirs.order_by(~File.holds_main(), File.id)):
            try:
                if under is None or file.path.is_relative_to(under):
                    _write(visible.photo(photo_id), file, tally, lightroom, guesses)
            except (UserError, OSError) as error:
                tally.problems.append((str(file.path), getattr(error, "strerror", None) or str(error)))
        yield Progress("Writing sidecars", done, len(chosen))
    tally.guesses_left_out = 0 if guesses else photo_people.count_guesses(where, videos=False)
    tally.videos = timeline(where).where(Photo.duration.is_null(False), Photo.face_count > 0).count()
    return tally


def _write(photo: Photo, file: File, tally: Tally, lightroom: bool, guesses: bool) -> None:
    if not is_as_read(file):
        raise OfflineError("The file is offline, or has changed since the last scan.")
    if is_in_bundle(file.path):
        raise UserError("It lies inside another program's library, where nothing is ever written.")
    if Face.select().where(Face.photo == photo, Face.flagged == 1).exists():
        raise UserError("Its picture has changed since it was labelled. Review its faces first.")
    rendition = Rendition.get(Rendition.digest == file.digest)
    posed = Posed(file.path, turn := renditions.turn_of(photo, rendition), rendition.orientation)
    found = in_worker(photo_people.found_in, posed)
    if file.digest == photo.digest:
        with db.atomic():
            absorbing.absorb(photo, found.labels)  # what another program added since the last scan
    known = photo_people.annotations(photo, found, guesses=guesses)
    up_to_date = sidecar_stamp(file.path) == file.sidecars
    if photo.set_caption is None:  # an edit that was undone goes again, but nothing that the scan has yet to read
        is_known = up_to_date and not file.metadata_due and file.digest == photo.digest
        known = replace(known, caption=photo.caption if is_known and found.sidecar else None)
    if file.digest != photo.digest:
        known = photo_people.carried(known, *renditions.frame_of(photo, rendition, turned(rendition.orientation, turn)))
    if not (content := in_worker(_sidecar, (posed, known))):
        return
    # Noted first: after a crash in between, a name must not be able to come back as news.
    absorbing.mark_seen(photo.id, list(known.faces))
    for target in _targets(file.path, found.sidecar, lightroom):
        if target.exists() and target.read_bytes() == content:
            tally.unchanged += 1
            continue
        with atomically(target) as written:
            written.write(content)
        if up_to_date:
            File.update(sidecars=sidecar_stamp(file.path)).where(File.id == file.id).execute()
        tally.written += 1


def _sidecar(job: tuple[Posed, Annotations]) -> bytes | None:
    return annotated.sidecar(open_photo(*job[0]), job[1])


def _targets(path: Path, present: Path | None, lightroom: bool) -> list[Path]:
    """The sidecar that the photo has, and Lightroom's, unless that would be shared with another photo of the same stem.

    Of a RAW file and its JPEG, `IMG.xmp` belongs to the RAW file, as it does in Lightroom.
    """
    own, _, short, _ = (path.with_name(name) for name in sidecar_names(path.name))
    if kind_of(path.name) is not Kind.RAW and has_twin(path):
        return [present if present and present.stem == path.name else own]
    wants_short = lightroom and not short.exists()
    # Two sidecars that say the same are kept in step. One that differs is another program's, or another file's.
    is_twin = present and short.exists() and short.read_bytes() == present.read_bytes()
    return list(dict.fromkeys(filter(None, (present, short if wants_short or is_twin else None)))) or [own]
