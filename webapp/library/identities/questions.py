"""The next "Same person?" question: whichever is expected to settle the most faces."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from facecore.grouping.candidates import familiarity
from facecore.grouping.faces import ALONE, outweighs
from webapp.database import db, listed
from webapp.library.catalog import objections, people
from webapp.library.identities.index import VectorIndex, vector_index
from webapp.models import Different, Face, NotPerson, Person

FACES_PER_SHEET = 12
MOST_TRIES = 5  # a face that has been refused for so many people is taken for a stranger
CHECKED_AT_ONCE = 200
WORTH_ASKING = 0.3  # the faces that an answer must be expected to place
LEAST_ODDS = -3.0  # the log odds of a yes below which nothing is asked, however large the groups: a chance of 5%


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
    """None once no question is worth the asking."""
    askable = Person.select(Person.id, Person.name_key).where(people.is_listed(), Person.hidden == 0)
    with vector_index() as index:
        names = dict(db.execute(askable))
        sizes = {person: len(index.members.get(person, ())) for person in names}
        named = sum(size for person, size in sizes.items() if names[person])
        familiar = familiarity(named, sum(sizes.values()) - named + int(np.count_nonzero(index.groups == ALONE)))
        questions = [next(_pairs(index, names, familiar), None), _sheet(index, names, familiar)]
    worthwhile = (question for question in questions if question and question.settles >= WORTH_ASKING)
    return max(worthwhile, key=lambda question: question.settles, default=None)


def _candidates(index: VectorIndex, least: float, *, lone: bool) -> Iterator[tuple[int, int, float]]:
    """(group, other, the log odds that they are one person), likeliest first; `other` is a lone face or a group."""
    pairs = index.pairs()
    pairs = pairs[: np.count_nonzero(pairs["log_odds"] > least)]
    return (pair.item() for pair in pairs[(pairs["other"] < 0) == lone])


def _chance(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


def _pairs(index: VectorIndex, names: dict[int, str | None], familiar: float) -> Iterator[Pair]:
    answered = set(db.execute(Different.select(Different.first, Different.second)))
    pairs = []
    for group, other, odds in _candidates(index, LEAST_ODDS - familiar, lone=False):
        if group not in names or other not in names or (other, group) in answered:
            continue
        first, second = sorted((group, other), key=lambda one: (not names[one], -len(index.members[one])))
        odds += familiar if names[first] and not names[second] else 0
        if odds > LEAST_ODDS and not names[second]:  # two names are an answer, which only the audit questions
            pairs.append(Pair(first, second, _chance(odds) * len(index.members[second])))
    pairs.sort(key=lambda pair: -pair.settles)
    return (pair for pair in pairs if not _objected_to(index, pair.first, pair.second))


def _objected_to(index: VectorIndex, group: int, other: int) -> bool:
    """Whether shared photos, refused faces or a birth date say that two groups are different people."""
    small, large = sorted((group, other), key=lambda one: len(index.members[one]))
    count = Face.select().where(Face.group == small, objections.against(large)).count()
    count += Face.select().where(Face.group == large, objections.ruled_out(small)).count()
    return outweighs(count, len(index.members[small]))


def _sheet(index: VectorIndex, names: dict[int, str | None], familiar: float) -> Sheet | None:
    found = _candidates(index, LEAST_ODDS - familiar, lone=True)
    candidates = ((-other, person, odds) for person, other, odds in found if names.get(person))
    suggested: dict[int, int] = {}
    log_odds: dict[int, float] = {}
    while len(suggested) < FACES_PER_SHEET and (batch := list(islice(candidates, CHECKED_AT_ONCE))):
        faces = listed(face for face, _, _ in batch)
        waiting = people.lone_faces().select(Face.id, Face.photo).where(Face.id.in_(faces), Face.grouped == 1)
        photo_of = dict(db.execute(waiting.order_by()))
        tries = Counter(NotPerson.select(NotPerson.face).where(NotPerson.face.in_(faces)).scalars())
        barred, present = objections.among((face, person) for face, person, _ in batch), set()
        for face, person, odds in batch:
            is_open = face in photo_of and face not in suggested and (face, person) not in barred
            is_open &= tries[face] < MOST_TRIES
            if is_open and (photo_of[face], person) not in present and len(suggested) < FACES_PER_SHEET:
                suggested[face], log_odds[face] = person, odds
                present.add((photo_of[face], person))
    probable = {face for face, odds in log_odds.items() if odds > 0}
    return (
        Sheet(suggested, probable, sum(_chance(odds + familiar) for odds in log_odds.values())) if suggested else None
    )
