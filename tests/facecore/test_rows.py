import json

import numpy as np
import pytest

from facecore.rows import extend_rows, find_rows
from tests.support import DATA, needs_photos

# The posed groups whose rows are beyond doubt, model-labelled: the row of each true box, from left to right.
POSED = {
    "cmu": {
        "Argentina": "01010101001", "Arsenal": "0001001001001101", "Brazil": "01001010101",
        "Colombia": "01010101010", "Ecuador": "101010101001", "England": "01010101010", "Germany": "01010101001",
        "USA": "10221021001010", "soccer": "001001010101010", "people": "010010001010", "nens": "12012012031201",
        "pace-university-double": "00000000",
    },
    "events": {
        "12_10": "1001001100100", "12_707": "1010011010010", "12_503": "212010210120120012010210102102102",
        "20_339": "000000000000", "12_196": "00000000000", "12_550": "010101101010",
    },
}  # fmt: skip


def grid(sizes, slope=0.0, bend=0.0, seed=0):
    chance = np.random.default_rng(seed)
    places = [(row, (place - size / 2) * 60) for row, size in enumerate(sizes) for place in range(size)]
    boxes = [(x, row * 70 + slope * x + bend * x**2 + chance.normal() * 6, 24, 30) for row, x in places]
    return np.array(boxes), np.array([row for row, _ in places])


@pytest.mark.parametrize("shape", [{}, {"slope": 0.15}, {"bend": 0.0006}])
def test_rows_may_slope_or_bend_and_come_in_any_order(shape):
    boxes, rows = grid([12, 11, 9, 10], **shape)
    order = np.random.default_rng(1).permutation(len(boxes))
    assert (find_rows(boxes[order]) == rows[order]).all()


@pytest.mark.parametrize(("count", "found"), [(1, 1), (3, 3), (50, 9)])
def test_the_number_of_rows_can_be_given(count, found):
    assert set(find_rows(grid([5, 4])[0], count)) == set(range(found))


def test_no_faces_one_face_equal_boxes_and_a_crowd():
    assert [find_rows(np.ones((count, 4))).tolist() for count in range(3)] == [[], [0], [0, 0]]
    assert len(set(find_rows(grid([50] * 40)[0]))) >= 40


def test_a_late_face_joins_the_row_beside_it():
    boxes, rows = grid([6, 6], slope=0.1)
    assert (extend_rows(boxes, np.where(np.isin(np.arange(12), (2, 11)), -1, rows)) == rows).all()


@needs_photos
@pytest.mark.parametrize(("name", "least"), [("cmu", 11), ("events", 4)])
def test_the_rows_of_real_groups(name, least):
    truth, right = json.loads((DATA / name / "truth.json").read_text()), []
    for ending, rows in POSED[name].items():
        [image] = [image["id"] for image in truth["images"] if image["file_name"].endswith(f"{ending}.jpg")]
        boxes = np.array(sorted(face["bbox"] for face in truth["annotations"] if face["image_id"] == image))
        found = "".join(map(str, find_rows(boxes)))
        right.append(found == rows)
    assert sum(right) >= least
