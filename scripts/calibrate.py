"""Fit the calibrations that ship with the package, and print how well they group people whom they have not seen.

usage: python scripts/calibrate.py DATA MODELS CACHE [sface | eigenfaces]

DATA holds the SETS below (`photos/` and a COCO `truth.json`), and MODELS the two networks. The sets' embeddings are
kept in the folder CACHE.

The age model learns from `lifetimes` and `news-train`. The pair scorer is fitted on the pairs that grouping meets in
albums drawn from the other sets, and from `lifetimes` through an age model that has not seen the people in question.
"""

import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from tqdm import tqdm

from facecore.arrays import unit
from facecore.detectors.window import WindowDetector
from facecore.detectors.yunet import YuNet
from facecore.embedders.eigenfaces import Eigenfaces
from facecore.embedders.sface import SFace
from facecore.geometry import pair_up
from facecore.grouping.ages import learn_ages
from facecore.grouping.calibration import SFACE_ALIKE, Calibration, file_of
from facecore.grouping.company import Company
from facecore.grouping.faces import ALONE, Faces, Rules, members_of, renumbered
from facecore.grouping.joining import Album, Clusters
from facecore.grouping.placing import options
from facecore.grouping.regroup import group_faces
from facecore.grouping.scorer import PairScorer, Regression, features
from facecore.grouping.space import Photographed, fit_space
from facecore.grouping.summaries import Summaries
from facecore.training import load_arrays, save_arrays
from facecore.work import finish
from webapp.formats.stills.images import open_photo

SETS = ("lifetimes", "news-train", "album", "posed", "relatives-train")
ALIKE = {"sface": SFACE_ALIKE, "eigenfaces": 0.55}
FOLDS = 3  # each person is in one, and a family is not divided
STRICTNESS = (50, 4, 2, 0)  # grouping is stopped at these log odds, to sample the pairs that it meets on its way
SAMPLED, SAMPLED_RELATIVES = 600, 0.1  # the pairs of about so many faces are fitted on, or else this share
RELATIVES_WEIGHT = 0.2  # its faces are many, and are used several times over
MISLABELLED = 0.01  # the share of pairs in `relatives-train` whose label is taken to be wrong
HIDDEN, DECAY, STEPS = 12, 60, 100
ROUNDS = 2
DATES, COMPANY = [13, 14, 15], 8  # the columns of `features` that rest on dates, and how many `Company.evidence` has


@dataclass(frozen=True)
class Labelled:
    """Parallel arrays. `people` is -1 for a face that the set does not label."""

    embeddings: np.ndarray
    quality: np.ndarray
    photos: np.ndarray
    dates: np.ndarray
    people: np.ndarray
    ages: np.ndarray
    families: np.ndarray

    def __getitem__(self, which):
        return Labelled(*(column[which] for column in vars(self).values()))

    def undated(self):
        return replace(self, dates=np.full(len(self.dates), np.nan))


def embedded(folder, detector, embedder):
    truth, rows, numbers = json.loads((folder / "truth.json").read_text(encoding="utf-8")), [], {None: -1}
    for image in tqdm(truth["images"], desc=folder.name, disable=None):
        photo = open_photo(folder / "photos" / image["file_name"])
        found = detector.detect(photo.picture)
        found = found[found.scores >= detector.threshold]
        described, date = embedder.describe(photo.picture, found), photo.capture_date([])
        labels = [label for label in truth["annotations"] if label["image_id"] == image["id"]]
        matched = dict(pair_up(found.boxes, np.array([label["bbox"] for label in labels]).reshape(-1, 4)))
        year = date.start.year + date.start.timetuple().tm_yday / 366 if date else np.nan
        for face, (embedding, quality) in enumerate(zip(described.vectors, described.quality, strict=True)):
            known = labels[matched[face]].get("attributes", {}) if face in matched else {}
            person = numbers.setdefault(known.get("person"), len(numbers) - 1)
            age, family = known.get("age", np.nan), known.get("family", "")
            rows.append((embedding, np.float32(quality), image["id"], year, person, age, family))
    return Labelled(*map(np.array, zip(*rows, strict=True)))


