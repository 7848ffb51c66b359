"""Copies of photos with the names, the date, the caption and the right way up inside. The picture is untouched."""

from dataclasses import replace
from pathlib import Path

from webapp.errors import UserError
from webapp.formats.filenames import Kind, UniqueNames, kind_of
from webapp.formats.metadata import annotated, dates
from webapp.formats.metadata.annotated import Annotations, Copy
from webapp.formats.metadata.dates import CaptureDate, Precision, Source
from webapp.formats.video.opened_video import open_media
from webapp.library.catalog import captions, dating, tags, visible
from webapp.library.catalog.decoding import in_worker
from webapp.library.exchange.selection import Export, Files
from webapp.library.handover import originals, photo_people
from webapp.library.handover.photo_people import Posed
from webapp.models import Face, File, Person, Photo
from webapp.words import counted


def files(export: Export) -> Files:
    """The export called "photos"."""
    stems, with_sidecar, hidden_names = UniqueNames(), 0, visible.hidden_names()
    for photo_id, held in originals.files_by_photo(export.where, oldest_first=True):
        try:
            photo = Photo.get_by_id(photo_id)
            file = Posed(originals.main_path(held), *photo.pose)
            known = _for_others(photo, file, export.options.guesses, hidden_names)
            made = in_worker(_copy, (file, known))
        except (UserError, OSError, Photo.DoesNotExist) as error:
            export.problems.append((originals.name_of(photo_id, held), getattr(error, "strerror", None) or str(error)))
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
    photo_people.note_guesses(export, videos=True)


def one_photo(photo: Photo) -> tuple[Path, bytes | None]:
    """The photo's file for a download. If it was turned, dated or captioned here, also its content with that.

    Of a file with several pages, the content is this page alone.
    """
    file = Posed(originals.main_path(originals.files_of([photo.id])[photo.id]), *photo.pose)
    is_corrected = photo.turn or photo.date_source == Source.USER or photo.set_caption
    if photo.duration is not None or not (is_corrected or originals.pages().where(File.photo == photo).exists()):
        return file.path, None
    known = Annotations(date=dating.date_of(photo), caption=captions.shown(photo) if photo.set_caption else None)
    return file.path, in_worker(_copy, (file, known)).content


def _copy(job: tuple[Posed, Annotations]) -> Copy:
    return annotated.copy(open_media(*job[0]), job[1])


def _for_others(photo: Photo, file: Posed, guesses: bool, hidden_names: list[str]) -> Annotations:
    """Without hidden and forgotten people, and with the names that other programs gave without a face."""
    known = photo_people.annotations(photo, in_worker(photo_people.found_in, file), guesses=guesses, hidden=False)
    is_private = (Face.forgotten == 1) | Face.group.in_(Person.select(Person.id).where(Person.hidden == 1))
    private = photo_people.boxes_in(photo, is_private)
    # The library no longer knows what the files call such a face, except that it is a name that it has dropped.
    known = replace(known, secret=[*hidden_names, *(known.former if private else ())])
    redaction = known.redaction()
    tagged = [tag.name for tag in tags.without_a_face(photo) if not redaction.finds_in_keyword(tag.name)]
    unplaced = [photo_people.unplaced(name) for name in tagged if not photo_people.was_on_a_face(photo, name)]
    return replace(known, unplaced=[*known.unplaced, *unplaced], withdrawn=[*known.withdrawn, *private])


def _dated(stem: str, date: CaptureDate | None) -> str:
    """A rough date begins with the year by which it is sorted."""
    if date is None:
        return f"undated {stem}"
    if date.years:
        return f"{dates.iso(date)} ({date.years.text}) {stem}"
    return dates.iso(date).replace(":", ".") if date.precision is Precision.TIME else f"{dates.iso(date)} {stem}"
