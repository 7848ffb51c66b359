"""Grouping whole lifetimes: with right, missing and wrong dates, on unseen people, and between siblings."""

import json
import shutil
import tempfile
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import reviewer
from benchmarks.indexing import add
from facecore.arrays import unit
from facecore.grouping import calibration
from scripts import calibrate
from webapp.database import db
from webapp.library.catalog import faces
from webapp.library.core.store import open_library
from webapp.library.identities import grouping, naming
from webapp.models import Embedding, Face, Person, Photo

FOLDS = 2
SMALL_ALBUMS = (10, 30, 100)  # photos
SIBLING_PAIRS, CORRECTIONS = 10, 3
SHARED = 1 - 0.5**0.5  # of the way to their middle, which halves the squared distance between two people


def run(bench):
    scanned = add(bench, bench.photos("lifetimes"), "lifetimes")[1]
    _report(bench, "lifetimes", scanned, 55, 8)
    hdbscan(bench, scanned)
    for name in _redatings():
        _report(bench, f"lifetimes, {name}", _regrouped(bench, scanned, name).root, 80, 12)
    reviewer.review(bench, "lifetimes", scanned)
    siblings(bench, scanned)
    small_albums(bench)
    if not bench.quick:
        unseen_people(bench, scanned)


def hdbscan(bench, scanned):
    """LibrePhotos' method on the same embeddings, at whichever of a few settings does best on this very set."""
    from sklearn.cluster import HDBSCAN

    _copy(bench, scanned)
    people = reviewer.true_people(bench.truth("lifetimes"))[0]
    ids, vectors = faces.vectors_of(list(people))
    numbers, results = np.unique([people[face] for face in ids], return_inverse=True)[1], []
    for size, samples in product((2, 3, 4, 5), (1, 2, 3)):
        labels = HDBSCAN(size, samples, copy=True).fit_predict(vectors)
        labels = np.where(labels < 0, -1 - np.arange(len(labels)), labels)
        results.append(calibrate.errors(numbers, labels, np.ones(len(labels), bool)).tolist())
    fixes, strays = min(results)
    bench.report("lifetimes, HDBSCAN: fixes", fixes, note=f"{strays} in a wrong group")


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
    """The shipped age model has learned from these people. Here it is fitted again on half, and the others are scored.

    All the faces are still grouped together, and the pair scorer keeps its thirteen weights. The reviewer names
    everyone and answers every question, once for each half, and the larger count of decisions is reported.
    """
    folders = bench.shared / "data", bench.models, bench.work
    lifetimes, adults = (calibrate.load(name, "sface", *folders) for name in ("lifetimes", "news-train"))
    errors, decisions, right, wrong = {name: np.zeros(2, int) for name in ("true dates", *_redatings())}, 0, 0, 0
    labels = json.loads(bench.truth("lifetimes").read_text(encoding="utf-8"))["annotations"]
    name_in = {label["image_id"]: label["attributes"]["person"] for label in labels}  # one person to a photo
    for half in np.array_split(np.random.default_rng(0).permutation(sorted({*name_in.values()})), FOLDS):
        seen = lifetimes[~np.isin([name_in[photo] for photo in lifetimes.photos], half)]
        refitted = replace(calibration.sface(), ages=calibrate.age_model(seen, adults.embeddings))
        with patch.object(calibration, "shipped", return_value=refitted):
            for redating in reversed(errors):
                library = _regrouped(bench, scanned, redating)
                people, sizes = reviewer.true_people(bench.truth("lifetimes"))
                names, groups = list(people.values()), [Face.get_by_id(face).group_id or -face for face in people]
                numbers = np.unique(names, return_inverse=True)[1]
                errors[redating] += calibrate.errors(numbers, np.array(groups), np.isin(names, half))
            one = reviewer.Reviewer(library, people, sizes, goal=1)
            one.work()
            named = dict(db.execute(Face.select(Face.id, Person.name).join(Person, on=Face.group == Person.id)))
            right += sum(named.get(face) == name for face, name in people.items() if name in half)
            decisions, wrong = max(decisions, one.decisions.total()), wrong + one.progress()[1]
    db.close()
    for redating, (fixes, strays) in errors.items():
        most_fixes, most_wrong = (60, 10) if redating == "true dates" else (80, 12)
        bench.report(f"unseen people, {redating}: fixes", fixes, most=most_fixes)
        bench.report(f"unseen people, {redating}: in a wrong group", strays, most=most_wrong)
    bench.report("unseen people: decisions until no question is left", decisions, most=110)
    bench.report("unseen people: their faces named rightly", 100 * right / len(labels), "%", least=98)
    bench.report("unseen people: faces named wrongly", wrong, most=0)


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


def _report(bench, title, library, most_fixes, most_wrong):
    scores = bench.score_library("lifetimes", library)
    bench.report(f"{title}: fixes", scores["fixes"], most=most_fixes)
    bench.report(f"{title}: in a wrong group", scores["faces_in_wrong_group"], most=most_wrong)


def _copy(bench, scanned):
    return open_library(shutil.copytree(scanned, Path(tempfile.mkdtemp(dir=bench.work), "library")), bench.models)


def _regroup(library):
    Face.update(guess=None, grouped=False).execute()
    Person.delete().execute()
    list(grouping.group_new_faces(library))


def siblings(bench, scanned):
    """The set has no siblings, so pairs of its people are moved towards each other.

    Each pair starts as one named group with a few faces confirmed. Then a few of the other's are moved out of it.
    """
    library = _copy(bench, scanned)
    people, sizes = reviewer.true_people(bench.truth("lifetimes"))
    names = [name for name, _ in sizes.most_common(2 * SIBLING_PAIRS)]
    ids = {name: [face for face, person in sorted(people.items()) if person == name] for name in names}
    pairs = list(zip(names[::2], names[1::2], strict=True))
    with db.atomic():
        for pair in pairs:
            _make_alike([ids[name] for name in pair])
    _regroup(library)
    for first, second in pairs:
        person = naming.name_faces(ids[first][:CORRECTIONS], naming.Who(name=first))
        Face.update(guess=person).where(Face.id.in_(ids[first] + ids[second]), Face.person.is_null()).execute()
    for _, second in pairs:
        naming.name_faces(ids[second][:CORRECTIONS], naming.Who(name=second))

    def share_right():
        rest = [(Face.get_by_id(face).group, name) for name in names for face in ids[name][CORRECTIONS:]]
        return 100 * np.mean([bool(group) and group.name == name for group, name in rest])

    before = share_right()
    list(grouping.group_new_faces(library))
    title = f"siblings: other faces right after {CORRECTIONS} corrections"
    bench.report(title, share_right(), "%", least=85, note=f"{before:.0f}% before")
    db.close()


def _make_alike(face_ids):
    stored = [faces.vectors_of(one) for one in face_ids]
    middle = np.mean([vectors.mean(axis=0) for _, vectors in stored], axis=0)
    for ids, vectors in stored:
        for face, vector in zip(ids, unit(vectors + SHARED * (middle - vectors.mean(axis=0))), strict=True):
            old = Embedding.get(Embedding.face == face)
            old.delete_instance()
            faces.store_embedding(face, old.model, vector, old.quality)
