"""Any sequence of decisions can be undone step by step, and redone, to exactly the states that it went through."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from tests.builders import astronaut, make_face, make_person, photo_on_disk, snapshot
from webapp.errors import UserError
from webapp.library.annotating import marking, redetection, review
from webapp.library.catalog import photos
from webapp.library.core import history
from webapp.library.identities import details, merging, naming
from webapp.library.identities.naming import Who
from webapp.models import Face, Person, Photo

ROUNDS = 5  # of every kind of decision, in a random order


def decisions(library, chance):
    def one(model, *where):
        return chance.choice(list(model.select().where(True, *where).order_by(model.id)) or [model.get()])

    def some(*where):
        found = [face.id for face in Face.select().where(True, *where).order_by(Face.id)]
        return chance.sample(found, min(len(found), chance.randint(1, 4)))

    def box():
        return [chance.uniform(0, 100), chance.uniform(0, 100), chance.uniform(15, 40), chance.uniform(15, 40)]

    def points():
        x, y = chance.uniform(20, 100), chance.uniform(20, 100)
        return [[x, y], [x + 20, y + 2], [x + 9, y + chance.choice([-9, 9])]]

    def group():
        return one(Person, Person.face_count > 0).id

    def who():
        return chance.choice(
            [Who(group()), Who(name=chance.choice(["Ann", "ann", "Bo", "Cy"])), Who(None, "Ann", True)]
        )

    def with_members(act):
        person = group()
        return act(person, some(Face.group == person) or [0])

    return {
        "judge": lambda: review.judge(some(), some()[:1], some()),
        "confirm": lambda: review.confirm(some()),
        "reject": lambda: review.reject(some()),
        "click": lambda: marking.add(one(Photo), points=points()),
        "draw": lambda: marking.add(one(Photo), box()),
        "move box": lambda: marking.move_box(one(Face), box()),
        "move points": lambda: marking.move_points(one(Face), points()),
        "delete": lambda: marking.delete(one(Face, Face.source == chance.choice(["drawn", "window"]))),
        "complete": lambda: marking.complete(one(Photo), [face.id for face in Face.select()]),
        "reopen": lambda: marking.reopen(one(Photo, Photo.complete == 1)),
        "turn": lambda: redetection.turn(library, [one(Photo)], chance.randint(1, 3)),
        "redetect": lambda: redetection.redetect(library, one(Photo), "window", chance.choice(["low", "highest"])),
        "hide photo": lambda: photos.set_hidden([(photo := one(Photo)).id], not photo.hidden),
        "name faces": lambda: naming.name_faces(some(), who()),
        "remove faces": lambda: naming.remove_faces(some()),
        "name group": lambda: naming.name_group(group(), who(), some(), some()),
        "merge": lambda: merging.merge([group(), group()], group(), some()),
        "tell apart": lambda: merging.tell_apart(group(), group(), sure=chance.random() < 0.5),
        "split": lambda: with_members(lambda person, faces: merging.split_off(person, faces[:1], faces[1:2])),
        "cover": lambda: with_members(lambda person, faces: details.set_cover(person, faces[0])),
        "hide person": lambda: details.set_hidden([group()], chance.random() < 0.8),
        "remove name": lambda: details.remove_name(one(Person, Person.name.is_null(False)).id),
        "offers": lambda: naming.answer_offers(pairs := [(face, group()) for face in some()], pairs[1:]),
        "suggest": lambda: naming.suggest(some(), "May"),
        "suggestions": lambda: naming.answer_suggestions(range(50), range(0, 50, 2)),
        "other names": lambda: details.set_other_names(group(), [f"Rosie {group()}"]),
    }


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_undo_and_redo_retrace_any_sequence_of_decisions(library, tmp_path, seed):
    chance = random.Random(seed)
    people = [make_person(name) for name in ("Ann", "Bo", None, None, None, None, None, None)]
    for number in range(10):
        astronaut().crop((140, 30, 300 + number, 220)).save(tmp_path / f"{number}.jpg")
        photo = photo_on_disk(tmp_path / f"{number}.jpg")
        for place, person in enumerate(chance.sample(people, 5)):
            state = chance.choice([{"doubtful": True}, {"verdict": "confirmed", "flagged": True}, {}, {}, {}])
            make_face(photo, (place * 30, 40, 28, 36), guess=person, **state)

    states, made = [snapshot()], Counter()
    kinds = decisions(library, chance)
    for kind in chance.sample(list(kinds) * ROUNDS, len(kinds) * ROUNDS):
        clock = history.clock()
        with suppress(UserError):
            kinds[kind]()
        if history.clock() == clock:
            assert snapshot() == states[-1], f"{kind} changed the library without an entry in the history"
            continue
        states.append(snapshot())
        made[kind] += 1
        if chance.random() < 0.1:  # a change of mind, which the next decision makes final
            history.undo()
            states.pop()
    assert len(made) >= len(kinds) - 1, made

    for state in reversed(states[:-1]):
        label = history.undo().label
        assert snapshot() == state, f"undoing: {label}"
    for state in states[1:]:
        label = history.redo().label
        assert snapshot() == state, f"redoing: {label}"
