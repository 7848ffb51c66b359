import numpy as np
import pytest

from facecore import tracking
from facecore.alignment import points_from_boxes
from facecore.arrays import unit
from facecore.detections import Detections
from facecore.embedders import Descriptions
from facecore.picture import Picture


class Shot(Picture):
    def cut(self, matrix, size):
        Script.cut = matrix
        return np.zeros((*size, 3), np.uint8)


SHOTS = [Shot.of(np.random.default_rng(seed).integers(0, 255, (64, 64), np.uint8)) for seed in range(2)]


def person(number):
    return unit(np.random.default_rng(number).normal(size=128))


def resembling(embedding, cosine):
    other = person(9999) - (person(9999) @ embedding) * embedding
    return cosine * embedding + np.sqrt(1 - cosine**2) * unit(other)


def face(embedding, x=0, quality=0.9, score=0.9):
    return embedding, (x, 0, 50, 60), quality, score


class Script:
    """A detector and embedder that see what `faces_at(time)` says."""

    threshold = 0.66

    def __init__(self, faces_at):
        self.faces_at, self.faces = faces_at, []

    def detect(self, picture):
        boxes = np.array([one[1] for one in self.faces], float).reshape(-1, 4)
        if picture not in SHOTS:  # the surroundings of one face
            boxes = (boxes - [*self.cut[:, 2], 0, 0]) / self.cut[0, 0]
        return Detections(boxes, np.array([one[3] for one in self.faces]), points_from_boxes(boxes))

    def describe(self, picture, faces):
        seen = [next(one for one in self.faces if np.allclose(one[1], box)) for box in faces.boxes]
        return Descriptions(np.array([one[0] for one in seen]), np.array([one[2] for one in seen]))

    def play(self, end, start=0.0, shot_at=lambda time: 0, anchors=()):
        tracker, time = tracking.Tracker(self, self, anchors=anchors), start
        while time < end:
            self.faces = self.faces_at(time)
            time += tracker.see(time, SHOTS[shot_at(time)])
        return tracker.appearances()


@pytest.mark.parametrize("arrival", [3.0, 3.01, 3.5, 3.99])
def test_two_seconds_in_view_are_enough(arrival):
    [seen] = Script(lambda time: [face(person(1))] * (arrival <= time < arrival + 2)).play(9)
    assert not seen.doubtful and arrival <= seen.spans[0][0] < seen.spans[0][1] < arrival + 2


def test_a_face_in_one_frame_is_doubtful():
    [seen] = Script(lambda time: [face(person(1))] * (time == 2)).play(5)
    assert seen.doubtful


def test_the_best_frame_is_kept_and_the_embedding_is_of_all():
    def faces_at(time):
        return [face(unit(person(1) + 0.5 * person(100 + int(time * 4))), quality=1 if time == 4 else 0.7)]

    [seen] = Script(faces_at).play(9)
    assert seen.best.time == 4 and seen.embedding @ person(1) > 0.97


def test_twins_in_view_together_stay_two():
    assert len(Script(lambda time: [face(person(1)), face(person(1), x=300)]).play(5)) == 2


def test_a_covered_face_stays_on_its_track_but_a_stranger_in_its_place_does_not():
    def faces_at(quality):
        return lambda time: [face(resembling(person(1), 0.4), quality=quality) if time > 3 else face(person(1))]

    assert len(Script(faces_at(0.2)).play(6)) == 1
    assert len(Script(faces_at(0.9)).play(6)) == 2
    assert len(Script(faces_at(0.2)).play(6, shot_at=lambda time: int(time > 3))) == 2


def test_people_who_come_and_go_for_ten_minutes_appear_once_each():
    script = Script(lambda time: [face(person(int(time) // 3 % 4))])
    parts = [track for start in range(0, 600, 20) for track in script.play(start + 20, start)]
    for seen in (script.play(600), tracking.appearances(parts)):
        assert [len(track.spans) for track in seen] == [50] * 4
        assert not tracking.overlap(seen[0].spans, seen[1].spans)


def test_unrecognisable_passers_by_are_limited_and_cost_nobody_their_place():
    def faces_at(time):
        blurred = [face(person(1000 + int(time) // 3), x=int(time) // 3 % 4 * 200, quality=0.1)]
        return (
            [face(person(1), x=2000)] * (400 < time < 402) + blurred + [face(person(int(time * 4) + 2000), 900, 1, 0.5)]
        )

    seen = Script(faces_at).play(600)
    assert len(seen) <= 1 + tracking.MOST_UNCLEAR + tracking.MOST_DOUBTFUL
    assert any(track.embedding @ person(1) > 0.99 and not track.doubtful for track in seen)


def test_a_track_through_a_known_face_says_so():
    script = Script(lambda time: [face(person(1)), face(person(2), x=300)])
    assert [track.anchor for track in script.play(5, anchors=[tracking.Anchor(7, 2.6, (305, 0, 50, 60))])] == [None, 7]
