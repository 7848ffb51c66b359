import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from skimage import data

from facecore import landmarks
from facecore.detectors.window import (
    ALGORITHMS,
    PUBLISHED,
    Settings,
    WindowDetector,
    corrected,
    detector,
    oval_mask,
    rejection,
    train,
)
from facecore.detectors.window.network import Network, Samples
from facecore.geometry import iou
from facecore.metrics import detection_curve, match
from facecore.patches import cell_map
from facecore.picture import Picture
from facecore.training import TooLittleDataError
from facecore.work import finish
from tests.collages import examples
from tests.support import ROOT

ASTRONAUT_FACE = np.array([[180.0, 64, 88, 112]])
SMALL = Settings(from_starter=False, networks=1, hidden=16, rounds=1)


def sure_faces(model, pixels):
    found = model.detect(Picture.of(pixels))
    return found[found.scores >= model.threshold]


def curve(model, photos):
    return detection_curve([match(photo.boxes, *model.find(photo.open())) for photo in photos])


@pytest.fixture(scope="module")
def trained():
    return finish(train(examples(range(30)), SMALL))


def test_the_starter_finds_the_astronaut_and_nothing_else():
    found = sure_faces(WindowDetector.starter(), data.astronaut())
    assert len(found) == 1
    assert iou(found.boxes, ASTRONAUT_FACE)[0, 0] > 0.7


@pytest.mark.parametrize("name", ["coffee", "rocket", "brick", "page"])
def test_the_starter_finds_no_face_where_there_is_none(name):
    assert len(sure_faces(WindowDetector.starter(), getattr(data, name)())) == 0


def test_a_face_that_fills_a_24_megapixel_photo_is_found():
    head = Image.fromarray(data.astronaut()[60:180, 135:315])
    found = WindowDetector.starter().detect(Picture((6000, 4000), lambda scale: head.resize((1800, 1200))))
    assert iou(found.boxes[:1], (ASTRONAUT_FACE - [135, 60, 0, 0]) * 6000 / 180)[0, 0] > 0.6


def test_a_crowd_of_small_faces_gets_a_box_each():
    head = np.asarray(Image.fromarray(data.astronaut()[40:200, 160:288]).resize((40, 50), Image.Resampling.LANCZOS))
    assert len(sure_faces(WindowDetector.starter(), np.tile(head, (5, 8, 1)))) == 40


@pytest.mark.parametrize("shape", [(1, 1), (13, 900), (15, 15), (60, 60)])
def test_tiny_and_flat_pictures_have_no_faces(shape):
    assert len(WindowDetector.starter().detect(Picture.of(np.full(shape, 128, np.uint8)))) == 0


def test_the_scan_settings_decide_which_sizes_are_found():
    starter, head = WindowDetector.starter(), data.astronaut()[:256, 100:356]

    def count(**changes):
        return len(sure_faces(replace(starter, settings=replace(starter.settings, **changes)), head))

    assert (count(levels=3), count(start_level=5), count(start_level=10)) == (0, 1, 0)
    assert count(merge=False) > 1
    assert count(rejection=False, start_level=4) == 1


def test_the_shipped_models_are_small():
    assert detector.STARTER.stat().st_size + landmarks.STARTER.stat().st_size < 2_000_000


def test_detection_loads_no_heavy_library():
    code = "import sys, facecore.detectors.window; sys.exit(bool({'scipy', 'skimage', 'sklearn'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_correction_removes_a_slope_of_light_and_leaves_flat_windows_flat():
    window = np.random.default_rng(0).uniform(0, 100, (1, 27, 18))
    relit = 0.5 * window + 3 * np.arange(18) + np.arange(27)[:, None]
    assert np.allclose(corrected(window), corrected(relit), atol=1e-4)
    assert (corrected(window).max(), corrected(window)[0][~oval_mask(18, 27)].max()) == (1, 0)
    assert corrected(np.full((1, 27, 18), 90.0)).max() < 0.01


def test_training_windows_have_the_features_that_the_scan_sees():
    grey = data.camera()[:80, 200:280].astype(np.float32)
    scanned = cell_map(grey)[3 : 3 + rejection.ROWS, 3 : 3 + rejection.COLUMNS].ravel() - rejection.MEAN_CELL
    window = grey[8 : 8 + rejection.SIZE[1], 8 : 8 + rejection.SIZE[0]]
    assert np.abs(rejection.describe(window[None])[0] - scanned).mean() < 0.005


