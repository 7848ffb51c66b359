"""Grouping real families, and whole lifetimes with right, missing and wrong dates."""

import json
import shutil
import tempfile
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise, product
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import reviewer
from benchmarks.indexing import add
from facecore.grouping import calibration
from facecore.grouping.regroup import cluster
from facecore.metrics import grouping_scores
from scripts import calibrate
from webapp.database import db
from webapp.library.catalog import faces
from webapp.library.core.store import open_library
from webapp.library.engines import methods
from webapp.library.identities import grouping, naming, questions
from webapp.library.identities.index import vector_index
from webapp.models import Embedding, Face, Person, Photo

SMALL_ALBUMS = (10, 30, 100)  # photos
STATED = (0, 0.5, 0.9, 0.98, questions.SURE, 1.01)  # the edges of the table of chances
DRAWS = 5  # of the faces to name
AT_A_TIME = 5  # photos


def run(bench):
    scanned = add(bench, bench.photos("relatives"), "relatives")[1]
    scores = bench.score_library("relatives", scanned)
    bench.report("relatives: fixes", scores["fixes"], most=280)
    bench.report("relatives: in a wrong group", scores["faces_in_wrong_group"], most=65)
    hdbscan(bench, "relatives", scanned)
    two_named(bench, scanned)
    trickled(bench, scanned)
    rotated(bench, "relatives", scanned)
    scanned = add(bench, bench.photos("lifetimes"), "lifetimes")[1]
    hdbscan(bench, "lifetimes", scanned)
    rotated(bench, "lifetimes", scanned)
    reviewer.review(bench, "lifetimes", scanned)
    small_albums(bench)
    if not bench.quick:
        unseen_people(bench, scanned)


def _fixes(people):
    """In the open library, of the faces whose true people are given by id."""
    groups = dict(db.execute(Face.select(Face.id, Face.group)))
    found = np.array([groups[face] or -face for face in people])
    return grouping_scores(np.unique(list(people.values()), return_inverse=True)[1], found).fixes


def _guessed_from_two(bench, scanned, seed):
    """Name two faces of each regular. For each guess: whether it is right, and its chance; and the faces to find."""
    library, random = _copy(bench, scanned), np.random.default_rng(seed)
    people, sizes = reviewer.true_people(bench.truth("relatives"))
    regulars, names = [name for name, size in sizes.items() if size >= reviewer.REGULAR], {}
    for name in regulars:
        chosen = random.permutation([face for face in people if people[face] == name])[:2].tolist()
        names[naming.name_faces(chosen, naming.Who(name=name)).id] = name
    Face.update(grouped=False).execute()
    list(grouping.group_new_faces(library))
    guessed = Face.select(Face.id, Face.guess).where(Face.person.is_null(), Face.guess.in_(list(names)))
    face_ids, guesses = np.array(list(db.execute(guessed))).T
    right = [people.get(face) == names[guess] for face, guess in zip(face_ids, guesses, strict=True)]
    with vector_index() as index:
        stated = index.choices(index.rows_of(face_ids)).chance_of(guesses)
    return right, stated, [sum(sizes[name] - 2 for name in regulars)]


def two_named(bench, scanned):
    """How good are the guesses, and do their chances mean what they say?"""
    draws = [_guessed_from_two(bench, scanned, seed) for seed in range(DRAWS)]
    right, stated, wanted = map(np.concatenate, zip(*draws, strict=True))
    bench.report("two faces named: wrong guesses", 100 * np.mean(~right), "%", most=4)
    bench.report("two faces named: their other faces found", 100 * right.sum() / wanted.sum(), "%", least=78)
    for low, high in pairwise(STATED):
        if (band := (stated >= low) & (stated < high)).any():
            note, least = f"{band.sum()} guesses, stated {stated[band].mean():.1%}", 99 if high > 1 else None
            bench.report(
                f"guesses from a chance of {low:.1%}: right", 100 * right[band].mean(), "%", least=least, note=note
            )


