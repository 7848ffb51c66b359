import numpy as np
import pytest
from skimage import data

from facecore import scheme_regressor
from facecore.picture import Picture
from facecore.scheme_regressor import MarkedFaces, SchemeRegressor, errors
from facecore.schemes import FIVE, IBUG68, THREE, VISIBLE, Scheme, Shape
from facecore.training import TooLittleDataError
from facecore.work import finish
from scripts.train_ibug_shape import marked_faces
from tests.support import DATA, needs_photos

POINTS = np.array([[[195.0, 101], [255, 104], [225, 126]]])


def visible(points):
    return np.column_stack([points, np.full(len(points), VISIBLE)])


@pytest.mark.parametrize("scheme", [THREE, FIVE, IBUG68])
def test_a_built_in_scheme_is_symmetric_and_gives_its_three_points_back(scheme):
    assert Scheme.named(list(scheme.point_names)) is scheme
    assert np.allclose(scheme.shape.rest[scheme.mirror_order] * (-1, 1), scheme.shape.rest, atol=1e-3)
    (points,) = scheme.shape.implied_by(POINTS)
    for order in (slice(None), scheme.mirror_order):  # some data sets start from the person's own left
        assert np.allclose(scheme.three_points(visible(points[order])), POINTS[0], atol=2.5)
    assert scheme.three_points(np.zeros((len(scheme), 3))) is None


def test_dlibs_five_points_are_not_taken_for_eyes_nose_and_mouth():
    eye_corners_and_nose = np.array([[255.0, 104], [237, 103], [195, 101], [213, 102], [225, 133]])
    assert Scheme.named("01234").three_points(visible(eye_corners_and_nose)) is None


def test_own_names_say_what_mirrors_and_what_is_known():
    own = Scheme.named(["chin", "Left ear", "nose_tip", "Right ear"])
    assert (own.mirror_order, own.anchors) == ([0, 3, 2, 1], None)
    assert np.isfinite(own.shape.rest[:, 0]).tolist() == [False, False, True, False]
    assert Scheme.named(["a", "b"]).mirror_order is Scheme.named(["left ear", "chin"]).mirror_order is None


def test_moving_three_points_carries_the_rest_along():
    points = IBUG68.shape.implied_by(POINTS)
    points[0, 8] += (4, 9)  # a long chin
    turn = 2 * np.array([[0.8, 0.6], [-0.6, 0.8]])
    assert np.allclose(IBUG68.shape.carried(points, POINTS, POINTS @ turn + 5), points @ turn + 5)
    turned_head = POINTS + np.array([[0, 0], [0, 0], [10, 0]])
    carried = IBUG68.shape.carried(points, POINTS, turned_head)
    assert np.allclose(carried[:, IBUG68.anchors], turned_head)
    assert carried[0, 33, 0] - points[0, 33, 0] > 5 > -5 > carried[0, 2, 0] - points[0, 2, 0]  # nostrils, cheek


def test_one_face_teaches_the_shape_of_an_own_scheme():
    marked = np.array([[[222.0, 175], [np.nan, np.nan]]])
    implied = Shape.unknown(2).fitted(POINTS, marked).implied_by(POINTS + 50)
    assert np.allclose(implied, marked + 50, equal_nan=True)


def test_it_learns_an_own_scheme_with_absent_points_and_survives_storing():
    picture, truth = Picture.of(data.astronaut()), np.array([[[222.0, 175], [204, 141], [np.nan, np.nan]]])
    scheme, marked = Scheme.named(["chin", "dimple", "ear"]), MarkedFaces(lambda: picture, POINTS, truth)
    learned = SchemeRegressor.from_arrays(finish(scheme_regressor.train(scheme, [marked] * 3)).arrays())
    off = POINTS + np.array([[3, -2], [2, 3], [-2, 2]])
    found, unseeing = (model.points_in(picture, off) for model in (learned, SchemeRegressor.of_shape(learned.shape)))
    assert errors(found, truth, POINTS) < errors(unseeing, truth, POINTS) / 2
    assert np.isnan(found[0, 2]).all() and learned.points_in(picture, POINTS[:0]).shape == (0, 3, 2)
    with pytest.raises(TooLittleDataError):
        finish(scheme_regressor.train(scheme, [marked]))


@pytest.mark.slow
@needs_photos
def test_the_error_falls_as_faces_are_added():
    faces = marked_faces(DATA)
    models = [finish(scheme_regressor.train(IBUG68, faces[:count])) for count in (3, 12)]
    usual, few, more = (
        np.mean([errors(model.points_in(face.open(), face.three), face.points, face.three) for face in faces[-30:]])
        for model in (SchemeRegressor.of_shape(IBUG68.shape), *models)
    )
    assert more < min(few, usual)