def load(name, embedder, data, models, cache):
    file = cache / f"{embedder}-{name}.npz"
    if not file.exists():
        if embedder == "sface":
            yunet, sface = (next(models.glob(f"*{network}*.onnx")) for network in ("yunet", "sface"))
            methods = YuNet(yunet, cache), SFace(sface, cache)
        else:
            methods = WindowDetector.starter(), Eigenfaces()
        save_arrays(file, vars(embedded(data / name, *methods)))
    return Labelled(**load_arrays(file))


def age_model(lifetimes, adults):
    labelled, centred = lifetimes[lifetimes.people >= 0], unit(adults - adults.mean(axis=0))
    weights = 1 / (centred @ centred.T > SFACE_ALIKE).sum(axis=1)
    model = learn_ages(labelled.embeddings, labelled.people, labelled.ages, adults, weights)
    return replace(model, whitening=model.whitening.astype(np.float16))  # which halves the file


class Trial:
    """An album in its own space. A face is judged by the scorer that has not seen its fold; -1 is never judged."""

    def __init__(self, name, album, calibration, folds, trust_dates=False):
        self.name, self.people, count = name, album.people, len(album.people)
        self.folds, self.alike = np.broadcast_to(folds, count), calibration.alike
        is_family = (album.families != "").any()
        self.mislabelled = MISLABELLED * is_family
        self.share = SAMPLED_RELATIVES if is_family else min(SAMPLED / count, 1)
        self.weight = (RELATIVES_WEIGHT if is_family else 1) / self.share
        space = fit_space(calibration, album.embeddings, album.dates, np.full(count, -1))
        if trust_dates:
            space = replace(space, dates_credible=True, false_days=np.empty(0, int))
        described = space.project(Photographed(album.embeddings, album.quality, album.dates, np.zeros(count)))
        self.faces = Faces(*described, album.photos, np.full(count, ALONE), np.ones(count, bool), np.zeros(count, bool))

    def labels(self, regressions, strictness=0):
        groups = finish(group_faces(self.faces, Rules(), PairScorer(*regressions, self.alike, prior=-strictness)))
        return renumbered(np.where(groups == ALONE, np.arange(len(groups)), groups))

    def errors(self, regressions, fold):
        known = self.people >= 0
        return errors(self.people[known], self.labels(regressions)[known], self.folds[known] == fold)

    def pairs(self, regressions):
        """A row for each of some pairs of clusters, and of a face and a cluster. `_rows` gives the columns."""
        faces, scorer = self.faces, PairScorer(*regressions, self.alike, prior=2)
        each, found = Summaries.of_faces(faces.embeddings, faces.traits), []
        album = Album(each, Rules(), Company(faces.embeddings, faces.photos, faces.spans, 1), scorer)
        # Grouping never leaves a person in two even halves, but a library that grows does, and so does a cut.
        halves = 2 * self.people + np.random.default_rng(0).integers(2, size=len(each))
        halves = renumbered(np.where(self.people < 0, -1 - np.arange(len(each)), halves))
        for labels in (halves, *(self.labels(regressions, strictness) for strictness in STRICTNESS)):
            clusters = Clusters(album, labels, faces.groups)
            small, large = clusters.open_pairs(*finish(clusters.near(~clusters.owned)))
            found.append(self._rows(clusters, clusters.labels, small, large))
        found.append(self._rows(clusters, np.arange(len(each)), *finish(options(clusters, faces.new))[:2]))
        table = np.unique(np.vstack(found), axis=0)
        return np.random.default_rng(0).permutation(table)[: int(self.share * len(table))]

    def _rows(self, clusters, labels, first, second):
        """Whether they are one person, the row's weight, the chance of a wrong label, two folds, and the evidence."""
        company, one, other = clusters.album.company, clusters.album.each.pooled(labels), clusters.summaries
        ours, theirs = (self._typical(side) for side in (labels, clusters.labels))
        inside = clusters.labels[ours[first]] == second
        whole, totals = other.centres[second] * other.lengths[second, None], other.totals[second]
        rest = whole - inside[:, None] * one.centres[first] * one.lengths[first, None]
        totals = totals - inside[:, None] * one.totals[first]
        cosines, lengths = np.vecdot(one.centres[first], unit(rest)), np.linalg.norm(rest, axis=1)
        looks = features(cosines, (one.lengths[first], lengths), (one.totals[first], totals))
        beside = company.evidence(labels, first, clusters.labels, second, inside)
        a, b = ours[first], theirs[second]
        same = (self.people[a] == self.people[b]) & (self.people[a] >= 0)
        weights, mislabelled = np.full(len(a), self.weight), np.full(len(a), self.mislabelled)
        table = np.vstack([same, weights, mislabelled, self.folds[a], self.folds[b], looks, beside]).T
        # Grouping asks the scorer only about those who do not share a photo.
        is_apart = inside | (company.shared(clusters.labels, clusters.labels[a], second) == 0)
        return table[is_apart & (np.maximum(self.folds[a], self.folds[b]) >= 0)].astype(np.float32)

    def _typical(self, labels):
        """For each set, a face of the person who has the most in it."""
        sets = members_of(labels).values()
        return np.array([rows[np.bincount(self.people[rows] + 1)[self.people[rows] + 1].argmax()] for rows in sets])


