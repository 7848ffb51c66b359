import numpy as np

from facecore.arrays import unit
from facecore.grouping.chances import choices
from facecore.grouping.faces import ALONE
from facecore.grouping.prototypes import Prototypes
from tests.facecore.test_grouping import SCORER, album, summarised


def known(vectors, people):
    return Prototypes(np.unique(people), summarised(vectors).pooled(people))


def test_a_face_does_not_vouch_for_its_own_name():
    vectors, people = album([8, 8, 1, 1])
    filed = np.array([0] * 8 + [0] + [1] * 7 + [2, 1])
    found = choices(summarised(vectors), filed, known(vectors, filed), SCORER)
    assert found.people[:16, 0].tolist() == people[:16].tolist()
    assert found.chance_of(people)[:16].min() > 0.9
    assert found.chance_of(filed)[[8, 16, 17]].max() < 0.05


def test_a_face_between_two_people_is_sure_of_neither():
    vectors, people = album([8, 8], noise=0.5)
    between = summarised(unit(vectors.mean(axis=0, keepdims=True)))
    found = choices(between, np.array([ALONE]), known(vectors, people), SCORER)
    assert found.log_odds[0, :2].min() > 3
    assert 0.1 < found.chances[0, 1] <= found.chances[0, 0] < 0.9
    assert found.people[0, 2:].tolist() == [ALONE, ALONE]