def trickled(bench, scanned):
    """The photos come a few at a time, shuffled, and the library is grouped after each few."""
    library, people = _copy(bench, scanned), reviewer.true_people(bench.truth("relatives"))[0]
    at_once, photos = _fixes(people), np.random.default_rng(0).permutation(list(Photo.select(Photo.id).scalars()))
    stored = list(
        Embedding.select(Face.photo, Embedding.face, Embedding.model, Embedding.quality, Embedding.vector)
        .join(Face)
        .tuples()
    )
    Embedding.delete().execute()
    _regroup(library)
    for few in np.array_split(photos, len(photos) // AT_A_TIME):
        for _, face, model, quality, vector in (row for row in stored if row[0] in few):
            faces.store_embedding(face, model, np.frombuffer(vector, "<f4"), quality)
        list(grouping.group_new_faces(library))
    title = f"relatives, {AT_A_TIME} photos at a time: fixes"
    bench.report(title, _fixes(people), most=round(1.15 * at_once), note=f"{at_once} at once")


def rotated(bench, name, scanned):
    """SFace behind a random rotation stands for a network to which nothing that ships applies."""
    _copy(bench, scanned)
    people = reviewer.true_people(bench.truth(name))[0]
    ids, vectors = faces.vectors_of(list(people))
    known = {row[0]: row[1:] for row in db.execute(Embedding.select(Face.id, Face.photo, Embedding.quality).join(Face))}
    photos, quality = map(np.array, zip(*(known[face] for face in ids), strict=True))
    turned = vectors @ np.linalg.qr(np.random.default_rng(0).normal(size=(128, 128)))[0].astype(np.float32)

    def fixes(embeddings, calibrated):
        groups = cluster(embeddings, quality, photos, calibrated)
        truth = np.unique([people[face] for face in ids], return_inverse=True)[1]
        return grouping_scores(truth, np.where(groups < 0, -np.array(ids), groups)).fixes

    own, both = fixes(vectors, calibration.sface()), np.hstack([turned, vectors])
    note = f"{own} with SFace itself, {fixes(turned, None)} without SFace beside it"
    guided = fixes(both, calibration.calibrate(both, photos, guided=True))
    bench.report(f"{name}, undated, with a rotated SFace: fixes", guided, most=round(1.15 * own), note=note)


def hdbscan(bench, name, scanned):
    """LibrePhotos' method on the same embeddings, at whichever of a few settings does best on this very set."""
    from sklearn.cluster import HDBSCAN

    _copy(bench, scanned)
    people = reviewer.true_people(bench.truth(name))[0]
    ids, vectors = faces.vectors_of(list(people))
    numbers, results = np.unique([people[face] for face in ids], return_inverse=True)[1], []
    for size, samples in product((2, 3, 4, 5), (1, 2, 3)):
        labels = HDBSCAN(size, samples, copy=True).fit_predict(vectors)
        labels = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
        results.append(calibrate.errors(numbers, labels, np.ones(len(labels), bool)).tolist())
    fixes, strays = min(results)
    bench.report(f"{name}, HDBSCAN: fixes", fixes, note=f"{strays} in a wrong group")


def _redatings():
    """Ways to spoil a photo's date."""
    random = np.random.default_rng(0)

    def day_since(year, days):
        return datetime(year, 1, 1) + timedelta(days=int(random.integers(days)))

    return {
        "no dates": lambda _: None,
        "one date on all": lambda _: datetime(2020, 5, 1),
        "dates at random": lambda _: day_since(1950, 20_000),
        "a third scanned later": lambda date: day_since(2010, 5000) if random.random() < 1 / 3 else date,
    }


def _regrouped(bench, scanned, redating=None):
    """A copy of the library, grouped from nothing."""
    library, date = _copy(bench, scanned), _redatings().get(redating)
    with db.atomic():
        for photo in list(Photo.select(Photo.id, Photo.taken_at)) if date else ():
            Photo.update(taken_at=date(photo.taken_at)).where(Photo.id == photo.id).execute()
    _regroup(library)
    return library


def unseen_people(bench, scanned):
    """What ships has learned from these people. Here all of it is fitted again without a third, who are then scored."""
    folders = bench.shared / "data", bench.models, bench.work
    unseen, lifetimes = calibrate.fit("sface", *folders)[1], calibrate.load("lifetimes", "sface", *folders)
    labels = json.loads(bench.truth("lifetimes").read_text(encoding="utf-8"))["annotations"]
    name_in = {label["image_id"]: label["attributes"]["person"] for label in labels}  # one person to a photo
    folds = calibrate.lifetimes_folds(lifetimes)
    for redating in ("true dates", *_redatings()):
        errors = np.zeros(2, int)
        for fold, refitted in enumerate(unseen):
            with patch.object(methods, "shipped", return_value=refitted):
                _regrouped(bench, scanned, redating)
            people = reviewer.true_people(bench.truth("lifetimes"))[0]
            names, groups = list(people.values()), [Face.get_by_id(face).group_id or -face for face in people]
            judged = np.isin(names, [name_in[photo] for photo in lifetimes.photos[folds == fold]])
            errors += calibrate.errors(np.unique(names, return_inverse=True)[1], np.array(groups), judged)
        most_fixes, most_wrong = (55, 7) if redating == "true dates" else (80, 12)
        bench.report(f"lifetimes, unseen people, {redating}: fixes", errors[0], most=most_fixes)
        bench.report(f"lifetimes, unseen people, {redating}: in a wrong group", errors[1], most=most_wrong)
    db.close()


def small_albums(bench):
    """The first few photos of `album`, in which most people appear only once or twice."""
    truth = json.loads(bench.truth("album").read_text(encoding="utf-8"))
    for size in SMALL_ALBUMS:
        part, images = replace(bench, shared=bench.work / f"first-{size}"), truth["images"][:size]
        part.photos("album").mkdir(parents=True)
        shutil.copytree(bench.shared / "tools", part.shared / "tools")
        for image in images:
            shutil.copy(bench.photos("album") / image["file_name"], part.photos("album"))
        labels = [label for label in truth["annotations"] if label["image_id"] in {image["id"] for image in images}]
        part.truth("album").write_text(json.dumps(truth | {"images": images, "annotations": labels}), encoding="utf-8")
        scores = part.score_library("album", add(bench, part.photos("album"), "small")[1])
        note = f"{scores['faces']} faces, {scores['faces_in_wrong_group']} in a wrong group"
        bench.report(f"album, first {size} photos: fixes", scores["fixes"], most=1 + size // 15, note=note)


def _copy(bench, scanned):
    return open_library(shutil.copytree(scanned, Path(tempfile.mkdtemp(dir=bench.work), "library")), bench.models)


def _regroup(library):
    Face.update(guess=None, grouped=False).execute()
    Person.delete().execute()
    list(grouping.group_new_faces(library))
