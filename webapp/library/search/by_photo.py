"""Searching by a face in a photo from outside the library. Nothing of that photo is written to disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facecore.arrays import Floats
from facecore.grouping.faces import ALONE
from facecore.grouping.prototypes import Prototypes
from facecore.grouping.space import Photographed
from facecore.grouping.summaries import Summaries
from webapp.errors import UserError
from webapp.formats.stills.images import open_photo
from webapp.library.catalog import people, rendering, visible
from webapp.library.catalog.decoding import in_worker
from webapp.library.core.store import Library
from webapp.library.engines import methods
from webapp.library.engines.engine import Engine, load_detector, load_embedder
from webapp.library.engines.registry import NO_DETECTOR
from webapp.library.identities.index import vector_index
from webapp.models import Person

MOST_FACES = 100  # of one photo, to choose from
NEAR_MISSES, WORTH_NAMING = 18, 0.1  # faces; a chance

CLOSE = 3.0  # log odds by which an unnamed group or a lone face may fit worse than the best group, and still match


@dataclass(frozen=True)
class Example:
    """A face to search by."""

    box: list[float]
    crop: bytes
    vector: Floats
    quality: float
    embedder: str


@dataclass(frozen=True)
class Matches:
    people: list[tuple[Person, float]]  # who it may be, each with the chance, likeliest first
    faces: list[int]  # that are probably the same person, most alike first
    near_misses: list[int]  # the most alike of the other faces


def examples_in(library: Library, photo: Path | bytes) -> list[Example]:
    """The photo's faces, largest first. There is at least one."""
    engine = methods.current(library)
    if engine.detector.name == NO_DETECTOR:
        engine = Engine(methods.method(library, methods.usable(library)[0]), engine.embedder)
    if not (found := in_worker(_examine, (photo, engine))):
        raise UserError("No face was found in that photo.")
    return found


def _examine(job: tuple[Path | bytes, Engine]) -> list[Example]:
    picture, engine = open_photo(job[0]).picture, job[1]
    found = (detector := load_detector(engine.detector)).detect_all(picture)
    found = found[found.scores >= detector.threshold]
    found = found[np.argsort(-found.boxes[:, 2:].prod(axis=1))[:MOST_FACES]]
    described = load_embedder(engine.embedder).describe(picture, found)
    return [
        Example(box, rendering.face_crop(picture, tuple(box)), vector, float(quality), engine.embedder.name)
        for box, vector, quality in zip(found.boxes.tolist(), described.vectors, described.quality, strict=True)
    ]


def matches(example: Example) -> Matches:
    """A group matches as a whole, so one good photo finds a person at every age. Hidden people are never found."""
    with vector_index() as index:
        if example.embedder != methods.embedder_name() or not len(index.face_ids):
            return Matches([], [], [])
        described = Photographed.undated(example.vector[None], np.array([example.quality], np.float32))
        face, lone = Summaries.of_faces(*index.space.project(described)), np.flatnonzero(index.groups == ALONE)
        known = Prototypes.concatenated([index.prototypes(), Prototypes(-index.face_ids[lone], index.summaries(lone))])
        odds = index.scorer.between(face, np.zeros_like(known.owners), known.summaries, np.arange(len(known.owners)))
        likeness, face_ids, groups = index.embeddings @ face.centres[0], index.face_ids, index.groups.copy()
    best = {int(known.owners[row]): float(odds[row]) for row in np.argsort(odds) if odds[row] > -3}
    named = {key: person for key, person in people.by_id(best).items() if person.name or person.hidden}
    total = np.logaddexp.reduce([0, *(best[key] for key in named)])
    chances = sorted(((person, float(np.exp(best[key] - total))) for key, person in named.items()), key=lambda p: -p[1])
    # Names exclude each other, but one person may be several unnamed groups and lone faces.
    owners = [person.id for person, chance in chances if chance > 0.5]
    least = max([CLOSE, *(log_odds for key, log_odds in best.items() if key > 0)]) - CLOSE
    owners += [key for key, log_odds in best.items() if key not in named and log_odds > least]
    is_match, order = np.isin(np.where(groups == ALONE, -face_ids, groups), owners), np.argsort(-likeness)
    found = visible.face_ids(face_ids[order[is_match[order]]].tolist(), visible.face_on_show())
    others = visible.face_ids(face_ids[order[~is_match[order]][: 20 * NEAR_MISSES]].tolist(), visible.face_on_show())
    likely = [(person, chance) for person, chance in chances if chance >= WORTH_NAMING and not person.hidden]
    return Matches(likely, found, others[:NEAR_MISSES])
