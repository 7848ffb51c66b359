"""Attributes that the user defines for faces: flags such as "occluded", and choices such as "pose"."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from peewee import SQL, NodeList

from webapp.database import listed
from webapp.errors import NotFoundError, UserError
from webapp.formats.labels import Value
from webapp.library.catalog import visible
from webapp.library.core.changes import Changes
from webapp.library.core.history import decision
from webapp.library.core.names import clean_name, name_key
from webapp.library.datasets.rows import in_batches
from webapp.models import Attribute, Face
from webapp.words import counted

KEYS = "123456789"
MOST_ATTRIBUTES, MOST_CHOICES = 200, 500
FLAG_VALUES = {"yes": True, "no": False}
# The label formats write these beside the user's attributes.
RESERVED_NAMES = ("status", "person", "cluster", "score", "source", "name")


@dataclass(frozen=True)
class Option:
    """One thing that can be said of a face: a flag, or one of an attribute's choices."""

    attribute: Attribute
    value: Value  # True for a flag
    key: str | None

    @property
    def text(self) -> str:
        return f"{self.attribute.name}={as_text(self.value)}"

    def holds_for(self, face: Face) -> bool:
        return self.text in as_texts(face.attributes)


def listing() -> list[Attribute]:
    return list(Attribute.select().order_by(Attribute.id))


def options() -> dict[Attribute, list[Option]]:
    """The digit keys are handed out in order, to each attribute for whose options enough of them are left."""
    found, keys = {}, list(KEYS)
    for attribute in listing():
        values = [True] if attribute.choices is None else attribute.choices
        fits = len(values) <= len(keys)
        found[attribute] = [Option(attribute, value, keys.pop(0) if fits else None) for value in values]
    return found


def as_text(value: Value) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)


def as_texts(values: Mapping[str, Value] | None) -> list[str]:
    """A face's attributes as `parse` reads them."""
    return [f"{name}={as_text(value)}" for name, value in (values or {}).items()]


def in_words(values: Mapping[str, Value] | None) -> str:
    """A face's attributes for display. A flag that is off says nothing."""
    said = {name: value for name, value in (values or {}).items() if value is not False}
    return ", ".join(name if value is True else f"{name}: {value}" for name, value in said.items())


def _find(name: str) -> Attribute | None:
    """Files may spell two attributes alike but for case, so the exact spelling comes first."""
    alike = [one for one in listing() if name_key(one.name) == name_key(name)]
    return min(alike, key=lambda one: one.name != name, default=None)


def named(name: str) -> Attribute:
    if found := _find(name):
        return found
    raise NotFoundError(f"There is no attribute called “{name}”.")


def parse(text: str) -> tuple[Attribute, Value | None]:
    """Read "pose=frontal" or "occluded=yes". With nothing after the sign, the value is None: not set."""
    exact = [one for one in listing() if text.startswith(f"{one.name}=")]  # a file's name may hold a sign itself
    name = max((one.name for one in exact), key=len, default=text.partition("=")[0])
    attribute, wanted = named(name), text[len(name) + 1 :]
    values = FLAG_VALUES if attribute.choices is None else {as_text(value): value for value in attribute.choices}
    if wanted not in values and (wanted or text == name):
        raise UserError(f"Give {attribute.name}=VALUE, with one of: {', '.join(list(values)[:20])}.")
    return attribute, values.get(wanted)


def define(name: str, choices: Sequence[str] = ()) -> None:
    """Make a flag, or with `choices` a choice. An existing choice gains those that it lacks."""
    name, values = clean_name(name), [clean_name(choice) for choice in choices if choice.strip()]
    if name_key(name) in RESERVED_NAMES or "=" in name:
        raise UserError(f"An attribute's name cannot hold “=”, or be one of: {', '.join(RESERVED_NAMES)}.")
    with decision(f"Defined the attribute {name}") as made:
        existing = _find(name)
        if existing and (existing.choices is None or not values):
            raise UserError(f"There is already an attribute called {existing.name}.")
        offered: Sequence[Value] = values or (True,)
        define_from(made, ({existing.name if existing else name: value} for value in offered))


