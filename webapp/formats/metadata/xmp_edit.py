"""Changing an XMP document in place, in whichever of RDF's forms it is written."""

from collections.abc import Iterable
from xml.dom import XML_NAMESPACE, XMLNS_NAMESPACE
from xml.dom.minidom import Attr, Document, Element

from webapp.formats import xmltext
from webapp.formats.labels import BadLabels
from webapp.formats.metadata import xmp

TOOLKIT = "Face Album 1.1"  # release 1.0.0 gave no number, which is how its sidecars are recognised
_RDF = xmp.NAMESPACES["rdf"]
_EMPTY = f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="{TOOLKIT}"><rdf:RDF xmlns:rdf="{_RDF}"/></x:xmpmeta>
<?xpacket end="w"?>""".encode()

Property = Attr | Element  # RDF allows a simple value as an attribute or as an element


def new_document() -> Document:
    return xmp.parse(_EMPTY)


def serialise(document: Document) -> bytes:
    """The same bytes for the same content, however often it is read and written again."""
    # Reading it back proves it well-formed, and puts attributes in the order that the next writing gives them.
    return _as_bytes(xmp.parse(_as_bytes(document)))


def _as_bytes(document: Document) -> bytes:
    try:
        return "".join(f"{node.toxml()}\n" for node in document.childNodes).encode()
    except RecursionError as error:
        raise BadLabels("The XMP is nested too deeply.") from error


def properties(document: Document) -> dict[tuple[str, str], Property]:
    """The top-level properties, by namespace and local name."""
    found: list[Property] = []
    for description in xmp.children(_root(document)):
        found += [node for node in description.attributes.values() if isinstance(node, Attr)]
        found += xmp.children(description)
    syntax = (None, _RDF, XMLNS_NAMESPACE, XML_NAMESPACE)
    return {(str(node.namespaceURI), str(node.localName)): node for node in found if node.namespaceURI not in syntax}


def remove(node: Property) -> None:
    if isinstance(node, Attr) and node.ownerElement:
        node.ownerElement.removeAttributeNode(node)
    elif isinstance(node, Element) and node.parentNode:
        node.parentNode.removeChild(node)


def remove_property(document: Document, name: str) -> None:
    while node := properties(document).get(xmp.expand(name)):
        remove(node)


def set_property(document: Document, name: str, text: str) -> None:
    remove_property(document, name)
    _set_text(add(description(document), name), text)


def copy_property(node: Property, target: Document) -> None:
    """Add a top-level property of another document, with the prefixes that it uses."""
    if isinstance(node, Attr):
        _set_text(copy := target.createElementNS(node.namespaceURI, node.name), node.value)
    else:
        copy = target.importNode(node, deep=True)
    description(target).appendChild(copy)
    for element in (copy, *copy.getElementsByTagName("*")):
        for each in (element, *element.attributes.values()):
            if each.prefix and each.namespaceURI not in (XMLNS_NAMESPACE, XML_NAMESPACE):
                _bind(element, each.prefix, each.namespaceURI or "")


def set_list(document: Document, name: str, entries: Iterable[str], kind: str = "rdf:Bag") -> None:
    """Make a top-level array of text hold these entries. An empty array is removed."""
    wanted = list(map(xmltext.legal, entries))
    if wanted == xmp.texts(document, name):
        return
    remove_property(document, name)
    if wanted:
        array = add(add(description(document), name), kind)
        for entry in wanted:
            _set_text(add(array, "rdf:li"), entry)


def set_translatable(document: Document, name: str, text: str) -> None:
    """A property that XMP holds once for each language, such as a caption."""
    set_list(document, name, [text], "rdf:Alt")
    xmp.items(document, name)[0].setAttributeNS(XML_NAMESPACE, "xml:lang", "x-default")


def description(document: Document) -> Element:
    """Where the document takes new top-level properties."""
    if found := list(xmp.children(_root(document))):
        return found[-1]
    added = add(_root(document), "rdf:Description")
    added.setAttributeNS(_RDF, "rdf:about", "")
    return added


def _root(document: Document) -> Element:
    return xmp.descendants(document, "rdf:RDF")[0]


def body(struct: Element) -> Element:
    """Where a struct takes new fields."""
    return xmp.holders(struct)[-1]


def struct_field(parent: Element, name: str) -> Element:
    return xmp.child(parent, name) or add_struct(body(parent), name)


def set_field(struct: Element, name: str, text: str) -> None:
    """Change a struct's field in the form that it has, or add it."""
    holder, field = body(struct), xmp.child(struct, name)
    # RDF forbids child elements in a struct that is written as attributes alone.
    attributes_only = holder.localName != "Description" and not holder.hasAttributeNS(_RDF, "parseType")
    if attribute := holder.getAttributeNodeNS(*xmp.expand(name)):
        attribute.value = xmltext.legal(text)
    elif field is None and attributes_only:
        declare(holder, name.partition(":")[0])
        holder.setAttributeNS(xmp.expand(name)[0], name, xmltext.legal(text))
    else:
        _set_text(field or add(holder, name), text)


def _set_text(element: Element, text: str) -> None:
    element.childNodes.clear()
    element.appendChild(Document().createTextNode(xmltext.legal(text)))


def add_struct(parent: Element, name: str) -> Element:
    struct = add(parent, name)
    declare(struct, "rdf")
    struct.setAttributeNS(_RDF, "rdf:parseType", "Resource")
    return struct


def add(parent: Element, name: str) -> Element:
    element = parent.appendChild(Document().createElementNS(xmp.expand(name)[0], name))
    declare(element, name.partition(":")[0])
    return element


def declare(element: Element, prefix: str) -> None:
    _bind(element, prefix, xmp.NAMESPACES[prefix])


def _bind(element: Element, prefix: str, namespace: str) -> None:
    """Bind a prefix here, unless an ancestor has done so."""
    node: object = element
    while isinstance(node, Element) and not node.hasAttribute(f"xmlns:{prefix}"):
        node = node.parentNode
    if not isinstance(node, Element) or node.getAttribute(f"xmlns:{prefix}") != namespace:
        element.setAttributeNS(XMLNS_NAMESPACE, f"xmlns:{prefix}", namespace)
