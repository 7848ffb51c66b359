"""Handing names, dates, captions and turns to other programs: inside copies of the photos, or in XMP sidecars.

A copy's picture is untouched. Sidecars are written beside the photos only when the user asks for it.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from peewee import ModelSelect, fn

from facecore.work import Progress
from webapp.database import db
from webapp.errors import UserError, cause_of
from webapp.files import atomically
from webapp.formats.filenames import Kind, UniqueNames, fold, is_in_bundle, kind_of, shares_its_stem, sidecar_names
from webapp.formats.labels import FaceLabel, Size
from webapp.formats.metadata import annotated, dates, xmp_people
from webapp.formats.metadata.annotated import Annotations, Copy
from webapp.formats.metadata.dates import CaptureDate, Precision, Source
from webapp.formats.metadata.redaction import Redaction
from webapp.formats.orientation import turned
from webapp.formats.video.opened_video import open_media
from webapp.library.catalog import captions, dating, photos, renditions, tags, visible
from webapp.library.catalog.decoding import in_worker
from webapp.library.catalog.faces import carried_labels
from webapp.library.core.slices import Steps
from webapp.library.exchange.selection import Export, Files
from webapp.library.handover import originals
from webapp.library.importing import absorbing
from webapp.library.sources.walk import sidecar_stamp
from webapp.models import Directory, Face, File, Person, Photo, Rendition, SeenLabel
from webapp.words import counted

WHO = Person.id == fn.COALESCE(Face.person, Face.guess)
INCLUDING_GUESSES = "--guesses writes them too, marked so that Face Album reads them back as guesses."


class Posed(NamedTuple):
    """The arguments of `open_media`, for a worker."""

    path: Path
    turn: int
    orientation: int
    page: int = 0


class Found(NamedTuple):
    """What a file and its sidecar say now."""

    size: Size
    labels: list[FaceLabel]
    names: list[str]  # with or without a face
    sidecar: Path | None


def _found_in(file: Posed) -> Found:
    """For a worker process."""
    opened = open_media(*file)
    names = [*xmp_people.all_names(opened.sidecar.xmp), *xmp_people.all_names(opened.embedded.xmp)]
    return Found(opened.picture.size, opened.labels(), [*names, *opened.tagged_names()], opened.sidecar.path)


def _annotations(photo: Photo, found: Found, *, guesses: bool, hidden: bool = True) -> Annotations:
    """A face in a video, or in a picture that has changed since, has a name but no box that could be trusted."""
    query = Face.select(Person.name, Face.person, Face.flagged, Face.x, Face.y, Face.width, Face.height)
    query = query.join(Person, on=WHO).where(Face.photo == photo, Face.live == 1, Person.name.is_null(False))
    query = query.where(guesses or Face.person.is_null(False), hidden or Person.hidden == 0).order_by(Face.id)
    placed: list[FaceLabel] = []
    others: list[FaceLabel] = []
    for name, person_id, flagged, *box in db.execute(query):
        face = FaceLabel((box[0], box[1], box[2], box[3]), name, name_is_guess=person_id is None)
        (others if flagged or photo.duration is not None else placed).append(face)
    present = {fold(face.name or "") for face in (*placed, *others)}
    absent = [name for name in found.names if fold(name) not in present]
    return Annotations(
        placed,
        others,
        withdrawn=_boxes_in(photo, Face.status == "rejected"),
        former=[name for name in absent if _was_on_a_face(photo, name) or tags.was_removed(photo.id, name)],
        date=dating.date_of(photo),
        dated_by_hand=photo.date_source == Source.USER,
        caption=photo.caption if photo.set_caption is not None else photo.found_caption or None,
    )


def _boxes_in(photo: Photo, where: Any) -> list[FaceLabel]:
    return [FaceLabel(face.box) for face in Face.select().where(Face.photo == photo, where)]


def _unplaced(name: str) -> FaceLabel:
    return FaceLabel((0, 0, 0, 0), name)


def _was_on_a_face(photo: Photo, name: str) -> bool:
    """Whether the library has read this name from a region of the photo, or written it into one."""
    return absorbing.was_seen(photo.id, _unplaced(name))


def count_guesses(where: Any) -> int:
    """How many faces in these photos have a name that nobody has confirmed."""
    chosen = photos.timeline(where).select(Photo.id).order_by()
    guessed = Face.select().join(Person, on=Face.group).where(Face.person.is_null(), Person.name.is_null(False))
    return int(guessed.where(Face.photo.in_(chosen)).count())


def guesses_in_words(count: int) -> str:
    is_one = count == 1
    why = "it is a guess that nobody has confirmed" if is_one else "they are guesses that nobody has confirmed"
    return f"{counted(count, 'name')} {'is' if is_one else 'are'} left out, because {why}."


def _note_guesses(export: Export, where: Any) -> None:
    if not export.options.guesses and (count := count_guesses(where)):
        export.notes.append(f"{guesses_in_words(count)} {INCLUDING_GUESSES}")


def copies(export: Export) -> Files:
    """The export called "photos"."""
    stems, with_sidecar, hidden_names = UniqueNames(), 0, visible.hidden_names()
    for photo_id, held in originals.files_by_photo(export.where, oldest_first=True):
        try:
            photo = Photo.get_by_id(photo_id)
            file = Posed(originals.main_path(held), *photo.pose)
            known = _for_others(photo, file, export.options.guesses, hidden_names)
            made = in_worker(_copy, file, known)
        except (UserError, OSError, Photo.DoesNotExist) as error:
            name = Redaction(hidden_names).text(originals.name_of(photo_id, held))  # the list goes with the copies
            export.problems.append((name, cause_of(error)))
            continue
        stem = known.redaction().text(file.path.stem)
        stem = stems.take(_dated(stem, known.date) if export.options.by_date else stem)
        export.photos += 1
        export.videos_written += photo.duration is not None
        export.faces += len(known.faces)
        yield stem + file.path.suffix, made.content or file.path
        if made.sidecar:
            with_sidecar += 1
            # Lightroom looks for a RAW file's sidecar only under the short name, which the others know too.
            yield f"{stem}{'' if kind_of(file.path.name) is Kind.RAW else file.path.suffix}.xmp", made.sidecar
    if with_sidecar:
        export.notes.append(f"{counted(with_sidecar, 'file')} cannot hold names, and got an XMP sidecar instead.")
    _note_guesses(export, export.where)


def one_photo(photo: Photo) -> tuple[Path, bytes | None]:
    """The photo's file for a download. If it was turned, dated or captioned here, also its content with that.

    Of a file with several pages, the content is this page alone.
    """
    file = Posed(originals.main_path(originals.files_of([photo.id])[photo.id]), *photo.pose)
    is_corrected = photo.turn or photo.date_source == Source.USER or photo.set_caption
    if photo.duration or not (is_corrected or originals.pages().where(File.photo == photo).exists()):
        return file.path, None
    known = Annotations(date=dating.date_of(photo), caption=captions.shown(photo) if photo.set_caption else None)
    return file.path, in_worker(_copy, file, known).content


def _copy(file: Posed, known: Annotations) -> Copy:
    return annotated.copy(open_media(*file), known)


def _for_others(photo: Photo, file: Posed, guesses: bool, hidden_names: list[str]) -> Annotations:
    """Without hidden and forgotten people, and with the names that other programs gave without a face."""
    known = _annotations(photo, in_worker(_found_in, file), guesses=guesses, hidden=False)
    is_private = (Face.forgotten == 1) | Face.group.in_(Person.select(Person.id).where(Person.hidden == 1))
    private = _boxes_in(photo, is_private)
    # The library no longer knows what the files call such a face, except that it is a name that it has dropped.
    known = replace(known, secret=[*hidden_names, *(known.former if private else ())])
    redaction = known.redaction()
    tagged = [tag.name for tag in tags.without_a_face(photo) if not redaction.finds_in_keyword(tag.name)]
    unplaced = [_unplaced(name) for name in tagged if not _was_on_a_face(photo, name)]
    return replace(known, unplaced=[*known.unplaced, *unplaced], withdrawn=[*known.withdrawn, *private])


def _dated(stem: str, date: CaptureDate | None) -> str:
    """A rough date begins with the year by which it is sorted."""
    if date is None:
        return f"undated {stem}"
    if date.years:
        return f"{dates.iso(date)} ({date.years.text}) {stem}"
    return dates.iso(date).replace(":", ".") if date.precision is Precision.TIME else f"{dates.iso(date)} {stem}"


@dataclass
class Tally:
    written: int = 0
    unchanged: int = 0
    guesses_left_out: int = 0
    problems: list[tuple[str, str]] = field(default_factory=list)  # a photo's path, and why it was left out


def candidates(where: Any = True, *, guesses: bool = False) -> ModelSelect[Photo]:
    """The photos that have something to write, or may have something to take back."""
    named = Face.select().join(Person, on=WHO if guesses else Face.person)
    named = named.where(Face.photo == Photo.id, Person.name.is_null(False))
    exchanged = SeenLabel.select().where(SeenLabel.photo == Photo.id)
    with_sidecar = File.select().where(File.photo == Photo.id, File.sidecars != "")
    corrected = (Photo.turn != 0) | Photo.set_date.is_null(False) | Photo.set_caption.is_null(False)
    wanted = corrected | fn.EXISTS(named) | fn.EXISTS(exchanged) | fn.EXISTS(with_sidecar)
    return Photo.select().where(Photo.shown == 1, Photo.page == 0, where, wanted).order_by(Photo.id)


def holds_photos(folder: Path) -> bool:
    """Whether this is one of the library's folders, or a subfolder of one."""
    return bool(Directory.select().where(Directory.real_path == os.path.realpath(folder)).exists())


