"""What the library knows of a photo, as other programs read it: in a sidecar, or inside a copy of the photo."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from webapp.errors import UserError
from webapp.formats.filenames import fold
from webapp.formats.labels import FaceLabel
from webapp.formats.metadata import dates, embedded, xmp, xmp_people
from webapp.formats.metadata.dates import CaptureDate
from webapp.formats.metadata.described import (
    CAPTION_KEYS,
    DATE_KEYS,
    LONGEST_CAPTION,
    OUR_DATE,
    OUR_ORIENTATION,
    UNDATED,
    tidy,
)
from webapp.formats.metadata.redaction import Redaction
from webapp.formats.metadata.xmp import Xmp
from webapp.formats.orientation import to_stored
from webapp.formats.stills.images import MAX_BYTES
from webapp.formats.video.opened_video import Opened

NAME_STAYS = "It holds the name of a hidden or forgotten person where that cannot be taken out."
# These describe the file's own bytes, such as a depth map or a motion photo's clip, and mean nothing in a sidecar.
_ABOUT_THE_BYTES = re.compile(r"(G[A-Z]\w+|Container|Device|hdrgm|HDRGainMap)\.")
_LIKE_A_CAPTION = re.compile("description|caption|comment|title|headline|notes", re.IGNORECASE)
_STALE = ("tiff.Orientation", OUR_ORIENTATION, "xmpNote.HasExtendedXMP", "photoshop.SidecarForExtension")


@dataclass(frozen=True)
class Annotations:
    """Boxes are pixels of the upright photo."""

    faces: Sequence[FaceLabel] = ()
    unplaced: Sequence[FaceLabel] = ()  # people who are in the photo, but whose box means nothing
    withdrawn: Sequence[FaceLabel] = ()  # where no region may lie
    former: Collection[str] = ()  # names that the files give, and that were corrected or removed here
    secret: Collection[str] = ()  # names that may stand nowhere, not even in a sentence
    date: CaptureDate | None = None
    dated_by_hand: bool = False  # with no date: marked as undated
    caption: str | None = None  # None leaves what the files say

    @property
    def names(self) -> list[str]:
        return xmp_people.distinct(face.name for face in (*self.faces, *self.unplaced) if face.name)

    def redaction(self) -> Redaction:
        return Redaction(self.secret, self.names)


class Copy(NamedTuple):
    content: bytes | None  # None for the file as it is
    sidecar: bytes | None = None  # for a file that cannot hold the names itself


def sidecar(opened: Opened, known: Annotations) -> bytes | None:
    """What the photo's sidecar should hold. None if it has none and needs none, or has nothing to do with us."""
    old = _existing_sidecar(opened)
    start = old or _for_new_sidecar(opened, opened.embedded.xmp)
    packet, frame = dict(start), opened.sidecar_orientation if old else opened.file_orientation
    if opened.is_turned_here or opened.sidecar.is_from_first_release:
        frame = opened.file_orientation
        _drop_misplaced_regions(packet, opened)
    # digiKam knows of a HEIF's turn only from EXIF and XMP.
    if opened.is_turned_here or (known.faces and frame != opened.exif_orientation and "tiff.Orientation" not in packet):
        packet |= {"tiff.Orientation": str(frame), OUR_ORIENTATION: str(frame)}
    _put_people(packet, opened, frame, known)
    _put_caption(packet, opened, known.caption)
    # A date that we wrote and that was taken back must go again. Any other date is left to the scan to find.
    if known.dated_by_hand or OUR_DATE in packet:
        _put_date(packet, known.date, known.dated_by_hand)
    needs_mending = opened.sidecar.xmp and not old
    if packet == start and not (needs_mending or known.names or known.dated_by_hand or OUR_ORIENTATION in old):
        return None
    return opened.sidecar.path.read_bytes() if opened.sidecar.path and packet == old else xmp.serialise(packet)


def copy(opened: Opened, known: Annotations) -> Copy:
    """The file with its names, its date, its caption and the way up at which `opened` shows it."""
    assert opened.path
    redaction = known.redaction()
    packet = _without(xmp.combined(_existing_sidecar(opened), opened.embedded.xmp), _STALE)
    _drop_misplaced_regions(packet, opened)
    dropped = _put_people(packet, opened, opened.file_orientation, known)
    outdated = _put_caption(packet, opened, known.caption)
    # The camera's own date is left as it wrote it, with its time zone.
    held = opened.own_date() or dates.from_metadata(opened.embedded.saved)
    date = known.date if known.dated_by_hand or known.date != held else None
    if date or known.dated_by_hand:
        _put_date(packet, date, known.dated_by_hand)
    packet = redaction.xmp(packet)
    update = embedded.Update(
        packet,
        opened.file_orientation,
        date.start if date else None,
        text=lambda text: "" if text.strip() in outdated else redaction.text(text),
        keeps=lambda word: fold(word.strip()) not in dropped and not redaction.finds_in_keyword(word),
    )
    made = None
    with suppress(embedded.CannotEmbed):
        kind = "DNG" if opened.format == "RAW" and opened.path.suffix.lower() == ".dng" else opened.format
        made = embedded.rewritten(embedded.content_of(opened.path, opened.page_offset), kind, update)
    if opened.pages > 1 and not made:
        raise UserError("This page cannot be taken out of its file.")
    content = _without_secrets(opened, made, redaction) if redaction else made
    turn = {} if opened.duration else dict.fromkeys(("tiff.Orientation", OUR_ORIENTATION), str(opened.file_orientation))
    if made or not (packet or turn):
        return Copy(content)
    return Copy(content, xmp.serialise(_for_new_sidecar(opened, packet) | turn))


