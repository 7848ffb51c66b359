"""The guessed faces of named people, in the order in which to confirm them: person by person, the new ones first."""

from dataclasses import dataclass

import numpy as np

from facecore.arrays import Floats, Ints
from facecore.grouping.prototypes import best_log_odds, prototypes_of, typicality
from webapp.database import db
from webapp.library.catalog import additions, visible
from webapp.library.identities.index import VectorIndex, vector_index
from webapp.models import Face, Person

SURE = 3.0  # log odds: a chance of 95%
ENOUGH_CONFIRMED = 5  # with fewer, a guess is compared with the whole group
SURE_SHOWN, DOUBTFUL_SHOWN, RIVALS = 48, 24, 8

_GUESSED = "FROM person CROSS JOIN face INDEXED BY face_guessed ON group_id = person.id AND person_id IS NULL"
_NAMED = "name_key IS NOT NULL AND NOT hidden"


@dataclass(frozen=True)
class Batch:
    """One person's new guesses, or else their older ones."""

    person: Person
    new: bool
    sure: list[Face]
    doubtful: list[Face]
    sure_total: int
    doubtful_total: int


def waiting(at_most: int = -1) -> int:
    """How many guesses there are to confirm."""
    return int(
        db.execute_sql(f"SELECT count(*) FROM (SELECT 1 {_GUESSED} WHERE {_NAMED} LIMIT ?)", (at_most,)).fetchone()[0]
    )


def batch(skip: int) -> Batch | None:
    """The batch after that many others. A guess is new if the last scan that added photos added its photo."""
    last_old = additions.last_old_photo()
    for new, among in ((True, "photo_id > :old"), (False, "photo_id <= :old")):
        theirs = f"FROM face INDEXED BY face_guessed WHERE person_id IS NULL AND {among} AND group_id = "
        query = f"""SELECT id FROM person WHERE {_NAMED} AND EXISTS (SELECT 1 {theirs} person.id)
            ORDER BY face_count DESC, id LIMIT :count"""
        people = [row[0] for row in db.execute_sql(query, {"old": last_old, "count": min(skip, 10**9) + 1})]
        if skip < len(people):
            faces = _ids(f"{theirs} :person", old=last_old, person=people[skip])
            return _sorted_out(Person.get_by_id(people[skip]), faces, new)
        skip -= len(people)
    return None


def _ids(source: str, **values: int) -> Ints:
    # As one text, because fetching 10,000 rows would be most of a page's time.
    return np.fromstring(
        db.execute_sql(f"SELECT group_concat(id) {source}", values).fetchone()[0] or "", np.int64, sep=","
    )


def _sorted_out(person: Person, face_ids: Ints, new: bool) -> Batch:
    with vector_index() as index:
        odds = _log_odds(index, person.id, face_ids)
    order = np.lexsort((face_ids, -odds))
    sure, doubtful = np.split(face_ids[order], [np.count_nonzero(odds >= SURE)])
    shown = map(visible.faces_by_id, (sure[:SURE_SHOWN].tolist(), doubtful[:DOUBTFUL_SHOWN].tolist()))
    return Batch(person, new, next(shown), next(shown), len(sure), len(doubtful))


def _log_odds(index: VectorIndex, person_id: int, face_ids: Ints) -> Floats:
    """That each face is the person, and none of the people who look most like them."""
    rows, odds = index.rows_of(face_ids), np.full(len(face_ids), -np.inf)
    members, described = index.members.get(person_id, rows[:0]), np.isin(rows, index.members.get(person_id, []))
    if not described.any():
        return odds
    faces, scorer = index.summaries(rows[described]), index.scorer
    confirmed = np.intersect1d(members, index.rows_of(_ids("FROM face WHERE person_id = :person", person=person_id)))
    if len(confirmed) >= ENOUGH_CONFIRMED:
        own = best_log_odds(faces, prototypes_of(index.summaries(confirmed), scorer.alike), scorer)
    else:
        members = np.sort(members)
        own = typicality(index.summaries(members), scorer)[np.searchsorted(members, rows[described])]
    prototypes = index.prototypes()
    likeness = np.einsum("kd,d->k", prototypes.summaries.centres, faces.whole().centres[0])
    others = np.flatnonzero(prototypes.owners != person_id)
    if len(rivals := others[np.argsort(-likeness[others])[:RIVALS]]):
        own = own - np.logaddexp(0, best_log_odds(faces, prototypes.summaries[rivals], scorer))
    odds[described] = own
    return odds
