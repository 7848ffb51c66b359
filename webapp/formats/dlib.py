"""dlib's imglab XML: one file, whole pixels, a face's name as its label and its points as parts."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement

from webapp.formats import xmltext
from webapp.formats.labels import FaceLabel, PhotoLabels, as_box, as_points, as_size, reading

_SIDES = ("left", "top", "width", "height")
_OUR_PARTS = {3: ("0", "1", "2"), 68: ("36", "45", "30")}  # by how many there are; 68 is the iBUG scheme


def write(photos: Iterable[PhotoLabels]) -> Iterator[str]:
    yield f"{xmltext.DECLARATION}<dataset>\n<name>Faces from Face Album</name>\n<images>\n"
    for photo in photos:
        width, height = photo.size or (0, 0)
        image = Element("image", file=photo.file_name, width=str(width), height=str(height))
        for face in photo.faces:
            box = SubElement(image, "box", {side: str(round(v)) for side, v in zip(_SIDES, face.box, strict=True)})
            if not face.confirmed:
                box.set("status", face.status)
            if face.name_is_guess:
                box.set("label_is_guess", "1")
            if face.name:
                SubElement(box, "label").text = face.name
            for index, (x, y) in enumerate(face.points or ()):
                SubElement(box, "part", name=str(index), x=str(round(x)), y=str(round(y)))
        yield xmltext.serialise(image)
    yield "</images>\n</dataset>\n"


def read(root: Element) -> list[PhotoLabels]:
    photos = []
    for position, image in enumerate(root.findall("images/image"), 1):
        with reading(f"Image {position}"):
            size = as_size(image.get("width"), image.get("height"))
            photos.append(PhotoLabels(image.attrib["file"], size, [_face(box) for box in image.findall("box")]))
    return photos


def _face(box: Element) -> FaceLabel:
    parts = {part.attrib["name"].lstrip("0") or "0": part for part in box.findall("part")}
    ours = [parts[name] for name in _OUR_PARTS.get(len(parts), ()) if name in parts]
    return FaceLabel(
        as_box([box.attrib[side] for side in _SIDES]),
        name=box.findtext("label", "").strip() or None,
        points=as_points([part.attrib[axis] for part in ours for axis in "xy"]) if len(ours) == 3 else None,
        confirmed=box.get("status") != "proposed",
        name_is_guess=box.get("label_is_guess") == "1",
        ignore=box.get("ignore") == "1",
    )