def sidecars(export: Export) -> Files:
    """The export called "xmp": what the sidecars would hold, without writing beside the photos."""
    file_names, guesses = UniqueNames(), export.options.guesses
    wanted = set(candidates(export.where, guesses=guesses).select(Photo.id).scalars())
    for photo_id in filter(wanted.__contains__, export.ids()):
        try:
            photo = visible.photo(photo_id)
            posed = Posed(photos.main_file(photo).path, *photo.pose)
            known = _annotations(photo, in_worker(_found_in, posed), guesses=guesses)
            if sidecar := in_worker(_sidecar, posed, known):
                export.photos += 1
                export.faces += len(known.faces)
                yield file_names.take(export.names[photo_id], ".xmp"), sidecar
        except UserError as error:
            export.problems.append((export.names[photo_id], str(error)))
    _note_guesses(export, Photo.id.in_(export.chosen()))


def write_sidecars(
    where: Any = True, *, lightroom: bool = False, guesses: bool = False, under: Path | None = None
) -> Steps[Tally]:
    """Write a sidecar for each file of each photo. A new one is `IMG.jpg.xmp`, or `IMG.xmp` for Lightroom."""
    tally, chosen = Tally(), list(candidates(where, guesses=guesses).select(Photo.id).scalars())
    for done, photo_id in enumerate(chosen, 1):
        theirs = photos.files_with_paths().where(File.photo == photo_id, File.state != "excluded", File.page == 0)
        theirs = theirs.where((File.kind != Kind.VIDEO) | File.holds_main())  # a Live Photo's clip gets none
        for file in list(theirs.order_by(~File.holds_main(), File.id)):
            try:
                if under is None or file.path.is_relative_to(under):
                    _write(visible.photo(photo_id), file, tally, lightroom, guesses)
            except (UserError, OSError) as error:
                tally.problems.append((str(file.path), cause_of(error)))
        yield Progress("Writing sidecars", done, len(chosen))
    tally.guesses_left_out = 0 if guesses else count_guesses(where)
    return tally


