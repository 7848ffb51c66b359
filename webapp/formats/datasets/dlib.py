"""dlib's imglab XML: one file, whole pixels, a face's name as its label and its points as parts.

dlib ignores EXIF orientation, so coordinates are those of the stored pixels. It neither escapes nor unescapes a
file's name, and it writes UTF-8 under a declaration that says ISO-8859-1.
"""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from facecore.schemes import HIDDEN, VISIBLE
from webapp.formats import xmltext
from webapp.formats.datasets import fields, keypoints
from webapp.formats.datasets.fields import PLAIN, ReadContext, Vocabulary, as_size, reading
from webapp.formats.datasets.keypoints import POINT_NAMES
from webapp.formats.labels import FaceLabel, Frame, PhotoLabels, as_box

_TITLE = "Faces from Face Album"
_SCHEME = "Parts: "  # in the comment, since imglab drops unknown elements when it saves
_SIDES = ("left", "top", "width", "height")
_FLAGS = ("difficult", "truncated", "occluded")
_SPELLINGS = {"label_is_guess": "person_is_guess"}
# The parts of dlib's own five-point model, by the side of the picture that they are on.
_FIVE = ("right_eye_outer", "right_eye_inner", "left_eye_outer", "left_eye_inner", "nose_base")
_UNLABELLED = re.compile(r"\Aunlabell?ed\Z")  # stands for no label
_BARE_AMPERSAND = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[\da-fA-F]+);)")


def can_name(file_name: str) -> bool:
    """Whether dlib can read this name from the file."""
    quotes = '"' in file_name and "'" in file_name
    return not (quotes or re.search(r"[<>\t\r\n]", file_name) or xmltext.legal(file_name) != file_name)


def write(photos: Iterable[PhotoLabels], vocabulary: Vocabulary = PLAIN) -> Iterator[str]:
    yield f"{xmltext.DECLARATION}<dataset>\n<name>{_TITLE}</name>\n"
    if vocabulary.point_names != POINT_NAMES:
        names = re.sub("[<>&]", lambda sign: f"\\u{ord(sign[0]):04x}", json.dumps(vocabulary.point_names))
        yield f"<comment>{_SCHEME}{names}</comment>\n"
    yield "<images>\n"
    for photo in photos:
        width, height = photo.size or (0, 0)
        image = Element("image", file="", width=str(width), height=str(height))
        if photo.complete:
            image.set("complete", "1")
        image.extend(_box(face, vocabulary.point_names) for face in photo.faces)
        if can_name(photo.file_name):
            quote = "'" if '"' in photo.file_name else '"'
            yield xmltext.serialise(image).replace('file=""', f"file={quote}{photo.file_name}{quote}", 1)
        else:
            image.set("file", photo.file_name)
            yield xmltext.serialise(image)
    yield "</images>\n</dataset>\n"


def _box(face: FaceLabel, point_names: tuple[str, ...]) -> Element:
    box = Element("box", {side: str(round(value)) for side, value in zip(_SIDES, face.box, strict=True)})
    if not face.confirmed:
        # imglab drops the status when it saves, but keeps the score, by which the box stays a model's.
        box.attrib |= {"status": face.status, "detection_score": str(round(face.score, 4))}
    flags = {"label_is_guess": face.name_is_guess, "points_are_guess": face.keypoints_are_guess}
    flags |= {name: face.attributes.get(name) is True for name in _FLAGS}
    box.attrib |= {name: "1" for name, is_set in flags.items() if is_set}
    if face.name:
        SubElement(box, "label").text = face.name
    digits = len(str(len(point_names) - 1))  # dlib orders the parts by name, as text
    for index, (x, y, visibility) in enumerate(keypoints.of_face(face, point_names)):
        if visibility:
            hidden = {"hidden": "1"} if visibility == HIDDEN else {}
            SubElement(box, "part", {"name": f"{index:0{digits}}", "x": str(round(x)), "y": str(round(y))} | hidden)
    return box


def is_dlib(data: bytes) -> bool:
    return bool(re.search(rb"<dataset[\s>]", data[:2000]))


def read(data: bytes, context: ReadContext | None = None) -> list[PhotoLabels]:
    context = context or ReadContext()
    root = xmltext.parse(_BARE_AMPERSAND.sub(b"&amp;", data.replace(b" encoding='ISO-8859-1'", b"", 1)))
    ours = root.findtext("name") == _TITLE
    with reading("The parts"):
        parts = _parts(root, ours)
    photos, labels = [], {label.text for label in root.iter("label")}
    # In other programs' files the label is often the class of the box.
    classes = {
        label for label in map(str.strip, filter(None, labels)) if context.is_class(label, alone=len(labels) < 2)
    }
    for position, image in enumerate(root.findall("images/image"), 1):
        with reading(f"Image {position}"):
            size = as_size(image.get("width"), image.get("height"))
            faces = [
                face for box in image.findall("box") if (face := _face(box, parts, () if ours else classes, context))
            ]
            complete = fields.is_set(image.get("complete"))
            photos.append(PhotoLabels(image.attrib["file"], size, faces, Frame.STORED_PIXELS, complete))
    return photos


def _key(part: Element) -> str:
    name = part.attrib["name"].strip()
    return name.lstrip("0") or "0" if name.isdecimal() else name


def _parts(root: Element, ours: bool) -> dict[str, str]:
    """The name of each point, by the key of its part, in order. A face may lack some of them."""
    names: tuple[str, ...] = POINT_NAMES if ours else ()
    if ours and (comment := root.findtext("comment", "")).startswith(_SCHEME):
        names = tuple(map(str, json.loads(comment.removeprefix(_SCHEME))))
    if not names:
        keys = set(map(_key, root.iter("part")))
        if not all(map(str.isdecimal, keys)) or max(map(int, keys), default=0) >= keypoints.MOST_POINTS:
            return {key: key for key in sorted(keys)}
        numbers = sorted(map(int, keys))
        # Some files count from 1.
        first = 1 if numbers == list(range(1, len(numbers) + 1)) else 0
        count = numbers[-1] + 1 - first if numbers else 0
        return {str(key): name for key, name in enumerate(_FIVE if count == 5 else keypoints.numbered(count), first)}
    return {str(index): name for index, name in enumerate(names)}


def _face(box: Element, parts: dict[str, str], classes: Collection[str], context: ReadContext) -> FaceLabel | None:
    label = _UNLABELLED.sub("", box.findtext("label", "").strip())
    named: dict[str, Any] | None = (
        context.face_class(label, alone=len(classes) < 2) if label in classes else {"person": label}
    )
    if named is None:
        return None
    context.count_face()
    named |= {_SPELLINGS.get(key, key): text for key, text in box.attrib.items() if key not in _SIDES}
    named |= {name: fields.is_set(named[name]) for name in _FLAGS if name in named}
    given = {
        _key(part): keypoints.landmark(part.attrib["x"], part.attrib["y"], HIDDEN if part.get("hidden") else VISIBLE)
        for part in box.findall("part")
    }
    if unknown := given.keys() - parts.keys():
        context.leave_out("parts that are not among the file's landmarks", len(unknown))
    points = keypoints.read([given.get(key, keypoints.NOWHERE) for key in parts], tuple(parts.values()))
    if "landmarks" in points and "points_are_guess" in named:
        named["landmarks_are_guess"] = named["points_are_guess"]
    return FaceLabel(as_box([box.attrib[side] for side in _SIDES]), **points, **fields.read(named, context))
