import numpy as np
import pytest
from PIL import ImageFilter, ImageOps

from facecore import baselines
from facecore.alignment import boxes_from_points, points_from_boxes
from facecore.arrays import unit
from facecore.detections import Detections
from facecore.embedders.eigenfaces import DIMENSIONS, Eigenfaces
from facecore.embedders.face_space import face_space
from facecore.metrics import grouping_scores
from facecore.picture import Picture
from tests.builders import ASTRONAUT_POINTS, astronaut
from tests.collages import collage

POINTS = np.array([ASTRONAUT_POINTS], float)


def vector(image, points=POINTS):
    faces = Detections(boxes_from_points(points), np.ones(1), points)
    return Eigenfaces().describe(Picture.of(image), faces).vectors[0]


def test_light_blur_and_mirroring_matter_less_than_who_it_is():
    own = vector(astronaut())
    dim = astronaut().point(lambda value: 0.4 * value).filter(ImageFilter.GaussianBlur(1.5))
    strangers = [vector(image, points_from_boxes(np.array([box]))) for image, box in map(collage, range(10))]
    assert own @ vector(dim) > 0.7
    assert own @ vector(ImageOps.mirror(astronaut()), POINTS[:, [1, 0, 2]] * [-1, 1] + [512, 0]) > 0.97
    assert max(own @ stranger for stranger in strangers) < 0.3


def test_a_photo_without_faces_and_a_face_outside_the_photo():
    assert Eigenfaces().describe(Picture.of(astronaut()), Detections.none()).vectors.shape == (0, DIMENSIONS)
    assert np.linalg.norm(vector(astronaut(), POINTS + 2000)) == pytest.approx(1)


def album(people, each, light=0.0):
    """Vectors that differ by person, by chance, and along two directions of lighting."""
    random, who = np.random.default_rng(0), np.repeat(np.arange(people), each)
    vectors = unit(random.normal(size=(people, 64)))[who] + 0.5 * unit(random.normal(size=(len(who), 64)))
    vectors[:, :2] += light * random.normal(size=(len(who), 2))
    return unit(vectors), who


def space_of(vectors, names):
    return face_space(vectors, names, vectors[names >= 0], names[names >= 0])


def separation(vectors, who):
    cosines, same = vectors @ vectors.T, who[:, None] == who
    return (cosines[same].mean() - cosines[~same].mean()) / cosines[~same].std()


def test_names_sharpen_the_space_even_for_people_without_one():
    vectors, who = album(20, 10, light=1.5)
    unnamed = who >= 10
    before, after = (
        separation(space_of(vectors, names).project(vectors[unnamed]), who[unnamed])
        for names in (np.full(len(who), -1), np.where(unnamed, -1, who))
    )
    assert after > 1.3 * before


def test_an_album_of_one_person_stays_one_person():
    vectors, _ = album(1, 600)
    projected = space_of(vectors, np.full(600, -1)).project(vectors)
    assert (projected @ projected.T).mean() > 0.7


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_nearly_empty_library_has_a_space(count):
    vectors, _ = album(3, 1)
    projected = space_of(vectors[:count], np.full(count, -1)).project(vectors)
    assert np.linalg.norm(projected, axis=1) == pytest.approx(1)


def test_the_published_groupings_recover_clear_groups():
    vectors, who = album(4, 10)
    spectral = baselines.spectral_groups(baselines.gaussian_similarity(vectors), 4)
    assert grouping_scores(who, spectral).f == grouping_scores(who, baselines.kmeans_groups(vectors, 4)).f == 1