def _without_secrets(opened: Opened, made: bytes | None, redaction: Redaction) -> bytes | None:
    """The last check on a copy that was `made`, or else on the file, for what exiv2 cannot change or does not know."""
    assert opened.path
    content = embedded.content_of(made or opened.path)
    left = (embedded.read(content) or embedded.Embedded()) if made else opened.embedded
    texts = [*left.texts, *opened.comments]
    is_huge = len(content) > MAX_BYTES  # a long video is neither searched nor held in memory
    if any(map(redaction.finds, texts)) or (is_huge and redaction.xmp(left.xmp) != left.xmp):
        raise UserError(NAME_STAYS)
    return bytes(content) if not is_huge and redaction.blank_packets(content) else made


def _existing_sidecar(opened: Opened) -> Xmp:
    """Release 1.0.0 wrote regions alone. They are all in the library, so such a sidecar is simply made anew."""
    if opened.sidecar.problem:
        raise UserError(f"Its sidecar cannot be read. {opened.sidecar.problem}")
    only_regions = set(xmp.properties(opened.sidecar.xmp)) <= {"mwg-rs.Regions"}
    return {} if only_regions and opened.sidecar.is_from_first_release else opened.sidecar.xmp


def _for_new_sidecar(opened: Opened, packet: Xmp) -> Xmp:
    """digiKam reads a sidecar in place of the photo's metadata, so one with only our names would make that vanish."""
    packet = _without(packet, {*_STALE, *filter(_ABOUT_THE_BYTES.match, packet)})
    # A sidecar's date wins over the file's, so a date in it must be the one that the camera wrote.
    taken = re.fullmatch(r"([1-9]\d{3}):(\d\d):(\d\d) (\d\d:\d\d:\d\d(?:[-+]\d\d:\d\d)?)\W*", opened.embedded.taken)
    if taken and packet.keys() & DATE_KEYS and OUR_DATE not in packet:
        packet[DATE_KEYS[0]] = taken.expand(r"\1-\2-\3T\4")
    if opened.path and opened.format in ("RAW", "VIDEO"):
        packet["photoshop.SidecarForExtension"] = opened.path.suffix[1:].upper()  # and not for the IMG.jpg beside it
    return packet


def _without(packet: Xmp, keys: Collection[str]) -> Xmp:
    return {key: value for key, value in packet.items() if key not in keys}


def _drop_misplaced_regions(packet: Xmp, opened: Opened) -> None:
    """Those of a sidecar that was measured in another frame than the file's. The library has taken them in."""
    for key in xmp_people.REGION_PROPERTIES if opened.sidecar_orientation != opened.file_orientation else ():
        xmp.put(packet, key, None)


def _put_people(packet: Xmp, opened: Opened, frame: int, known: Annotations) -> set[str]:
    """Returns the names that were taken out, folded."""
    certain = {fold(face.name or "") for face in (*known.faces, *known.unplaced) if not face.name_is_guess}
    # The mark on guesses goes by name, so a guessed namesake would make the confirmed one a guess too.
    faces = [face for face in known.faces if not (face.name_is_guess and fold(face.name or "") in certain)]
    gone = set(map(fold, [*known.former, *known.secret, *xmp_people.guessed_names(packet)]))
    if not (known.names or gone or known.withdrawn):
        return set()
    before = {fold(face.name or "") for face in xmp_people.regions(packet) or ()}
    placed, withdrawn = (to_stored(list(each), frame, opened.picture.size) for each in (faces, known.withdrawn))
    boxes = [face.box for face in withdrawn]
    xmp_people.put_regions(packet, opened.stored_size, placed, boxes, lambda name: fold(name) in gone)
    left = {fold(face.name or "") for face in xmp_people.regions(packet) or ()}
    dropped = (gone | before - left) - set(map(fold, known.names)) - {""}
    guessed = [name for name in known.names if fold(name) not in certain]
    xmp_people.put_keywords(packet, known.names, guessed, dropped)
    return dropped


def _put_caption(packet: Xmp, opened: Opened, caption: str | None) -> set[str]:
    """Returns the texts that it replaces."""
    held = ["", *(tidy(xmp.text(packet, key))[:LONGEST_CAPTION] for key in CAPTION_KEYS)]
    if caption is None or (caption == opened.caption() and caption in held):
        return set()
    outdated = {xmp.text(packet, CAPTION_KEYS[0]), xmp.text(opened.embedded.xmp, CAPTION_KEYS[0]), opened.caption()}
    # Programs repeat a caption in several fields, and each prefers another.
    for key in filter(_LIKE_A_CAPTION.search, xmp.properties(packet)):
        if xmp.text(packet, key) in outdated - {""}:
            xmp.put(packet, key, None)
    xmp.put(packet, CAPTION_KEYS[0], {"x-default": caption} if caption else None)
    return outdated - {caption}


def _put_date(packet: Xmp, date: CaptureDate | None, by_hand: bool) -> None:
    text = dates.iso(date).replace(" ", "T") if date else ""
    for key in DATE_KEYS[:2] if date else DATE_KEYS:
        xmp.put(packet, key, text)
    xmp.put(packet, OUR_DATE, (date.years.text if date.years else text) if date else UNDATED if by_hand else "")
