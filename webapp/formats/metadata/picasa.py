"""Reading Picasa's `.picasa.ini`, which lists the faces of the photos in its folder.

A face refers to a contact by id. The contact's name may be in the same file, in the one of a folder above, or only in
Picasa's `contacts.xml`.
"""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from webapp.formats import xmltext
from webapp.formats.filenames import PICASA_NAMES, first_file_in, fold
from webapp.formats.labels import BadLabels, FaceLabel, Frame, PhotoLabels, text_lines

MAX_BYTES = 64_000_000
CONTACTS_NAME = "contacts.xml"
_FACE = re.compile(r"rect64\(([0-9a-f]{1,16})\)\s*(?:,\s*(\w+))?", re.IGNORECASE)

Contacts = Mapping[str, str]  # names by id, in lower case


class _Listing(NamedTuple):
    contacts: dict[str, str]
    faces: dict[str, list[tuple[str, str]]]  # corners and contact, by the photo's name
    captions: dict[str, str]  # by the photo's folded name


def read(data: bytes, contacts: Contacts | None = None) -> list[PhotoLabels]:
    """The photos in one file. `contacts` has the names that the file itself lacks."""
    listing = _parse(data)
    names = {**(contacts or {}), **listing.contacts}
    return [
        PhotoLabels(file_name, faces=_labels(faces, names), frame=Frame.STORED_FRACTIONS)
        for file_name, faces in listing.faces.items()
    ]


def contacts_in_ini(data: bytes) -> dict[str, str]:
    return _parse(data).contacts


def contacts_in_xml(root: Element) -> dict[str, str]:
    entries = ((each.get("id"), each.get("name") or each.get("display") or "") for each in root.iter("contact"))
    return {key.lower(): name.strip() for key, name in entries if key and name.strip()}


def named_in(folder: Path, contacts: Contacts) -> Iterator[PhotoLabels]:
    """The faces in a folder's Picasa file that are of these contacts, under the whole path of their photo."""
    with suppress(BadLabels, OSError):  # the scan did without a damaged file too
        if (path := first_file_in(folder, PICASA_NAMES)) and path.stat().st_size <= MAX_BYTES:
            for file_name, faces in _parse(path.read_bytes()).faces.items():
                if named := [face for face in _labels(faces, contacts) if face.name]:
                    yield PhotoLabels((folder / file_name).as_posix(), faces=named, frame=Frame.STORED_FRACTIONS)


def caption_of(photo: Path) -> str:
    """Picasa keeps a caption here if it cannot write into the file."""
    path = first_file_in(photo.parent, PICASA_NAMES)
    return _listing_at(path).captions.get(fold(photo.name), "") if path else ""


def regions_of(photo: Path) -> list[FaceLabel]:
    """One photo's faces in the Picasa file beside it, which is parsed once for its whole folder."""
    if not (path := first_file_in(photo.parent, PICASA_NAMES)):
        return []
    listing = _listing_at(path)
    faces = listing.faces.get(fold(photo.name), [])
    if all(contact.lower() in listing.contacts for _, contact in faces):
        return _labels(faces, listing.contacts)
    return _labels(faces, ChainMap(listing.contacts, *_contacts_around(path.parent)))


def _contacts_around(folder: Path) -> Iterator[dict[str, str]]:
    """The contacts of every Picasa file in this folder and those above it, the nearest first."""
    for place in (folder, *folder.parents):
        for names in (PICASA_NAMES, (CONTACTS_NAME,)):
            with suppress(BadLabels, OSError):  # a damaged file up there must not cost the names in the others
                if path := first_file_in(place, names):
                    yield _listing_at(path).contacts


def _listing_at(path: Path) -> _Listing:
    status = path.stat()
    if status.st_size > MAX_BYTES:
        raise BadLabels(f"The Picasa file is larger than {MAX_BYTES // 10**6} MB.")
    return _load(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=16)
def _load(path: Path, *version: int) -> _Listing:
    if path.name == CONTACTS_NAME:
        return _Listing(contacts_in_xml(xmltext.parse(path.read_bytes())), {}, {})
    contacts, faces, captions = _parse(path.read_bytes())
    return _Listing(contacts, {fold(name): listed for name, listed in faces.items()}, captions)


def _parse(data: bytes) -> _Listing:
    # Not configparser: Picasa repeats sections and keys, and leaves stray lines.
    listing, section = _Listing({}, {}, {}), ""
    for line in map(str.strip, text_lines(data)):
        key, _, text = (part.strip() for part in line.partition("="))
        if line.startswith("[") and line.endswith("]"):
            section = line[1:-1]
        elif section.lower() == "contacts2" and (name := text.split(";")[0].strip()):
            listing.contacts[key.lower()] = name
        elif key.lower() == "faces":
            listing.faces[section] = _FACE.findall(text)
        elif key.lower() == "caption":
            listing.captions[fold(section)] = text
    return listing


def _labels(faces: list[tuple[str, str]], contacts: Contacts) -> list[FaceLabel]:
    labels = []
    for corners, contact in faces:
        left, top, right, bottom = ((int(corners, 16) >> shift & 0xFFFF) / 0xFFFF for shift in (48, 32, 16, 0))
        labels.append(FaceLabel((left, top, right - left, bottom - top), contacts.get(contact.lower())))
    return labels
