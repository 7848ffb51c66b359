import json

import numpy as np
import pytest

from facecore.detections import Detections
from facecore.geometry import iou
from tests.builders import (
    ASTRONAUT_BOX,
    ASTRONAUT_POINTS,
    astronaut,
    face_at,
    make_face,
    make_person,
    make_photo,
    photo_on_disk,
    portrait,
    snapshot,
)
from tests.support import DATA, needs_photos
from webapp.errors import ConflictError, UserError
from webapp.library.annotating import marking, redetection, review
from webapp.library.catalog import rows
from webapp.library.core import history
from webapp.library.engines import methods
from webapp.library.engines.engine import load_detector
from webapp.models import Entry, Face, NotPerson, Photo

pytestmark = pytest.mark.usefixtures("library")

POINTS = [[200, 200], [260, 200], [230, 225]]


def fresh(row):
    return type(row).get_by_id(row.id)


@pytest.fixture
def photo(tmp_path):
    return photo_on_disk(portrait(tmp_path / "a.jpg"))


@pytest.mark.parametrize("degrees", [0, 30, 90, 180, 270])
@pytest.mark.parametrize("order", [[0, 1, 2], [1, 0, 2]])
def test_three_points_make_the_same_face_in_either_order_however_it_lies(degrees, order):
    turned = np.array([-30, 30, 25j]) * np.exp(1j * np.radians(degrees)) + (230 + 200j)
    points = np.column_stack([turned.real, turned.imag])
    face = Face.get_by_id(marking.add(make_photo(), points=points[order]))
    assert np.allclose(face.points, points, atol=0.01)
    assert ((points > face.box[:2]) & (points < np.add(face.box[:2], face.box[2:]))).all()
    assert (face.width > face.height) == (degrees in (90, 270))
    assert (face.status, face.clicked, face.awaits) == ("confirmed", True, "description")


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[200, 200], [201, 200], [200, 210]], "too close"),
        ([[200, 200], [260, 200], [230, 200]], "in line"),
        ([[200, 200], [260, 200], [230, 400]], "too far"),
        ([[600, 200], [660, 200], [630, 225]], "inside the photo"),
    ],
)
def test_impossible_points_are_refused(points, message):
    with pytest.raises(UserError, match=message):
        marking.add(make_photo(), points=points)
    assert not Face.select().exists()


@needs_photos
def test_the_points_of_real_faces_are_all_possible_and_upright():
    photo = make_photo(width=10_000, height=10_000)
    for label in json.loads((DATA / "landmarks/truth.json").read_text())["annotations"]:
        points = np.reshape(label["keypoints"], (3, 3))[:, :2]
        assert np.array_equal(marking.upright(points[[1, 0, 2]], photo), points)


@pytest.mark.parametrize("state", [{}, {"doubtful": True}, {"verdict": "rejected"}])
def test_marking_a_face_that_has_a_box_corrects_the_box(state):
    old = make_face(make_photo(), (185, 150, 90, 120), **state)
    assert marking.add(old.photo, points=POINTS) == old.id
    assert [(face.status, face.points) for face in Face.select()] == [("confirmed", POINTS)]


def test_a_drawn_box_is_cut_to_the_photo_and_gets_points(library, photo):
    assert Face.get_by_id(marking.add(photo, (500, -10, 50, 40))).box == (500, 0, 12, 30)
    with pytest.raises(UserError, match="at least"):
        marking.add(photo, (600, 0, 50, 50))
    face_id = marking.add(photo, ASTRONAUT_BOX)
    marking.propose_points(library, photo)
    assert np.abs(np.subtract(Face.get_by_id(face_id).points, ASTRONAUT_POINTS)).max() < 8
    history.undo()
    assert Face.select().count() == 1


def test_a_moved_face_keeps_its_name_and_the_points_that_still_fit():
    ann = make_person("Ann")
    face = make_face(make_photo(), (185, 150, 90, 120), points=POINTS, person=ann, verdict="confirmed")
    marking.move_box(face, (186, 150, 90, 120))
    assert (fresh(face).points, fresh(face).person, fresh(face).awaits) == (POINTS, ann, "description")
    marking.move_points(fresh(face), [[201, 200], *POINTS[1:]])
    assert (fresh(face).box, fresh(face).clicked) == ((186, 150, 90, 120), True)
    marking.move_box(fresh(face), (400, 150, 90, 120))
    assert (fresh(face).points, fresh(face).clicked) == (None, False)


def test_a_box_made_from_points_follows_them():
    face = Face.get_by_id(marking.add(make_photo(), points=POINTS))
    marking.move_points(face, [[190, 200], *POINTS[1:]])
    assert fresh(face).width == pytest.approx(face.width * 7 / 6, abs=0.02)


def test_deleting_rejects_a_found_box_but_removes_a_drawn_one():
    found = make_face(make_photo())
    drawn = Face.get_by_id(marking.add(found.photo, (300, 300, 50, 50)))
    NotPerson.create(face=drawn, person=make_person("Ann"))
    before = snapshot()
    marking.delete(found), marking.delete(drawn)
    assert [(face.id, face.status) for face in Face.select()] == [(found.id, "rejected")]
    history.undo(), history.undo()
    assert snapshot() == before


