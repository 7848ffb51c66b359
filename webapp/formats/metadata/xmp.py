"""XMP as a dictionary, parsed and serialised by exiv2. That is C++ fed with strangers' files, so only workers call it.

Keys are exiv2's paths without "Xmp.", such as `dc.subject` or `MP.RegionInfo/MPRI:Regions[1]/MPReg:Rectangle`.
"""

import json
import re
from collections.abc import Iterable
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element, register_namespace, tostring

from webapp.formats import xmltext
from webapp.formats.labels import BadLabels

MAX_BYTES = 16_000_000
# exiv2 names a struct's fields by whatever prefix the file used, and so do the programs that are built on it.
# These are the usual prefixes, each with its namespace and a pattern that finds it in a key.
_PREFIXES = {
    "mwg-rs": ("http://www.metadataworkinggroup.com/schemas/regions/", r"/([\w.-]+):RegionList"),
    "stArea": ("http://ns.adobe.com/xmp/sType/Area#", r"^mwg-rs.*:Area/([\w.-]+):x$"),
    "stDim": ("http://ns.adobe.com/xap/1.0/sType/Dimensions#", r"^mwg-rs.*:AppliedToDimensions/([\w.-]+):w$"),
    "MPRI": ("http://ns.microsoft.com/photo/1.2/t/RegionInfo#", r"^MP\.RegionInfo/([\w.-]+):Regions$"),
    "MPReg": ("http://ns.microsoft.com/photo/1.2/t/Region#", r"^MP\..*/([\w.-]+):(?:Rectangle|PersonDisplayName)$"),
}
_OTHER_PREFIXES = {  # which exiv2 lacks, or spells in a way of its own
    "facealbum": "urn:facealbum:xmp:1.0/",
    "xmpNote": "http://ns.adobe.com/xmp/note/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
}
_ARRAY_KINDS = (None, "Alt", "Bag", "Seq")  # in the order of exiv2's XmpArrayType


class Array(list[str]):
    """An array of text. One of structs is empty, and its items follow under keys of their own."""

    def __init__(self, entries: Iterable[str] = (), kind: str = "Bag") -> None:
        super().__init__(entries)
        self.kind = kind


Value = str | Array | dict[str, str] | None  # a dict has a text for each language; None begins a struct
Xmp = dict[str, Value]


@cache
def library() -> Any:
    import exiv2

    exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)  # it remarks on odd metadata, which old photos are full of
    return exiv2


@cache
def _usual_prefixes() -> dict[str, str]:
    ours = _OTHER_PREFIXES | {prefix: namespace for prefix, (namespace, _) in _PREFIXES.items()}
    known = library().XmpProperties.registeredNamespaces()  # registering would add a slash to the others
    return {prefix: namespace for prefix, namespace in known.items() if namespace.endswith(("/", "#"))} | ours


def claim_prefixes() -> None:
    """Before exiv2 reads or writes. It has one table of prefixes for the process, which any file may change."""
    for prefix, namespace in _usual_prefixes().items():
        library().XmpProperties.registerNs(namespace, prefix)


def parse(packet: bytes) -> Xmp:
    if len(packet) > MAX_BYTES:
        raise BadLabels(f"The XMP is larger than {MAX_BYTES // 10**6} MB.")
    exiv2 = library()
    try:
        text = packet.decode(json.detect_encoding(packet))  # XMP allows the same encodings as JSON
        text = re.sub(r"\A\s*(<\?xml .*?\?>)?", "", text).rstrip("\0")
        claim_prefixes()
        holder = exiv2.ImageFactory.create(exiv2.ImageType.xmp)
        try:
            holder.setXmpPacket(text)
        except exiv2.Exiv2Error:
            holder.setXmpPacket(_without_repeats(text))
    except (exiv2.Exiv2Error, BadLabels, UnicodeError, RecursionError) as error:
        raise BadLabels("The XMP is not well-formed.") from error
    if "22-rdf-syntax-ns#" not in text:
        raise BadLabels("This is XML, but not XMP.")
    return from_exiv2(holder.xmpData())


def _without_repeats(text: str) -> str:
    """Programs that add to a packet may state a property twice, or a namespace under two prefixes. exiv2 refuses both.

    The first counts, and lists are joined.
    """
    for prefix, namespace in reversed(re.findall(r"""xmlns:(?!ns\d)([\w.-]+)\s*=\s*["']([^"']+)""", text)):
        register_namespace(prefix, namespace)
    root, seen = xmltext.parse(text.encode()), dict[str, Element]()
    for description in root.findall(".//{*}RDF/*") or list(root):
        description.attrib = {name: value for name, value in description.items() if name not in seen}
        seen |= dict.fromkeys(description.attrib, Element("text"))
        for node in list(description):
            if (first := seen.setdefault(node.tag, node)) is not node:
                description.remove(node)
                for entries in first.findall("{*}Bag") + first.findall("{*}Seq"):
                    entries.extend(node.findall("*/{*}li"))
    return tostring(root, encoding="unicode")


