"""Copies of photos with the names, the corrected date and the right way up inside. The picture data is untouched."""

from dataclasses import replace
from pathlib import Path

from webapp.errors import UserError
from webapp.formats.filenames import UniqueNames
from webapp.formats.metadata import annotated
from webapp.formats.metadata.annotated import CorrectedDate, Names
from webapp.formats.metadata.dates import Precision, Source
from webapp.formats.stills.images import OpenedPhoto, open_photo
from webapp.library.catalog.dating import KNOWN_LENGTH
from webapp.library.exchange.selection import Export, Files
from webapp.library.handover import originals, photo_people
from webapp.models import Face, Person, Photo, Tag
from webapp.words import counted


def files(export: Export) -> Files:
    """The export called "photos"."""
    file_names, with_sidecar = UniqueNames(), 0
    for photo_id, known in originals.files_by_photo(export.where, oldest_first=True):
        try:
            photo, path = Photo.get_by_id(photo_id), originals.main_path(known)
            names = _names(photo, export.options.guesses)
            content, sidecar = copy_of(photo, path, names)
        except (UserError, OSError, Photo.DoesNotExist) as error:
            export.problems.append((originals.name_of(photo_id, known), getattr(error, "strerror", None) or str(error)))
            continue
        name = file_names.take(_dated_stem(photo, path) if export.options.by_date else path.stem, path.suffix)
        export.photos += 1
        export.videos_written += photo.duration is not None
        export.faces += len(names.faces)
        yield name, content
        if sidecar:
            with_sidecar += 1
            yield f"{name}.xmp", sidecar
    if with_sidecar:
        export.notes.append(f"{counted(with_sidecar, 'file')} cannot hold names, and got an XMP sidecar instead.")
    photo_people.note_guesses(export)


def one_photo(photo: Photo) -> tuple[Path, bytes | None]:
    """The photo's file for a download. If it was turned or dated here, also its content with those corrections."""
    path = originals.main_path(originals.files_of([photo.id])[photo.id])
    if photo.duration is not None or not (photo.turn or photo.date_source == Source.USER):
        return path, None
    content, _ = copy_of(photo, path, Names())
    return path, content if isinstance(content, bytes) else None


def copy_of(photo: Photo, path: Path, names: Names) -> tuple[bytes | Path, bytes | None]:
    """The copy's content, or the file to copy as it is, and its sidecar if it needs one."""
    if photo.duration is not None:
        return path, annotated.video_sidecar(
            path, names, None if photo.date_source == Source.METADATA else _date(photo)
        )
    opened, content = open_photo(path, *photo.pose), path.read_bytes()
    made = annotated.copy(content, opened, names, None if _holds_its_date(photo, opened, content) else _date(photo))
    return made.content, made.sidecar


def _names(photo: Photo, guesses: bool) -> Names:
    """With the names that other programs gave without saying which face is meant, as Google Photos does."""
    names = photo_people.names_in(photo, guesses=guesses, hidden_people=False)
    on_faces = (
        Face.select(Person.name_key).join(Person, on=Face.group).where(Face.photo == photo, Person.name.is_null(False))
    )
    hidden = Person.select(Person.name_key).where(Person.hidden == 1, Person.name.is_null(False))
    tags = Tag.select(Tag.name).where(Tag.photo == photo, Tag.name_key.not_in(on_faces), Tag.name_key.not_in(hidden))
    tagged = [name for name in tags.order_by(Tag.id).scalars() if not names.was_exchanged(name)]
    return replace(names, unplaced=[*names.unplaced, *tagged])


def _holds_its_date(photo: Photo, opened: OpenedPhoto, content: bytes) -> bool:
    """Whether the file itself has the photo's date, which is then left as the camera wrote it, with its time zone."""
    if photo.date_source != Source.METADATA or not opened.sidecar_path or opened.format == "RAW":
        return photo.date_source == Source.METADATA
    own = open_photo(content).capture_date()
    return own is not None and own.start == photo.taken_at


def _known_date(photo: Photo) -> str:
    """As far as it is known: "1975", "1975-06" or "1975-06-21 14:30:00"."""
    return str(photo.taken_at)[: KNOWN_LENGTH[Precision(photo.date_precision or "time")]]


def _date(photo: Photo) -> CorrectedDate | None:
    return CorrectedDate(photo.taken_at, _known_date(photo).replace(" ", "T")) if photo.taken_at else None


def _dated_stem(photo: Photo, path: Path) -> str:
    if photo.taken_at is None:
        return f"undated {path.stem}"
    return (
        _known_date(photo).replace(":", ".") if photo.date_precision == "time" else f"{_known_date(photo)} {path.stem}"
    )
