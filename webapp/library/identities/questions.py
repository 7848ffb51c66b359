"""The one queue of questions about who is who. Next is always the one that settles the most faces for a keystroke."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any, TypeVar

import numpy as np
from peewee import fn

from facecore.audit import Kind
from facecore.grouping.candidates import familiarity
from facecore.grouping.faces import ALONE, outweighs
from webapp.database import db, listed
from webapp.library.catalog import additions, doubts, objections, people, suggestions, visible
from webapp.library.identities import stored
from webapp.library.identities.index import VectorIndex, vector_index
from webapp.models import Different, Face, Person, Suggestion

Item = TypeVar("Item")

CARDS, GUESSES = 24, 60  # on one page
SHORTLIST = 200  # unplaced faces that are weighed for one page
FEW = 3  # the faces of an unnamed group that is no larger are asked about one by one
SURE = 0.997  # the chance from which a guess needs no closer look
PLAUSIBLE, POSSIBLE = 0.15, 0.04  # the least chances for a question of its own, and for a place on a sheet
MOST_COUNTED = 1000
KEYS_FOR_A_NAME = 2  # fewer than it takes, since a name also makes every later answer easier to foresee
CONFIRMING, CORRECTING = 0.02, 2.0  # what it settles to confirm a right name and to correct a wrong one, in faces
LITTLE = 1.1  # faces for a keystroke

_GUESSED = """
    SELECT face.id FROM (SELECT id FROM person WHERE name_key IS NOT NULL AND NOT hidden ORDER BY face_count DESC, id
    LIMIT -1) AS named CROSS JOIN face INDEXED BY face_guessed ON group_id = named.id AND person_id IS NULL"""


@dataclass(frozen=True)
class Question:
    kind: str  # a key of SOURCES
    worth: float  # the faces that it is expected to settle, for each key or click
    groups: Sequence[int] = ()  # one to name, or two to compare: first the named one, or else the larger
    offers: Mapping[int, Mapping[int, float]] = field(default_factory=dict)  # by face: the chances of one or two people
    rows: Sequence[Any] = ()  # doubts or suggestions

    @property
    def settles_little(self) -> bool:
        return self.worth < LITTLE


class _Library:
    """What the sources of questions share."""

    def __init__(self, index: VectorIndex) -> None:
        self.index = index
        askable = Person.select(Person.id, Person.name_key).where(people.is_listed(), Person.hidden == 0)
        names = dict(db.execute(askable))
        self.sizes = {person: len(index.members.get(person, ())) for person in names}
        self.named = {person for person, name in names.items() if name}
        # A person's first face was a stranger's when it came. So a named class photo makes no new face familiar.
        again = sum(max(self.sizes[person] - 1, 0) for person in self.named)
        lone = int(np.sum(index.groups == ALONE))
        self.familiar = familiarity(again, sum(self.sizes.values()) - again + lone)
        # A stranger who is seen again gets a group, so a lone face is more often a poor picture of a friend.
        self.familiar_alone = familiarity(again, lone)

    def candidates(self) -> np.ndarray:
        """The index's pairs that are possible by their looks alone. Company makes up for no unlikeness."""
        pairs = self.index.pairs()
        return np.extract(_chance(pairs["log_odds"] + self.familiar_alone) > POSSIBLE, pairs)

    def is_few(self, group: int) -> bool:
        return group not in self.named and self.sizes.get(group, FEW + 1) <= FEW

    def chances(self, face_ids: Sequence[int]) -> dict[int, dict[int, float]]:
        """For each face, the one or two named people whom it may be, likeliest first."""
        rows = self.index.rows_of(face_ids)
        faces = self.index.face_ids[rows := rows[rows >= 0]].tolist()
        found = self.index.choices(rows, [group for group in self.index.members if not self.is_few(group)])
        pairs = [[(face, person) for person in row] for face, row in zip(faces, found.people.tolist(), strict=True)]
        barred = objections.among((pair for row in pairs for pair in row if pair[1] in self.named), confirmed=True)
        barred -= set(zip(faces, self.index.groups[rows].tolist(), strict=True))  # guessed all the same, in a collage
        groups, chances = self.index.groups[rows], {}
        familiar = np.select(
            [groups == ALONE, ~np.isin(groups, list(self.named))], [self.familiar_alone, self.familiar]
        )
        for face, row, log_odds in zip(faces, pairs, found.log_odds + familiar[:, None], strict=True):
            odds = np.exp(log_odds, dtype=float) * [pair not in barred for pair in row]
            shares = zip(row, (odds / (1 + odds.sum())).tolist(), strict=True)
            likely = [(person, share) for (_, person), share in shares if person in self.named and share > POSSIBLE]
            chances[face] = dict(likely[:2])
        return chances


