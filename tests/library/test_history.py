import pytest

from tests.builders import make_face, make_person, make_photo, snapshot
from webapp.errors import ConflictError, UserError
from webapp.library import history
from webapp.library.history import Actor, act_as, decision
from webapp.library.upkeep import accounts
from webapp.models import Entry, Face, Person


@pytest.fixture
def face(library):
    return make_face(make_photo(), box=(0.1, 0.2, 1 / 3, 80))


def judge(face, verdict):
    with decision(verdict) as made:
        made.update(Face, Face.id == face.id, verdict=verdict)


def test_undo_and_redo_cover_inserts_updates_and_deletes(face):
    other = make_face(face.photo)
    before = snapshot()
    with decision("Several things") as made:
        person = made.insert(Person, name="Ann")
        made.update(Face, Face.id == face.id, person=person, verdict="confirmed", x=2 / 3)
        made.delete(Face, Face.id == other.id)
    after = snapshot()
    assert after != before
    history.undo()
    assert snapshot() == before
    history.redo()
    assert snapshot() == after


def test_a_failure_rolls_the_whole_decision_back(face):
    before = snapshot()
    with pytest.raises(UserError), decision("Half") as made:
        made.update(Face, Face.id == face.id, verdict="rejected")
        raise UserError
    assert snapshot() == before
    assert not Entry.select().exists()


def test_a_decision_that_changes_nothing_leaves_no_entry(face):
    judge(face, "confirmed")
    judge(face, "confirmed")
    assert Entry.select().count() == 1


def test_a_new_decision_ends_redo(face):
    judge(face, "confirmed")
    history.undo()
    judge(face, "rejected")
    with pytest.raises(UserError, match="nothing to redo"):
        history.redo()


def test_a_new_guess_does_not_block_undo(face):
    judge(face, "confirmed")
    Face.update(guess=make_person()).execute()
    history.undo()
    assert Face.get().status == "proposed"


def test_undo_is_ones_own_and_never_overwrites_anothers_work(face):
    ann, bob = (Actor(accounts.create(name, "long enough", "admin").id) for name in ("Ann", "Bob"))
    second = make_face(face.photo)
    act_as(ann)
    judge(second, "confirmed")
    judge(face, "confirmed")
    act_as(bob)
    judge(face, "rejected")
    act_as(ann)
    with pytest.raises(ConflictError, match="changed again"):
        history.undo()
    history.undo()  # the blocked entry does not block older ones
    assert [row.status for row in Face.select().order_by(Face.id)] == ["rejected", "proposed"]


def test_an_edit_from_a_stale_page_is_refused_only_where_it_collides(face):
    second, seen = make_face(face.photo), history.clock()
    act_as(Actor(page="one", seen=seen))
    judge(face, "rejected")
    judge(face, "confirmed")  # a page knows its own edits
    act_as(Actor(page="two", seen=seen))
    judge(second, "confirmed")
    with pytest.raises(ConflictError, match="meanwhile"):
        judge(face, "rejected")
    assert Face.get_by_id(face.id).status == "confirmed"
    act_as(Actor(page="two", seen=history.clock()))
    judge(face, "rejected")
    assert Face.get_by_id(face.id).status == "rejected"