def _write(photo: Photo, file: File, tally: Tally, lightroom: bool, guesses: bool) -> None:
    if not photos.is_as_read(file):
        raise photos.OfflineError(originals.OFFLINE)
    if is_in_bundle(file.path):
        raise UserError("It lies inside another program's library, where nothing is ever written.")
    if Face.select().where(Face.photo == photo, Face.flagged == 1).exists():
        raise UserError("Its picture has changed since it was labelled. Review its faces first.")
    rendition = Rendition.get(Rendition.digest == file.digest)
    posed = Posed(file.path, turn := renditions.turn_of(photo, rendition), rendition.orientation)
    found = in_worker(_found_in, posed)
    if file.digest == photo.digest:
        with db.atomic():
            absorbing.absorb(photo, found.labels)  # what another program added since the last scan
    known = _annotations(photo, found, guesses=guesses)
    up_to_date = sidecar_stamp(file.path) == file.sidecars
    if photo.set_caption is None:  # an edit that was undone goes again, but nothing that the scan has yet to read
        is_known = up_to_date and not file.metadata_due and file.digest == photo.digest
        known = replace(known, caption=photo.caption if is_known and found.sidecar else None)
    if file.digest != photo.digest:
        frame = renditions.frame_of(photo, rendition, turned(rendition.orientation, turn))
        known = replace(
            known, faces=carried_labels(known.faces, *frame), withdrawn=carried_labels(known.withdrawn, *frame)
        )
    if not (content := in_worker(_sidecar, posed, known)):
        return
    # Noted first: after a crash in between, a name must not be able to come back as news.
    absorbing.mark_seen(photo.id, [*known.faces, *known.unplaced])
    for target in _targets(file.path, found.sidecar, lightroom):
        if target.exists() and target.read_bytes() == content:
            tally.unchanged += 1
            continue
        with atomically(target) as written:
            written.write(content)
        if up_to_date:
            File.update(sidecars=sidecar_stamp(file.path)).where(File.id == file.id).execute()
        tally.written += 1


def _sidecar(file: Posed, known: Annotations) -> bytes | None:
    return annotated.sidecar(open_media(*file), known)


def _targets(path: Path, present: Path | None, lightroom: bool) -> list[Path]:
    """The sidecar that the photo has, and Lightroom's, unless that would be shared with another photo of the same stem.

    Of a RAW file and its JPEG, `IMG.xmp` belongs to the RAW file, as it does in Lightroom.
    """
    own, _, short, _ = (path.with_name(name) for name in sidecar_names(path.name))
    if kind_of(path.name) is not Kind.RAW and shares_its_stem(path):
        return [present if present and present.stem == path.name else own]
    wants_short = lightroom and not short.exists()
    # Two sidecars that say the same are kept in step. One that differs is another program's, or another file's.
    says_the_same = present and short.exists() and short.read_bytes() == present.read_bytes()
    return list(dict.fromkeys(filter(None, (present, short if wants_short or says_the_same else None)))) or [own]
