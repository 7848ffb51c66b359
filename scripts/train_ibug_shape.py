"""Fit the usual shape of iBUG's 68 points that ships with the package.

usage: python -m scripts.train_ibug_shape DATA

DATA holds the set `landmarks68`: HELEN's training photos with iBUG's points, as a COCO `truth.json`.
"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np

from facecore.scheme_regressor import MarkedFaces
from facecore.schemes import IBUG68, IBUG_ANCHORS, IBUG_SHAPE, THREE_SHAPE, Shape, places
from scripts.train_starter import open_photo


def marked_faces(data):
    folder = data / "landmarks68"
    truth = json.loads((folder / "truth.json").read_text(encoding="utf-8"))
    paths = {image["id"]: folder / "photos" / image["file_name"] for image in truth["images"]}
    faces = []
    for face in truth["annotations"]:
        points = places(np.reshape(face["keypoints"], (1, -1, 3)))
        faces.append(MarkedFaces(partial(open_photo, paths[face["image_id"]]), points[:, IBUG_ANCHORS], points))
    return faces


def main(data):
    points = np.concatenate([face.points for face in marked_faces(data)])
    points = np.concatenate([points, points[:, IBUG68.mirror_order] * (-1, 1)])
    shape = Shape.unknown(len(IBUG68)).fitted(points[:, IBUG_ANCHORS], points)
    shape.rest[IBUG_ANCHORS], shape.with_nose[IBUG_ANCHORS] = THREE_SHAPE.rest, THREE_SHAPE.with_nose
    np.save(IBUG_SHAPE, np.array([shape.rest, shape.with_nose], np.float32))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
