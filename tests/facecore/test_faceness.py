from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps

from facecore.detectors.faceness import PUBLISHED, FacenessDetector, Settings, train
from facecore.detectors.faceness.colour import chroma, has_colour
from facecore.metrics import detection_curve, match
from facecore.picture import Picture
from facecore.training import TooLittleDataError
from facecore.work import finish
from tests.builders import astronaut
from tests.collages import SIDE, collage, examples

QUICK = Settings(longest_side=SIDE, start_level=3, components=40, bootstrap_rounds=1, false_per_photo=0.3)
UNSEEN = range(60, 80)


@pytest.fixture(scope="module")
def detector():
    return finish(train(examples(range(50)), QUICK))


def score(detector, change=lambda image, box: image):
    photos = []
    for image, box in map(collage, UNSEEN):
        found = detector.detect(Picture.of(change(image, box)))
        photos.append(match(np.array([box]), found.boxes, found.scores))
    return detection_curve(photos).at(detector.threshold)


@pytest.mark.slow
def test_it_finds_unseen_faces_at_the_threshold_it_learned(detector):
    recall, false_per_photo = score(detector)
    assert recall >= 0.85
    assert false_per_photo <= 1


def test_scanning_at_a_tilt_finds_leaning_faces(detector):
    def lean(image, box):
        return image.rotate(28, Image.Resampling.BILINEAR, center=(box[0] + box[2] / 2, box[1] + box[3] / 2))

    assert score(detector, lean)[0] > score(detector.with_settings(tilt=0.0), lean)[0] + 0.2


def test_neighbours_stay_two_faces(detector):
    pair = Image.new("L", (SIDE, SIDE), 128)
    for place, (image, (x, y, _, _)) in enumerate(map(collage, (60, 61))):
        pair.paste(image.crop((x - 4, y + 1, x + 40, y + 45)), (12 + 44 * place, 30))
    found = detector.detect(Picture.of(pair))[:2]
    assert np.sort(found.boxes[:, 0] + found.boxes[:, 2] / 2) == pytest.approx([34, 78], abs=6)


def test_stripes_do_not_outscore_faces(detector):
    usual = np.median([detector.detect(example.open()).scores[0] for example in examples(UNSEEN[:5])])
    for period in (5, 8, 13, 21):
        stripes = np.tile(127 + 120 * np.sin(np.arange(SIDE) * 2 * np.pi / period)[:, None], SIDE).astype(np.uint8)
        assert (detector.detect(Picture.of(stripes)).scores < usual).all()


@pytest.mark.parametrize("size", [(1, 1), (900, 2), (3, 500), (64, 64)])
def test_blank_and_odd_photos_hold_no_faces(detector, size):
    picture = Picture.of(Image.new("RGB", size))
    assert (detector.detect(picture).scores < detector.threshold).all()
    assert detector.maps(picture).combined.max() < detector.threshold


@pytest.mark.slow
def test_unfinished_photos_are_enough_to_learn_from():
    assert score(finish(train(examples(range(50), complete=False), QUICK)))[0] >= 0.5


def test_too_few_faces_are_refused():
    with pytest.raises(TooLittleDataError, match="at least 10 confirmed faces"):
        finish(train(examples(range(3))))


@pytest.mark.parametrize("settings", [QUICK, replace(PUBLISHED, longest_side=SIDE, window_width=16, blur=1.0, step=2)])
def test_a_seed_gives_one_model_which_survives_its_file(settings, tmp_path):
    first, second = (finish(train(examples(range(12)), settings, seed=3)) for _ in range(2))
    second.save(tmp_path / "model.npz")
    loaded, picture = FacenessDetector.load(tmp_path / "model.npz"), examples([1])[0].open()
    assert (loaded.settings, loaded.threshold) == (settings, first.threshold)
    assert len(first.detect(picture))
    np.testing.assert_allclose(loaded.detect(picture).boxes, first.detect(picture).boxes)


def test_colour_drops_out_for_grey_and_sepia_prints():
    grey = astronaut().convert("L")
    assert has_colour(astronaut())
    assert not has_colour(grey.convert("RGB"))
    assert not has_colour(ImageOps.colorize(grey, "#20140a", "#fff4dc", "#a07850"))


def test_darker_skin_keeps_its_colour():
    def shift(even_lighting):
        light, dark = (Image.new("RGB", (8, 8), colour) for colour in ((225, 170, 140), (90, 68, 56)))
        return np.linalg.norm(chroma(light, even_lighting)[0, 0] - chroma(dark, even_lighting)[0, 0])

    assert shift(even_lighting=True) < 3 < shift(even_lighting=False) / 3
