"""People and faces in order of likeness: names to offer, look-alikes, companions, and faces to check or compare."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain

import numpy as np
from peewee import fn

from facecore.arrays import Ints
from facecore.grouping.candidates import likeliest
from facecore.grouping.faces import spread_over
from facecore.grouping.maps import MapLayout, laid_out, spectral_map
from facecore.grouping.prototypes import telling_sample, typicality
from webapp.database import db, listed
from webapp.library.catalog import doubts, objections, people, visible
from webapp.library.core.names import search_key
from webapp.library.identities.index import REPLACED, vector_index
from webapp.models import Different, Face, Person, Photo

LIKELY = -2.0  # log odds
TYPICAL, DOUBTFUL = 12, 15  # faces shown of a group
BRIDGING = 4  # of the typical ones, where two groups are compared
FACES_ON_A_MAP = 96
EXAMPLES = 100  # of a person's faces, to choose one from


@dataclass(frozen=True)
class Completion:
    person: Person
    exact: bool  # the name is the one typed
    likely: bool  # they look like the faces being named


def completions(text: str, face_ids: Sequence[int] = (), group: int | None = None, limit: int = 7) -> list[Completion]:
    """Named people whose names hold the text: exact first, then those who look like the faces or the group.

    People who are known to be someone else are offered only for their whole name.
    """
    key, exact = search_key(text), set(people.bearers(text).select(Person.id).scalars())
    face_ids, group = visible.face_ids(face_ids), visible.people().select(Person.id).where(Person.id == group).scalar()
    odds, others = _log_odds(face_ids, group), _known_to_differ(face_ids, group)
    columns = Person.id, people.holding(text, " {}"), Person.face_count, Person.hidden
    found = db.execute(people.findable().select(*columns).where(people.holding(text)))
    ranked = sorted(
        (person not in exact, not begins_word, -odds.get(person, -np.inf), -size, person)
        for person, begins_word, size, hidden in found
        if person != group and (person in exact or (person not in others and (key or not hidden)))
    )[:limit]
    named = people.by_id(row[-1] for row in ranked)
    return [
        Completion(named[person], not inexact, person not in others and odds.get(person, LIKELY) > LIKELY)
        for inexact, *_, person in ranked
    ]


def _log_odds(face_ids: Sequence[int], group: int | None) -> dict[int, float]:
    if not face_ids and not group:
        return {}
    with vector_index() as known:
        rows = known.members.get(group or 0, known.rows_of(face_ids))
        if not len(rows := rows[rows >= 0]):
            return {}
        return likeliest(known.summaries(rows), known.prototypes(), known.scorer)


def _known_to_differ(face_ids: Sequence[int], group: int | None) -> set[int]:
    faces = Face.select(Face.id).where(Face.id.in_(listed(face_ids)))
    dated = Face.select(Face.id).join(Photo).where(Face.group == group, Photo.taken_at.is_null(False))
    earliest = Face.select(Face.id).where(Face.id == dated.order_by(Photo.taken_at).scalar())
    named = Person.select(Person.id).where(Person.name_key.is_null(False))
    queries = (
        named.where(fn.EXISTS(faces.where(objections.against(Person.id, confirmed=True)))),
        named.where(Person.born.is_null(False), fn.EXISTS(earliest.where(objections.unborn(Person.id)))),
        Different.select(Different.first).where(Different.second == group, Different.sure == 1),
        Different.select(Different.second).where(Different.first == group, Different.sure == 1),
    )
    return {row[0] for query in queries for row in db.execute(query)}


def similar_faces(face: Face, limit: int) -> list[Face]:
    """The faces most like this one, best first; none if it has not been described."""
    with vector_index() as known:
        if (row := known.rows_of([face.id])[0]) < 0 or not face.described:
            return []
        cosines = np.where(known.groups == REPLACED, -1, known.embeddings @ known.embeddings[row])
        count = min(2 * limit, len(cosines))  # some may have been rejected or hidden
        best = np.argpartition(cosines, -count)[-count:]
        ids = known.face_ids[best[np.argsort(-cosines[best])]]
    is_usable = (Face.live + Face.shown + Face.described == 3) & (Face.id != face.id)
    return visible.faces_by_id(ids.tolist(), is_usable)[:limit]


def companions(person_id: int, limit: int) -> list[tuple[Person, int]]:
    """The named people who are most often in this one's photos, and how often."""
    with vector_index() as known:
        beside = known.groups[np.isin(known.photos, known.photos[known.members.get(person_id, [])], kind="table")]
    others, counts = np.unique(beside[(beside > 0) & (beside != person_id)], return_counts=True)
    shared = dict(zip(others.tolist(), counts.tolist(), strict=True))
    named = db.execute(people.named().select(Person.id).where(Person.id.in_(listed(shared))).order_by(Person.id))
    closest = sorted((row[0] for row in named), key=lambda other: -shared[other])[:limit]
    found = people.by_id(closest)
    return [(found[other], shared[other]) for other in closest]


