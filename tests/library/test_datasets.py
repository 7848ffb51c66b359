import re

import numpy as np
import pytest

from facecore.registration import in_pixels
from facecore.schemes import FIVE, IBUG68, THREE
from tests.builders import (
    ASTRONAUT_BOX,
    ASTRONAUT_POINTS,
    make_face,
    make_photo,
    photo_on_disk,
    portrait,
    run,
    scan,
    snapshot,
)
from tests.drawn_faces import draw, stand_in_for_the_models
from webapp.errors import ConflictError, UserError
from webapp.formats.labels import FaceLabel
from webapp.formats.orientation import orientation_matrix
from webapp.library.annotating import landmarks, marking, redetection, review
from webapp.library.catalog import faces
from webapp.library.core import history
from webapp.library.datasets import attributes, proposals, schemes
from webapp.models import Face, Photo, Proposal

LEFT, MIDDLE, RIGHT = (10, 10, 60, 80), (200, 10, 60, 80), (400, 10, 60, 80)


def propose(name, photo, *boxes_and_scores, threshold=None):
    with history.decision("Imported") as made:
        found = proposals.find_or_make(made, name, threshold)
        labels = [FaceLabel(box, score=score, confirmed=False) for box, score in boxes_and_scores]
        return [Face.get_by_id(face_id) for face_id in proposals.add(made, found, {photo.id: labels})]


def states():
    return [(face.status, face.source, face.score) for face in Face.select().order_by(Face.x)]


def test_a_sets_boxes_are_proposed_or_doubtful_with_their_own_scores(library):
    photo = make_photo()
    for _ in range(2):  # the same file again changes nothing
        propose("mine", photo, (LEFT, 0.91), (RIGHT, 0.03))
        assert states() == [("proposed", "mine", 0.91), ("doubtful", "mine", 0.03)]
    proposals.set_threshold(proposals.named("MINE"), 0.02)
    assert [state[0] for state in states()] == ["proposed", "proposed"]
    history.undo()
    assert [state[0] for state in states()] == ["proposed", "doubtful"]
    propose("mine", photo, (MIDDLE, 0.7))
    assert states() == [("proposed", "mine", 0.7)]
    with pytest.raises(UserError, match="cannot be called"):
        propose("YuNet", photo)


def test_large_changes_are_many_transactions_and_one_undo(library, monkeypatch):
    monkeypatch.setattr("webapp.library.datasets.rows.BATCH", 1)
    for photo in (make_photo(), make_photo()):
        propose("mine", photo, (LEFT, 0.9), (RIGHT, 0.6))
    attributes.define("occluded")
    attributes.assign([1, 2], attributes.named("occluded"), True)
    before, mine = snapshot(), proposals.named("mine")
    for change, left in [
        (lambda: proposals.set_threshold(mine, 0.95), ["doubtful"] * 4),
        (lambda: attributes.remove(attributes.named("occluded")), ["proposed"] * 4),
        (lambda: proposals.remove(mine), ["proposed"] * 2),
    ]:
        clock = history.clock()
        change()
        assert ([state[0] for state in states()], history.clock() > clock + 2) == (left, True)
        history.undo()
        assert (snapshot(), Proposal.select().count()) == (before, 4)


def test_a_set_takes_over_guesses_but_no_decision_and_never_empties_the_album(library):
    photo = make_photo()
    make_face(photo, LEFT), make_face(photo, MIDDLE), make_face(photo, RIGHT, verdict="confirmed")
    before = snapshot()
    nudged = (12, 12, 60, 80)
    tied = propose("mine", photo, (nudged, 0.6), (MIDDLE, 0.1), ((405, 10, 60, 80), 0.7))
    assert states() == [("proposed", "mine", 0.6), ("proposed", "window", 0.9), ("confirmed", "window", 0.9)]
    assert (tied[0].box, tied[2].box) == (nudged, RIGHT)
    history.undo()
    assert snapshot() == before and not proposals.listing()