def errors(people, labels, judged):
    """The fixes and the faces in a wrong group, among the `judged` faces. All three arguments are (n,)."""
    groups = strays = 0
    for rows in members_of(labels).values():
        own = people[rows] == np.bincount(people[rows]).argmax()
        strays, groups = strays + np.sum(judged[rows] & ~own), groups + judged[rows][own][0]
    return np.array([groups + 2 * strays - len(set(people[judged])), strays])


def lifetimes_folds(lifetimes):
    people = np.random.default_rng(0).permutation(lifetimes.people.max() + 1)
    return np.where(lifetimes.people >= 0, people[lifetimes.people] % FOLDS, -1)


def trials(sets, calibration_for):
    """Albums of all sizes: of families, of whole lives, and of adults among strangers."""
    lifetimes, album, relatives = sets["lifetimes"], sets["album"], sets["relatives-train"]
    random, calibration = np.random.default_rng(0), calibration_for(lifetimes)
    families = random.permutation(np.unique(relatives.families[relatives.people >= 0]))
    for fold in range(FOLDS):
        for parts in (1, 3, 12):
            for part in np.array_split(random.permutation(families[fold::FOLDS]), parts):
                chosen = relatives[np.isin(relatives.families, part)]
                yield Trial(f"relatives-train in {FOLDS * parts} albums", chosen.undated(), calibration, fold)
        for family in families[fold::FOLDS][:20]:
            yield Trial("60 single families", relatives[relatives.families == family].undated(), calibration, fold)
        judged = lifetimes_folds(lifetimes) == fold
        unseen, folds = calibration_for(lifetimes[~judged]), np.where(judged, fold, -1)
        # The dates of `lifetimes` are all right, and those of a real archive are not.
        scanned = np.where(random.random(len(judged)) < 1 / 3, random.uniform(2010, 2024, len(judged)), lifetimes.dates)
        yield Trial("lifetimes", lifetimes, unseen, folds)
        yield Trial("lifetimes without dates", lifetimes.undated(), unseen, folds)
        yield Trial("lifetimes, a third misdated", replace(lifetimes, dates=scanned), unseen, folds, trust_dates=True)
        yield Trial("lifetimes in three albums", lifetimes[judged], unseen, fold)
        yield Trial("those without dates", lifetimes[judged].undated(), unseen, fold)
    for share in (100, 80, 60, 40, 20):
        posed = sets["posed"][100 * random.random(len(sets["posed"].people)) < share]
        yield Trial("posed, and four parts of it", posed.undated(), calibration, posed.people % FOLDS)
    # The unlabelled faces of `album` are bystanders, mostly tiny or blurred, and each is taken for a stranger.
    folds = np.where(album.people >= 0, album.people, np.arange(len(album.people))) % FOLDS
    sizes, lots = np.bincount(album.people + 1)[album.people + 1], random.random(album.photos.max() + 1)[album.photos]
    parts = {"album": sizes > 0, "album without its regulars": sizes < 12}
    for name, part in (parts | {f"{share}% of album": 100 * lots < share for share in (5, 10, 25, 50)}).items():
        yield Trial(name, album[part].undated(), calibration, folds[part])
    # Adults change little, so any dates will do for them. Without these, the scorer would trust dates too far.
    yield Trial("album over 15 years", replace(album, dates=1990 + 15 * lots), calibration, folds, trust_dates=True)


