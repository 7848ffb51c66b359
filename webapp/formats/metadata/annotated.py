"""A photo's names as other programs read them: in a sidecar, or inside a copy of the photo."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from xml.dom.minidom import Document

from webapp.errors import UserError
from webapp.formats.filenames import has_twin, sidecar_of
from webapp.formats.labels import FaceLabel
from webapp.formats.metadata import containers, own_metadata, xmp, xmp_edit, xmp_keywords, xmp_writer
from webapp.formats.metadata.containers import heif
from webapp.formats.orientation import to_stored
from webapp.formats.stills.images import OpenedPhoto, own_orientation


@dataclass(frozen=True)
class Names:
    """What the library knows of the people in a photo. Boxes are pixels of the upright photo."""

    faces: Sequence[FaceLabel] = ()
    rejected: Sequence[FaceLabel] = ()
    unplaced: Sequence[str] = ()  # people who are in the photo, but on no particular face
    # Whether the library has ever read this name from the photo or written it. If so and it is gone, it was corrected.
    was_exchanged: Callable[[str], bool] = lambda _: False


@dataclass(frozen=True)
class CorrectedDate:
    start: datetime
    text: str  # as XMP spells it, only as exact as it is known: 1975, 1975-06 or 1975-06-21T14:30:00


@dataclass(frozen=True)
class Copy:
    content: bytes
    sidecar: bytes | None = None  # for a file that cannot hold the names itself


def sidecar(path: Path, opened: OpenedPhoto, names: Names) -> bytes | None:
    """What the photo's sidecar should hold. None if there is no name to write or to take back."""
    existing = _existing_sidecar(opened)
    document = own_metadata.for_sidecar(path, existing)
    is_new = not existing or own_metadata.is_begun_afresh(xmp.parse(existing))
    dropped = _put_names(document, opened, opened.file_orientation if is_new else opened.sidecar_orientation, names)
    if is_new and opened.format == "RAW":  # which tells IMG.xmp from a sidecar of the IMG.jpg beside it
        xmp_edit.set_property(document, "photoshop:SidecarForExtension", path.suffix[1:].upper())
    if opened.format == "HEIF" and not xmp.orientation(document):
        _state_heif_turn(document, path)
    needs_mending = existing and is_new
    return xmp_edit.serialise(document) if names.faces or names.unplaced or dropped or needs_mending else None


def copy(content: bytes, opened: OpenedPhoto, names: Names, date: CorrectedDate | None = None) -> Copy:
    """The photo's file with its names, its date and the way up at which `opened` shows it."""
    document = own_metadata.for_copy(content, _existing_sidecar(opened))
    dropped = _describe_copy(document, opened, names, date)
    update = containers.Update(document, opened.file_orientation, date.start if date else None, dropped)
    try:
        return Copy(containers.rewritten(content, opened.format, update))
    except containers.CannotEmbed:
        xmp_edit.set_property(document, "tiff:Orientation", str(opened.file_orientation))
        return Copy(content, xmp_edit.serialise(document))


def video_sidecar(path: Path, names: Names, date: CorrectedDate | None) -> bytes | None:
    """For the copy of a video, which has names but no regions. None if there is nothing to say."""
    beside = None if has_twin(path) else sidecar_of(path)
    if not (beside or names.unplaced or date):
        return None
    document = xmp.load(beside) if beside else xmp_edit.new_document()
    _put_date(document, date)
    xmp_keywords.update(document, list(dict.fromkeys(names.unplaced)), ())
    return xmp_edit.serialise(document)


def _state_heif_turn(document: Document, path: Path) -> None:
    """Regions are measured before the turn in the file's boxes. digiKam knows of a turn only from EXIF and XMP."""
    with path.open("rb") as file:
        turn = heif.orientation(file)
    if turn and turn not in (1, own_orientation(path)):
        xmp_edit.set_property(document, "tiff:Orientation", str(turn))


def _put_date(document: Document, date: CorrectedDate | None) -> None:
    if date:
        for name in ("exif:DateTimeOriginal", "photoshop:DateCreated"):
            xmp_edit.set_property(document, name, date.text)


def _describe_copy(document: Document, opened: OpenedPhoto, names: Names, date: CorrectedDate | None) -> set[str]:
    if opened.sidecar_orientation != opened.file_orientation:  # the sidecar's regions would lie wrong in the file
        for name in ("mwg-rs:Regions", "MP:RegionInfo"):
            xmp_edit.remove_property(document, name)
    _put_date(document, date)
    return _put_names(document, opened, opened.file_orientation, names)


def _put_names(document: Document, opened: OpenedPhoto, orientation: int, names: Names) -> set[str]:
    regions, rejected = (
        to_stored(list(faces), orientation, opened.picture.size) for faces in (names.faces, names.rejected)
    )
    corrected = [region for region in xmp.regions(document) or [] if region.name and names.was_exchanged(region.name)]
    former = list(filter(names.was_exchanged, xmp.texts(document, "Iptc4xmpExt:PersonInImage")))
    withdrawn = [region.box for region in (*corrected, *rejected)]
    return xmp_writer.put_names(
        document, opened.stored_size, regions, withdrawn, unplaced=names.unplaced, former=former
    )


def _existing_sidecar(opened: OpenedPhoto) -> bytes | None:
    try:
        return opened.sidecar_path.read_bytes() if opened.sidecar_path else None
    except OSError as error:
        raise UserError(f"Its sidecar cannot be read: {error.strerror}.") from error