def define_from(made: Changes, faces_values: Iterable[Mapping[str, Value]]) -> None:
    """Define or extend attributes so that they cover these values. Only yes-or-no values make a flag.

    A measurement may have more values than anyone would choose from: faces keep them all, but they are not offered.
    """
    seen: dict[str, dict[str, Value]] = defaultdict(dict)
    for values in faces_values:
        for name, value in values.items():
            if len(seen[name]) < MOST_CHOICES:
                seen[name].setdefault(as_text(value), value)
    known = {attribute.name: attribute for attribute in listing()}
    if len(known.keys() | seen.keys()) > MOST_ATTRIBUTES:
        raise UserError(f"A library can have at most {MOST_ATTRIBUTES} attributes.")
    for name, new in seen.items():
        old = (known[name].choices or FLAG_VALUES.values()) if name in known else ()
        had = set(map(as_text, old))
        together = [*old, *(value for text, value in new.items() if text not in had)]
        choices = None if all(isinstance(value, bool) for value in together) else together[:MOST_CHOICES]
        if name in known:
            made.update(Attribute, Attribute.id == known[name].id, choices=choices)
        else:
            made.insert(Attribute, name=name, choices=choices)


def lacking(defined: Mapping[str, Sequence[Value] | None]) -> dict[str, Sequence[Value]]:
    """Those of a file's attributes that the library lacks, or lacks a choice of, with values for `define_from`."""
    known = {one.name: set(map(as_text, one.choices or FLAG_VALUES.values())) for one in listing()}
    wanted = {name: choices or (True,) for name, choices in defined.items()}
    return {name: values for name, values in wanted.items() if set(map(as_text, values)) - known.get(name, set())}


def remove(attribute: Attribute) -> None:
    def clear(made: Changes, face_ids: list[int]) -> None:
        _write(made, Face.select().where(Face.id.in_(listed(face_ids))), attribute, None)

    label = f"Removed the attribute {attribute.name}"
    bearers = Face.select(Face.id).where(Face.attributes.is_null(False), _has(attribute))
    with decision(label, continues=in_batches(label, list(bearers.scalars()), clear)) as made:
        clear(made, list(bearers.clone().scalars()))  # someone may have set it meanwhile
        made.delete(Attribute, Attribute.id == attribute.id)


def assign(face_ids: Collection[int], attribute: Attribute, value: Value | None) -> None:
    """Give faces a value, or with None take theirs away. It says nothing about whether they are faces."""
    with decision("") as made:
        changed = counted(_write(made, visible.faces().where(Face.id.in_(listed(face_ids))), attribute, value), "face")
        said = f"Cleared {attribute.name}" if value is None else f"Set {attribute.name} to {as_text(value)}"
        made.label = f"{said} on {changed}"


def _write(made: Changes, faces: Any, attribute: Attribute, value: Value | None) -> int:
    changed = {}
    for face_id, old in faces.select(Face.id, Face.attributes).tuples():
        new = {name: one for name, one in ((old or {}) | {attribute.name: value}).items() if one is not None}
        changed[face_id] = {"attributes": new or None}
    return made.update_each(Face, changed)


def _has(attribute: Attribute, value: Value | None = None) -> Any:
    """The condition that a face has this value, or any. The index spares reading the faces' own rows."""
    own = SQL("EXISTS (SELECT 1 FROM face AS own INDEXED BY face_attributes, json_each(own.attributes) WHERE own.id =")
    matches = SQL("AND own.attributes IS NOT NULL AND key = ? AND value = coalesce(?, value))", [attribute.name, value])
    return NodeList([own, Face.id, matches])


def condition(text: str) -> Any:
    """The faces that "name=value" describes. A flag that was never set counts as no."""
    attribute, value = parse(text)
    if value is None or value is False:
        return ~_has(attribute, None if value is None else True)
    return _has(attribute, value)
