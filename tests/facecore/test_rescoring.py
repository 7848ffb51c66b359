from dataclasses import replace

import numpy as np
import pytest

from facecore.alignment import points_from_boxes
from facecore.detections import Detections
from facecore.detectors import Detector, rescoring
from facecore.training import TooLittleDataError
from facecore.work import finish
from tests.collages import examples

CORNER = np.array([[0.0, 0, 16, 20]])


class Credulous(Detector):
    """Takes the corner of every photo for a face, and is less sure of the real one."""

    name, threshold = "credulous", 0.7

    def __init__(self, photos):
        self.faces = {photo.open().resized(1).tobytes(): photo.boxes for photo in photos}

    def detect(self, picture):
        boxes = np.vstack([CORNER, self.faces[picture.resized(1).tobytes()]])
        return Detections(boxes, np.array([0.75, 0.65]), points_from_boxes(boxes))


def test_rejections_and_confirmations_put_the_scores_right(tmp_path):
    photos = [replace(photo, rejected=CORNER) for photo in examples(range(30), complete=False)]
    detector = Credulous(photos)
    finish(rescoring.train(photos[:20], detector)).save(tmp_path / "model.npz")
    rescored = rescoring.Rescored.load(tmp_path / "model.npz", detector)
    for photo in photos[20:]:
        found = rescored.detect(photo.open())
        assert np.array_equal(found[found.scores >= rescored.threshold].boxes, photo.boxes)


def test_boxes_that_nobody_judged_are_not_taken_for_rejections():
    photos = examples(range(10), complete=False)
    with pytest.raises(TooLittleDataError, match="have 10 and 0"):
        finish(rescoring.train(photos, Credulous(photos)))
