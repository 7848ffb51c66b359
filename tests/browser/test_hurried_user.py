"""On every deciding page, whatever a hurried user does, each recorded judgement was of something that was shown."""

import os
import re

import pytest

from facecore.schemes import IBUG68
from tests.browser.hurried import NAMES, HurriedUser, Trouble, Witness, wait_until_saved
from tests.builders import (
    ASTRONAUT_BOX,
    ASTRONAUT_POINTS,
    make_face,
    make_person,
    make_photo,
    photo_on_disk,
    portrait,
)
from tests.clips import FACE_BOX, SIZE, scene, write_clip
from tests.crowd import add_faces, crowd, group_of
from tests.whole.processes import FULL_STRESS
from webapp.library.catalog import suggestions
from webapp.library.core.changes import Changes
from webapp.library.datasets import schemes
from webapp.library.engines import methods
from webapp.library.identities import naming
from webapp.models import Doubt, Face, File, Person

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


def pasted_caption(library):
    photo = make_photo()
    for place in range(12):
        make_face(photo, (20 + 100 * (place % 6), 100 + 200 * (place // 6), 60, 80))
    return f"/photos/{photo.id}/caption", {"keys": ["Control+Enter"], "caption": "textarea"}


def who_is_this(library):
    crowd(library, *[4] * 30)
    return "/people/who", {"keys": ["Enter", "Delete", "ArrowRight"], "marks": TILES, "name_key": ""}


def the_queue(library):
    """Every kind of question, worth about the same, so that a name is often typed ahead into one that takes none."""
    everyone = crowd(library, *[8] * 6, *range(30, 6, -1))
    for number, faces in enumerate(everyone[:6]):
        Face.update(guess=make_person()).where(Face.id.in_(faces[:4])).execute()
        named(faces[4:], f"Ann {number}")
    suggestions.add(Changes(), [suggestions.Suggested(faces[0], "Ann Lee") for faces in everyone[-3:]], "Aunt May")
    return "/people/questions", {"keys": ["Enter", "Delete", "ArrowRight", "y", "n"], "marks": TILES, "name_key": ""}


def doubts(library):
    ann, bea = crowd(library, 190, 4)
    people = {"person": naming.name_faces(ann, naming.Who(name="Ann")), "suggested": named(bea, "Ann 2")}
    Doubt.insert_many([{"kind": "someone-else", "chance": 0.8, "face": face, **people} for face in ann[4:]]).execute()
    return "/people/doubts", {"keys": ["y", "n", "y", "n", "Enter"], "marks": TILES}


def same_pairs(library):
    for faces in crowd(library, *[8] * 20):
        Face.update(guess=make_person()).where(Face.id.in_(faces[:4])).execute()
    return "/people/same", {"keys": ["y", "n", "s"]}


def same_lone_faces(library):
    named(crowd(library, 8)[0], "Ann")
    add_faces(0, 400)
    Face.update(grouped=True).execute()
    return "/people/same", {"keys": ["Enter", "y", "n"], "marks": TILES}


def a_persons_faces(library):
    person = named(crowd(library, 150)[0], "Ann")
    return f"/people/{person}/faces", {"keys": ["a", "c", "Delete", "x"], "marks": TILES}


def everyone(library):
    crowd(library, *[3] * 40)
    return "/people", {"keys": ["h", "m", "d"], "marks": ".person-card label"}


def guesses(library):
    for number, faces in enumerate(crowd(library, *[16] * 30)):
        named(faces, f"Ann {number}")
    return "/people/guesses", {"keys": ["Enter", "Enter", "y", "n"], "marks": TILES}


def split_map(library):
    (faces,) = crowd(library, 150)
    return f"/people/{named(faces, 'Ann')}/split", {"keys": ["Enter"], "marks": TILES, "comes_back": True}


def lone_faces(library):
    crowd(library, *[1] * 40)
    return "/people/alone", {"keys": ["x"], "marks": TILES, "name_key": "n"}


def selected_photos(library):
    for _ in range(40):
        make_photo()
    return "/photos", {"keys": ["h", "f"], "marks": ".photo-cell .pick"}


def landmarks(library):
    schemes.use(IBUG68)
    for number in range(25):
        photo = photo_on_disk(portrait(library.root.parent / f"photos/{number}.jpg", number))
        make_face(photo, ASTRONAUT_BOX, points=ASTRONAUT_POINTS)
    return "/faces/landmarks", {"keys": ["Enter", "Enter", "j"]}


def player(library):
    path = write_clip(library.root.parent / "videos/a.webm", [scene(0)] * 5, 5, "libvpx-vp9")
    video = make_photo(path.name, str(path.parent), duration=1, width=SIZE[0], height=SIZE[1])
    File.update(length=path.stat().st_size, modified_ns=path.stat().st_mtime_ns).execute()
    for _ in range(8):
        make_face(video, FACE_BOX, moment=0.2)
    habits = {"keys": ["Delete", "h", "*", "x"], "marks": "#appearances .portrait", "name_key": "n"}
    return f"/photos/{video.id}", habits


PAGES = [review, marking, the_queue]
if FULL_STRESS:
    PAGES += [who_is_this, same_pairs, same_lone_faces, a_persons_faces, everyone, guesses, split_map, lone_faces]
    PAGES += [doubts, selected_photos, landmarks, player, pasted_caption]
SEEDS = range(int(os.environ.get("FACEALBUM_HURRIED_SEEDS", "1")))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("arrange", PAGES)
@pytest.mark.usefixtures("no_scan", "made_up_pictures")
def test_nothing_is_decided_unseen(app, library, open_page, arrange, seed):
    methods.apply(library)
    address, habits = arrange(library)
    seed = f"{arrange.__name__} {seed}"
    trouble, witness, page = Trouble(app, seed), Witness(app), open_page()
    witness.watch(page.context)
    page.goto(address)
    user = HurriedUser(page, address, seed, **habits)
    user.play()

    # Someone who then takes their time is obeyed.
    trouble.active, before = False, len(witness.decisions)
    user.visit(address)
    for _ in range(30):
        user.calmly()
        wait_until_saved(page)
        if len(witness.decisions) > before:
            break
    assert len(witness.decisions) > before
    assert witness.faults() == []
    names = [person.name for person in Person.select().where(~Person.name.startswith("Ann"))]
    assert [name for name in names if not re.fullmatch(f"([yn]*({'|'.join(NAMES)})?)+", name)] == []