def test_a_new_box_in_a_complete_photo_stays_out_of_the_album(library):
    assert propose("mine", make_photo(complete=True), (LEFT, 0.99))[0].status == "doubtful"


def test_removing_a_set_keeps_what_was_judged_and_what_another_set_found(library):
    photo = make_photo()
    judged, _, _ = propose("a", photo, (LEFT, 0.9), (MIDDLE, 0.9), (RIGHT, 0.9))
    propose("b", photo, (MIDDLE, 0.2))
    review.confirm([judged.id])
    before = states()
    proposals.remove(proposals.named("a"))
    assert states() == [("confirmed", "a", 0.9), ("doubtful", "b", 0.2)]
    history.undo()
    assert states() == before and Proposal.select().count() == 4


@pytest.mark.slow
def test_proposals_and_landmarks_survive_detecting_again_and_turn_with_the_photo(library, tmp_path):
    scan(library, portrait(tmp_path / "photos/one.jpg").parent)
    photo = Photo.get()
    face, _, _ = propose("mine", photo, (ASTRONAUT_BOX, 0.8), ((400, 300, 50, 60), 0.7), ((20, 400, 50, 60), 0.1))
    Face.update(landmarks={"five": [[10, 20, 2]] * 4 + [[0, 0, 0]]}).where(Face.id == face.id).execute()
    redetection.turn(library, [photo], 1)
    boxes, scores = proposals.on_photos(proposals.named("mine"), [photo.id])[photo.id]
    assert scores.tolist() == [0.8, 0.7, 0.1] and boxes[1].tolist() == [152, 400, 60, 50]
    assert Face.get_by_id(face.id).landmarks["five"][3:] == [[492, 10, 2], [0, 0, 0]]


def test_in_a_mirror_left_and_right_landmarks_change_places(library):
    marks = [[10, 10, 2], [30, 10, 1], [20, 20, 2], [12, 30, 2], [0, 0, 0]]
    face = make_face(make_photo(), landmark_guesses={"five": marks})
    mirror = in_pixels(orientation_matrix(2), (100, 100), (100, 100))
    mirrored = faces.carried(face, mirror)["landmark_guesses"]["five"]
    assert mirrored == [[70, 10, 1], [90, 10, 2], [80, 20, 2], [0, 0, 0], [88, 30, 2]]


def test_moving_the_three_points_carries_stored_landmarks_along(library):
    three = np.array(ASTRONAUT_POINTS, float)
    marks = faces.stored_landmarks(np.column_stack([IBUG68.shape.implied_by(three[None])[0], np.full(68, 2)]))
    face = make_face(make_photo(), ASTRONAUT_BOX, points=ASTRONAUT_POINTS, landmarks={"ibug68": marks})
    marking.move_points(face, three + np.array([7, 3]))
    assert np.allclose(Face.get().landmarks["ibug68"], np.add(marks, (7, 3, 0)), atol=0.02)


def test_a_files_scheme_is_adopted_once_and_replaces_only_the_default(library):
    assert schemes.current() == THREE
    with history.decision("Imported") as made:
        first, second, again = (schemes.adopt(made, names) for names in (["a", "b"], ["c", "d"], ["a", "b"]))
        assert schemes.adopt(made, FIVE.point_names) == FIVE
    assert (first.name, second.name) == ("2 points", "2 points (2)") and schemes.current() == first == again
    history.undo()
    assert schemes.current() == THREE
    for name, points, reason in (("Five", "ab", "already"), ("x", "aa", "of its own"), ("x", "", "from 1")):
        with pytest.raises(UserError, match=reason):
            schemes.define(name, list(points))


