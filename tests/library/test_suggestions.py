"""Names that are only suggested, and a person's other names."""

import pytest

from tests.builders import run, snapshot
from tests.crowd import asked, crowd, group, group_of
from webapp.database import db
from webapp.library import search
from webapp.library.catalog import objections, suggestions
from webapp.library.catalog.suggestions import Suggested
from webapp.library.core import history
from webapp.library.core.changes import Changes
from webapp.library.identities import details, forgetting, merging, naming, ranking
from webapp.library.identities.naming import Who
from webapp.models import Face, Person, Photo


def waiting():
    return [(one.face_id, one.name, one.source) for one in suggestions.waiting()]


def test_a_suggestion_names_nobody_and_is_closed_by_a_name(library):
    (faces,) = crowd(library, 3)
    naming.suggest(faces[:1], "May")
    group(library)
    assert waiting() == [(faces[0], "May", "You")]
    assert not Person.select().where(Person.name.is_null(False)).exists()
    naming.introduce(faces[0], Who(name="June"))
    assert waiting() == []
    history.undo()
    assert len(waiting()) == 1
    history.undo()
    assert waiting() == []


def test_a_source_corrects_itself_and_does_not_repeat_what_was_answered(library):
    ((face,),) = crowd(library, 1)
    for name, source in (("May", "Aunt"), ("June", "Aunt"), ("May", "Uncle")):
        assert suggestions.add(Changes(), [Suggested(face, name)], source) == 1
    assert waiting() == [(face, "June", "Aunt"), (face, "May", "Uncle")]
    suggestions.close(Changes(), [face])
    assert suggestions.add(Changes(), [Suggested(face, "june")], "Aunt") == 0
    assert waiting() == []


def test_suggestions_follow_what_is_decided_about_the_person(library):
    ann, bea, (face,) = crowd(library, 3, 4, 1)
    suggestions.add(Changes(), [Suggested(face, "Ann", 0.4)], "model")
    person = naming.name_group(group_of(*ann), Who(name="Ann"))
    suggestions.add(Changes(), [Suggested(face, "ann")], "Aunt")
    assert [source for *_, source in waiting()] == ["Aunt", "model"]
    for decide in (
        lambda: details.set_hidden([person.id], True),
        lambda: naming.remove_faces([face], person.id),
        lambda: naming.answer_offers([(face, person.id)], [(face, person.id)]),
    ):
        decide()
        assert waiting() == []
        history.undo()
    merged = merging.merge([person.id], into=naming.name_group(group_of(*bea), Who(name="Annie")).id)
    assert suggestions.of_faces([face])[face][0].person == merged


def found_by(query):
    photos = Photo.select(Photo.id).where(search.condition(query))
    return list(Face.select(Face.id).where(Face.photo.in_(photos)).order_by(Face.id).scalars())


def test_search_completion_and_naming_know_every_name(library):
    rosa, ann, (lone,) = crowd(library, 3, 3, 1)
    person = naming.name_group(group_of(*rosa), Who(name="Rosa Marsh"))
    naming.name_group(group_of(*ann), Who(name='Ann "Nan" Lee (née Nowak)'))
    details.set_other_names(person.id, ["Róża Kowalski", "Rosie", "rosie", "Rosa Marsh"])
    assert [other.name for other in person.other_names] == ["Róża Kowalski", "rosie"]
    assert found_by("Kowalski") == found_by("roza kowalski") == found_by("Rosie and not Nan") == rosa
    assert found_by("Nowak") == found_by("Ann Nowak") == ann
    assert [(found.person, found.exact) for found in ranking.completions("kow")] == [(person, False)]
    assert [one for one, _ in search.completions("kow")] == [person]
    assert naming.name_faces([lone], Who(name="ROSIE")) == person


def test_a_merge_keeps_everyones_other_names_and_is_undone_exactly(library):
    one, other = (naming.name_group(group_of(*ids), Who(name=f"P{ids[0]}")) for ids in crowd(library, 3, 3))
    details.set_other_names(one.id, ["Rosie"])
    details.set_other_names(other.id, ["Kowalski", "Rosie"])
    before = snapshot()
    assert {row.name for row in merging.merge([other.id], into=one.id).other_names} == {"Rosie", "Kowalski"}
    history.undo()
    assert snapshot() == before


def test_forgetting_leaves_no_other_name_and_no_suggestion(library):
    rosa, (first,), (second,) = crowd(library, 3, 1, 1)
    naming.suggest([first], "Rosie")
    person = naming.name_group(group_of(*rosa), Who(name="Rosa Marsh"))
    details.set_other_names(person.id, ["Rosie", "Kowalski"])
    naming.suggest([second], "Rosa Marsh")
    naming.suggest(rosa[:1], "Rosalind")
    forgetting.forget(person.id)
    dump = "".join(db.connection().iterdump()).casefold()
    assert [word for word in ("rosa", "rosie", "kowalski") if word in dump] == []


def test_a_suggestion_is_found_only_on_request_and_leaves_in_no_export(library, tmp_path):
    rosa, _ = crowd(library, 3, 3)
    naming.suggest(rosa[:1], "Rosa Marsh")
    assert found_by("probably rosa") == found_by('probably:"Rosa Marsh"') == found_by("probably:anyone.") == rosa
    assert found_by("probably Ros") == []
    with pytest.raises(search.QueryError):
        found_by("Rosa")
    for kind, name in (("coco", "out.json"), ("csv", "out.csv")):
        assert run(library, "export", kind, tmp_path / name).exit_code == 0
        assert "Rosa" not in (tmp_path / name).read_text(encoding="utf-8")


def test_an_accepted_name_goes_to_the_group_and_a_declined_one_is_not_guessed(library):
    ann, may, (lone,) = crowd(library, 3, 3, 1)
    person = naming.name_group(group_of(*ann), Who(name="Ann"))
    suggestions.add(Changes(), [Suggested(may[0], "May"), Suggested(may[1], "May"), Suggested(lone, "Ann")], "Aunt")
    offered = [row.id for row in asked("suggestions").rows]
    naming.answer_suggestions(offered, offered[:1])
    assert (Person[group_of(may[0], may[2])].name, group_of(may[1]), waiting()) == ("May", None, [])
    assert objections.among([(lone, person.id)])
