import numpy as np
import pytest

from facecore.alignment import face_mask
from facecore.metrics import average_precision, detection_curve, grouping_scores, match

FACES = np.array([[0, 0, 10, 10], [50, 0, 10, 10.0]])


def test_a_face_is_found_once_by_its_best_box():
    boxes = np.array([[1, 1, 10, 10], [0, 0, 10, 10], [90, 90, 10, 10.0]])
    matches = match(FACES, boxes, np.array([0.9, 0.5, 0.7]))
    assert matches.face_scores.tolist() == [0.9, -np.inf]
    assert matches.false.tolist() == [False, True, True]
    assert matches.false_at(0.6).tolist() == [False, False, True]


def test_the_curve_agrees_with_counting_at_each_threshold():
    photos = [
        match(FACES, np.vstack([FACES, [90, 90, 5, 5]]), np.array([0.9, 0.4, 0.6])),
        match(FACES[:0], FACES[:1], np.array([0.2])),
    ]
    curve = detection_curve(photos)
    assert [curve.at(t) for t in (0.95, 0.9, 0.5, 0.4, 0)] == [(0, 0), (0.5, 0), (0.5, 0.5), (1, 0.5), (1, 1)]
    assert (curve.recall_within(0), curve.recall_within(0.5)) == (0.5, 1)
    assert detection_curve([]).at(0.5) == (0, 0)


def test_grouping_scores_of_a_stray_and_a_lone_face():
    scores = grouping_scores(np.array([7, 7, 7, 3, 3]), np.array([0, 0, -1, 0, 1]))
    assert scores.precision == pytest.approx((2 / 3 + 2 / 3 + 1 + 1 / 3 + 1) / 5)
    assert scores.recall == pytest.approx((2 / 3 + 2 / 3 + 1 / 3 + 1 / 2 + 1 / 2) / 5)
    assert (scores.strays, scores.fixes) == (1, 3)


def test_a_mask_is_as_wide_as_the_eyes_and_stops_at_the_edge():
    points = np.array([[[10, 20], [30, 20], [20, 28.0]]])
    rows, columns = np.nonzero(face_mask((100, 60), points))
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == (10, 29, 10, 39)
    assert face_mask((100, 60), points - 20).sum() == 10 * 20


@pytest.mark.parametrize(("least_iou", "statistic"), [(0.5, 1), (0.75, 2)])
def test_average_precision_agrees_with_cocoeval(least_iou, statistic):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    random, photos, truth, results = np.random.default_rng(0), [], [], []
    for photo in range(30):
        faces = np.array([[60.0 * place, 0, 40, 40] for place in range(photo % 4)]).reshape(-1, 4)
        boxes = np.vstack([faces, faces[:1], [[300, 300, 40, 40]]])
        boxes, scores = boxes + random.normal(0, 4, boxes.shape), random.random(len(boxes))
        photos.append(match(faces, boxes, scores, least_iou))
        common = {"image_id": photo, "category_id": 1, "iscrowd": 0, "area": 1600}
        truth += [{**common, "bbox": list(box), "id": 10 * photo + number + 1} for number, box in enumerate(faces)]
        results += [{**common, "bbox": list(box), "score": score} for box, score in zip(boxes, scores, strict=True)]
    coco = COCO()
    coco.dataset = {
        "info": {},
        "images": [{"id": n} for n in range(30)],
        "annotations": truth,
        "categories": [{"id": 1}],
    }
    coco.createIndex()
    theirs = COCOeval(coco, coco.loadRes(results), "bbox")
    theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    assert 0 < average_precision(photos) == pytest.approx(theirs.stats[statistic])


def test_average_precision_is_zero_without_faces_or_without_boxes():
    nothing = np.empty((0, 4))
    for photos in ([], [match(FACES, nothing, np.empty(0))], [match(nothing, FACES, np.ones(2))]):
        assert average_precision(photos) == 0
