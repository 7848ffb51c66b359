"""Training a detector: the settings that a user may choose, scoring on held-out photos, and keeping a version."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from facecore.detectors import Detector, faceness, rescoring, window
from facecore.metrics import Matches, match_faces
from facecore.training import Example, Training, on_every_core, within
from facecore.work import Progress, relayed
from webapp.errors import UserError
from webapp.library.core.store import Library
from webapp.library.engines import methods
from webapp.library.engines.engine import load_detector
from webapp.library.engines.registry import MODELS, TRAINABLE
from webapp.library.learning import examples, versions
from webapp.models import Version
from webapp.words import counted

LARGEST_SEED = 2**32 - 1
LEARNING_SHARE = 0.85  # of the progress bar; the rest is scoring


@dataclass(frozen=True)
class Option:
    label: str
    least: float = 0
    most: float = 0
    choices: tuple[str, ...] = ()


METHODS: dict[str, Any] = {"window": window, "faceness": faceness}  # each has `Settings`, `PUBLISHED` and `train`
YES_OR_NO = ("yes", "no")
OPTIONS = {
    "window": {
        "from_starter": Option("Go on from the starter", choices=YES_OR_NO),
        "rounds": Option("Bootstrapping rounds", 0, 10),
        "hidden": Option("Hidden units", 1, 256),
        "networks": Option("Networks that vote", 1, 7),
        "algorithm": Option("Algorithm", choices=window.ALGORITHMS),
        "epochs": Option("Epochs, at most", 1, 500),
        "levels": Option("Pyramid levels (0: all)", 0, 60),
        "factor": Option("Pyramid factor", 1.1, 2),
        "start_level": Option("Start level", 0, 20),
        "threshold": Option("Threshold", 0.05, 0.99),
        "merge": Option("Merge overlaps", choices=YES_OR_NO),
    },
    "faceness": {
        "colour": Option("Colour model", choices=("table", "gaussian")),
        "components": Option("Eigenfaces", 2, 256),
        "bootstrap_rounds": Option("Bootstrapping rounds", 0, 6),
        "levels": Option("Pyramid levels", 1, 30),
        "factor": Option("Pyramid factor", 1.1, 2),
        "start_level": Option("Start level", 0, 10),
        "false_per_photo": Option("False boxes per photo", 0.01, 20),
    },
    "rescoring": {},
}


def settings_for(kind: str, published: bool, changes: Mapping[str, object]) -> Any:
    """The tuned defaults or the published recipe, with changes given as text or as values."""
    if unknown := sorted(changes.keys() - OPTIONS[kind].keys()):
        raise UserError(f"{kind} has no setting called {unknown[0]}. It has: {', '.join(OPTIONS[kind]) or 'none'}.")
    if kind == "rescoring":
        return None
    recipe = METHODS[kind].PUBLISHED if published else METHODS[kind].Settings()
    values = {name: _value(name, OPTIONS[kind][name], type(getattr(recipe, name)), changes[name]) for name in changes}
    settings = replace(recipe, **values)
    if kind == "window" and settings.shape != window.Settings().shape:
        return replace(settings, from_starter=False)  # the starter's weights fit no other shape
    return settings


def as_text(value: object) -> str:
    """A setting's value as a user would type it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _value(name: str, option: Option, kind: type, given: object) -> object:
    text = as_text(given).strip()
    if option.choices:
        if text not in option.choices:
            raise UserError(f"{name} must be one of: {', '.join(option.choices)}.")
        return text == "yes" if kind is bool else text
    try:
        if option.least <= (number := kind(text)) <= option.most:
            return number
    except ValueError:
        pass
    raise UserError(f"{name} must be a {'whole ' * (kind is int)}number from {option.least:g} to {option.most:g}.")


class Losses(list[tuple[float, float | None]]):
    """The training and validation loss of each report that has one."""

    def note(self, step: Progress) -> Progress:
        if step.loss is not None:
            self.append((step.loss, step.validation_loss))
        return step


def train(
    library: Library, kind: str, changes: Mapping[str, object] | None = None, seed: int = 0, published: bool = False
) -> Training[Version]:
    """Train, score and keep a version. Nothing is written until the end, so closing this leaves no trace."""
    settings = settings_for(kind, published, changes or {})
    if not 0 <= seed <= LARGEST_SEED:
        raise UserError(f"The seed must be a whole number from 0 to {LARGEST_SEED}.")
    with versions.training_alone(library):
        return (yield from _train(library, kind, settings, seed, published))


