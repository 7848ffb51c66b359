import pytest

from tests.builders import make_face, make_photo, snapshot
from tests.crowd import add_faces, crowd, group, group_of
from webapp.errors import ConflictError, NotFoundError, UserError
from webapp.library.catalog.people import cover_face
from webapp.library.core import history
from webapp.library.identities import details, forgetting, merging, naming
from webapp.library.identities.naming import Who
from webapp.models import Different, Embedding, Entry, Face, NotPerson, Person


def name_of(*faces):
    return Person.get_by_id(group_of(*faces)).name


def test_naming_confirms_what_was_seen_and_leaves_out_what_was_wrong(library):
    (ann,) = crowd(library, 6)
    naming.name_group(group_of(*ann), Who(name="  Ann   Lee "), seen=ann[:3], wrong=ann[:1])
    group(library)
    assert name_of(*ann[1:]) == "Ann Lee"
    assert group_of(ann[0]) is None
    assert [face.status for face in Face.select().order_by(Face.id)][1:] == ["confirmed"] * 2 + ["proposed"] * 3


def test_a_typed_name_means_its_bearer_unless_a_namesake_is_asked_for(library):
    (a,), (b,), (c,), (d,) = crowd(library, 1, 1, 1, 1)
    zoe = naming.name_faces([a], Who(name="Zoë"))
    assert naming.name_faces([b], Who(name="ZOE\u0308")) == zoe
    assert naming.name_faces([c], Who(name="Zoë", namesake=True)) != zoe
    with pytest.raises(UserError, match="2 people are called Zoë"):
        naming.name_faces([d], Who(name="zoë"))


@pytest.mark.parametrize("into", [None, 0, 1])
def test_a_merge_keeps_the_name_in_either_direction(library, into):
    small, large = crowd(library, 3, 6)
    pair = [naming.name_group(group_of(*small), Who(name="Ann")).id, group_of(*large)]
    merging.merge(pair, None if into is None else pair[into])
    later = add_faces(0, 1) + add_faces(1, 1)
    group(library)
    assert name_of(*small, *large, *later) == "Ann"


def test_a_merge_inherits_answers_and_overrules_its_own(library):
    first, second, other = crowd(library, 6, 4, 3)
    a, b, c = group_of(*first), group_of(*second), group_of(*other)
    merging.tell_apart(a, b)
    merging.tell_apart(b, c)
    naming.remove_faces([second[0], first[0]], b)
    merging.merge([a, b])
    assert [{row.first_id, row.second_id} for row in Different.select()] == [{a, c}]
    assert [(row.face_id, row.person_id) for row in NotPerson.select()] == [(second[0], a)]


def test_naming_a_face_takes_that_guess_off_its_neighbour_but_allows_a_mirror(library):
    (ann,) = crowd(library, 4)
    person = group_of(*ann)
    beside = add_faces(9, 1, photo=Face.get_by_id(ann[0]).photo)
    naming.name_faces(beside, Who(person))
    assert group_of(ann[0]) is None
    naming.name_faces(ann[:1], Who(person))
    assert group_of(*ann, *beside) == person


def test_a_new_name_for_one_face_goes_to_its_unnamed_group(library):
    ann, other = crowd(library, 4, 4)
    naming.introduce(ann[0], Who(name="Ann"))
    naming.introduce(ann[1], Who(name="Bob"))
    naming.introduce(other[0], Who(name="Ann"))
    assert (name_of(ann[0], *ann[2:], other[0]), name_of(ann[1]), name_of(*other[1:])) == ("Ann", "Bob", None)


def test_a_page_of_a_group_since_merged_cannot_rename_or_forget_the_person(library):
    ann, other = crowd(library, 4, 3)
    stale = group_of(*other)
    merging.merge([stale, naming.name_group(group_of(*ann), Who(name="Ann")).id])
    for decide in (lambda: naming.name_group(stale, Who(name="Bob")), lambda: forgetting.forget(stale)):
        with pytest.raises(ConflictError, match="part of Ann"):
            decide()


def test_a_split_survives_new_photos(library):
    (twins,) = crowd(library, 10)
    old = group_of(*twins)
    new = merging.split_off(old, twins[:4])
    add_faces(0, 10)
    group(library)
    assert (group_of(*twins[:4]), group_of(*twins[4:])) == (new.id, old)
    with pytest.raises(UserError, match="every face"):
        merging.split_off(old, [face.id for face in Face.select()])


