"""Fit the calibrations that ship with the package, and print how well they group people whom they have not seen.

usage: python scripts/calibrate.py DATA MODELS CACHE [sface | eigenfaces]

DATA holds the sets `lifetimes`, `news-train`, `album` and `posed` (`photos/` and a COCO `truth.json`), and MODELS the
two networks. The sets' embeddings are kept in the folder CACHE, so a second run takes seconds.

The age model learns from `lifetimes` and `news-train` alone. The pair scorer's thirteen weights are fitted on
`lifetimes`, always through an age model that has not seen the people in question, and tuned on `album` and `posed`.
"""

import json
import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from tqdm import tqdm

from facecore.arrays import unit
from facecore.detectors.window import WindowDetector
from facecore.detectors.yunet import YuNet
from facecore.embedders.eigenfaces import Eigenfaces
from facecore.embedders.sface import SFace
from facecore.geometry import pair_up
from facecore.grouping.ages import learn_ages
from facecore.grouping.calibration import SFACE_ALIKE, Calibration, file_of
from facecore.grouping.faces import ALONE, Faces, Rules, members_of
from facecore.grouping.regroup import group_faces
from facecore.grouping.scorer import FEATURES, features
from facecore.grouping.space import Photographed, fit_space
from facecore.grouping.summaries import Summaries
from facecore.training import load_arrays, save_arrays
from facecore.work import finish
from webapp.formats.stills.images import open_photo

ALIKE = {"sface": SFACE_ALIKE, "eigenfaces": 0.55}
# Log odds taken off every pair, and off two children. The data has no siblings, who are more alike than strangers,
# and eigenfaces are to leave faces apart rather than mix two people. SFace's first number is tuned on `album`.
CAUTION = {"sface": (-0.3, 2), "eigenfaces": (2.2, 4)}
# An album without strangers is a family's, and so it has lookalikes all the same.
LEAST_CROWD = {"sface": 25, "eigenfaces": 3}
# The dates of `lifetimes` are all right, and those of a real archive are not. At half their fitted weight, they help
# nearly as much, and a library in which some are wrong does about as well as one with none.
DATE_TRUST, DATE_FEATURES = 0.5, slice(-3, None)
ADULT_WEIGHT = 4  # most faces in most libraries are adults'
STRICTNESS = (6, 4, 2, 0)  # grouping is stopped at these log odds, to sample the pairs that it meets on its way
ROUNDS = 2


@dataclass(frozen=True)
class Album:
    """Parallel arrays. `people` is -1 for a face that the set does not label."""

    embeddings: np.ndarray
    quality: np.ndarray
    photos: np.ndarray
    dates: np.ndarray
    people: np.ndarray
    ages: np.ndarray

    def __getitem__(self, which):
        return Album(*(column[which] for column in vars(self).values()))

    def undated(self):
        return replace(self, dates=np.full(len(self.dates), np.nan))


def embedded(folder, detector, embedder):
    truth, rows, numbers = json.loads((folder / "truth.json").read_text(encoding="utf-8")), [], {None: -1}
    for image in tqdm(truth["images"], desc=folder.name):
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
            rows.append((embedding, np.float32(quality), image["id"], year, person, known.get("age", np.nan)))
    return Album(*map(np.array, zip(*rows, strict=True)))


def load(name, embedder, data, models, cache):
    file = cache / f"{embedder}-{name}.npz"
    if not file.exists():
        if embedder == "sface":
            yunet, sface = (next(models.glob(f"*{network}*.onnx")) for network in ("yunet", "sface"))
            methods = YuNet(yunet, cache), SFace(sface, cache)
        else:
            methods = WindowDetector.starter(), Eigenfaces()
        save_arrays(file, vars(embedded(data / name, *methods)))
    return Album(**load_arrays(file))


def age_model(lifetimes, adults):
    labelled, centred = lifetimes[lifetimes.people >= 0], unit(adults - adults.mean(axis=0))
    weights = 1 / (centred @ centred.T > SFACE_ALIKE).sum(axis=1)
    model = learn_ages(labelled.embeddings, labelled.people, labelled.ages, adults, weights)
    return replace(model, whitening=model.whitening.astype(np.float16))  # which halves the file


class Trial:
    """An album in its own space. Only the faces of `judged` people, whom the age model has not seen, are scored."""

    def __init__(self, name, album, calibration, judged=None, weight=1, trust_dates=False):
        self.name, self.people, self.weight, count = name, album.people, weight, len(album.people)
        self.judged = album.people >= 0 if judged is None else judged
        # The unlabelled faces of `album` are bystanders, mostly tiny or blurred, and each is taken for a stranger.
        self.bystanders = weight == ADULT_WEIGHT
        self.space = fit_space(calibration, album.embeddings, album.dates, np.full(count, -1))
        if trust_dates:
            self.space = replace(self.space, dates_credible=True, false_days=np.empty(0, int))
        described = self.space.project(Photographed(album.embeddings, album.quality, album.dates, np.zeros(count)))
        self.faces = Faces(*described, album.photos, np.full(count, ALONE), np.ones(count, bool), np.zeros(count, bool))

    def labels(self, weights):
        scorer = replace(self.space.scorer(len(self.people)), weights=weights.astype(np.float32))
        groups = finish(group_faces(self.faces, Rules(), scorer))
        return np.unique(np.where(groups == ALONE, np.arange(len(groups)), groups), return_inverse=True)[1]

    def pairs(self, weights):
        """The features of each cluster with its two nearest, at several stages, and whether they are one person."""
        each, found = Summaries.of_faces(self.faces.embeddings, self.faces.traits), {}
        for strictness in STRICTNESS:
            labels = self.labels(weights - strictness * np.eye(len(weights))[0])
            clusters, members = each.pooled(labels), list(members_of(labels).values())
            owners = np.array([np.bincount(self.people[rows] + 1).argmax() - 1 for rows in members])
            usable, cosines = np.isin(owners, self.people[self.judged]), clusters.centres @ clusters.centres.T
            usable |= self.bystanders
            np.fill_diagonal(cosines, -1)
            nearest = np.argsort(-cosines, axis=1)[:, :2]
            a, b = np.repeat(np.arange(len(owners)), nearest.shape[1]), nearest.ravel()
            rows = features(
                cosines[a, b], (clusters.lengths[a], clusters.lengths[b]), (clusters.totals[a], clusters.totals[b])
            )
            for one, other, row in zip(a, b, rows.T, strict=True):
                photos = (set(self.faces.photos[members[side]]) for side in (one, other))
                if usable[one] and usable[other] and set.isdisjoint(*photos):
                    key = frozenset((members[one].tobytes(), members[other].tobytes()))
                    found[key] = [*row, owners[one] == owners[other] >= 0, self.weight]
        return list(found.values())

    def errors(self, weights):
        known = self.people >= 0
        return errors(self.people[known], self.labels(weights)[known], self.judged[known])


