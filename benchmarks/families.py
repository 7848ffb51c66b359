"""Grouping whole lifetimes: with right, missing and wrong dates, by the reviewer, and between siblings."""

import shutil
from datetime import datetime, timedelta

import numpy as np

from benchmarks import reviewer
from benchmarks.indexing import add
from facecore.arrays import unit
from webapp.database import db
from webapp.library.catalog import faces
from webapp.library.core.store import open_library
from webapp.library.identities import grouping, naming
from webapp.models import Embedding, Face, Person, Photo

SIBLING_PAIRS, CORRECTIONS = 10, 3
SHARED = 1 - 0.5**0.5  # of the way to their middle, which halves the squared distance between two people


def run(bench):
    scanned = add(bench, bench.photos("lifetimes"))[1]
    _report(bench, "lifetimes", scanned, 55, 8)
    random = np.random.default_rng(0)
    redatings = {
        "no dates": lambda: None,
        "one date on all": lambda: datetime(2020, 5, 1),
        "dates at random": lambda: datetime(1950, 1, 1) + timedelta(days=int(random.integers(20_000))),
    }
    for name, date in redatings.items():
        library = _copy(bench, scanned, name)
        with db.atomic():
            for photo in list(Photo.select(Photo.id)):
                Photo.update(taken_at=date()).where(Photo.id == photo.id).execute()
        _regroup(library)
        _report(bench, f"lifetimes, {name}", library.root, 80, 12)
    reviewer.review(bench, "lifetimes", scanned)
    siblings(bench, scanned)


def _report(bench, title, library, most_fixes, most_wrong):
    scores = bench.score_library("lifetimes", library)
    bench.report(f"{title}: fixes", scores["fixes"], most=most_fixes)
    bench.report(f"{title}: in a wrong group", scores["faces_in_wrong_group"], most=most_wrong)


def _copy(bench, scanned, name):
    return open_library(shutil.copytree(scanned, bench.work / name), bench.models)


def _regroup(library):
    Face.update(guess=None, grouped=False).execute()
    Person.delete().execute()
    list(grouping.group_new_faces(library))


def siblings(bench, scanned):
    """The set has no siblings, so pairs of its people are moved towards each other.

    Each pair starts as one named group with a few faces confirmed. Then a few of the other's are moved out of it.
    """
    library = _copy(bench, scanned, "siblings")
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
