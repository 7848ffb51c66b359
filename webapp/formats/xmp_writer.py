"""Writing face regions into an XMP sidecar, keeping all else that it holds."""

from collections.abc import Callable, Sequence
from xml.dom import XMLNS_NAMESPACE
from xml.dom.minidom import Document, Element

import numpy as np

from facecore.geometry import pair_up
from webapp.formats import xmltext, xmp
from webapp.formats.labels import BadLabels, Box, FaceLabel, Size

_EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="Face Album"><rdf:RDF xmlns:rdf="{xmp.NAMESPACES["rdf"]}"/></x:xmpmeta>
<?xpacket end="w"?>""".encode()


def write(existing: bytes | None, size: Size, regions: Sequence[FaceLabel], withdrawn: Sequence[Box] = ()) -> bytes:
    """A sidecar that holds the named `regions`. All boxes are fractions of the stored frame, whose size is `size`.

    A face that the sidecar already marks is updated in place, or removed if it lies on a `withdrawn` box.
    """
    document = xmp.parse(existing or _EMPTY)
    marked = _reconcile(xmp.items(document, "mwg-rs:RegionList"), xmp.mwg_face, regions, withdrawn)
    bag = _region_list(document, size)
    for index, region in enumerate(regions):
        _fill_mwg(marked.get(index) or _add_struct(bag, "rdf:li"), region)
    # Left alone, Microsoft's list would bring an old name back in the programs that read both.
    for index, item in _reconcile(xmp.items(document, "MPRI:Regions"), xmp.microsoft_face, regions, withdrawn).items():
        _set(item, "MPReg:PersonDisplayName", regions[index].name or "")
        _set(item, "MPReg:Rectangle", ", ".join(f"{value:.6f}" for value in regions[index].box))
    # Reading it back proves it well-formed, and puts attributes in the order that the next writing gives them.
    return _serialise(xmp.parse(_serialise(document)))


def _serialise(document: Document) -> bytes:
    try:
        return "".join(f"{node.toxml()}\n" for node in document.childNodes).encode()
    except RecursionError as error:
        raise BadLabels("The XMP is nested too deeply.") from error


def _reconcile(
    items: list[Element],
    parse: Callable[[Element], FaceLabel | None],
    regions: Sequence[FaceLabel],
    withdrawn: Sequence[Box],
) -> dict[int, Element]:
    """Remove the withdrawn items, and return the item that already stands for each region, by the region's index."""
    faces = {item: face.box for item in items if (face := parse(item))}
    marked = _pair([region.box for region in regions], faces)
    others = {item: box for item, box in faces.items() if item not in marked.values()}
    for item in _pair(withdrawn, others).values():
        if item.parentNode:
            item.parentNode.removeChild(item)
    return marked


def _pair(boxes: Sequence[Box], faces: dict[Element, Box]) -> dict[int, Element]:
    # Scaled, because overlaps of tiny areas are not measured exactly.
    pairs = pair_up(np.reshape(boxes, (-1, 4)) * 1000, np.reshape(list(faces.values()), (-1, 4)) * 1000)
    return {index: list(faces)[position] for index, position in pairs}


def _region_list(document: Document, size: Size) -> Element:
    if found := xmp.descendants(document, "mwg-rs:Regions"):
        info = found[0]
    else:
        siblings = xmp.descendants(document, "rdf:Description")
        about = siblings[0].getAttributeNS(*xmp.expand("rdf:about")) if siblings else ""
        description = _add(xmp.descendants(document, "rdf:RDF")[0], "rdf:Description")
        description.setAttributeNS(xmp.NAMESPACES["rdf"], "rdf:about", about)
        for prefix in ("mwg-rs", "stArea", "stDim"):
            _declare(description, prefix)
        info = _add_struct(description, "mwg-rs:Regions")
    dimensions = _struct(info, "mwg-rs:AppliedToDimensions")
    for key, value in (("w", size[0]), ("h", size[1]), ("unit", "pixel")):
        _set(dimensions, f"stDim:{key}", str(value))
    holder = xmp.child(info, "mwg-rs:RegionList") or _add(_body(info), "mwg-rs:RegionList")
    return next(xmp.children(holder), None) or _add(holder, "rdf:Bag")


def _fill_mwg(item: Element, region: FaceLabel) -> None:
    _set(item, "mwg-rs:Name", region.name or "")
    _set(item, "mwg-rs:Type", "Face")
    x, y, width, height = region.box
    area = _struct(item, "mwg-rs:Area")
    for key, value in zip("xywh", (x + width / 2, y + height / 2, width, height), strict=True):
        _set(area, f"stArea:{key}", f"{value:.6f}")
    _set(area, "stArea:unit", "normalized")


def _body(struct: Element) -> Element:
    """Where a struct takes new fields."""
    return xmp.holders(struct)[-1]


def _in_attributes(body: Element) -> bool:
    """RDF forbids child elements in a struct that is written as attributes alone."""
    return body.localName != "Description" and not body.hasAttributeNS(*xmp.expand("rdf:parseType"))


def _struct(parent: Element, name: str) -> Element:
    return xmp.child(parent, name) or _add_struct(_body(parent), name)


def _set(struct: Element, name: str, text: str) -> None:
    """Change a field in the form that it has, or add it."""
    text, body, field = xmltext.legal(text), _body(struct), xmp.child(struct, name)
    if attribute := body.getAttributeNodeNS(*xmp.expand(name)):
        attribute.value = text
    elif field is None and _in_attributes(body):
        _declare(body, name.partition(":")[0])
        body.setAttributeNS(xmp.expand(name)[0], name, text)
    else:
        field = field or _add(body, name)
        field.childNodes.clear()
        field.appendChild(Document().createTextNode(text))


def _add_struct(parent: Element, name: str) -> Element:
    struct = _add(parent, name)
    _declare(struct, "rdf")
    struct.setAttributeNS(xmp.NAMESPACES["rdf"], "rdf:parseType", "Resource")
    return struct


def _add(parent: Element, name: str) -> Element:
    element = parent.appendChild(Document().createElementNS(xmp.expand(name)[0], name))
    _declare(element, name.partition(":")[0])
    return element


def _declare(element: Element, prefix: str) -> None:
    """Bind our prefix here, unless an ancestor has done so."""
    node: object = element
    while isinstance(node, Element) and not node.hasAttribute(f"xmlns:{prefix}"):
        node = node.parentNode
    if not isinstance(node, Element) or node.getAttribute(f"xmlns:{prefix}") != xmp.NAMESPACES[prefix]:
        element.setAttributeNS(XMLNS_NAMESPACE, f"xmlns:{prefix}", xmp.NAMESPACES[prefix])