def from_exiv2(data: Any) -> Xmp:
    exiv2, found = library(), Xmp()
    for datum in data:
        key, held = datum.key().removeprefix("Xmp."), datum.value()
        if isinstance(held, exiv2.LangAltValue):
            found[key] = dict(held.items())
        elif kind := _ARRAY_KINDS[held.xmpArrayType()]:
            found[key] = Array(held if isinstance(held, exiv2.XmpArrayValue) else (), kind)
        else:
            found[key] = None if held.xmpStruct() else held.toString()
    for prefix, (_, pattern) in _PREFIXES.items():
        if (used := re.search(pattern, "\n".join(found), re.MULTILINE)) and used[1] != prefix:
            found = {key.replace(f"/{used[1]}:", f"/{prefix}:"): value for key, value in found.items()}
    return found


def serialise(xmp: Xmp) -> bytes:
    exiv2 = library()
    claim_prefixes()
    data = exiv2.XmpData()
    for key, value in xmp.items():
        data.add(exiv2.XmpKey(f"Xmp.{key}"), _to_exiv2(value))
    failed, packet = exiv2.XmpParser.encode(data, exiv2.XmpParser.XmpFormatFlags.useCompactFormat, 1)
    if failed:
        raise BadLabels("The XMP holds something that cannot be written again.")
    return str(packet or "").encode()


def _to_exiv2(value: Value) -> Any:
    exiv2 = library()
    if isinstance(value, dict):
        return exiv2.LangAltValue({language: xmltext.legal(text) for language, text in value.items()})
    if isinstance(value, Array):
        return exiv2.XmpArrayValue(list(map(xmltext.legal, value)), exiv2.TypeId[f"xmp{value.kind}"])
    # exiv2 reads a leading type="…" as the kind of value, also when it parses a packet.
    return exiv2.XmpTextValue('type="Struct"' if value is None else re.sub("^type=", "type =", xmltext.legal(value)))


def text(xmp: Xmp, key: str) -> str:
    """A simple value or, of one with translations, the default."""
    value = xmp.get(key)
    if isinstance(value, dict):
        value = value.get("x-default") or next(iter(value.values()), "")
    return value.strip() if isinstance(value, str) else ""


def texts(xmp: Xmp, key: str) -> list[str]:
    """The entries of an array of text."""
    value = xmp.get(key)
    if not isinstance(value, Array):
        return [value.strip()] if isinstance(value, str) and value.strip() else []
    entries = value or [text(item, "") for item in items(xmp, key)]  # those with a language are listed apart
    return [entry.strip() for entry in entries if entry.strip()]


def items(xmp: Xmp, key: str) -> list[Xmp]:
    """The structs in an array, each with its fields under keys such as `/mwg-rs:Name`."""
    found: dict[str, Xmp] = {}
    for path in xmp if key in xmp else ():
        if path.startswith(f"{key}["):
            number, _, field = path[len(key) + 1 :].partition("]")
            found.setdefault(number, {})[field] = xmp[path]
    return list(found.values())


def put(xmp: Xmp, key: str, value: Value) -> None:
    """Replace a property with all its parts. An empty value removes it."""
    for path in [path for path in xmp if path.startswith((f"{key}/", f"{key}["))]:
        del xmp[path]
    if value:
        xmp[key] = value
    else:
        xmp.pop(key, None)


def put_items(xmp: Xmp, key: str, structs: Iterable[Xmp]) -> None:
    put(xmp, key, None)
    xmp[key] = Array()
    xmp |= {f"{key}[{number}]{field}": item[field] for number, item in enumerate(structs, 1) for field in item}


def properties(xmp: Xmp) -> dict[str, Xmp]:
    """Each top-level property with its parts."""
    found: dict[str, Xmp] = {}
    for key, value in xmp.items():
        found.setdefault(key.partition("/")[0].partition("[")[0], {})[key] = value
    return found


def combined(*sources: Xmp) -> Xmp:
    """Each property from the first source that has it."""
    chosen: dict[str, Xmp] = {}
    for source in sources:
        chosen |= {name: parts for name, parts in properties(source).items() if name not in chosen}
    return {key: value for parts in chosen.values() for key, value in parts.items()}
