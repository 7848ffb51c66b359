"""The next "Same person?" question: whichever is expected to settle the most faces."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from facecore.grouping.faces import outweighs
from webapp.database import db, listed
from webapp.library.catalog import people
from webapp.library.identities.index import VectorIndex, vector_index
from webapp.models import Different, Face, NotPerson, Person

FACES_PER_SHEET = 12
CHECKED_AT_ONCE = 200


@dataclass(frozen=True)
class Pair:
    """Are these two groups one person? The first is the named one, or else the larger."""

    first: int
    second: int
    settles: float  # the faces that an answer is expected to place


@dataclass(frozen=True)
class Sheet:
    """Is each of these lone faces the named person that it looks like?"""

    suggested: dict[int, int]  # a person for each face, likeliest first
    probable: set[int]  # the faces for which the answer is more likely yes than no
    settles: float


def next_question() -> Pair | Sheet | None:
    askable = Person.select(Person.id, Person.name_key).where(people.is_listed(), Person.hidden == 0)
    with vector_index() as known:
        names = dict(db.execute(askable))
        questions = [next(_pairs(known, names), None), _sheet(known, names)]
    return max(filter(None, questions), key=lambda question: question.settles, default=None)


def _pairs(known: VectorIndex, names: dict[int, str | None]) -> Iterator[Pair]:
    answered = set(db.execute(Different.select(Different.first, Different.second)))
    pairs = []
    for group, other, chance in known.resemblances().ranked(lone=False):
        if group not in names or other not in names or (other, group) in answered:
            continue
        # Two names are an answer already, unless the faces say otherwise as clearly as for an automatic join.
        if names[group] and names[other] and chance <= 0.5:
            continue
        first, second = sorted((group, other), key=lambda one: (not names[one], -len(known.members[one])))
        pairs.append(Pair(first, second, chance * len(known.members[second])))
    pairs.sort(key=lambda pair: -pair.settles)
    return (pair for pair in pairs if not _objected_to(known, pair.first, pair.second))


def _objected_to(known: VectorIndex, group: int, other: int) -> bool:
    rows = known.members[group], known.members[other]
    shared = len(np.intersect1d(known.photos[rows[0]], known.photos[rows[1]]))
    both = [group, other]
    refused = NotPerson.select().join(Face).where(NotPerson.person.in_(both), (Face.group + 0).in_(both)).count()
    return outweighs(shared + refused, min(map(len, rows)))


def _sheet(known: VectorIndex, names: dict[int, str | None]) -> Sheet | None:
    ranked = known.resemblances().ranked(lone=True)
    candidates = ((-other, person, chance) for person, other, chance in ranked if names.get(person))
    suggested: dict[int, int] = {}
    chances: dict[int, float] = {}
    while len(suggested) < FACES_PER_SHEET and (batch := list(islice(candidates, CHECKED_AT_ONCE))):
        faces = listed(face for face, _, _ in batch)
        waiting = people.lone_faces().select(Face.id, Face.photo).where(Face.id.in_(faces), Face.grouped == 1)
        photo_of = dict(db.execute(waiting.order_by()))
        refused = set(db.execute(NotPerson.select(NotPerson.face, NotPerson.person).where(NotPerson.face.in_(faces))))
        present = set(db.execute(Face.select(Face.photo, Face.group).where(Face.photo.in_(listed(photo_of.values())))))
        for face, person, chance in batch:
            is_open = face in photo_of and face not in suggested and (face, person) not in refused
            if is_open and (photo_of[face], person) not in present and len(suggested) < FACES_PER_SHEET:
                suggested[face], chances[face] = person, chance
                present.add((photo_of[face], person))
    probable = {face for face, chance in chances.items() if chance > 0.5}
    return Sheet(suggested, probable, sum(chances.values())) if suggested else None