def test_attributes_are_set_filtered_removed_and_undone(library):
    photo = make_photo()
    one, two, three = (make_face(photo, box).id for box in (LEFT, MIDDLE, RIGHT))
    attributes.define('hat "on".x')
    attributes.define("pose", ["frontal", "profile"])
    attributes.assign([one, two], *attributes.parse("pose=profile"))
    attributes.assign([two], *attributes.parse('hat "on".x=yes'))

    def having(text):
        return list(Face.select(Face.id).where(attributes.condition(text)).order_by(Face.id).scalars())

    assert (having("pose=profile"), having("pose="), having('hat "on".x=no')) == ([one, two], [three], [one, three])
    assert {face.status for face in Face.select()} == {"proposed"}
    before = snapshot()
    attributes.remove(attributes.named("Pose"))
    assert [face.attributes for face in Face.select().order_by(Face.id)] == [None, {'hat "on".x': True}, None]
    history.undo()
    assert snapshot() == before
    with pytest.raises(UserError, match="frontal, profile"):
        attributes.parse("pose=sideways")


def test_a_files_values_define_and_extend_attributes(library):
    with history.decision("Imported") as made:
        attributes.define_from(made, [{"blur": True, "age": 30}, {"blur": False, "age": 1}])
        assert {one.name: one.choices for one in attributes.listing()} == {"blur": None, "age": [30, 1]}
        attributes.define_from(made, [{"blur": "heavy", "age": 30}])
    assert {one.name: one.choices for one in attributes.listing()} == {"blur": [True, False, "heavy"], "age": [30, 1]}
    assert [[option.key for option in own] for own in attributes.options().values()] == [["1", "2", "3"], ["4", "5"]]


def test_review_shows_a_set_by_its_scores_and_where_it_disagrees(library, client):
    photo, uncovered = make_photo(), make_photo()
    missed = make_face(photo, (10, 200, 60, 80), verdict="confirmed")
    make_face(uncovered, verdict="confirmed"), make_face(uncovered, LEFT)
    both, only_a, _ = propose("a", photo, (LEFT, 0.9), (MIDDLE, 0.6), (RIGHT, 0.2))
    _, _, only_b = propose("b", photo, (LEFT, 0.55), (MIDDLE, 0.1), (RIGHT, 0.8))

    def shown(query):
        return {int(found) for found in re.findall(r'data-face="(\d+)"', client.get(f"/review?{query}").text)}

    assert shown("set=a") == {only_b.id, only_a.id, both.id}
    assert shown("set=b&min_score=0.5") == {both.id, only_b.id}
    assert shown("set=a&against=b") == {only_b.id, only_a.id}
    review.confirm([both.id, only_b.id])
    assert shown("set=a&against=confirmed") == {only_a.id}
    assert shown("set=a&against=confirmed&state=confirmed") == {only_b.id, missed.id}
    assert client.get("/review?set=c").status_code == 404


def test_placed_landmarks_teach_the_proposals(library, tmp_path):
    chin_and_ear = [[222, 175, 2], [0, 0, 0]]
    made = [
        make_face(photo_on_disk(portrait(tmp_path / f"{n}.jpg", n)), ASTRONAUT_BOX, points=ASTRONAUT_POINTS)
        for n in range(6)
    ]
    assert run(library, "scheme", "add", "own", "chin", "ear").exit_code == 0
    scheme = schemes.current()
    assert landmarks.shown(library, made[0], scheme).landmarks[:, 2].tolist() == [0, 0]
    landmarks.place(made[0], scheme, chin_and_ear)
    assert "at least 3 faces" in run(library, "train", "landmarks").stderr
    assert np.allclose(landmarks.shown(library, made[1], scheme).landmarks, chin_and_ear)
    Face.update(points=np.add(ASTRONAUT_POINTS, 2).tolist()).where(Face.id == made[4].id).execute()  # it is held out
    for face in made[1:5]:
        landmarks.place(face, scheme, chin_and_ear)
    assert landmarks.next_face(made[1], scheme) == made[5] and Face.get_by_id(made[1].id).status == "confirmed"
    for _ in range(2):
        assert "Learned the landmarks" in run(library, "train", "landmarks").stdout
    assert len(list(library.models.glob("landmarks-*.npz"))) == 1
    made[5].points = np.add(ASTRONAUT_POINTS, 3).tolist()
    assert np.allclose(landmarks.shown(library, made[5], scheme).landmarks, chin_and_ear, atol=1.5)
    for bad in ([1, 2, 3], [[1, 2, 5], [0, 0, 0]], [[np.nan, 2, 2], [0, 0, 0]]):
        with pytest.raises(UserError):
            landmarks.place(made[5], scheme, bad)


