"""Names that XMP gives for a photo as a whole, without saying which face is meant."""

from collections.abc import Iterable, Iterator
from xml.dom.minidom import Document

from webapp.formats.filenames import fold
from webapp.formats.metadata import xmp

# The keyword under which Lightroom, digiKam and Windows keep people. They name it in the user's language.
_PEOPLE = {
    *("people", "person", "persons", "faces", "names"),
    *("personen", "personnes", "personas", "persone", "pessoas", "personer", "mensen", "henkilöt", "osoby"),
    *("lidé", "ludzie", "emberek", "люди", "人物"),
}
_NOBODY = {"unknown", "unconfirmed", "ignored", "unnamed", "unbekannt", "inconnu", "desconocido", "sconosciuto"}
# Each list of keywords, and what separates the levels of a keyword in it.
_KEYWORD_LISTS = (
    ("lr:hierarchicalSubject", "|"),
    ("digiKam:TagsList", "/"),
    ("MicrosoftPhoto:LastKeywordXMP", "/"),
    ("dc:subject", "|"),
    ("dc:subject", "/"),
)
_NAME_FIELDS = (("MPRI:Regions", "MPReg:PersonDisplayName"), ("mwg-rs:RegionList", "mwg-rs:Name"))


def names_in(document: Document) -> list[str]:
    """Each name once. Face Album's own guesses are left out, so that they do not come back as facts."""
    names = [*xmp.texts(document, "Iptc4xmpExt:PersonInImage"), *_keywords(document), *_regions_without_area(document)]
    left_out = _NOBODY | set(map(fold, xmp.guessed_names(document)))
    return distinct(name for name in names if fold(name) not in left_out)


def distinct(names: Iterable[str]) -> list[str]:
    """The first spelling of each name."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(fold(name), name)
    return list(spellings.values())


def _keywords(document: Document) -> Iterator[str]:
    for field, separator in _KEYWORD_LISTS:
        paths = [tuple(part.strip() for part in keyword.split(separator)) for keyword in xmp.texts(document, field)]
        # "People|Family" beside "People|Family|Ann" is a heading.
        headings = {path[:length] for path in paths for length in range(len(path))}
        names = [
            path[-1] for path in paths if path not in headings and _PEOPLE & set(map(fold, path[:-1])) and path[-1]
        ]
        if names:  # the other lists repeat this one, and would cut a name that holds their separator
            yield from names
            return


def _regions_without_area(document: Document) -> Iterator[str]:
    for (array, field), read in zip(_NAME_FIELDS, (xmp.microsoft_face, xmp.mwg_face), strict=True):
        for item in xmp.items(document, array):
            is_face = (xmp.value(item, "mwg-rs:Type") or "Face").lower() == "face"
            if is_face and not read(item) and (name := xmp.value(item, field)):
                yield name
