"""Which of the audit's doubts are open. That is read from the names as they are now, so undo reopens a doubt."""

from __future__ import annotations

from typing import Any

from peewee import JOIN, ModelSelect, fn

from facecore.audit import Kind
from webapp.library.catalog import objections, suggestions
from webapp.models import Different, Doubt, Face, KeptName, Person
from webapp.models.faces import Suggestion
from webapp.words import counted

FROM_FILE = "the file "  # how the source of a suggestion begins that a copy of the picture brought in

_WORDS = {
    Kind.SOMEONE_ELSE: "Filed as {name}, looks like {suggested}",
    Kind.NOBODY: "Filed as {name}, but looks like someone else",
    Kind.TWO_PEOPLE: "{name} looks like two people",
    Kind.TWO_NAMES: "{name} and {suggested} look like one person",
    Kind.SAME_PICTURE: "Filed as {name}, but the same picture is filed as {suggested}",
    Kind.TWICE: "Two faces in this photo are filed as {name}",
    Kind.BEFORE_BIRTH: "Filed as {name}, but taken before {name} was born",
}


def _now(person_id: Any) -> Any:
    """A doubt, and its answer, follow a name that is merged into another."""
    merged = Person.alias()
    return fn.COALESCE(merged.select(merged.merged_into).where(merged.id == person_id), person_id)


def is_kept() -> Any:
    """The condition on `Face` that its present name was checked."""
    return fn.EXISTS(KeptName.select().where(KeptName.face == Face.id, _now(KeptName.person) == Face.person))


def open_doubts() -> ModelSelect[Doubt]:
    """Likeliest first. Those about hidden people and photos are left out."""
    filed, suggested, other = Person.alias(), Person.alias(), Face.alias()
    told_apart = Different.select().where(
        Different.first == fn.MIN(filed.id, suggested.id), Different.second == fn.MAX(filed.id, suggested.id)
    )
    is_unanswered = ((Doubt.kind == Kind.TWO_NAMES) & ~fn.EXISTS(told_apart)) | (
        (Doubt.kind != Kind.TWO_NAMES) & ~is_kept() & ~objections.refused(suggested.id)
    )
    people = filed.id.alias("person"), suggested.id.alias("suggested")
    return (
        Doubt.select(Doubt.id, Doubt.kind, Doubt.chance, Doubt.face, Doubt.other_face, *people)
        .join_from(Doubt, Face, JOIN.CROSS)
        .join_from(Doubt, filed, JOIN.CROSS)
        .join_from(Doubt, suggested, JOIN.LEFT_OUTER, on=suggested.id == _now(Doubt.suggested))
        .join_from(Doubt, other, JOIN.LEFT_OUTER, on=other.id == Doubt.other_face)
        .where(Face.id == Doubt.face, Face.group.is_null(False), filed.id == Face.person, is_unanswered)
        .where(filed.id == _now(Doubt.person), filed.name.is_null(False), filed.hidden == 0)
        .where(suggested.id.is_null() | (suggested.name.is_null(False) & (suggested.hidden == 0)))
        .where(suggested.id.is_null() | ((suggested.id != filed.id) & (suggested.face_count > 0)))
        .where(other.id.is_null() | (other.group == fn.IIF(Doubt.kind == Kind.TWICE, filed.id, suggested.id)))
        .where((Doubt.kind != Kind.BEFORE_BIRTH) | objections.unborn(filed.id))
        .order_by(Doubt.chance.desc(), Doubt.face)
        .objects()
    )


def disputes() -> ModelSelect[Suggestion]:
    """Copies are one photo, so where two were given different names, the face has one and the other is a suggestion."""
    named = Face.select().join(Person, on=Face.person == Person.id).where(Person.name.is_null(False))
    is_named = fn.EXISTS(named.where(Face.id == Suggestion.face))
    return suggestions.waiting().where(Suggestion.source.startswith(FROM_FILE), is_named)


def count() -> int:
    """Of the faces whose name is doubted or disputed."""
    return int((open_doubts().select(Doubt.face).order_by() | disputes().select(Suggestion.face).order_by()).count())


def summary() -> str:
    """A sentence for after names have come in; empty if there is no doubt."""
    return f"{counted(found, 'name looks', 'names look')} doubtful." if (found := count()) else ""


def doubted_faces() -> ModelSelect[Doubt]:
    """A query for the ids of the faces whose name is more likely wrong than right."""
    return open_doubts().select(Doubt.face).where(Doubt.chance > 0.5, Doubt.kind != Kind.TWO_NAMES).order_by()


def in_words(doubt: Doubt) -> str:
    return _WORDS[Kind(doubt.kind)].format(name=doubt.person.name, suggested=doubt.suggested and doubt.suggested.name)


def remedy(doubt: Doubt) -> str:
    """What accepting the doubt does."""
    if doubt.suggested:
        return f"{'Merge into' if doubt.kind == Kind.TWO_NAMES else 'Move to'} {doubt.suggested.name}"
    return "Split off" if doubt.kind == Kind.TWO_PEOPLE else "Remove the name"