ON_ANN, ON_NOTHING = (10, 9, 24, 24), (60, 40, 24, 24)


@pytest.fixture
def portrait_of_ann(library, tmp_path, monkeypatch):
    """A photo that is in the library, in which the detector will find one face once it is asked to."""
    stand_in_for_the_models(monkeypatch)
    draw(tmp_path / "photos/a.png", 0, [1])
    scan(library, tmp_path / "photos", detector="none")
    Face.delete().execute()  # the stand-in finds faces under any name
    return Photo.get()


@pytest.mark.parametrize("detected_first", [True, False])
def test_a_higher_threshold_leaves_the_faces_that_the_detector_found(library, portrait_of_ann, detected_first):
    if detected_first:
        scan(library, detector="yunet")
    propose("mine", portrait_of_ann, (ON_ANN, 0.6), (ON_NOTHING, 0.6))
    scan(library, detector="yunet")
    proposals.set_threshold(proposals.named("mine"), 0.7)
    assert (states(), Face.get(Face.live == 1).x) == ([("proposed", "yunet", 0.9), ("doubtful", "mine", 0.6)], 9)
    proposals.set_threshold(proposals.named("mine"), 0.5)
    faces.turn_photo(history.Changes(), portrait_of_ann, 2)
    proposals.remove(proposals.named("mine"))
    assert [(face.source, face.box) for face in Face.select()] == [("yunet", (87, 40, 24, 24))]


@pytest.mark.parametrize("change", ["remove", "import again", "undo and redo"])
def test_going_back_after_a_scan_doubles_no_face(library, portrait_of_ann, change):
    propose("mine", portrait_of_ann, (ON_ANN, 0.6))
    {
        "remove": lambda: proposals.remove(proposals.named("mine")),
        "import again": lambda: propose("mine", portrait_of_ann),
        "undo and redo": history.undo,
    }[change]()
    scan(library, detector="yunet")
    assert states() == [("proposed", "yunet", 0.9)]
    history.redo() if change == "undo and redo" else history.undo()
    assert states() == [("proposed", "mine", 0.6)]
    scan(library)
    history.undo()  # the first import, beneath which the detector has now found the face
    scan(library)
    assert states() == [("proposed", "yunet", 0.9)]


def test_going_back_is_refused_where_someone_has_used_the_face_that_a_scan_found(library, portrait_of_ann):
    propose("mine", portrait_of_ann, (ON_ANN, 0.6))
    proposals.remove(proposals.named("mine"))
    removal = history.latest("done")
    scan(library, detector="yunet")
    review.confirm([Face.get().id])
    with pytest.raises(ConflictError):
        history.undo(removal.id)
    assert states() == [("confirmed", "yunet", 0.9)]


def test_a_definition_cannot_be_undone_while_faces_use_it(library):
    face = make_face(make_photo(), ASTRONAUT_BOX, points=ASTRONAUT_POINTS)
    for define, use in [
        (lambda: attributes.define("hat"), lambda: attributes.assign([face.id], attributes.named("hat"), True)),
        (lambda: schemes.define("own", ["chin"]), lambda: landmarks.place(face, schemes.current(), [[222, 175, 2]])),
    ]:
        define()
        definition = history.latest("done")
        use()
        with pytest.raises(ConflictError):
            history.undo(definition.id)
        history.undo()
        assert history.undo() == definition