def rings(count=600):
    features = np.random.default_rng(0).normal(size=(count, 2)).astype(np.float32)
    return Samples(features, np.hypot(*features.T) < 1.1, features[:, [0, 1, 0]] / 2, np.arange(count) % 10 == 0)


@pytest.mark.parametrize("units", ["relu", "tanh"])
def test_the_gradient_is_the_slope_of_the_loss(units):
    network, samples, batch = Network.random(2, 5, units, np.random.default_rng(1)), rings(), np.arange(50)
    network.weights = [array.astype(float) for array in network.weights]
    loss, slopes = network.gradients(samples, batch)
    for array, slope in zip(network.weights, slopes, strict=True):
        array.flat[0] += 1e-6
        assert (network.gradients(samples, batch)[0] - loss) / 1e-6 == pytest.approx(slope.flat[0], abs=1e-4)
        array.flat[0] -= 1e-6


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_algorithm_learns_what_no_line_separates(algorithm):
    random, samples = np.random.default_rng(0), rings()
    network = Network.random(2, 25, "relu", random)
    list(network.learn(samples, algorithm, 200, random, None))
    assert np.mean((network(samples.features)[:, 0] > 0) == samples.is_face) > 0.9


def test_a_model_trained_from_nothing_finds_new_faces(trained):
    assert curve(trained, examples(range(50, 70))).recall_within(0.3) >= 0.8
    assert trained.hardest.shape[1:] == (SMALL.height, SMALL.width) and len(trained.hardest) > 10


def test_bootstrapping_removes_false_boxes(trained):
    without = finish(train(examples(range(30)), replace(SMALL, rounds=0)))
    scene = data.gravel()
    assert len(sure_faces(trained, scene)) < len(sure_faces(without, scene))


def test_the_seed_decides_the_model(trained, tmp_path):
    again, other = (finish(train(examples(range(30)), SMALL, seed)) for seed in (0, 1))
    assert np.array_equal(again.networks[0].weights[0], trained.networks[0].weights[0])
    assert not np.array_equal(other.networks[0].weights[0], trained.networks[0].weights[0])


def test_a_saved_model_answers_as_before(trained, tmp_path):
    trained.save(tmp_path / "model.npz")
    loaded, picture = WindowDetector.load(tmp_path / "model.npz"), examples([60])[0].open()
    assert loaded.settings == SMALL
    assert np.array_equal(loaded.detect(picture).scores, trained.detect(picture).scores)


def test_the_published_recipe_trains_and_scans():
    model = finish(train(examples(range(30)), replace(PUBLISHED, epochs=20)))
    assert model.networks[0].weights[0].shape == (oval_mask(18, 27).sum(), 25)
    assert curve(model, examples(range(50, 60))).at(0.75)[0] >= 0.7


def test_rejected_boxes_teach_the_starter_without_completed_photos():
    astronaut, starter = Picture.of(data.astronaut()), WindowDetector.starter()
    before = starter.networks[0].weights[0].copy()
    photos = examples(range(12), complete=False)
    unwanted = replace(photos[0], open=lambda: astronaut, boxes=np.empty((0, 4)), points=np.empty((0, 3, 2)))
    model = finish(train([*photos, replace(unwanted, rejected=ASTRONAUT_FACE.repeat(10, axis=0))]))
    assert model.find(astronaut)[1].max(initial=0) < starter.find(astronaut)[1].max() - 0.01
    assert curve(model, examples(range(50, 60))).at(model.threshold) == (1, 0)
    assert np.array_equal(starter.networks[0].weights[0], before)


def test_too_little_data_says_what_to_annotate():
    with pytest.raises(TooLittleDataError, match=r"confirm at least 6 more.*mark 3 more photos as complete"):
        finish(train(examples(range(4), complete=False)))


def test_progress_rises_and_reports_the_loss():
    steps = []
    finish(train(examples(range(10)), SMALL), steps.append)
    done = [step.done for step in steps]
    assert np.diff(done).min() > -1e-9 and done[-1] == pytest.approx(1)
    assert sum(step.loss is not None for step in steps) == 2 * SMALL.epochs
