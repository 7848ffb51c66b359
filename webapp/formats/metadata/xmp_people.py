"""People in XMP: face regions (MWG's and Microsoft's), `PersonInImage`, and keywords under "People"."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from facecore.geometry import pair_faces, pair_up
from webapp.formats.filenames import fold, without_extension
from webapp.formats.labels import Box, FaceLabel, Frame, PhotoLabels, Size, number
from webapp.formats.metadata import xmp
from webapp.formats.metadata.xmp import Array, Xmp

REGION_PROPERTIES = ("mwg-rs.Regions", "MP.RegionInfo")
_MWG, _MWG_NAME = "mwg-rs.Regions/mwg-rs:RegionList", "/mwg-rs:Name"
_MICROSOFT, _MICROSOFT_NAME = "MP.RegionInfo/MPRI:Regions", "/MPReg:PersonDisplayName"
_IN_IMAGE, _GUESSED = "Iptc4xmpExt.PersonInImage", "facealbum.GuessedNames"
# Keyword trees, each with its separator and its kind of array, in the order in which digiKam prefers them.
_TREES = {
    "digiKam.TagsList": ("/", "Seq"),
    "MicrosoftPhoto.LastKeywordXMP": ("/", "Bag"),
    "lr.hierarchicalSubject": ("|", "Bag"),
}
_ALWAYS_WRITTEN = ("digiKam.TagsList", "lr.hierarchicalSubject")
# The keyword under which Lightroom, digiKam and Windows keep people. They name it in the user's language.
_PEOPLE = {
    *("people", "person", "persons", "faces", "names"),
    *("personen", "personnes", "personas", "persone", "pessoas", "personer", "mensen", "henkilöt", "osoby"),
    *("lidé", "ludzie", "emberek", "люди", "人物"),
}
_NOBODY = {"unknown", "unconfirmed", "ignored", "unnamed", "unbekannt", "inconnu", "desconocido", "sconosciuto"}


def read(sidecar: tuple[bytes, str]) -> list[PhotoLabels]:
    """A sidecar's content and name, as the labels of the photo that it is named after."""
    content, name = sidecar
    return [PhotoLabels(without_extension(name), None, regions(xmp.parse(content)) or [], Frame.STORED_FRACTIONS)]


def regions(packet: Xmp) -> list[FaceLabel] | None:
    """The faces, in fractions of the stored frame. None if the packet says nothing about faces."""
    lists = map(_mwg_face, xmp.items(packet, _MWG)), map(_microsoft_face, xmp.items(packet, _MICROSOFT))
    faces, guessed = merged(list(filter(None, each)) for each in lists), xmp.texts(packet, _GUESSED)
    faces = [replace(face, confirmed=False, name_is_guess=True) if face.name in guessed else face for face in faces]
    return faces if faces or _MWG in packet else None


def _is_face(item: Xmp) -> bool:
    return xmp.text(item, "/mwg-rs:Type").lower() in ("face", "")


def _mwg_face(item: Xmp) -> FaceLabel | None:
    try:
        x, y, width, height = (number(xmp.text(item, f"/mwg-rs:Area/stArea:{key}").replace(",", ".")) for key in "xywh")
    except ValueError:  # a point or a circle
        return None
    box = x - width / 2, y - height / 2, width, height
    return FaceLabel(box, xmp.text(item, _MWG_NAME) or None) if _is_face(item) else None


def _microsoft_face(item: Xmp) -> FaceLabel | None:
    try:
        x, y, width, height = map(number, xmp.text(item, "/MPReg:Rectangle").split(","))
    except ValueError:  # a person who is in the photo, but not marked
        return None
    return FaceLabel((x, y, width, height), xmp.text(item, _MICROSOFT_NAME) or None)


def _name(item: Xmp) -> str:
    return xmp.text(item, _MWG_NAME) or xmp.text(item, _MICROSOFT_NAME)


def _all_regions(packet: Xmp) -> list[Xmp]:
    return [*xmp.items(packet, _MICROSOFT), *xmp.items(packet, _MWG)]


