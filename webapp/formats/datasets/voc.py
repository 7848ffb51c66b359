"""Pascal VOC: an XML file a photo. Corners count pixels from 1 and include both ends."""

from xml.etree.ElementTree import Element, SubElement

from webapp.formats import xmltext
from webapp.formats.datasets import fields
from webapp.formats.datasets.fields import ReadContext, as_size, reading
from webapp.formats.labels import FaceLabel, PhotoLabels, Value, as_box, clip

LABEL_MAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\nface:128,0,0::\n"  # Datumaro and CVAT need it

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = ("truncated", "difficult", "occluded")
_NO_POSE = "Unspecified"


def write(photo: PhotoLabels) -> str:
    width, height = size = photo.size or (0, 0)
    root = Element("annotation")
    _fill(root, filename=photo.file_name)
    _fill(SubElement(root, "size"), width=width, height=height, depth=3)
    if photo.complete:
        _fill(root, complete=1)
    for face in photo.faces:
        if box := clip(face.box, size):
            x, y, w, h = box
            entry, own = SubElement(root, "object"), dict(face.attributes)
            # VOC has elements for these four attributes.
            pose = own.pop("pose") if isinstance(own.get("pose"), str) else _NO_POSE
            flags = {name: int(own.get(name) is True and own.pop(name)) for name in _FLAGS}
            _fill(entry, name="face", pose=pose, **flags)
            _fill(
                SubElement(entry, "bndbox"), xmin=round(x) + 1, ymin=round(y) + 1, xmax=round(x + w), ymax=round(y + h)
            )
            named: dict[str, Value | None] = {
                "status": face.status,
                "person_is_guess": 1 if face.name_is_guess else None,
            }
            named |= {"person": face.name} | {fields.field_name(name): value for name, value in own.items()}
            attributes = SubElement(entry, "attributes")  # as CVAT spells them
            for name, value in named.items():
                if value is not None:
                    _fill(SubElement(attributes, "attribute"), name=name, value=fields.as_text(value))
    return xmltext.DECLARATION + xmltext.serialise(root)


def _fill(parent: Element, /, **texts: object) -> None:
    for tag, value in texts.items():
        SubElement(parent, tag).text = str(value)


def read(root: Element, context: ReadContext) -> list[PhotoLabels]:
    with reading("The annotation"):
        if not (file_name := root.findtext("filename", "").strip()):
            raise KeyError("filename")
        size = as_size(root.findtext("size/width"), root.findtext("size/height"))
        faces = [face for entry in root.findall("object") if (face := _face(entry, context))]
        return [PhotoLabels(file_name, size, faces, complete=fields.is_set(root.findtext("complete")))]


def _face(entry: Element, context: ReadContext) -> FaceLabel | None:
    if (named := context.face_class(entry.findtext("name", ""))) is None:
        return None
    context.count_face()
    left, top, right, bottom = as_box([entry.findtext(f"bndbox/{corner}") for corner in _CORNERS])
    for child in entry:
        text = (child.text or "").strip()
        if child.tag in _FLAGS:
            named |= {child.tag: True} if fields.is_set(text) else {}
        elif child.tag in ("name", "bndbox", "attributes") or (child.tag, text.title()) == ("pose", _NO_POSE):
            continue
        elif len(child):
            context.leave_out_field(child.tag, True)
        elif text:
            named[child.tag] = fields.from_text(text)
    for each in entry.findall("attributes/attribute"):
        name, text = each.findtext("name", "").strip(), each.findtext("value", "").strip()
        if name and text and (name, text) != ("rotation", "0.0"):  # CVAT writes that on every box
            named[name] = text if name in fields.OURS else fields.from_text(text)
    return FaceLabel((left - 1, top - 1, right - left + 1, bottom - top + 1), **fields.read(named, context))
