import json
from datetime import datetime

import pytest
from PIL import Image
from skimage import data

from tests.builders import astronaut, make_face, make_person, make_photo, photo_on_disk, run
from webapp.errors import UserError
from webapp.library.accounts import accounts
from webapp.library.annotating import marking, review
from webapp.library.annotating.review import WAITING, Filters
from webapp.library.core import history
from webapp.models import Claim, Directory, Entry, Face, File, Person

pytestmark = pytest.mark.usefixtures("library")


def page(states=WAITING, skip=(), **filters):
    return [face.id for face in review.next_page(states, Filters(**filters), skip)]


def test_a_page_works_outwards_from_the_threshold_after_the_changed_faces():
    photo = make_photo()
    sure, unsure = (make_face(photo, score=score) for score in (0.95, 0.7))
    faint, close = (make_face(photo, score=score, doubtful=True) for score in (0.4, 0.6))
    changed = make_face(photo, verdict="confirmed", flagged=True)
    make_face(photo, verdict="confirmed")
    make_face(make_photo(hidden=True))
    assert page() == [changed.id, close.id, faint.id, unsure.id, sure.id]
    assert page(["proposed"], skip=[unsure.id]) == [sure.id]


def test_doubtful_boxes_take_a_third_of_a_page_until_the_proposals_run_out():
    photo = make_photo()
    for index in range(130):
        make_face(photo, doubtful=index < 80)
    first = review.next_page(WAITING, Filters())
    assert [face.live for face in first] == [False] * 20 + [True] * 40
    second = review.next_page(WAITING, Filters(), skip=[face.id for face in first])
    assert [face.live for face in second] == [False] * 50 + [True] * 10


def test_a_page_is_one_decision_and_leaves_doubtful_boxes_unrejected():
    photo = make_photo()
    good, bad, dim = make_face(photo, flagged=True), make_face(photo), make_face(photo, doubtful=True)
    review.judge([good.id], [bad.id], [dim.id])
    assert [entry.label for entry in Entry.select()] == ["Confirmed 1 face, rejected 1 box, left out 1 doubtful box"]
    assert [face.status for face in Face.select().order_by(Face.id)] == ["confirmed", "rejected", "doubtful"]
    assert page() == []
    counts = {state: count for state, count in review.counts(Filters()).items() if count}
    assert counts == {"confirmed": 1, "rejected": 1, "left_out": 1}
    with pytest.raises(UserError):
        review.judge([good.id], [good.id])


def test_filters_narrow_the_page_and_the_counts():
    trip = make_face(make_photo(subfolder="trip/"), score=0.7)
    big = make_face(make_photo(subfolder="trips/"), box=(0, 0, 200, 300), score=0.8, source="yunet")
    elsewhere = make_face(make_photo(folder="/other"), score=0.9)
    for filters, wanted in [
        ({"folder": Directory.get(Directory.path == "trip/").id}, [trip]),
        ({"folder": Directory.get(Directory.real_path == "/nowhere").id}, [trip, big]),
        ({"folder": 999}, []),
        ({"detector": "yunet"}, [big]),
        ({"min_score": 0.75}, [big, elsewhere]),
        ({"max_score": 0.85, "max_size": 100}, [trip]),
        ({"min_size": 100}, [big]),
    ]:
        assert page(**filters) == [face.id for face in wanted], filters
        assert review.counts(Filters(**filters))["proposed"] == len(wanted)


def test_a_doubtful_box_waits_while_its_photo_is_offline():
    make_face(make_photo(), doubtful=True)
    File.update(reachable=False).execute()
    assert page() == []


@pytest.mark.parametrize("state", ["confirmed", "rejected"])
def test_browsing_reaches_every_decided_box_once(state):
    photo = make_photo()
    made = [make_face(photo, verdict=state, score=(0.7, 0.9, None, None)[index % 4]).id for index in range(150)]
    seen = []
    while found := review.decided_page(state, Filters(), seen[-1] if seen else None):
        seen += found
    assert sorted(face.id for face in seen) == made


def test_a_rejected_face_leaves_no_name_behind_and_can_be_restored(library, tmp_path):
    ann = make_person("Ann")
    named, guessed = make_face(make_photo(), person=ann, verdict="confirmed"), make_face(make_photo(), guess=ann)
    Person.update(cover=named).execute()
    review.reject([named.id, guessed.id])
    assert (Person.get().face_count, Person.get().cover_id) == (0, None)
    review.confirm([named.id])
    assert history.latest("done").label == "Restored 1 face"
    assert [(face.person_id, face.guess_id, face.awaits) for face in Face.select().order_by(Face.id)] == [
        (None, None, "grouping"),
        (None, None, None),
    ]
    assert run(library, "export", "coco", tmp_path / "out.json").exit_code == 0
    exported = (tmp_path / "out.json").read_text()
    assert len(json.loads(exported)["annotations"]) == 1
    assert '"Ann"' not in exported


def test_look_alikes_tell_the_same_picture_from_the_same_subject(library, tmp_path):
    def box_on(name, image, box, **columns):
        image.save(tmp_path / name)
        return make_face(photo_on_disk(tmp_path / name), box, **columns)

    one, another = [1.0] + [0.0] * 127, [0.0] * 127 + [1.0]
    poster = box_on("a.jpg", astronaut(), (177, 66, 95, 118), vector=one)
    smaller = astronaut().resize((256, 256)).point(lambda value: value * 0.7)
    again = box_on("b.jpg", smaller, (88, 33, 48, 59), vector=one)
    doubtful = make_face(again.photo, (89, 33, 47, 59), doubtful=True)
    Face.update(y=34).where(Face.id == doubtful.id).execute()  # like any doubtful box, it now has no embedding
    statue = box_on("c.jpg", Image.fromarray(data.camera()), (180, 100, 90, 110), vector=one)
    box_on("d.jpg", Image.fromarray(data.chelsea()), (150, 60, 200, 220), vector=another)
    box_on("e.jpg", astronaut(), poster.box, vector=one, verdict="confirmed")

    assert review.lookalikes(library, [poster.id]) == review.LookAlikes([], [])
    review.reject([poster.id])
    found = review.lookalikes(library, [poster.id])
    assert (set(found.same), found.similar) == ({again, doubtful}, [statue])
    review.reject([doubtful.id])
    assert review.lookalikes(library, [doubtful.id]).same == [again]


def test_two_annotators_are_given_different_photos_until_a_claim_runs_out():
    for _ in range(40):
        photo = make_photo()
        make_face(photo), make_face(photo)
    make_photo(), make_photo()
    first, second = (history.Actor(accounts.create(name, "long enough", "admin").id) for name in ("one", "two"))

    def work(actor):
        history.act_as(actor)
        reviewed = {face.photo_id for face in review.next_page(WAITING, Filters())}
        return reviewed | {marking.next_unfinished().id}

    mine, theirs = work(first), work(second)
    assert len(mine) == 31
    assert mine.isdisjoint(theirs)
    assert work(first) == mine
    Claim.update(until=datetime(2000, 1, 1)).execute()
    assert work(second) == mine
