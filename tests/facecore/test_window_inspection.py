import numpy as np
from skimage import data

from facecore.detectors.window import WindowDetector
from facecore.detectors.window.detector import inspect
from facecore.picture import Picture


def test_the_stages_lead_to_the_detectors_own_result():
    detector, picture = WindowDetector.starter(), Picture.of(data.astronaut())
    stages = inspect(detector, picture)
    assert np.array_equal(stages.faces[0], detector.find(picture)[0])
    assert (stages.windows[1] >= detector.threshold).sum() > (stages.faces[1] >= detector.threshold).sum() == 1
    best = max(stages.levels, key=lambda level: level.scores.max(initial=0))
    y, x = np.array(np.unravel_index(np.nanargmax(best.response()), best.grey.shape)) * 512 / len(best.grey)
    assert 80 < best.face_height < 150 and np.hypot(x - 224, y - 120) < 25


def test_a_photo_smaller_than_a_window_has_no_levels():
    stages = inspect(WindowDetector.starter(), Picture.of(np.zeros((8, 8), np.uint8)))
    assert stages.levels == [] and len(stages.windows[0]) == len(stages.faces[0]) == 0
