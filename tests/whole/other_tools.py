"""Run by `test_other_tools.py` in an environment that has Datumaro, dlib and supervision.

It loads our exports with them, has them write the same data set in their own ways, and prints what they saw.
"""

import json
import os
import sys
from pathlib import Path

import cv2
import datumaro
import dlib
import pandas
import supervision
from datumaro.components.annotation import AnnotationType


def is_red(bgr, x, y, width, height):
    inside = bgr[round(y) + 3 : round(y + height) - 3, round(x) + 3 : round(x + width) - 3].astype(int)
    return bool(inside.size and abs(inside - (0, 0, 255)).max() < 60)


def by_datumaro(path, kind):
    items = datumaro.Dataset.import_from(str(path), kind)
    boxes = ((item, each) for item in items for each in item.annotations if each.type == AnnotationType.bbox)
    return [is_red(item.media.data, *box.get_bbox()) for item, box in boxes]


def by_supervision(*datasets):
    boxes = ((pixels, box) for dataset in datasets for _, pixels, found in dataset for box in found.xyxy.tolist())
    return [is_red(pixels, left, top, right - left, bottom - top) for pixels, (left, top, right, bottom) in boxes]


def by_dlib(path):
    images = dlib.image_dataset_metadata.load_image_dataset_metadata(str(path)).images
    return [
        is_red(pixels, box.rect.left(), box.rect.top(), box.rect.width(), box.rect.height())
        for image in images
        for pixels in [dlib.load_rgb_image(str(path.parent / image.filename))[..., ::-1]]
        for box in image.boxes
    ]


def are_red(bgr, points):
    return len(points) == 5 and all(is_red(bgr, x - 4, y - 4, 8, 8) for x, y in points)


def load_points(ours):
    """For each export, whether each face has its five points on the red patch."""
    parts, path = [], ours / "dlib/faces-all.xml"
    for image in dlib.image_dataset_metadata.load_image_dataset_metadata(str(path)).images:
        pixels = dlib.load_rgb_image(str(path.parent / image.filename))[..., ::-1]
        parts += [are_red(pixels, [(part.x, part.y) for _, part in box.parts.items()]) for box in image.boxes]
    files = (ours / "coco/annotations").iterdir()
    items = [item for path in files for item in datumaro.Dataset.import_from(str(path), "coco_person_keypoints")]
    return {
        "dlib parts": parts,
        "supervision yolo-pose": [are_red(pixels, xy) for _, pixels, found in poses(ours) for xy in found.xy.tolist()],
        "datumaro keypoints": [
            are_red(pixels, list(zip(each.points[::2], each.points[1::2], strict=True)))
            for item in items
            for pixels in [cv2.imread(str(next(ours.glob(f"coco/images/*/{item.id}.*"))))]
            for each in item.annotations
            if each.type == AnnotationType.points
        ],
    }


def poses(ours):
    root = ours / "yolo-pose"
    sides = [(root / "images" / side, root / "labels" / side, root / "data.yaml") for side in ("train", "val", "test")]
    return supervision.KeyPointsDataset.merge([supervision.KeyPointsDataset.from_yolo(*map(str, s)) for s in sides])


def load_tables_and_crops(ours, photos):
    crops = supervision.ClassificationDataset.from_folder_structure(str(ours / "crops"))
    rows = pandas.read_csv(ours / "faces.csv").itertuples()
    return {
        "pandas csv, originals": [is_red(cv2.imread(str(photos / r.file)), r.x, r.y, r.width, r.height) for r in rows],
        "supervision crops": [
            is_red(pixels, 20, 20, 24, 24) and crops.classes[whose.class_id[0]].startswith("Ada")
            for _, pixels, whose in crops
        ],
    }


def load(ours, photos):
    """For each export, whether each box lies on the red patch of the picture as that tool opens it."""
    sets = supervision.DetectionDataset

    def yolo(root):
        sides = [folder.name for folder in (root / "images").iterdir()]
        return (
            sets.from_yolo(*map(str, (root / "images" / s, root / "labels" / s, root / "data.yaml"))) for s in sides
        )

    return {
        "datumaro coco": by_datumaro(ours / "coco", "coco_instances"),
        "datumaro voc": by_datumaro(ours / "voc", "voc_detection"),
        "datumaro yolo": by_datumaro(ours / "yolo", "yolo"),
        "supervision coco, originals": by_supervision(sets.from_coco(str(photos), str(ours / "faces.json"))),
        "supervision voc, originals": by_supervision(sets.from_pascal_voc(str(photos), str(ours / "plain-voc"))),
        "supervision yolo, originals": by_supervision(
            sets.from_yolo(str(photos), str(ours / "plain-yolo/labels"), str(ours / "plain-yolo/data.yaml"))
        ),
        "supervision yolo": by_supervision(*yolo(ours / "yolo")),
        "dlib": by_dlib(ours / "dlib/faces-all.xml"),
        "dlib, originals": by_dlib(photos / "faces.xml"),
        "masks": [
            is_red(cv2.imread(str(path)), x, y, width, 12)
            for path in (ours / "masks/images/all").iterdir()
            for mask in [cv2.imread(str(ours / "masks/masks/all" / f"{path.stem}.png"), cv2.IMREAD_GRAYSCALE)]
            for x, y, width, height in [cv2.boundingRect(mask)]
            for y in [y + height // 2 - 6]
        ],
    }


def write(ours, photos, theirs):
    dataset = datumaro.Dataset.import_from(str(ours / "coco"), "coco_instances")
    for kind in ("coco", "voc", "yolo", "yolo_ultralytics"):
        dataset.export(str(theirs / f"datumaro-{kind}"), kind, save_media=True)
    dataset = supervision.DetectionDataset.from_coco(str(photos), str(ours / "faces.json"))
    dataset.as_coco(annotations_path=str(theirs / "supervision-coco/_annotations.coco.json"))
    dataset.as_pascal_voc(annotations_directory_path=str(theirs / "supervision-voc"))
    root = theirs / "supervision-yolo"
    dataset.as_yolo(annotations_directory_path=str(root / "labels"), data_yaml_path=str(root / "data.yaml"))
    root = theirs / "supervision-pose"
    poses(ours).as_yolo(annotations_directory_path=str(root / "labels"), data_yaml_path=str(root / "data.yaml"))
    (theirs / "dlib").mkdir()
    os.chdir(theirs / "dlib")  # it writes a style sheet into the working directory
    metadata = dlib.image_dataset_metadata
    metadata.save_image_dataset_metadata(metadata.load_image_dataset_metadata(str(photos / "faces.xml")), "faces.xml")


if __name__ == "__main__":
    ours, photos, theirs = map(Path, sys.argv[1:])
    seen = load(ours, photos) | load_points(ours) | load_tables_and_crops(ours, photos)
    write(ours, photos, theirs)
    print(json.dumps(seen))