def test_completing_settles_the_boxes_that_were_shown_but_none_that_was_left_out():
    photo = make_photo()
    face, doubtful = make_face(photo), make_face(photo, doubtful=True)
    left_out = make_face(photo, doubtful=True, left_out=True)
    shown = [one.id for one in rows.faces_in(photo, marking=True)]
    assert (shown, rows.faces_in(photo)) == ([face.id, doubtful.id, left_out.id], [face])
    make_face(photo, doubtful=True)  # found after the page was drawn
    with pytest.raises(ConflictError):
        marking.complete(photo, [])
    marking.complete(photo, shown)
    assert [one.status for one in Face.select().order_by(Face.id)] == ["confirmed", "rejected", "doubtful", "doubtful"]
    assert fresh(photo).complete
    assert history.latest("done").label == "Completed a photo and rejected 1 doubtful box"


def test_a_face_cannot_be_undone_out_of_a_photo_that_was_completed_since():
    photo = make_photo()
    face_id, marked = marking.add(photo, (10, 10, 50, 60)), history.latest("done")
    marking.complete(photo, [face_id])
    with pytest.raises(ConflictError, match="Completed a photo"):
        history.undo(marked.id)


def test_a_run_of_nudges_is_one_entry_and_a_resize_says_so():
    face, other = make_face(photo := make_photo(), (100, 100, 60, 80)), make_face(photo, (300, 100, 60, 80))
    before = snapshot()
    for step in range(1, 26):
        marking.move_box(fresh(face), (100 + step, 100, 60, 80), continuing=step > 1)
    for step in range(1, 4):
        marking.move_box(fresh(face), (125, 100, 60 + step, 80), continuing=True)
    marking.move_box(other, (300, 100, 61, 80), continuing=True)
    assert [history.undo().label for _ in range(3)] == ["Resized a box", "Resized a box", "Moved a box"]
    assert snapshot() == before


def test_the_next_unfinished_photo_goes_round_the_timeline():
    oldest, _, _, newest = make_photo(), make_photo(complete=True), make_photo(hidden=True), make_photo()
    assert [marking.next_unfinished(after) for after in (None, newest, oldest)] == [newest, oldest, newest]
    assert marking.next_unfinished(newest, Photo.id != oldest.id) is None


def test_turning_carries_decided_faces_along_and_finds_the_others(library, tmp_path):
    astronaut().crop((0, 0, 512, 400)).rotate(90, expand=True).save(tmp_path / "sideways.png")
    photo, untouched = photo_on_disk(tmp_path / "sideways.png"), (tmp_path / "sideways.png").read_bytes()
    drawn = marking.add(photo, points=[[300, 100], [300, 60], [315, 80]])
    before = snapshot()
    redetection.turn(library, [photo], 1)
    assert (fresh(photo).width, fresh(photo).height, fresh(photo).turn) == (512, 400, 1)
    assert Face.get_by_id(drawn).points == [[412, 300], [452, 300], [432, 315]]
    assert face_at(ASTRONAUT_BOX).status == "proposed"
    with pytest.raises(ConflictError):
        redetection.turn(library, [photo], 1)  # as the photo was before
    history.undo()
    assert snapshot() == before
    assert (tmp_path / "sideways.png").read_bytes() == untouched


@pytest.mark.networks
def test_a_rejected_box_does_not_return_shifted_or_from_another_detector(library, photo):
    methods.get_ready(library)
    redetection.redetect(library, photo, "window")
    found = face_at(ASTRONAUT_BOX)
    marking.move_box(found, (found.x + 20, found.y + 15, found.width, found.height))
    review.reject([found.id])
    redetection.redetect(library, photo, "yunet", "highest")
    assert [face for face in Face.select() if iou(np.array([face.box]), np.array([ASTRONAUT_BOX])) > 0.1] == [found]
    assert fresh(found).status == "rejected"


@pytest.mark.built_in
def test_more_sensitivity_proposes_what_was_doubtful(library, photo, monkeypatch):
    detector = load_detector(methods.current(library).detector)
    scores = np.array([0.999, detector.threshold + 0.001, detector.threshold - 0.001, 0.01])
    boxes = np.array([[100 * index, 0, 80, 100] for index in range(4)], float)
    found = Detections(boxes, scores, np.array([POINTS] * 4, float))
    monkeypatch.setattr(type(detector), "detect", lambda *_: found)
    for count, sensitivity in enumerate(redetection.SENSITIVITIES, 1):
        redetection.redetect(library, photo, "window", sensitivity)
        assert fresh(photo).face_count == count


@pytest.mark.built_in
def test_looking_again_says_nothing_new_and_refuses_what_it_cannot_do(library, photo, tmp_path):
    redetection.redetect(library, photo, "window")
    marking.complete(photo, [face.id for face in Face.select()])
    redetection.redetect(library, photo, "window")
    assert fresh(photo).complete
    assert Entry.select().count() == 2
    for detector in ("yunet", "faceness", "other"):
        with pytest.raises(UserError):
            redetection.redetect(library, photo, detector)
    (tmp_path / "a.jpg").unlink()
    with pytest.raises(UserError, match="offline photos cannot be turned"):
        redetection.turn(library, [photo], 1)