def test_splitting_off_the_cover_confirms_no_face_that_was_not_seen(library):
    (twins,) = crowd(library, 6)
    old = Person.get_by_id(group_of(*twins))
    cover = cover_face(old)
    merging.split_off(old.id, [cover.id], seen=[cover.id])
    assert list(Face.select().where(Face.status == "confirmed")) == [cover]


def test_every_decision_is_undone_and_redone_exactly(library):
    ann, bob, cy, lone = crowd(library, 8, 5, 3, 1)
    a, b, c = group_of(*ann), group_of(*bob), group_of(*cy)
    decisions = [
        lambda: naming.name_group(a, Who(name="Ann"), seen=ann[:3], wrong=ann[:1]),
        lambda: naming.name_group(a, Who(name="ANN")),
        lambda: merging.tell_apart(b, c, sure=False),
        lambda: naming.answer_offers([(lone[0], a), (lone[0], b), (ann[0], b)], right=[(lone[0], a)]),
        lambda: naming.name_faces(bob[:1], Who(name="Di")),
        lambda: details.set_cover(b, bob[1]),
        lambda: details.set_hidden([c], True),
        lambda: naming.name_group(b, Who(a)),
        lambda: merging.split_off(a, bob[1:3], bob[3:]),
        lambda: naming.remove_faces([ann[4], cy[0]]),
        lambda: details.remove_name(a),
    ]
    states = [snapshot()]
    for decide in decisions:
        decide()
        states.append(snapshot())
        assert states[-1] != states[-2]
    for state in states[-2::-1]:
        history.undo()
        assert snapshot() == state
    for state in states[1:]:
        history.redo()
        assert snapshot() == state


def test_undoing_a_name_for_a_forgotten_face_drops_its_new_embedding(library):
    (ann,) = crowd(library, 3)
    stored = Embedding.get(Embedding.face == ann[0])
    forgetting.forget(group_of(*ann))
    naming.name_faces(ann[:1], Who(name="Ann"))
    Embedding.create(face=ann[0], model=stored.model, quality=stored.quality, vector=stored.vector)
    history.undo()
    assert Face.get_by_id(ann[0]).forgotten and not Embedding.select().exists()


def test_forgetting_leaves_no_trace_in_the_files(library):
    ann, alias, bob = crowd(library, 40, 3, 4)
    naming.name_group(group_of(*bob), Who(name="Bob"))
    person = naming.name_group(group_of(*ann), Who(name="Firstspelling"))
    naming.name_group(person.id, Who(name="Secondspelling"))
    merging.merge([naming.name_group(group_of(*alias), Who(name="Thirdspelling")).id], person.id)
    merging.tell_apart(person.id, group_of(*bob))
    vectors = [bytes(row.vector) for row in Embedding.select().where(Embedding.face.in_(ann + alias))]
    clock = history.clock()

    forgetting.forget(person.id)
    group(library)
    stored = b"".join(path.read_bytes() for path in library.root.glob("library.sqlite*"))
    assert b"spelling" not in stored
    assert not any(vector[:16] in stored for vector in vectors)
    assert group_of(*ann, *alias) is None
    assert not Face.select().where(Face.awaits.is_null(False)).exists()
    assert [entry.label for entry in Entry.select().order_by(Entry.id)] == ["Named 4 faces Bob", "Forgot a person"]
    assert history.clock() > clock
    with pytest.raises(NotFoundError):
        naming.name_faces(bob, Who(person.id))


@pytest.mark.parametrize("blank", ["\u200b", "\u200d \ufeff", "\u3164", "\ufe0f", "\u2066\u2069"])
def test_a_name_that_cannot_be_seen_is_refused(library, blank):
    with pytest.raises(UserError, match="Type a name"):
        naming.name_faces([make_face(make_photo()).id], Who(name=blank))


def test_pasted_zero_width_characters_make_no_namesake_but_joiners_stay(library):
    names = ("Ann", "\ufeffAnn\u200b", "علی\u200cرضا")
    first, pasted, persian = (naming.name_faces([make_face(make_photo()).id], Who(name=name)) for name in names)
    assert (pasted, persian.name) == (first, names[2])
