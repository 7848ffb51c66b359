"""Train the `window` model and the landmark regressor that ship with the package.

usage: python scripts/train_starter.py DATA

DATA holds the sets `news-train`, `scenes` and `landmarks` (`photos/` and a COCO `truth.json`) and `crops/faces36.npz`.
"""

import json
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from facecore import landmarks
from facecore.detectors.window import Settings, detector
from facecore.detectors.window.learning import CHIP, CHIP_FACE, bootstrap, read
from facecore.patches import boxes_of, chips, spots_of
from facecore.picture import Picture
from facecore.training import Example, save_arrays
from facecore.work import finish

SETTINGS = Settings(rounds=6, from_starter=False)
LEFT_OUT_EVERY = 5  # these scenes measure false boxes, and are never trained on
# The sets draw faces differently. These bring them to forehead-to-chin boxes.
ELLIPSE_DOWN, ELLIPSE_HEIGHT = 0.07, 0.85
CROP_SPOT, CROP_MARGIN = (18, 17, 29.5), 14
# The crops are all frontal and outnumber the news faces, which show every pose.
NEWS_REPEATS = 3


def open_photo(path):
    return Picture.of(Image.open(path))


def labelled(folder):
    truth = json.loads((folder / "truth.json").read_text(encoding="utf-8"))
    examples = []
    for image in truth["images"]:
        faces = [face for face in truth["annotations"] if face["image_id"] == image["id"]]
        boxes = np.array([face["bbox"] for face in faces]).reshape(-1, 4)
        points = np.array([face.get("keypoints", [np.nan] * 9) for face in faces], float).reshape(-1, 3, 3)[..., :2]
        opener = partial(open_photo, folder / "photos" / image["file_name"])
        examples.append(Example(opener, boxes, points, complete=truth["info"]["every_face_labelled"]))
    return examples


def without_hair(example):
    x, y, height = spots_of(example.boxes).T
    return replace(example, boxes=boxes_of(np.column_stack([x, y + ELLIPSE_DOWN * height, ELLIPSE_HEIGHT * height])))


def crops(path):
    padded = np.pad(np.load(path)["faces"], [(0, 0), (CROP_MARGIN,) * 2, (CROP_MARGIN,) * 2], mode="reflect")
    box = boxes_of(np.array([CROP_SPOT]) + np.array([CROP_MARGIN, CROP_MARGIN, 0]))
    return [Example(partial(Picture.of, crop), box, np.full((1, 3, 2), np.nan)) for crop in padded]


def training_material(data, news):
    scenes = [scene for index, scene in enumerate(labelled(data / "scenes")) if index % LEFT_OUT_EVERY]
    photos = finish(read([*map(without_hair, news), *scenes], most_backgrounds=len(news) + len(scenes)))
    portraits = [*labelled(data / "landmarks"), *crops(data / "crops" / "faces36.npz")]
    frontal = [chips(example.open(), spots_of(example.boxes), CHIP, CHIP_FACE) for example in portraits]
    return replace(photos, faces=np.concatenate([photos.faces] * NEWS_REPEATS + frontal))


def main(data):
    untrained = landmarks.LandmarkRegressor(np.zeros((len(landmarks.SPANS), landmarks.INPUTS, 6), np.float32))
    regressor = finish(untrained.adapting(labelled(data / "landmarks")))
    save_arrays(landmarks.STARTER, vars(regressor))
    training = bootstrap(training_material(data, labelled(data / "news-train")), SETTINGS, regressor, None, seed=0)
    with tqdm(total=100) as bar:
        model = finish(training, lambda progress: bar.update(round(100 * progress.done) - bar.n))
    # The hardest non-faces are pieces of the photos, which are not ours to pass on.
    replace(model, hardest=model.hardest[:0]).save(detector.STARTER)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
