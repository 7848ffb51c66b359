"""Finding wrong names among named faces.

Each face is compared with the other faces of its name and with the people whom it looks most like, and Bayes' rule
gives the chance that its name is wrong. This is repeated without the doubted faces, so that wrong names do not vouch
for each other. The share of wrong names is estimated on the way, so a clean collection raises few doubts.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import permutations
from typing import NamedTuple

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping.calibration import Calibration
from facecore.grouping.company import Company
from facecore.grouping.faces import Spans, members_of, moments, spread_over
from facecore.grouping.neighbours import nearest, paired_cosines
from facecore.grouping.scorer import PairScorer
from facecore.grouping.space import Photographed, fit_space
from facecore.grouping.summaries import Summaries
from facecore.work import Work, between, finish

NOBODY = -1
TEMPERATURE = 0.8  # scales the pair scorer's log odds; chosen so that the chances come true on swapped names
ALTERNATIVES = 4  # a wrong name stands in place of one of about this many others
PLAUSIBLE = -1.0  # the log odds from which another person is suggested
USUAL_SHARES = np.array([0.03, 0.003])  # of faces that are filed under another's name, and that are strangers
USUAL_WEIGHT = 100  # how many faces that assumption counts for
EXCEPTION = 0.03  # the chance of a mirror or a collage, of a wrong date, or of a face that is past recognising
TWO_NAMES = -5.0  # the prior log odds that two names are one person's
TWO_PEOPLE = -3.0  # and that some faces which are alike are a second person's, and not another age of the first
MIXED = 0.25  # a name with this share of others' faces is not merged with any
LISTED = 0.03  # the least chance that is worth a look
SAME_PICTURE = 0.15  # of the cosine distance between two faces that are just alike
RIVALS, ROUNDS, SAMPLE = 6, 3, 200
SOMEONE = 3  # so many faces that are alike are a person, and no chance likeness


class Kind(StrEnum):
    SOMEONE_ELSE = "someone-else"
    NOBODY = "nobody"  # it looks like nobody of that name, nor like anyone else
    TWO_PEOPLE = "two-people"  # it is one of a second person's faces under that name
    TWO_NAMES = "two-names"  # one face stands for all of its name
    SAME_PICTURE = "same-picture"
    TWICE = "twice"  # another face in the photo has the name too
    BEFORE_BIRTH = "before-birth"


class Finding(NamedTuple):
    face: int  # its row
    kind: Kind
    chance: float  # that the name is wrong
    suggested: int = NOBODY  # a person
    other_face: int = NOBODY  # the row of the same picture, or of the face beside it


@dataclass(frozen=True)
class Names:
    """What has been said of n faces. People are numbered from 0, without gaps."""

    people: Ints  # (n,)
    photos: Ints  # (n,)
    kept: Bools  # (n,): someone has checked the name
    spans: Mapping[int, Spans] = field(default_factory=dict)  # by row, for the faces in videos
    refusals: frozenset[tuple[int, int]] = frozenset()  # (row, a person whom it is not)
    different: frozenset[tuple[int, int]] = frozenset()  # people who have been told apart, the lower number first
    born: Floats | None = None  # by person: the earliest that they were born, or NaN
    taken_before: Floats | None = None  # (n,): the latest that the photo was taken, or NaN

    def before_birth(self, rows: Ints, people: Ints) -> Bools:
        if self.born is None or self.taken_before is None:
            return np.zeros(np.broadcast_shapes(rows.shape, people.shape), bool)
        return np.asarray(self.taken_before[rows] < self.born[people])


def audit(described: Photographed, names: Names, calibration: Calibration) -> Work[list[Finding]]:
    """The doubts about the names of n faces, likeliest first, and at most one for each face."""
    if not len(names.people):
        return []
    # A space that was adapted to the names would have learned the wrong ones too.
    space = fit_space(calibration, described.embeddings, described.dates, np.full(len(names.people), NOBODY))
    faces, scorer = Summaries.of_faces(*space.project(described)), space.scorer(len(names.people))
    people, beside = names.people, _in_view_together(faces, names, scorer.alike)
    looks = yield from between(0, 0.3, _looks(faces, people, scorer))
    aliases = _two_names(faces, names, looks, beside, scorer)
    same = np.arange(people.max() + 1)  # the person whom each name stands for
    for alias in (alias for alias in aliases if alias.chance > 0.5):
        same[same == same[people[alias.face]]] = same[alias.suggested]
    strays = _stray_looks(faces, names, looks, same, scorer)
    verdict = yield from between(0.4, 0.9, _judge(faces, names, looks, strays.chances > 0.5, same, beside, scorer))

    second_person = ((strays.chances > 0.5) & (strays.suggested == NOBODY))[looks.labels]
    second_person &= verdict.suggested == NOBODY
    chances = np.where(second_person, strays.chances[looks.labels], verdict.chances)
    kinds = dict.fromkeys(np.flatnonzero(chances >= LISTED).tolist(), (Kind.SOMEONE_ELSE, NOBODY))
    for face in (face for face in kinds if verdict.suggested[face] == NOBODY):
        kinds[face] = Kind.TWO_PEOPLE if second_person[face] else Kind.NOBODY, NOBODY
    for face, other in beside[people[beside[:, 0]] == people[beside[:, 1]]].tolist():
        if (chances[face], face) > (chances[other], other):
            kinds[face] = Kind.TWICE, other
    early = np.flatnonzero(names.before_birth(np.arange(len(faces)), people))
    kinds |= dict.fromkeys(early.tolist(), (Kind.BEFORE_BIRTH, NOBODY))
    found = {
        face: Finding(face, kind, float(chances[face]), int(verdict.suggested[face]), other)
        for face, (kind, other) in kinds.items()
    }
    found |= {copy.face: copy for copy in _same_pictures(faces, names, verdict, same, scorer.alike)}
    found = {face: finding for face, finding in found.items() if not names.kept[face]}
    found |= {alias.face: alias for alias in aliases}
    return sorted(found.values(), key=lambda finding: (-finding.chance, finding.face))


class _Verdict(NamedTuple):
    """On faces, or on sets of them."""

    chances: Floats  # that the name is wrong
    suggested: Ints  # who it is in that case, or NOBODY
    resembles: Bools  # it looks like someone else, however well it fits its own name
    shares: Floats  # (2,): how many of them seem to be another named person's, and a stranger's

    @classmethod
    def of(cls, own: Floats, others: Floats, rivals: Ints, shares: Floats) -> "_Verdict":
        """From the log odds (n,) of its own name, those (n, k) of the people in `rivals` (n, k), and prior shares."""
        own = np.logaddexp(own, np.log(EXCEPTION))  # some faces cannot be recognised at all
        mixed_up, stranger = np.logaddexp.reduce(others, axis=1) + np.log(shares[0] / ALTERNATIVES), np.log(shares[1])
        chances, top = _chance(np.logaddexp(mixed_up, stranger) - own), others.max(axis=1)
        best = np.take_along_axis(rivals, others.argmax(axis=1)[:, None], axis=1)[:, 0]
        found = np.array([chances @ _chance(mixed_up - stranger), chances @ _chance(stranger - mixed_up)])
        shares = (found + USUAL_WEIGHT * USUAL_SHARES) / (len(own) + USUAL_WEIGHT)
        return cls(chances, np.where(top > PLAUSIBLE, best, NOBODY), top > 0, shares)


def _chance(log_odds: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def _in_view_together(faces: Summaries, names: Names, alike: float) -> Ints:
    """The pairs (k, 2) of faces that share a photo or a moment of a video, both ways round.

    Two that have one name and are alike are left out: that is a mirror or a collage.
    """
    rows, seen_at = moments(names.photos, names.spans)
    together = (pair for at in members_of(seen_at).values() for pair in permutations(rows[at].tolist(), 2))
    pairs = np.fromiter(together, np.dtype((np.intp, 2)))
    one, other = pairs.T
    repeated = np.flatnonzero(names.people[one] == names.people[other])
    cosines = paired_cosines(faces.centres, one[repeated], faces.centres, other[repeated])
    return np.delete(pairs, repeated[cosines > alike], axis=0)


def _nearest(queries: Summaries, known: Summaries, count: int) -> Ints:
    """The rows (n, k) of the known sets that are most like each query. Where fewer are found, row 0 fills in."""
    rows, columns, _ = finish(nearest(queries.centres, known.centres, count))
    found = np.zeros((len(queries), min(count, len(known))), np.intp)
    found[rows, np.arange(len(rows)) - np.searchsorted(rows, rows)] = columns
    return found


def _odds(queries: Summaries, known: Summaries, columns: Ints, usable: Bools, scorer: PairScorer) -> Floats:
    """The log odds (n, k) that each query is each of `known[columns]`, where that is `usable` (n, k)."""
    odds = np.full(columns.shape, -np.inf)
    odds[usable] = TEMPERATURE * scorer.between(queries, np.nonzero(usable)[0], known, columns[usable])
    return odds


def _company(faces: Summaries, names: Names, people: Ints, stretch: float) -> Floats:
    """`Company.evidence` (f, n, k) for each face and k of the `people` (n, k)."""
    company, rows = Company(faces.centres, names.photos, names.spans, stretch), np.arange(len(faces))
    each = [company.evidence(rows, rows, names.people, one, one == names.people) for one in people.T]
    return np.stack(each, axis=2)


def _pooled(faces: Summaries, labels: Ints, chosen: Bools) -> Summaries:
    """A summary for each label, of its chosen faces. It may have none."""
    count = labels.max() + 1
    return faces.pooled(np.where(chosen, labels, count))[np.arange(count)]


class _Looks(NamedTuple):
    """Each name's faces, divided into sets that are alike: an age of that person's, or someone else."""

    labels: Ints  # (n,)
    sets: Summaries  # (k,)
    owners: Ints  # (k,)
    is_main: Bools  # (k,): the largest of its name
    fit: Floats  # (k,): the log odds that it is the same person as the rest of its name


def _looks(faces: Summaries, people: Ints, scorer: PairScorer) -> Work[_Looks]:
    from scipy.cluster.hierarchy import fcluster, linkage

    labels, members = people * SAMPLE, members_of(people)
    for person, rows in members.items():
        sample = spread_over(rows, SAMPLE)
        distances = 1 - (faces.centres[sample] @ faces.centres[sample].T)[np.triu_indices(len(sample), 1)]
        if distances.max(initial=0) > 1 - scorer.alike:
            parts = fcluster(linkage(distances.clip(0), "average"), 1 - scorer.alike, "distance") - 1
            if len(sample) < len(rows):
                parts = (faces.centres[rows] @ faces[sample].pooled(parts).centres.T).argmax(axis=1)
            labels[rows] += parts
        yield person / len(members)
    _, first, labels = np.unique(labels, return_index=True, return_inverse=True)
    sets, owners = faces.pooled(labels), people[first]
    order, kin = np.lexsort((-sets.sizes, owners)), _nearest(sets, sets, RIVALS)
    is_main = np.isin(np.arange(len(sets)), order[np.diff(owners[order], prepend=-1) != 0])
    # A childhood may be like the youth and unlike the whole.
    is_larger = (owners[kin] == owners[:, None]) & (sets.sizes[kin] > sets.sizes[:, None])
    with_all = TEMPERATURE * scorer.with_the_rest(sets, faces.pooled(people), owners)
    fit = np.maximum(with_all, _odds(sets, sets, kin, is_larger, scorer).max(axis=1))
    return _Looks(labels, sets, owners, is_main, fit)


def _two_names(faces: Summaries, names: Names, looks: _Looks, beside: Ints, scorer: PairScorer) -> list[Finding]:
    """Names that stand for one person. Faces that do not fit their own name are no evidence of that."""
    is_foreign, sizes = ~looks.is_main & (looks.fit < 0), np.bincount(names.people)
    cores = _pooled(faces, names.people, ~is_foreign[looks.labels])
    is_one = np.bincount(looks.owners, looks.sets.sizes * is_foreign * (looks.sets.sizes >= SOMEONE)) < MIXED * sizes
    others, rank = _nearest(cores, cores, 3), np.argsort(np.argsort(sizes, kind="stable"))
    usable = (is_one & (cores.sizes > 1))[:, None] & is_one[others] & (rank[others] > rank[:, None])
    odds = TWO_NAMES + _odds(cores, cores, others, usable, scorer)
    members, together, found = members_of(names.people), Counter(map(tuple, names.people[beside].tolist())), []
    for small in np.flatnonzero(_chance(odds.max(axis=1)) >= LISTED).tolist():
        large = int(others[small, odds[small].argmax()])
        chance = float(_chance(odds[small].max() + together[small, large] * np.log(EXCEPTION)))
        if chance >= LISTED and (min(small, large), max(small, large)) not in names.different:
            typical = members[small][(faces.centres[members[small]] @ cores.centres[small]).argmax()]
            found.append(Finding(int(typical), Kind.TWO_NAMES, chance, large))
    return found


def _stray_looks(faces: Summaries, names: Names, looks: _Looks, same: Ints, scorer: PairScorer) -> _Verdict:
    """Judge each look as one, since faces that were misfiled together fit each other."""
    (labels, sets, owners, is_main, fit), sizes, wholes = looks, looks.sets.sizes, faces.pooled(names.people)
    rivals = _nearest(sets, wholes, RIVALS)
    usable = (same[rivals] != same[owners, None]) & (~is_main[:, None] | (wholes.sizes[rivals] > sizes[:, None]))
    # The largest look is whom the name means, unless it is better known by another name and leaves someone behind.
    has_heir = np.isin(owners, owners[~is_main & (sizes >= SOMEONE) & (fit < 0)])
    own = np.where(is_main, np.where(has_heir, 0, np.inf), fit)
    own[(sizes < 2) | (np.bincount(labels, names.kept) > 0)] = np.inf
    others = _odds(sets, wholes, rivals, usable, scorer)
    moved = _Verdict.of(own, others, rivals, USUAL_SHARES)
    # Where the largest look is another's, the next one is the person, and not a second one.
    is_second = (sizes >= SOMEONE) & ~np.isin(owners, owners[is_main & (moved.chances > 0.5)])
    # People can change past recognising, so unlikeness alone never makes it certain.
    second = np.where(is_second, _chance(TWO_PEOPLE - np.logaddexp(own, np.log(EXCEPTION))), 0)
    return moved._replace(chances=np.where(moved.suggested == NOBODY, second, moved.chances))


def _judge(
    faces: Summaries, names: Names, looks: _Looks, strays: Bools, same: Ints, beside: Ints, scorer: PairScorer
) -> Work[_Verdict]:
    """Compare each face with people: with all their trusted faces together, and with each of their large looks."""
    people, rows, count = names.people, np.arange(len(faces)), len(same)
    owners = np.append(np.arange(count), looks.owners)
    homes = np.column_stack([people, count + looks.labels])

    def known(trusted: Bools) -> tuple[Summaries, Bools]:
        sets = Summaries.concatenated([_pooled(faces, labels, trusted) for labels in (people, looks.labels)])
        is_look = np.arange(len(sets)) >= count
        return sets, np.where(is_look, (sets.sizes > 2 * SOMEONE) & (sets.sizes < sets.sizes[owners]), sets.sizes > 0)

    trusted, shares = ~strays[looks.labels], USUAL_SHARES
    sets, attested = known(trusted)
    columns = np.flatnonzero(attested)[_nearest(faces, sets[attested], RIVALS)]
    rivals = owners[columns]
    allowed = (same[rivals] != same[people, None]) & ~names.before_birth(rows[:, None], rivals)
    for face, person in names.refusals:
        allowed[face] &= rivals[face] != person
    columns, allowed = np.hstack([homes, columns]), np.hstack([np.ones(homes.shape, bool), allowed])
    company = _company(faces, names, owners[columns], scorer.stretch)
    for done in range(ROUNDS):
        yield done / ROUNDS
        odds = np.full(columns.shape, -np.inf)
        usable, inside = allowed & attested[columns], trusted[:, None] & (owners[columns] == people[:, None])
        pairs = faces, np.nonzero(usable)[0], sets, columns[usable]
        odds[usable] = TEMPERATURE * scorer.between(*pairs, inside=inside[usable], company=company[:, usable])
        own, others = odds[:, :2], odds[:, 2:]
        fit = np.nan_to_num(own.max(axis=1), neginf=0)  # nothing speaks for or against a name's only face
        fit += np.log(EXCEPTION) * names.before_birth(rows, people)
        fit[names.kept] = np.inf
        # Someone who is elsewhere in the photo is not this face, as far as that other face's name can be believed.
        face, other = beside.T
        taken = np.log(EXCEPTION + _Verdict.of(fit, others, rivals, shares).chances[other]).clip(max=0)
        np.add.at(fit, face, taken * (people[other] == people[face]))
        np.add.at(others, face, taken[:, None] * (people[other, None] == rivals[face]))
        verdict = _Verdict.of(fit, others, rivals, shares)
        shares = verdict.shares
        trusted = ~strays[looks.labels] & (verdict.chances < 0.5)
        sets, attested = known(trusted)
    return verdict


def _same_pictures(faces: Summaries, names: Names, verdict: _Verdict, same: Ints, alike: float) -> list[Finding]:
    """Of two faces that are nearly identical and have different names, the one that fits its name less."""
    people, chances, suspects = names.people, verdict.chances + 1e-12, np.flatnonzero(verdict.resembles)
    first, second, cosines = finish(nearest(faces.centres[suspects], faces.centres, 4))
    # Photos from one sitting are very alike too, but then several are, and a copy stands out from the rest.
    furthest = np.zeros(len(suspects))
    np.maximum.at(furthest, first, 1 - cosines)
    identical, found = 1 - cosines < np.minimum(SAME_PICTURE * (1 - alike), furthest[first] / 3), []
    for pair in zip(suspects[first[identical]].tolist(), second[identical].tolist(), strict=True):
        other, face = sorted(pair, key=lambda row: (chances[row], row))
        if same[people[face]] != same[people[other]] and (face, people[other]) not in names.refusals:
            chance = max(chances[face] / (chances[face] + chances[other]), chances[face])
            found.append(Finding(face, Kind.SAME_PICTURE, min(float(chance), 1), int(people[other]), other))
    return found
