import tracemalloc

import numpy as np
import pytest
from PIL import Image

from facecore.alignment import boxes_from_points, levelled_crop, mapped, points_from_boxes, similarities
from facecore.geometry import areas, intersections, iou, pair_up, parts_of, suppress_overlaps
from facecore.picture import Picture
from tests.builders import ASTRONAUT_POINTS, astronaut

BOXES = np.array([[0, 0, 10, 10], [5, 0, 10, 10], [50, 50, 10, 10]], float)


def test_overlaps():
    assert iou(BOXES[:1], BOXES)[0] == pytest.approx([1, 1 / 3, 0])
    assert suppress_overlaps(BOXES, np.array([0.5, 0.9, 0.7])).tolist() == [1, 2]
    assert sorted(pair_up(BOXES, BOXES[[2, 1]])) == [(1, 1), (2, 0)]


def test_a_box_and_its_usual_points_agree():
    box = np.array([[30.0, 40, 158, 208]])
    assert boxes_from_points(points_from_boxes(box)) == pytest.approx(box)


def test_a_similarity_is_recovered():
    points = np.random.default_rng(0).normal(size=(5, 2))
    matrix = np.array([[[1.2, -0.5, 7], [0.5, 1.2, -3]]])
    assert similarities(points, mapped(matrix, points[None])) == pytest.approx(matrix)


def test_the_levelled_crop_does_not_depend_on_how_the_photo_lies():
    points = np.array(ASTRONAUT_POINTS, float)
    upright = levelled_crop(Picture.of(astronaut()), points)
    turned = levelled_crop(Picture.of(astronaut().rotate(180)), 512 - points)
    assert upright.shape == (120, 80, 3)
    assert np.abs(upright.astype(int) - turned).max() <= 1


def test_a_picture_is_decoded_again_only_for_more_detail():
    asked = []

    def decode(scale):
        asked.append(scale)
        return Image.new("RGB", (round(4000 * scale), round(3000 * scale)))

    picture = Picture((4000, 3000), decode)
    assert picture.roughly(0.25).size == (1000, 750)
    assert picture.resized(0.1).size == (400, 300)
    picture.cut(np.array([[8.0, 0, 0], [0, 8, 0]]), (100, 100))
    assert asked == [0.25]
    picture.cut(np.array([[2.0, 0, 0], [0, 2, 0]]), (100, 100))
    assert asked == pytest.approx([0.25, 0.5])


@pytest.mark.parametrize("turn", [0, 0.5])
def test_a_cut_from_a_halved_copy_stays_in_place(turn):
    columns, rows = np.meshgrid(np.arange(251), np.arange(255))
    picture = Picture.of(np.dstack([columns, rows, rows]).astype(np.uint8))
    cut = picture.cut(np.array([[9, -turn, 30], [turn, 9, 20]]), (20, 20))
    assert cut[10, 10, :2] == pytest.approx([29.5 + 10.5 * (9 - turn), 19.5 + 10.5 * (9 + turn)], abs=1.5)


def test_a_shrinking_cut_averages_fine_stripes():
    stripes = np.tile(np.array([0, 255], np.uint8), (400, 200))
    cut = Picture.of(stripes).cut(np.array([[4.0, 0, 40.5], [0, 4, 40]]), (50, 50))
    assert np.abs(cut - 127.5).max() < 2


def test_the_parts_of_boxes_are_found_without_a_table_of_all_pairs():
    boxes = np.random.default_rng(0).uniform((0, 0, 10, 10), (4000, 4000, 60, 60), (20_000, 4))
    few, others = boxes[:700], boxes[500:2000]
    expected = np.argwhere(intersections(few, others) > 0.5 * areas(few)[:, None])
    assert sorted(parts_of(few, others, 0.5).tolist()) == expected.tolist()
    tracemalloc.start()
    parts_of(boxes, boxes, 0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6  # the table alone would take 3 GB
