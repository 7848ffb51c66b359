"""Photos whose faces are coloured squares, and models that find them at once, for tests that scan very often."""

from concurrent.futures import Future

import numpy as np
from PIL import Image

from facecore.alignment import points_from_boxes
from facecore.arrays import unit
from facecore.detections import Detections
from facecore.detectors import Detector
from facecore.embedders import Descriptions
from webapp.library.core.processes import Workers
from webapp.library.engines import engine, networks
from webapp.library.engines.registry import MODELS

SIDE, PLACES = 24, (8, 48, 88)
DOUBTFUL = 9  # the person whom detectors are unsure of


def draw(path, seed, people):
    """Grey noise that no other seed's resembles, with a square whose red says who each person is."""
    noise = np.random.default_rng(seed).integers(0, 256, (12, 20), np.uint8)
    image = Image.fromarray(noise).resize((120, 72), Image.Resampling.BICUBIC).convert("RGB")
    for left, person in zip(PLACES, people, strict=False):
        image.paste((20 * person, 255, 0), (left, 8, left + SIDE, 8 + SIDE))
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, "PNG")


def three_people(folder):
    """A subfolder for each, named after its number of photos: 9, 7 and 5."""
    for person, count in enumerate((9, 7, 5), 1):
        for number in range(count):
            draw(folder / f"{count}/{number}.png", 10 * person + number, [person])
    return folder


def _colours(picture, boxes):
    return [picture.at_least(1).getpixel((int(x + width / 2), int(y + height / 2))) for x, y, width, height in boxes]


class Model(Detector):
    threshold = 0.5

    def __init__(self, method):
        self.name, self._is_network = method.name, bool(MODELS[method.name].network)

    def detect(self, picture):
        boxes = np.array([(left + self._is_network, 8, SIDE, SIDE) for left in PLACES], float)
        boxes *= 2 if min(picture.size) == 144 else 1  # an enlarged copy
        boxes = boxes[boxes[:, 0] + boxes[:, 2] / 2 < picture.size[0]]  # a crop
        red, green, blue = np.array(_colours(picture, boxes)).T
        found = Detections(boxes, np.where(red == 20 * DOUBTFUL, 0.3, 0.9), points_from_boxes(boxes))[
            green.astype(int) - blue > 100
        ]
        # The two detectors disagree about doubtful faces.
        return found[np.argsort(-found.scores)] if self._is_network else found[found.scores > self.threshold]

    def points_in(self, picture, boxes):
        return points_from_boxes(boxes)

    def describe(self, picture, faces):
        length, noise = 128 if self._is_network else 384, np.random.default_rng(picture.at_least(1).getpixel((0, 70)))
        centres = [np.random.default_rng(red).normal(size=length) for red, _, _ in _colours(picture, faces.boxes)]
        vectors = np.reshape(centres, (-1, length)) + 0.8 * noise.normal(size=(len(faces), length))
        return Descriptions(unit(vectors).astype(np.float32), np.ones(len(faces)))


def _at_once(workers, function, job):
    future = Future()
    try:
        future.set_result(function(job))
    except Exception as error:
        future.set_exception(error)
    return future


def stand_in_for_the_models(monkeypatch):
    monkeypatch.setattr(engine, "_load", Model)
    monkeypatch.setattr(networks, "file_of", lambda library, name: library.models / name)
    monkeypatch.setattr(Workers, "submit", _at_once)