def errors(people, labels, judged):
    """The fixes and the faces in a wrong group, among the `judged` faces. All three arguments are (n,)."""
    groups = strays = 0
    for rows in members_of(labels).values():
        own = people[rows] == np.bincount(people[rows]).argmax()
        strays, groups = strays + np.sum(judged[rows] & ~own), groups + judged[rows][own][0]
    return np.array([groups + 2 * strays - len(set(people[judged])), strays])


def trials(sets, calibration_for):
    """`lifetimes` half by half, and albums of all sizes."""
    lifetimes, album, random = sets["lifetimes"], sets["album"], np.random.default_rng(0)
    people = np.unique(lifetimes.people[lifetimes.people >= 0])
    for half in np.array_split(random.permutation(people), 2):
        judged = np.isin(lifetimes.people, half)
        calibration = calibration_for(lifetimes[~judged])
        yield Trial("lifetimes, cross-validated by person", lifetimes, calibration, judged)
        yield Trial("the same without dates", lifetimes.undated(), calibration, judged)
    for count in (4, 8, 14, 20):
        chosen = np.isin(lifetimes.people, random.permutation(people)[:count])
        calibration = calibration_for(lifetimes[~chosen])
        yield Trial("four families of 4 to 20", lifetimes[chosen], calibration)
        yield Trial("those without dates", lifetimes[chosen].undated(), calibration)
    calibration, sizes = calibration_for(lifetimes), np.bincount(album.people + 1)
    yield Trial("posed", sets["posed"].undated(), calibration)
    parts = {"album": album, "album without its regulars": album[(sizes[album.people + 1] < 12)]}
    for share in (5, 10, 25, 50):
        parts[f"{share}% of album"] = album[(100 * random.random(album.photos.max() + 1) < share)[album.photos]]
    for name, part in parts.items():
        yield Trial(name, part.undated(), calibration, weight=ADULT_WEIGHT)
    # Adults change little, so any dates will do for them. Without these, the scorer would trust dates too far.
    dated = replace(album, dates=random.uniform(1990, 2005, album.photos.max() + 1)[album.photos])
    yield Trial("album over 15 years", dated, calibration, weight=ADULT_WEIGHT, trust_dates=True)


def fitted_weights(albums, alike):
    """Group with the weights so far, and fit the next on the pairs that this brings up."""
    weights = np.pad([-25 * alike, 25], (0, len(FEATURES) - 2))
    for _ in range(ROUNDS):
        table = np.array([row for trial in albums for row in trial.pairs(weights)], float)
        model = LogisticRegression(C=1000, fit_intercept=False, solver="newton-cholesky")
        weights = model.fit(table[:, :-2], table[:, -2], table[:, -1]).coef_[0]
    return weights


def main(embedder, *folders):
    sets = {name: load(name, embedder, *folders) for name in ("lifetimes", "news-train", "album", "posed")}

    def calibration_for(lifetimes, **others):
        ages = age_model(lifetimes, sets["news-train"].embeddings)
        return Calibration(np.zeros(len(FEATURES)), ALIKE[embedder], ages, embedder == "eigenfaces", **others)

    weights = fitted_weights(list(trials(sets, calibration_for)), ALIKE[embedder])
    weights[[FEATURES.index("constant"), FEATURES.index("both children")]] -= CAUTION[embedder]
    weights[DATE_FEATURES] *= DATE_TRUST
    cautious = partial(calibration_for, least_crowd=LEAST_CROWD[embedder])
    albums = list(trials(sets, cautious))
    calibration = replace(cautious(sets["lifetimes"]), weights=weights.astype(np.float32))
    save_arrays(file_of(embedder), calibration.arrays())
    print(*(f"{weight:7.2f}  {name}" for weight, name in zip(weights, FEATURES, strict=True)), sep="\n")
    for name in dict.fromkeys(trial.name for trial in albums):
        fixes, strays = sum(trial.errors(weights) for trial in albums if trial.name == name)
        print(f"{name}: {fixes} fixes, {strays} in a wrong group")


if __name__ == "__main__":
    if len(sys.argv) not in (4, 5):
        sys.exit(__doc__)
    Path(sys.argv[3]).mkdir(exist_ok=True)
    for embedder in sys.argv[4:] or ALIKE:
        main(embedder, *map(Path, sys.argv[1:4]))