def _train(library: Library, kind: str, settings: Any, seed: int, published: bool) -> Training[Version]:
    started, split, rivals, losses = time.monotonic(), examples.annotated(), _rivals(library, kind), Losses()
    if kind == "rescoring":
        learning: Training[Any] = rescoring.train(split.training, versions.load(library, kind, None))
    else:
        learning = METHODS[kind].train(split.training, settings, seed)
    model = yield from within(0, LEARNING_SHARE, relayed(learning, losses.note))
    if not any(len(example.boxes) for example in split.held_out):
        raise UserError("No face is left to score the result on. Confirm faces in a few more photos.")
    detectors = [model, *(detector for _, detector in rivals.values())]
    score, *theirs = yield from within(LEARNING_SHARE, 1, _scores(detectors, split.held_out))
    beside = {role: {"title": rivals[role][0], "score": other} for role, other in zip(rivals, theirs, strict=True)}
    details = {
        "settings": asdict(settings) if settings else {},
        "published": published,
        "seed": seed,
        "photos": len(split.training),
        "faces": sum(len(example.boxes) for example in split.training),
        "rejected": sum(len(example.rejected) for example in split.training),
        "complete": sum(example.complete for example in split.training),
        "videos": examples.counts().videos,
        "seconds": time.monotonic() - started,
        "losses": losses,
        "score": score,
        "rival": beside.get("rival"),
        "scanning": beside.get("scanning"),
    }
    wins = "rival" not in beside or (score["f1"] is not None and score["f1"] > theirs[0]["f1"])
    return versions.keep(library, kind, model.save, details, wins)


def _rivals(library: Library, kind: str) -> dict[str, tuple[str, Detector]]:
    """The "rival" that a new version would replace, and the "scanning" detector if it is another, with titles."""
    model, found = TRAINABLE[kind], {}
    # A version whose file is damaged is no rival, but the untrained model still is.
    if version := methods.version_in_use(kind):
        with suppress(UserError):
            found["rival"] = versions.title(version), versions.load(library, kind, version)
    if not found and model.untrained_title:
        found["rival"] = model.untrained_title, versions.load(library, kind, None)
    with suppress(UserError):
        if (scanning := methods.current(library).detector).name != model.name:
            found["scanning"] = f"{MODELS[scanning.name].title}, which scans use", load_detector(scanning)
    return found


def _scores(detectors: list[Detector], held_out: Sequence[Example]) -> Training[list[dict[str, Any]]]:
    def judged(example: Example) -> list[Matches]:
        found = (detector.detect(example.open()) for detector in detectors)
        return [match_faces(example.boxes, each.boxes, each.scores) for each in found]

    photos = yield from on_every_core("Scoring on held-out photos", judged, held_out)
    return [_score(own, held_out, one.threshold) for one, *own in zip(detectors, *photos, strict=True)]


def _score(photos: list[Matches], held_out: Sequence[Example], threshold: float) -> dict[str, Any]:
    """How a detector does at its own threshold, since that is what the user would get.

    Only in a completed photo is a box without a face known to be false. Without one, what rests on that is None.
    """
    counts = np.array([(len(m.face_scores), m.found_at(threshold).sum(), m.false_at(threshold).sum()) for m in photos])
    complete = counts[[example.complete for example in held_out]]
    faces, found, false = complete.sum(axis=0).tolist()
    return {
        "recall": float(counts[:, 1].sum() / counts[:, 0].sum()),
        "false_per_photo": false / len(complete) if len(complete) else None,
        "f1": 2 * found / (faces + found + false) if faces else None,
        "photos": len(photos),
        "complete": len(complete),
        "faces": int(counts[:, 0].sum()),
    }


def outcome(version: Version) -> str:
    """What became of a new version, in a sentence."""
    if version.in_use:
        return versions.now_chosen(version.kind, versions.title(version))
    if version.details["score"]["f1"] is None:
        return (
            f"{versions.title(version)} is saved, but not chosen: no held-out photo with a face is complete, so it "
            "cannot be compared. Complete more photos; one in five is held out."
        )
    return f"{versions.title(version)} is saved, but it did no better than {version.details['rival']['title']}."


def comparison(version: Version) -> list[dict[str, Any]]:
    """The title and score of a version, and of the detectors that it was scored beside."""
    own = {"title": versions.title(version), "score": version.details["score"]}
    return [own, *filter(None, map(version.details.get, ("rival", "scanning")))]


def learned_from(version: Version) -> str:
    details = version.details
    faces, rejected = counted(details["faces"], "face"), counted(details["rejected"], "rejected box", "rejected boxes")
    videos = f" ({counted(details['videos'], 'video')} left out)" if details.get("videos") else ""
    return f"{faces} and {rejected} in {counted(details['photos'], 'photo')}{videos}"
