"""Keeping an XMP document's keywords and `PersonInImage` in step with the names on its faces."""

from collections.abc import Collection, Sequence
from xml.dom.minidom import Document

from webapp.formats.filenames import fold
from webapp.formats.metadata import xmp, xmp_edit

_FLAT = ("dc:subject", "Iptc4xmpExt:PersonInImage")
# Keyword trees, each with its separator and its kind of array, in the order in which digiKam prefers them.
_TREES = {
    "digiKam:TagsList": ("/", "rdf:Seq"),
    "MicrosoftPhoto:LastKeywordXMP": ("/", "rdf:Bag"),
    "lr:hierarchicalSubject": ("|", "rdf:Bag"),
}
_ALWAYS_WRITTEN = ("digiKam:TagsList", "lr:hierarchicalSubject")


def update(document: Document, names: Sequence[str], dropped: Collection[str]) -> None:
    """List the `names` as people, and take the `dropped` ones out of every list."""
    # digiKam and Immich read only the first list that they find, so a new tree must hold the other keywords too.
    trees = {name: _paths(document, name) for name in _TREES}
    known = next(filter(None, trees.values()), [[keyword] for keyword in xmp.texts(document, "dc:subject")])
    for name, (separator, kind) in _TREES.items():
        if trees[name] or (names and name in _ALWAYS_WRITTEN):
            paths = _with_people(trees[name] or known, names, dropped, separator)
            xmp_edit.set_list(document, name, map(separator.join, paths), kind)
    gone = set(map(fold, dropped))
    for name in _FLAT:
        kept = [entry for entry in xmp.texts(document, name) if fold(entry) not in gone]
        listed = set(map(fold, kept))
        xmp_edit.set_list(document, name, kept + [person for person in names if fold(person) not in listed])


def _paths(document: Document, tree: str) -> list[list[str]]:
    return [entry.split(_TREES[tree][0]) for entry in xmp.texts(document, tree)]


def _with_people(
    paths: list[list[str]], names: Sequence[str], dropped: Collection[str], separator: str
) -> list[list[str]]:
    def escaped(part: str) -> str:
        return part.replace(separator, "\\")  # as digiKam does

    gone = {fold(escaped(name)) for name in dropped}
    kept = [path for each in paths if fold((path := list(map(escaped, each)))[-1]) not in gone]
    listed = {fold(path[-1]) for path in kept if len(path) > 1}
    new = {fold(escaped(name)): ["People", escaped(name)] for name in names if fold(escaped(name)) not in listed}
    return [path for path in kept if fold(path[-1]) not in new] + list(new.values())