def next_question(skipped: Mapping[str, int]) -> Question | None:
    """The best question of the kinds that are keys of `skipped`, leaving out that many of each kind."""
    with vector_index() as index:
        library = _Library(index)
        first = [next(islice(SOURCES[kind](library), skip, None), None) for kind, skip in skipped.items()]
    return max(filter(None, first), key=lambda question: question.worth, default=None)


def what_is_left() -> dict[str, float]:
    """How much waits of each kind that can be counted, and as "named" the share of the faces that have a name."""
    named, faces = people.named().select(fn.TOTAL(Person.face_count)).scalar(), stored.face_count()
    return {
        "who": people.unnamed().count(),
        "guesses": guesses_waiting(),
        "doubts": doubts.open_doubts().order_by().limit(MOST_COUNTED).count(),
        "suggestions": suggestions.waiting().order_by().limit(MOST_COUNTED).count(),
        "named": min(named / max(faces, 1), 1),
    }


def guesses_waiting() -> int:
    """How many guessed faces of named people there are to confirm."""
    return int(db.execute_sql(f"SELECT count(*) FROM ({_GUESSED} LIMIT ?)", (MOST_COUNTED,)).fetchone()[0])


def _pages(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    stream = iter(items)
    return iter(lambda: list(islice(stream, size)), [])


def _chance(log_odds: Any) -> Any:
    return 1 / (1 + np.exp(-log_odds))


def _keys(chances: Iterable[float]) -> float:
    """For a sheet: Enter, and a click for each face whose likelier answer, which is preselected, is wrong."""
    return 1 + sum(min(chance, 1 - chance) for chance in chances)


def _groups(_: _Library) -> Iterator[Question]:
    """Who is this? A group of which the user has said "probably" is asked about with the suggestions."""
    own = suggestions.waiting().where(Suggestion.source == suggestions.own_source()).select(Suggestion.face)
    put_off = Face.select(Face.group).where(Face.id.in_(own.order_by()), Face.group.is_null(False))
    query = people.unnamed().where(Person.id.not_in(put_off)).select(Person.id, Person.face_count, Person.suggested_key)
    for group, size, tagged in db.execute(query).fetchall():
        yield Question("who", size / (1 if tagged else KEYS_FOR_A_NAME), [group])


def _pairs(library: _Library) -> Iterator[Question]:
    """Same person? Two names are an answer already, which only the audit questions."""
    answered = set(db.execute(Different.select(Different.first, Different.second)))
    found, candidates, sizes, named = [], library.candidates(), library.sizes, library.named
    for group, other, log_odds in candidates[candidates["other"] > 0].tolist():
        if group in sizes and other in sizes and (other, group) not in answered:
            first, second = sorted((group, other), key=lambda one: (one not in named, -sizes[one]))
            if second not in named and not (first in named and library.is_few(second)):
                # Joining two unnamed groups names no face. It spares typing a name.
                faces = sizes[second] / (1 if first in named else KEYS_FOR_A_NAME)
                found.append((first, second, faces, log_odds + library.familiar * (first in named)))
    for page in _pages(sorted(found, key=lambda pair: -pair[2] * _chance(pair[3]))[:SHORTLIST], CARDS):
        firsts, seconds, gains, by_looks = map(np.array, zip(*page, strict=True))
        chances = _chance(by_looks + library.index.company_bonus(seconds, firsts))
        for place in np.argsort(-chances * gains):
            pair = page[place][:2]
            if chances[place] > PLAUSIBLE and not _are_kept_apart(*sorted(pair, key=sizes.__getitem__)):
                yield Question("pairs", float(chances[place] * gains[place]), pair)


def _are_kept_apart(small: int, large: int) -> bool:
    theirs = Face.select().where(Face.group == small)
    against = theirs.where(objections.against(large)).count()
    against += Face.select().where(Face.group == large, objections.ruled_out(small)).count()
    return bool(outweighs(against, theirs.count()))


def _unplaced(library: _Library) -> Iterator[int]:
    """The lone faces, and those of the smallest groups, that look like a named person, likeliest first."""
    pairs, named = library.candidates(), list(library.named)
    one, other = np.isin(pairs["group"], named), np.isin(pairs["other"], named)
    for owner in dict.fromkeys(np.where(one, pairs["other"], pairs["group"])[one != other].tolist()):
        if owner < 0:
            yield -owner
        elif library.is_few(owner):
            yield from library.index.face_ids[library.index.members[owner]].tolist()


def _matches(library: _Library) -> Iterator[Question]:
    """Is this Ann? Ann or Bea? Of two faces in a photo that may be one person, the less likely has to wait."""
    usable = Face.select(Face.id, Face.photo).where(visible.face_on_show(), Face.grouped + 0 == 1)
    for shortlist in _pages(islice(_unplaced(library), MOST_COUNTED), SHORTLIST):
        photo_of = dict(db.execute(usable.where(Face.id.in_(listed(shortlist)))))
        chances, offers, present = library.chances(list(photo_of)), [], set[tuple[int, int]]()
        for face in sorted(filter(chances.get, chances), key=lambda face: -max(chances[face].values())):
            if (place := (photo_of[face], next(iter(chances[face])))) not in present:
                present.add(place)
                offers.append((face, chances[face]))
        for page in map(dict, _pages(offers, CARDS)):
            settled = sum(sum(offer.values()) for offer in page.values())
            yield Question("matches", settled / _keys(max(offer.values()) for offer in page.values()), offers=page)


def _guesses(library: _Library) -> Iterator[Question]:
    """Are these Ann? Person by person, beginning with the photos that the last scan added."""
    query = f"{_GUESSED} WHERE photo_id > :old UNION ALL {_GUESSED} WHERE photo_id <= :old LIMIT {GUESSES} OFFSET :skip"
    for skip in count(0, GUESSES):
        faces = [row[0] for row in db.execute_sql(query, {"old": additions.last_old_photo(), "skip": skip})]
        if not faces:
            return
        guessed = dict(db.execute(Face.select(Face.id, Face.group).where(Face.id.in_(listed(faces)))))
        chances, offers = library.chances(faces), {}
        for face in faces:
            rivals = chances.get(face, {})
            offers[face] = {guessed[face]: rivals.pop(guessed[face], 0), **dict(islice(rivals.items(), 1))}
        right = [offers[face][guessed[face]] for face in faces]
        settled = sum(CONFIRMING + CORRECTING * (1 - chance) for chance in right)
        yield Question("guesses", settled / _keys(right), offers=offers)


def _doubts(_: _Library) -> Iterator[Question]:
    """Is this name right? Two names for one person, and two people under one name, each have a page of their own."""
    by_page = defaultdict(list)
    for doubt in doubts.open_doubts().limit(SHORTLIST):
        own_page = {Kind.TWO_NAMES: ("pair", doubt.id), Kind.TWO_PEOPLE: ("split", doubt.person_id)}
        by_page[own_page.get(Kind(doubt.kind))].append(doubt)
    for page in (page for same in by_page.values() for page in _pages(same, CARDS)):
        if (first := page[0]).kind == Kind.TWO_NAMES and first.suggested_id:
            yield Question("doubts", first.chance * first.person.face_count, [first.suggested_id, first.person_id])
        else:
            chances = [doubt.chance for doubt in page]
            yield Question("doubts", CORRECTING * sum(chances) / _keys(chances), rows=page)


def _suggestions(_: _Library) -> Iterator[Question]:
    """Is this May, as somebody said? The user's own come last: they have been asked once already."""
    is_own = Suggestion.source == suggestions.own_source()
    for among, each in ((~is_own, 1), (is_own, CONFIRMING)):
        for page in _pages(suggestions.waiting().where(among).limit(SHORTLIST), CARDS):
            chances = [SURE if one.score is None else min(max(one.score, 0), 1) for one in page]
            yield Question("suggestions", each * sum(chances) / _keys(chances), rows=page)


SOURCES: dict[str, Callable[[_Library], Iterator[Question]]] = {
    "who": _groups,
    "pairs": _pairs,
    "matches": _matches,
    "guesses": _guesses,
    "doubts": _doubts,
    "suggestions": _suggestions,
}