def merged(sources: Iterable[list[FaceLabel]]) -> list[FaceLabel]:
    """Each face once, from lists in one frame, the most trusted first.

    A later list names the faces that have no name yet, and adds the people whom the earlier ones do not have.
    """
    faces: list[FaceLabel] = []
    for source in sources:
        matched = {later for _, later in _same_places(faces, source)}
        new = [face for index, face in enumerate(source) if index not in matched and _is_new(face.name, faces)]
        faces = named_from(faces, source) + new if faces else source
    return faces


def named_from(faces: list[FaceLabel], others: list[FaceLabel]) -> list[FaceLabel]:
    """`faces`, with the name of the other region in its place wherever one has none."""
    faces = list(faces)
    for own, other in _same_places(faces, others):
        if not faces[own].name and _is_new(others[other].name, faces):
            faces[own] = replace(others[other], box=faces[own].box)
    return faces


def _is_new(name: str | None, faces: list[FaceLabel]) -> bool:
    return bool(name) and all(fold(face.name or "") != fold(name or "") for face in faces)


def _same_places(first: list[FaceLabel], second: list[FaceLabel]) -> list[tuple[int, int]]:
    if not first or not second:
        return []
    return pair_up(np.array([face.box for face in first]), np.array([face.box for face in second]))


def tagged_names(packet: Xmp) -> list[str]:
    """The names that go with no particular face. Our own guesses are left out, so that they do not return as facts."""
    unmarked = [
        item for item in _all_regions(packet) if _is_face(item) and not (_mwg_face(item) or _microsoft_face(item))
    ]
    names = [*xmp.texts(packet, _IN_IMAGE), *_people_keywords(packet), *filter(None, map(_name, unmarked))]
    left_out = _NOBODY | set(map(fold, xmp.texts(packet, _GUESSED)))
    return distinct(name for name in names if fold(name) not in left_out)


def all_names(packet: Xmp) -> list[str]:
    """Everybody whom the packet names, with or without a face."""
    on_faces = (_name(item) for item in _all_regions(packet) if _is_face(item))
    return distinct([*tagged_names(packet), *filter(None, on_faces)])


def distinct(names: Iterable[str]) -> list[str]:
    """The first spelling of each name."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(fold(name), name)
    return list(spellings.values())


def _people_keywords(packet: Xmp) -> Iterator[str]:
    trees = [(key, separator) for key, (separator, _) in sorted(_TREES.items(), key=lambda tree: tree[1][0] != "|")]
    for key, separator in (*trees, ("dc.subject", "|"), ("dc.subject", "/")):
        paths = [tuple(part.strip() for part in keyword.split(separator)) for keyword in xmp.texts(packet, key)]
        # "People|Family" beside "People|Family|Ann" is a heading.
        headings = {path[:length] for path in paths for length in range(len(path))}
        people = [path for path in paths if path not in headings and _PEOPLE & set(map(fold, path[:-1]))]
        if names := [path[-1] for path in people if path[-1]]:
            yield from names
            return  # the other lists repeat this one, and would cut a name that holds their separator


def put_regions(
    packet: Xmp, size: Size, faces: Sequence[FaceLabel], withdrawn: Sequence[Box], is_gone: Callable[[str], bool]
) -> None:
    """Add the named `faces`, or update the regions that already mark them. Boxes are fractions of the stored frame.

    Any other region goes if it lies on a `withdrawn` box or its name `is_gone`.
    """

    def reconciled(key: str, parse: Callable[[Xmp], FaceLabel | None]) -> tuple[list[Xmp], dict[int, Xmp]]:
        """The items that stay, and among them the one that stands for each face, by the face's index."""
        items = xmp.items(packet, key)
        theirs = {place: face.box for place, item in enumerate(items) if (face := parse(item))}
        ours = _pair([face.box for face in faces], theirs)
        gone = {place for place, item in enumerate(items) if _name(item) and is_gone(_name(item))}
        gone |= set(_pair(withdrawn, {place: theirs[place] for place in theirs.keys() - ours.values()}).values())
        kept = [item for place, item in enumerate(items) if place not in gone or place in ours.values()]
        return kept, {index: items[place] for index, place in ours.items()}

    # Left alone, Microsoft's list would bring an old name back in the programs that read both.
    kept, marked = reconciled(_MICROSOFT, _microsoft_face)
    for index, item in marked.items():
        rectangle = ", ".join(f"{value:.6f}" for value in faces[index].box)
        item |= {_MICROSOFT_NAME: faces[index].name, "/MPReg:Rectangle": rectangle}
    if _MICROSOFT in packet:
        xmp.put_items(packet, _MICROSOFT, kept)
    kept, marked = reconciled(_MWG, _mwg_face)
    for index, face in enumerate(faces):
        if index in marked:
            marked[index] |= _mwg_fields(face)
        else:
            kept.append(_mwg_fields(face))
    if faces:
        frame = "mwg-rs.Regions/mwg-rs:AppliedToDimensions"
        packet |= {"mwg-rs.Regions": None, frame: None, f"{frame}/stDim:unit": "pixel"}
        packet |= {f"{frame}/stDim:w": str(size[0]), f"{frame}/stDim:h": str(size[1])}
    if faces or _MWG in packet:
        xmp.put_items(packet, _MWG, sorted(kept, key=lambda item: not _name(item)))  # digiKam stops at an unnamed one


