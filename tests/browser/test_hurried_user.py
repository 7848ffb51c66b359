"""On every deciding page, whatever a hurried user does, each recorded judgement was of something that was shown."""

import re

import pytest

from tests.browser.hurried import NAMES, HurriedUser, Trouble, Witness, wait_until_saved
from tests.builders import make_face, make_person, make_photo
from tests.crowd import add_faces, crowd, group_of
from tests.whole.processes import FULL_STRESS
from webapp.library.engines import methods
from webapp.library.identities import naming
from webapp.models import Face, Person

TILES = "main .face-tile:has([type=checkbox])"


def named(faces, name):
    return naming.name_group(group_of(*faces), naming.Who(name=name)).id


def review(library):
    photo = make_photo()
    for number in range(600):
        make_face(photo, doubtful=number % 5 == 0)
    return "/review", {"keys": ["Enter", "Enter", "y", "n"], "marks": TILES}


def marking(library):
    for photo in [make_photo() for _ in range(40)]:
        make_face(photo)
        make_face(photo, (300, 100, 60, 80), doubtful=True)
    return f"/photos/{photo.id - 1}?edit=1", {"keys": ["Enter", "Enter", "Enter", "u"], "name_key": "n"}


def who_is_this(library):
    crowd(library, *[4] * 30)
    return "/people/who", {"keys": ["Enter", "Delete", "ArrowRight"], "marks": TILES, "name_key": ""}


def same_pairs(library):
    for faces in crowd(library, *[8] * 20):
        Face.update(guess=make_person()).where(Face.id.in_(faces[:4])).execute()
    return "/people/same", {"keys": ["y", "n", "s"]}


def same_lone_faces(library):
    named(crowd(library, 8)[0], "Ann")
    add_faces(0, 120)
    Face.update(grouped=True).execute()
    return "/people/same", {"keys": ["Enter"], "marks": TILES}


def a_persons_faces(library):
    person = named(crowd(library, 150)[0], "Ann")
    return f"/people/{person}/faces", {"keys": ["a", "c", "Delete", "x"], "marks": TILES}


def everyone(library):
    crowd(library, *[3] * 40)
    return "/people", {"keys": ["h", "m", "d"], "marks": ".person-card label"}


PAGES = [review, marking, who_is_this]
PAGES += [same_pairs, same_lone_faces, a_persons_faces, everyone] if FULL_STRESS else []


@pytest.mark.parametrize("seed", range(2 if FULL_STRESS else 1))
@pytest.mark.parametrize("arrange", PAGES)
@pytest.mark.usefixtures("no_scan", "made_up_pictures")
def test_nothing_is_decided_unseen(app, library, open_page, arrange, seed):
    methods.apply(library)
    address, habits = arrange(library)
    trouble, witness, page = Trouble(app, seed), Witness(app), open_page()
    witness.watch(page.context)
    page.goto(address)
    user = HurriedUser(page, seed, **habits)
    user.play(rounds=1)

    # Someone who then takes their time is obeyed.
    trouble.active, before = False, len(witness.decisions)
    page.goto(address)
    for _ in range(30):
        user.calmly()
        wait_until_saved(page)
        if len(witness.decisions) > before:
            break
    assert len(witness.decisions) > before
    assert witness.faults() == []
    names = [person.name for person in Person.select().where(Person.name != "Ann")]
    assert [name for name in names if not re.fullmatch(f"({'|'.join(NAMES)})+", name)] == []