def _face_ids(where: object) -> Ints:
    # As one text, because fetching 10,000 rows would be most of a page's time.
    text = db.execute(Face.select(fn.GROUP_CONCAT(Face.id)).where(where)).fetchone()[0]
    return np.fromstring(text or "", np.int64, sep=",")


def _least_alike_first(person_id: int) -> Ints:
    found = _face_ids(Face.group == person_id)
    with vector_index() as known:
        rows, fit = known.rows_of(found), np.full(len(found), -np.inf)
        if (rows >= 0).any():
            fit[rows >= 0] = typicality(known.summaries(rows[rows >= 0]), known.scorer)
    return found[np.lexsort((found, fit))]


def guessed_and_confirmed(person_id: int) -> tuple[list[int], list[int]]:
    """The ids of a group's faces, those least like the others first."""
    ids = _least_alike_first(person_id)
    confirmed = np.isin(ids, _face_ids(Face.person == person_id))
    return ids[~confirmed].tolist(), ids[confirmed].tolist()


def faces_to_name_by(person_id: int) -> list[Face]:
    """The faces that show best who a group is, and then those that are most likely someone else."""
    ids = _least_alike_first(person_id)[::-1].tolist()
    return visible.faces_by_id(ids[:TYPICAL] + ids[TYPICAL:][-DOUBTFUL:])


def sides_to_compare(first: int, second: int) -> list[tuple[Person, list[Face]]]:
    """Two groups with some faces of each, all in order of time. Undated faces, and a group of them, come last."""
    found = people.by_id([first, second])
    sides = [(found[one], _bridging_faces(one, other)) for one, other in ((first, second), (second, first))]
    return sorted(sides, key=lambda side: _when(side[1][len(side[1]) // 2]) if side[1] else datetime.max)


def _when(face: Face) -> datetime:
    return face.photo.taken_at or datetime.max


def _bridging_faces(person_id: int, other_id: int) -> list[Face]:
    """Typical faces from all of a person's years, and those that come nearest to the other group."""
    with vector_index() as known:
        if person_id not in known.members or other_id not in known.members:
            return []
        rows = known.members[person_id]
        # The least typical are left out: they may be strays, and say nothing of who the group is.
        rows = rows[np.argsort(-typicality(known.summaries(rows), known.scorer))[: max(TYPICAL, len(rows) * 2 // 3)]]
        other = known.summaries(spread_over(known.members[other_id])).whole().centres[0]
        nearest = rows[np.argsort(-np.einsum("nd,d->n", known.embeddings[rows], other))[:BRIDGING]]
        rest = rows[~np.isin(rows, nearest)]
        dates = known.traits["date"][rest]
        rest = spread_over(rest[np.argsort(dates, kind="stable")], TYPICAL - BRIDGING)
        return sorted(visible.faces_by_id(known.face_ids[np.append(nearest, rest)].tolist()), key=_when)


def examples(pairs: Collection[tuple[int, int]]) -> dict[tuple[int, int], Face]:
    """For a face and a person, a face to compare it with: in no doubt, confirmed, of about its date, and large."""
    with vector_index() as known:
        theirs = {person: known.members[person] for _, person in pairs if person in known.members}
        sample = {person: known.face_ids[spread_over(rows, EXAMPLES)].tolist() for person, rows in theirs.items()}
    columns = Face.id, fn.JULIANDAY(Photo.taken_at), Face.id.in_(doubts.doubted_faces()), Face.person.is_null()
    wanted = Face.id.in_(listed(chain(*sample.values(), (face for face, _ in pairs))))
    facts = {row[0]: row[1:] for row in db.execute(Face.select(*columns, Face.height).join(Photo).where(wanted))}

    def flaws(example: int, face: int) -> tuple[float, ...]:
        (day, is_doubted, is_guess, height), wanted_day = facts[example], facts[face][0]
        years_apart = round(abs(day - wanted_day) / 365) if day and wanted_day else np.inf
        return example == face, is_doubted, is_guess, years_apart, -height

    best = {(face, one): min(sample[one], key=partial(flaws, face=face)) for face, one in pairs if one in sample}
    faces = {face.id: face for face in visible.faces_by_id(best.values())}
    return {pair: faces[example] for pair, example in best.items() if example in faces and example != pair[0]}


def map_of(person_id: int) -> tuple[list[int], MapLayout] | None:
    """Face ids, and a layout of their indices. A large group is shown by its least typical faces and a sample."""
    with vector_index() as index:
        rows = index.members.get(person_id)
        if rows is None or len(rows) < 2:
            return None
        if len(rows) > FACES_ON_A_MAP:
            rows = rows[telling_sample(typicality(index.summaries(rows), index.scorer), FACES_ON_A_MAP // 2)]
        rows = rows[np.argsort(index.face_ids[rows])]
        return index.face_ids[rows].tolist(), laid_out(spectral_map(index.embeddings[rows]))
