import sys

import pytest

from tests.builders import make_face, make_person, make_photo, snapshot
from webapp.database import db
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
    marking.delete(Face.get_by_id(marking.add(face.photo, (300, 300, 50, 50))))
    Photo.update(width=480, height=640).execute()  # as another program would
    with pytest.raises(ConflictError):
        history.undo()


def test_an_undo_sent_twice_undoes_once(face, client):
    judge(face, "rejected")
    judge(face, "confirmed")
    for _ in range(2):
        client.post("/history/undo", headers={"X-Request": "same"})
    assert Face.get().status == "rejected"


def last_entry():
    return history.latest("done").id


def test_any_entry_is_undone_while_nothing_later_depends_on_it(face):
    second, third = make_face(face.photo), make_face(make_photo())
    judge(face, "rejected")
    rejection = last_entry()
    ann = naming.name_faces([second.id], naming.Who(name="Ann"))
    introduction = last_entry()
    naming.name_faces([third.id], naming.Who(ann.id))

    history.undo(rejection)
    assert Face.get_by_id(face.id).status == "proposed"
    before = snapshot()
    with pytest.raises(ConflictError, match="Marked 1 face as Ann"):
        history.undo(introduction)
    assert (snapshot(), Entry.get_by_id(introduction).state) == (before, "done")
    with pytest.raises(ConflictError):
        history.undo(rejection)
    history.undo()
    history.undo(introduction)
    assert not Person.select().exists()
    with pytest.raises(ConflictError):
        history.redo(rejection)  # only in order
    for _ in range(3):
        history.redo()
    assert [row.status for row in Face.select().order_by(Face.id)] == ["rejected", "confirmed", "confirmed"]


def test_a_continued_entry_is_one_undo_and_stops_once_it_is_undone(face):
    before = snapshot()
    with decision("Begun") as made:
        made.update(Face, Face.id == face.id, verdict="confirmed")
    with decision("Finished", continues=made.entry.id) as second:
        second.update(Face, Face.id == face.id, x=7)
    assert history.undo().label == "Finished"
    assert (snapshot(), Entry.select().count()) == (before, 1)
    with pytest.raises(ConflictError), decision("More", continues=made.entry.id) as third:
        third.update(Face, Face.id == face.id, x=8)
    assert snapshot() == before


def test_a_save_from_an_old_page_reads_no_steps_of_the_history(face):
    other, seen, statements = make_face(face.photo), history.clock(), []
    for verdict in ("confirmed", "rejected"):
        judge(other, verdict)
    act_as(Actor(page="old", seen=seen))
    db.connection().set_trace_callback(statements.append)
    judge(face, "confirmed")
    db.connection().set_trace_callback(None)
    assert [text for text in statements if 'FROM "change"' in text] == []
    (check,) = [text for text in statements if "FROM touch" in text]
    plan = [row[3] for row in db.execute_sql(f"EXPLAIN QUERY PLAN {check}")]
    assert [step for step in plan if step.startswith("SCAN") and "json_each" not in step] == []


@pytest.fixture
def in_parts(library, monkeypatch):
    """Five photos hidden by one entry in five transactions, as an import writes. Each is replayed by itself."""
    monkeypatch.setattr(history, "ROWS_AT_A_TIME", 1)
    photo_ids, entry_id = [make_photo().id for _ in range(5)], None
    for photo_id in photo_ids:
        with history.decision("Imported", continues=entry_id) as made:
            made.update(Photo, Photo.id == photo_id, hidden=True)
        entry_id = made.entry.id

    def after_two_parts(interruption):
        holding, calls = history._holding, iter(range(100))

        def interrupted(entry):
            if next(calls) == 2:
                assert not db.in_transaction()
                interruption()
            return holding(entry)

        monkeypatch.setattr(history, "_holding", interrupted)

    return after_two_parts


def hidden():
    return [photo.hidden for photo in Photo.select().order_by(Photo.id)]


def someone_sets(photo_id, **values):
    with history.decision("Meanwhile") as made:
        made.update(Photo, Photo.id == photo_id, **values)


def test_others_save_while_a_large_entry_is_undone(in_parts):
    other = make_photo()
    in_parts(lambda: someone_sets(other.id, favourite=True))
    assert history.undo().label == "Imported" and not any(hidden()) and Photo.get_by_id(other.id).favourite
    assert history.redo().label == "Imported" and hidden() == [True] * 5 + [False]


def test_a_large_entry_stays_whole_if_someone_builds_on_it_during_its_undo(in_parts):
    in_parts(lambda: someone_sets(1, complete=True))
    with pytest.raises(ConflictError, match=r"by “Meanwhile”\.$"):
        history.undo()
    assert all(hidden())


@pytest.mark.parametrize("way", ["undo", "redo"])
def test_an_undo_or_redo_that_was_killed_can_be_undone_and_redone(in_parts, way):
    if way == "redo":
        history.undo()
    in_parts(sys.exit)
    with pytest.raises(SystemExit):
        getattr(history, way)()
    assert sum(hidden()) == (3 if way == "undo" else 2)
    history.undo()
    assert not any(hidden())
    history.redo()
    assert all(hidden())
