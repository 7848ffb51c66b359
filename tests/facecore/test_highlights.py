import numpy as np
import pytest

from facecore.highlights import best_of, face_brightness, merit


def pictures(count):
    return np.random.default_rng(0).uniform(0, 255, (count, 24, 24))


def test_the_choice_is_spread_over_the_years_although_one_year_has_the_best_photos():
    days = np.concatenate([np.arange(10) * 365.0, 3650 + np.arange(200)])
    merits = np.concatenate([np.full(10, 0.6), np.full(200, 0.9)])
    assert len(set(days[best_of(merits, days, pictures(210), 10)] // 365)) >= 9


def test_repeats_and_poor_faces_are_left_out_even_if_that_leaves_too_few():
    thumbnails = pictures(6)
    thumbnails[1] = thumbnails[0] * 0.8 + 10  # a darker print of the same picture, undated
    thumbnails[2] = thumbnails[3] = (thumbnails[0] + thumbnails[2]) / 2  # the same scene: a minute on, and a year on
    days = np.array([0, np.nan, 1 / 1440, 365, 700, np.nan])
    assert sorted(best_of(np.array([0.9, 0.8, 0.8, 0.8, 0.1, 0.7]), days, thumbnails, 6)) == [0, 3, 5]
    assert not len(best_of(np.zeros(0), np.zeros(0), pictures(0), 6))


def test_a_dark_small_or_unclear_face_has_less_merit():
    good, *worse = merit(*np.array([[1, 300, 0.4, 120], [1, 300, 0.4, 20], [1, 40, 0.05, 120], [0.3, 300, 0.4, 120]]).T)
    assert good == 1 and max(worse) < 0.4


def test_brightness_is_measured_under_the_box():
    thumbnails = np.zeros((2, 24, 24))
    thumbnails[:, :6, 12:] = 200
    boxes = np.array([[0.6, 0.1, 0.01, 0.01], [0.25, 0, 0.5, 0.25]])
    assert face_brightness(thumbnails, boxes) == pytest.approx([200, 100], abs=0.01)
