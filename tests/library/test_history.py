import pytest

from tests.builders import make_face, make_person, make_photo, snapshot
from webapp.errors import ConflictError, UserError
from webapp.library.accounts import accounts
from webapp.library.annotating import marking
from webapp.library.core import history
from webapp.library.core.history import Actor, act_as, decision
from webapp.library.identities import naming
from webapp.models import Entry, Face, Person, Photo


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


def test_undo_stops_at_anothers_later_work_on_other_columns(face):
    ann, bob = (Actor(accounts.create(name, "long enough", "admin").id) for name in ("Ann", "Bob"))
    act_as(ann)
    judge(face, "confirmed")
    act_as(bob)
    naming.name_faces([face.id], naming.Who(name="Cleo"))
    act_as(ann)
    with pytest.raises(ConflictError):
        history.undo()
    assert Face.get().status == "confirmed"


def test_boxes_are_never_replayed_into_another_frame(face):
    with decision("Turned") as made:
        made.update(Photo, Photo.id == face.photo_id, turn=1)
        made.update(Face, Face.id == face.id, x=5)
    make_face(face.photo)  # as a sidecar would
    with pytest.raises(ConflictError):
        history.undo()
    marking.delete(Face.get_by_id(marking.add_by_box(face.photo, (300, 300, 50, 50))))
    Photo.update(width=480, height=640).execute()  # as another program would
    with pytest.raises(ConflictError):
        history.undo()


def test_an_undo_sent_twice_undoes_once(face, client):
    judge(face, "rejected")
    judge(face, "confirmed")
    for _ in range(2):
        client.post("/history/undo", headers={"X-Request": "same"})
    assert Face.get().status == "rejected"
