"""Teaching the landmark regressor the library's scheme, from the faces whose landmarks a person has placed."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from peewee import ModelSelect

from facecore import scheme_regressor
from facecore.arrays import Floats
from facecore.scheme_regressor import MarkedFaces, SchemeRegressor
from facecore.schemes import THREE, Scheme, places
from facecore.training import Training, load_arrays, save_arrays, within
from facecore.work import Progress
from webapp.database import db
from webapp.errors import UserError
from webapp.library.catalog import photos
from webapp.library.core.store import Library
from webapp.library.datasets import schemes
from webapp.library.engines import methods
from webapp.library.engines.engine import UNREADABLE_MODEL
from webapp.library.learning import examples, versions
from webapp.models import Face, Photo, Version

KIND = "landmarks"
SHAPE_FACES = 50  # the newest placed faces, from which the usual shape is taken until a regressor is trained


@dataclass(frozen=True)
class Outcome:
    faces: int  # learned from
    held_out: int
    error: float | None  # in outer-eye distances, on the held-out faces
    error_before: float | None
    in_use: bool

    def in_words(self) -> str:
        learned = f"Learned the landmarks from {self.faces:,} faces."
        if self.error is None or self.error_before is None:
            return f"{learned} None is held out yet, so the error is not known."
        scored = f"On {self.held_out:,} held out, the error is {self.error:.1%} of the eye distance"
        if self.in_use:
            return f"{learned} {scored}; it was {self.error_before:.1%}."
        return f"{learned} {scored}, no better than {self.error_before:.1%}, so the proposals stay as they were."


def placed(scheme: Scheme) -> "ModelSelect[Face]":
    """The faces to learn from, newest first."""
    usable = (Face.live + 0 == 1) & (Face.shown + 0 == 1) & (Face.forgotten == 0) & (Face.flagged == 0)
    query = Face.select().where(schemes.is_placed(scheme), Face.points.is_null(False), Face.moment.is_null(), usable)
    return query.order_by(Face.id.desc())


def version_for(scheme: Scheme) -> Version | None:
    in_use = Version.select().where(Version.kind == KIND, Version.in_use == 1)
    return next((one for one in in_use if one.details["point_names"] == list(scheme.point_names)), None)


def regressor(library: Library, scheme: Scheme) -> SchemeRegressor:
    """The trained regressor, or else the usual shape of the faces placed so far."""
    return _trained(library, scheme) or _untrained(scheme, list(placed(scheme).limit(SHAPE_FACES)))


def _trained(library: Library, scheme: Scheme) -> SchemeRegressor | None:
    if (version := version_for(scheme)) is None:
        return None
    path = methods.version_file(library, version)
    try:
        return _loaded(path, path.stat().st_mtime_ns)
    except UNREADABLE_MODEL as error:
        raise UserError(f"The trained model {path.name} is missing or damaged. Train the landmarks anew.") from error


@lru_cache(maxsize=2)
def _loaded(path: Path, modified_ns: int) -> SchemeRegressor:
    return SchemeRegressor.from_arrays(load_arrays(path))


def _untrained(scheme: Scheme, faces: Sequence[Face]) -> SchemeRegressor:
    return SchemeRegressor.of_shape(scheme.shape.fitted(*_arrays(scheme, faces)))


def _arrays(scheme: Scheme, faces: Sequence[Face]) -> tuple[Floats, Floats]:
    marks = np.array([face.landmarks[scheme.name] for face in faces], float).reshape(-1, len(scheme), 3)
    return np.array([face.points for face in faces], float).reshape(-1, 3, 2), places(marks)


def train(library: Library, seed: int = 0) -> Training[Outcome]:
    """Train on the library's scheme. The result goes into use unless it does worse on the held-out faces."""
    scheme = schemes.current()
    if scheme == THREE:
        raise UserError(
            "The three points are learned with a detector. Choose another landmark scheme, or train window."
        )
    with versions.training_alone(library):
        training, held_out = _split(scheme)
        learned = [face for faces in training for face in faces]
        model = yield from within(0, 0.9, scheme_regressor.train(scheme, [_marked(scheme, f) for f in training], seed))
        rival = _untrained(scheme, learned[:SHAPE_FACES])
        with suppress(UserError):  # a damaged one is no rival
            rival = _trained(library, scheme) or rival
        errors = yield from within(0.9, 1, _errors([model, rival], [_marked(scheme, faces) for faces in held_out]))
        now, before = np.mean(errors, axis=0).tolist() if errors else (None, None)
        outcome = Outcome(len(learned), len(errors), now, before, in_use=(now or 0) <= (before or 0))
        if outcome.in_use:
            details = {"point_names": scheme.point_names, "faces": outcome.faces, "error": now, "seed": seed}
            _keep(library, scheme, model, details)
        return outcome


def _errors(models: list[SchemeRegressor], held_out: list[MarkedFaces]) -> Training[list[list[float]]]:
    """For each face, the error of each model."""
    errors = []
    for index, photo in enumerate(held_out):
        yield Progress("Scoring on held-out photos", index / len(held_out))
        picture = photo.open()
        found = (model.points_in(picture, photo.three) for model in models)
        errors += np.transpose([scheme_regressor.errors(one, photo.points, photo.three) for one in found]).tolist()
    return errors


def _keep(library: Library, scheme: Scheme, model: SchemeRegressor, details: dict[str, Any]) -> None:
    """A scheme has one regressor, since training again takes only seconds."""
    with db.atomic():
        old = version_for(scheme)
        version = versions.keep(library, KIND, partial(save_arrays, arrays=model.arrays()), details, chosen=False)
        Version.update(in_use=True).where(Version.id == version.id).execute()
        if old:
            old.delete_instance()
    if old:
        methods.version_file(library, old).unlink(missing_ok=True)


def _split(scheme: Scheme) -> tuple[list[list[Face]], list[list[Face]]]:
    """The faces of each photo to train on, and of each held-out one."""
    stills = (
        placed(scheme).select(Face, Photo).join(Photo).where(Photo.availability == "online", Photo.duration.is_null())
    )
    by_photo: dict[int, list[Face]] = defaultdict(list)
    for face in stills.limit(scheme_regressor.MOST_FACES):
        by_photo[face.photo_id].append(face)
    sides: tuple[list[list[Face]], list[list[Face]]] = [], []
    for faces in (by_photo[photo_id] for photo_id in sorted(examples.readable(by_photo), reverse=True)):
        sides[examples.is_held_out(faces[0].photo)].append(faces)
    return sides


def _marked(scheme: Scheme, faces: list[Face]) -> MarkedFaces:
    return MarkedFaces(lambda: photos.open_original(faces[0].photo).picture, *_arrays(scheme, faces))