def _pair(boxes: Sequence[Box], theirs: dict[int, Box]) -> dict[int, int]:
    # Scaled, because overlaps of tiny areas are not measured exactly.
    first, second = (np.reshape(each, (-1, 4)) * 1000 for each in (boxes, list(theirs.values())))
    places = list(theirs)
    return {index: places[position] for index, position in pair_faces(first, second)}


def _mwg_fields(face: FaceLabel) -> Xmp:
    x, y, width, height = face.box
    area = {"x": x + width / 2, "y": y + height / 2, "w": width, "h": height}
    fields: Xmp = {"": None, _MWG_NAME: face.name, "/mwg-rs:Type": "Face", "/mwg-rs:Area": None}
    fields |= {f"/mwg-rs:Area/stArea:{key}": f"{value:.6f}" for key, value in area.items()}
    return fields | {"/mwg-rs:Area/stArea:unit": "normalized"}


def guessed_names(packet: Xmp) -> list[str]:
    """The names that Face Album wrote into this packet although nobody had confirmed them."""
    return xmp.texts(packet, _GUESSED)


def put_keywords(packet: Xmp, names: Sequence[str], guessed: Sequence[str], dropped: Collection[str]) -> None:
    """List the `names` as people, of which some are only `guessed`, and take the `dropped` ones out of every list."""
    trees = {key: [entry.split(_TREES[key][0]) for entry in xmp.texts(packet, key)] for key in _TREES}
    # digiKam and Immich read only the first list that they find, so a new tree must hold the other keywords too.
    known = next(filter(None, trees.values()), [[keyword] for keyword in xmp.texts(packet, "dc.subject")])
    for key, (separator, kind) in _TREES.items():
        if trees[key] or (names and key in _ALWAYS_WRITTEN):
            paths = _with_people(trees[key] or known, names, dropped, separator)
            xmp.put(packet, key, Array(map(separator.join, paths), kind))
    gone = set(map(fold, dropped))
    for key in ("dc.subject", _IN_IMAGE):
        kept = [entry for entry in xmp.texts(packet, key) if fold(entry) not in gone]
        xmp.put(packet, key, Array(kept + [name for name in names if fold(name) not in map(fold, kept)]))
    xmp.put(packet, _GUESSED, Array(guessed))


def _with_people(
    paths: list[list[str]], names: Sequence[str], dropped: Collection[str], separator: str
) -> list[list[str]]:
    def escaped(part: str) -> str:
        return part.replace(separator, "\\")  # as digiKam does

    gone = {fold(escaped(name)) for name in dropped}
    kept = [path for each in paths if fold((path := list(map(escaped, each)))[-1]) not in gone]
    listed = {fold(path[-1]) for path in kept if len(path) > 1}
    new = {fold(escaped(name)): ["People", escaped(name)] for name in names if fold(escaped(name)) not in listed}
    return [path for path in kept if fold(path[-1]) not in new] + list(new.values())
