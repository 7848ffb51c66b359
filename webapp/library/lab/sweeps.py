"""Change one setting, keep the rest, and score each value on the same photos (after Brimblecombe)."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from facecore.detectors.window import ALGORITHMS, Settings, WindowDetector, train
from facecore.training import TooLittleDataError
from facecore.work import finish
from webapp.errors import UserError
from webapp.library.catalog import previews
from webapp.library.core.slices import Steps
from webapp.library.lab.contenders import Contender, highest_score
from webapp.library.lab.evaluation import Evaluation, completed, evaluate
from webapp.library.lab.memory import Experiment
from webapp.library.learning import examples
from webapp.library.learning.examples import PhotoExample

SCORED_PHOTOS = 40
TRAINING_PHOTOS = 40
# From scratch, or the starter's knowledge would hide the setting's effect; small, so that a value takes seconds.
SMALL_NETWORK = Settings(networks=1, hidden=32, epochs=12, rounds=1, from_starter=False)


@dataclass(frozen=True)
class Sweep:
    title: str
    question: str
    values: tuple[Any, ...]
    trains: bool = False


SWEEPS = {
    "threshold": Sweep(
        "Threshold",
        "How sure must it be? A lower threshold finds more faces, and more things that are not faces.",
        (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9),
    ),
    "levels": Sweep(
        "Pyramid levels",
        "The window has one size, so the photo is shrunk again and again. Too few levels miss the large faces.",
        (1, 2, 4, 6, 9, 12, 16),
    ),
    "factor": Sweep(
        "Pyramid factor",
        "How much smaller is each level than the last? Larger jumps are quicker, and skip faces of the sizes between.",
        (1.1, 1.2, 1.3, 1.5, 1.75, 2.0),
    ),
    "start_level": Sweep(
        "Start level",
        "The first levels cost the most and hold only the smallest faces. What is lost by skipping them?",
        (0, 1, 2, 3, 4, 6, 8),
    ),
    "hidden": Sweep(
        "Hidden units", "How large must the network be to tell a face from the rest?", (2, 8, 25, 50, 100), trains=True
    ),
    "epochs": Sweep(
        "Epochs",
        "How often should the network see its examples? It stops early once it no longer gains.",
        (1, 2, 4, 8, 16),
        trains=True,
    ),
    "algorithm": Sweep(
        "Training algorithm",
        "Which way of following the gradient gets furthest in the same number of epochs?",
        ALGORITHMS,
        trains=True,
    ),
}


def run(experiment: Experiment, setting: str, contender: Contender) -> Steps[dict[Any, Evaluation]]:
    """An evaluation for each value; none without completed photos. A sweep that trains ignores the contender."""
    values, trains = SWEEPS[setting].values, SWEEPS[setting].trains
    photos = completed(held_out_only=trains or contender.version is not None, most=SCORED_PHOTOS)
    if not photos:
        return {}
    if trains:
        return (yield from _trained_sweep(experiment, setting, photos))
    if setting == "threshold":
        experiment.steps = len(photos)
        evaluation = yield from evaluate(experiment, contender, contender.load(experiment.library), photos)
        return {(at := round(value * highest_score(evaluation.threshold), 4)): evaluation.at(at) for value in values}
    detector = contender.load(experiment.library)
    experiment.steps = len(values) * len(photos)
    results = {}
    for value in values:
        if isinstance(detector, WindowDetector):
            changed = replace(detector, settings=replace(detector.settings, **{setting: value}))
        else:
            changed = detector.with_settings(**{setting: value})
        results[value] = yield from evaluate(experiment, (contender, setting, value), changed, photos)
    return results


def _trained_sweep(
    experiment: Experiment, setting: str, photos: Sequence[PhotoExample]
) -> Steps[dict[Any, Evaluation]]:
    lessons = sorted(examples.annotated().training, key=lambda e: not e.complete)[:TRAINING_PHOTOS]
    data = hash(tuple(map(_fingerprint, lessons)))
    values, results = SWEEPS[setting].values, {}
    experiment.steps = len(values) * (1 + len(photos))
    for value in values:
        settings = replace(SMALL_NETWORK, **{setting: value})
        detector = yield from experiment.step((settings, data), partial(_trained, lessons, settings))
        results[value] = yield from evaluate(experiment, (settings, data), detector, photos)
    return results


def _fingerprint(example: PhotoExample) -> Hashable:
    return previews.photo_key(example.photo), example.boxes.tobytes(), example.rejected.tobytes(), example.complete


def _trained(lessons: Sequence[PhotoExample], settings: Settings) -> WindowDetector:
    try:
        return finish(train(lessons, settings))
    except TooLittleDataError as error:
        raise UserError(str(error)) from error
