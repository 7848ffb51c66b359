"""Pascal VOC: an XML file a photo. Corners count pixels from 1 and include both ends."""

from xml.etree.ElementTree import Element, SubElement

from webapp.formats import xmltext
from webapp.formats.labels import FaceLabel, PhotoLabels, as_box, as_size, clip, reading

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def write(photo: PhotoLabels) -> str:
    width, height = size = photo.size or (0, 0)
    root = Element("annotation")
    _fill(root, filename=photo.file_name)
    _fill(SubElement(root, "size"), width=width, height=height, depth=3)
    for face in photo.faces:
        if box := clip(face.box, size):
            x, y, w, h = box
            entry = SubElement(root, "object")
            _fill(entry, name="face", pose="Unspecified", truncated=0, difficult=0)
            _fill(
                SubElement(entry, "bndbox"), xmin=round(x) + 1, ymin=round(y) + 1, xmax=round(x + w), ymax=round(y + h)
            )
            attributes = SubElement(entry, "attributes")  # as CVAT spells them
            _fill(SubElement(attributes, "attribute"), name="status", value=face.status)
            if face.name_is_guess:
                _fill(SubElement(attributes, "attribute"), name="person_is_guess", value=1)
            if face.name:
                _fill(SubElement(attributes, "attribute"), name="person", value=face.name)
    return xmltext.DECLARATION + xmltext.serialise(root)


def read(root: Element) -> list[PhotoLabels]:
    with reading("The annotation"):
        if not (file_name := root.findtext("filename", "").strip()):
            raise KeyError("filename")
        size = as_size(root.findtext("size/width"), root.findtext("size/height"))
        faces = [_face(entry) for entry in root.findall("object") if "face" in entry.findtext("name", "").lower()]
    return [PhotoLabels(file_name, size, faces)]


def _fill(parent: Element, /, **fields: object) -> None:
    for tag, value in fields.items():
        SubElement(parent, tag).text = str(value)


def _face(entry: Element) -> FaceLabel:
    left, top, right, bottom = as_box([entry.findtext(f"bndbox/{corner}") for corner in _CORNERS])
    attributes = {each.findtext("name"): each.findtext("value", "").strip() for each in entry.iter("attribute")}
    box = left - 1, top - 1, right - left + 1, bottom - top + 1
    confirmed, guess = attributes.get("status") != "proposed", attributes.get("person_is_guess") == "1"
    return FaceLabel(box, attributes.get("person") or None, confirmed=confirmed, name_is_guess=guess)