def regression(evidence, same, weights, mislabelled):
    """Maximum likelihood, with a penalty on the hidden layer. The first column of `evidence` (n, f) is constant."""
    count = evidence.shape[1]
    # Fitted on standard scores. `scaling` is folded into the weights at the end.
    scaling = np.diag(1 / np.append(1, evidence.std(axis=0)[1:] + 1e-6))
    scaling[0, 1:] = -evidence.mean(axis=0)[1:] * scaling.diagonal()[1:]
    scores, signs = (evidence @ scaling).astype(np.float32), 2 * same - 1
    decay = np.append(np.full(count, DECAY / 20), np.full(HIDDEN * (count + 1), DECAY))

    combined = ~np.isin(np.arange(count), DATES)  # the evidence of dates only adds to the rest

    def parts(values):
        linear, output, hidden = np.split(values.astype(np.float32), [count, count + HIDDEN])
        return linear, output, hidden.reshape(HIDDEN, count) * combined

    def loss(values):
        linear, output, hidden = parts(values)
        units = np.tanh(scores @ hidden.T)
        right = expit(signs * (scores @ linear + units @ output))
        labelled = mislabelled + (1 - 2 * mislabelled) * right + 1e-12
        slopes = -weights * signs * (1 - 2 * mislabelled) * right * (1 - right) / labelled
        gradient = [
            slopes @ scores,
            slopes @ units,
            ((slopes[:, None] * output * (1 - units**2)).T @ scores * combined).ravel(),
        ]
        total = -(weights * np.log(labelled)).sum(dtype=float)
        return total + decay @ values**2 / 2, np.concatenate(gradient) + decay * values

    start = 0.1 * np.random.default_rng(0).standard_normal(len(decay))
    linear, output, hidden = parts(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": STEPS}).x)
    return Regression((scaling @ linear).astype(np.float32), (hidden @ scaling.T).astype(np.float32), output)


def regressions(table, without=None):
    """The scorer's two, from the pairs that have no face of one fold."""
    table = table[(table[:, 3:5] != without).all(axis=1)]
    in_company, looks = regression(table[:, 5:], *table[:, :3].T), table[:, 5:-COMPANY].copy()
    # No dated set has relatives. Without company to tell it so, the scorer would learn that a date rules them out.
    looks[:, DATES] = 0
    by_looks = regression(looks, *table[:, :3].T)
    by_looks.linear[DATES] = in_company.linear[DATES]
    return by_looks, in_company


def pairs_met(albums, alike):
    """Group by the cosine alone at first, and then with a scorer that is fitted on the pairs which that brings up."""

    def by_cosine(evidence):
        return 25 * (evidence[1] - alike)

    table = np.vstack([trial.pairs((by_cosine, by_cosine)) for trial in albums])
    for _ in range(ROUNDS - 1):
        fitted = regressions(table)
        table = np.vstack([trial.pairs(fitted) for trial in albums])
    return table


def fit(embedder, *folders):
    """The calibration to ship, one for each fold that has seen none of its people, and the albums."""
    sets = {name: load(name, embedder, *folders) for name in SETS}

    def calibration_for(lifetimes, scorer=(None, None)):
        ages = age_model(lifetimes, sets["news-train"].embeddings)
        return Calibration(*scorer, ages, ALIKE[embedder], smoothed=embedder == "eigenfaces")

    albums, lifetimes = list(trials(sets, calibration_for)), sets["lifetimes"]
    table, folds = pairs_met(albums, ALIKE[embedder]), lifetimes_folds(lifetimes)
    unseen = [calibration_for(lifetimes[folds != fold], regressions(table, fold)) for fold in range(FOLDS)]
    return calibration_for(lifetimes, regressions(table)), unseen, albums


def cross_validated(unseen, albums):
    """The fixes, and the faces in a wrong group, for each kind of album."""
    totals = {}
    for trial in albums:
        for fold in set(trial.folds.tolist()) - {-1}:
            found = trial.errors((unseen[fold].by_looks, unseen[fold].in_company), fold)
            totals[trial.name] = totals.get(trial.name, 0) + found
    return totals


def main(embedder, *folders):
    calibration, unseen, albums = fit(embedder, *folders)
    save_arrays(file_of(embedder), calibration.arrays())
    for name, (fixes, strays) in cross_validated(unseen, albums).items():
        print(f"{name}: {fixes} fixes, {strays} in a wrong group")


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    Path(sys.argv[3]).mkdir(exist_ok=True)
    for embedder in sys.argv[4:] or ALIKE:
        main(embedder, *map(Path, sys.argv[1:4]))
