"""What the XML formats share."""

import re
from xml.etree.ElementTree import Element, ParseError, indent, tostring

from defusedxml.ElementTree import fromstring

from webapp.formats.labels import BadLabels

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def legal(text: str) -> str:
    """Text without the characters that XML cannot hold even when escaped."""
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", text)


def serialise(element: Element) -> str:
    indent(element)
    return legal(tostring(element, encoding="unicode")) + "\n"


def parse(data: bytes) -> Element:
    try:
        return fromstring(data.lstrip())
    except (ParseError, ValueError, LookupError) as error:
        raise BadLabels(f"The XML is not well-formed: {error}.") from error
