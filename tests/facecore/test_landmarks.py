import numpy as np
import pytest
from PIL import Image
from skimage import data

from facecore.landmarks import LandmarkRegressor
from facecore.picture import Picture
from facecore.training import Example
from facecore.work import finish

BOX = np.array([[180.0, 64, 88, 112]])
POINTS = np.array([[[195.0, 101], [255, 104], [225, 126]]])


def error(found, truth):
    return np.linalg.norm(found - truth, axis=2).mean() / 60  # in outer-eye distances


@pytest.mark.parametrize("degrees", [-15, 0, 15])
def test_the_points_follow_a_tilted_face(degrees):
    centre = np.array([224, 120])
    turned = Image.fromarray(data.astronaut()).rotate(degrees, Image.Resampling.BICUBIC, center=tuple(centre))
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    truth = (POINTS - centre) @ np.array([[cos, -sin], [sin, cos]]) + centre
    assert error(LandmarkRegressor.starter().points_in(Picture.of(turned), BOX + 4), truth) < 0.06


def test_clicked_points_teach_it():
    picture, habit = Picture.of(data.astronaut()), POINTS + np.array([[0, 0], [0, 0], [0, 9]])
    taught = finish(LandmarkRegressor.starter().adapting([Example(lambda: picture, BOX, habit)] * 10))
    before, after = (model.points_in(picture, BOX) for model in (LandmarkRegressor.starter(), taught))
    assert error(after, habit) < error(before, habit) / 2


def test_without_enough_points_it_stays_the_starter():
    unknown = Example(lambda: Picture.of(data.astronaut()), BOX, np.full((1, 3, 2), np.nan))
    assert finish(LandmarkRegressor.starter().adapting([unknown] * 20)) is LandmarkRegressor.starter()


def test_boxes_without_a_face_or_over_the_edge_get_points_near_them():
    boxes = np.array([[-30.0, -30, 60, 80], [500, 380, 200, 200], [50, 50, 1, 1]])
    points = LandmarkRegressor.starter().points_in(Picture.of(data.coffee()), boxes)
    assert (np.abs(points - (boxes[:, :2] + boxes[:, 2:] / 2)[:, None]) < boxes[:, None, 2:]).all()
