"""Reading XMP: face regions (MWG and Microsoft), orientation and capture date."""

from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from xml.dom.minidom import Document, Element
from xml.parsers.expat import ExpatError

from defusedxml import minidom

from webapp.formats.filenames import without_extension
from webapp.formats.labels import BadLabels, FaceLabel, Frame, PhotoLabels, number
from webapp.formats.metadata.regions import merged
from webapp.formats.orientation import as_orientation

MAX_BYTES = 16_000_000
NAMESPACES = {
    "x": "adobe:ns:meta/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "facealbum": "urn:facealbum:xmp:1.0/",
}


def parse(packet: bytes) -> Document:
    if len(packet) > MAX_BYTES:
        raise BadLabels(f"The XMP is larger than {MAX_BYTES // 10**6} MB.")
    try:
        document: Document = minidom.parse(BytesIO(packet.lstrip()))
        if not descendants(document, "rdf:RDF"):
            raise BadLabels("This is XML, but not XMP.")
    except (ExpatError, ValueError, LookupError, RecursionError) as error:
        raise BadLabels(f"The XMP is not well-formed: {error}.") from error
    return document


def load(path: Path) -> Document:
    with path.open("rb") as file:
        return parse(file.read(MAX_BYTES + 1))


def read(data: bytes, sidecar_name: str) -> list[PhotoLabels]:
    """A sidecar on its own, as the labels of the photo that it is named after."""
    return [PhotoLabels(without_extension(sidecar_name), None, regions(parse(data)) or [], Frame.STORED_FRACTIONS)]


def belongs_to(document: Document, photo_name: str) -> bool:
    """False where Lightroom says that IMG.xmp is about IMG.CR2, say, and not about the IMG.jpg beside it."""
    extension = _property(document, "photoshop:SidecarForExtension")
    return not extension or photo_name.lower().endswith(f".{extension.lower()}")


def is_from_first_release(document: Document) -> bool:
    """Whether Face Album 1.0.0 made this sidecar and no other program has written it since."""
    return any(value(wrapper, "x:xmptk") == "Face Album" for wrapper in descendants(document, "x:xmpmeta"))


def orientation(document: Document) -> int | None:
    return as_orientation(_property(document, "tiff:Orientation"))


def dates(document: Document) -> list[str | None]:
    """The fields that may hold the capture date, the most trusted first."""
    return [_property(document, name) for name in ("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate")]


def regions(document: Document) -> list[FaceLabel] | None:
    """The faces, in fractions of the stored frame. None if the packet says nothing about faces."""
    mwg, microsoft = items(document, "mwg-rs:RegionList"), items(document, "MPRI:Regions")
    faces = merged([list(filter(None, map(mwg_face, mwg))), list(filter(None, map(microsoft_face, microsoft)))])
    guessed = guessed_names(document)
    faces = [replace(face, confirmed=False, name_is_guess=True) if face.name in guessed else face for face in faces]
    return faces if faces or descendants(document, "mwg-rs:RegionList") else None


def guessed_names(document: Document) -> list[str]:
    """The names that Face Album wrote into this packet although nobody had confirmed them."""
    return texts(document, "facealbum:GuessedNames")


def mwg_face(item: Element) -> FaceLabel | None:
    area = child(item, "mwg-rs:Area")
    if area is None or (value(item, "mwg-rs:Type") or "Face").lower() != "face":
        return None
    try:
        x, y, width, height = (number((value(area, f"stArea:{key}") or "").replace(",", ".")) for key in "xywh")
    except ValueError:  # a point or a circle
        return None
    return FaceLabel((x - width / 2, y - height / 2, width, height), value(item, "mwg-rs:Name"))


def microsoft_face(item: Element) -> FaceLabel | None:
    try:
        x, y, width, height = map(number, (value(item, "MPReg:Rectangle") or "").split(","))
    except ValueError:  # a person who is in the photo, but not marked
        return None
    return FaceLabel((x, y, width, height), value(item, "MPReg:PersonDisplayName"))


def expand(name: str) -> tuple[str, str]:
    """The namespace and local name of "prefix:name". Files may use other prefixes than ours."""
    prefix, local = name.split(":")
    return NAMESPACES[prefix], local


def descendants(node: Document | Element, name: str) -> list[Element]:
    return list(node.getElementsByTagNameNS(*expand(name)))


def items(document: Document, name: str) -> list[Element]:
    """The entries of every array called `name`."""
    arrays = (array for holder in descendants(document, name) for array in children(holder))
    return [item for array in arrays for item in children(array)]


def texts(document: Document, name: str) -> list[str]:
    """The entries of every array of text called `name`."""
    return [text for item in items(document, name) if (text := text_of(item).strip())]


def text_of(element: Element) -> str:
    return "".join(node.nodeValue or "" for node in element.childNodes if node.nodeType != node.COMMENT_NODE)


def child(struct: Element, name: str) -> Element | None:
    """The field of a struct that is written as an element."""
    fields = (field for holder in holders(struct) for field in children(holder))
    return next((field for field in fields if (field.namespaceURI, field.localName) == expand(name)), None)


def value(struct: Element, name: str) -> str | None:
    """The text of a struct's field, which RDF allows as an attribute or as an element."""
    found = [holder.getAttributeNS(*expand(name)) for holder in holders(struct)]
    if field := child(struct, name):
        found.append(text_of(field))
    return next((text.strip() for text in found if text.strip()), None)


def _property(document: Document, name: str) -> str | None:
    return next(filter(None, (value(root, name) for root in descendants(document, "rdf:RDF"))), None)


def children(node: Element) -> Iterator[Element]:
    return (each for each in node.childNodes if isinstance(each, Element))


def holders(struct: Element) -> list[Element]:
    """A struct's fields sit in the element itself, or in an rdf:Description inside it."""
    return [struct, *(each for each in children(struct) if each.localName == "Description")]
