"""The audit: names that were swapped within families, beside cleanlab; true names; and its time on a large library."""

import csv
import json
import shutil
from collections import Counter
from io import StringIO

import numpy as np

from benchmarks import reviewer, scale
from benchmarks.indexing import add, scanned_album
from facecore.work import finish
from webapp.database import db
from webapp.library.catalog import doubts, faces
from webapp.library.core.names import name_columns
from webapp.library.core.store import open_library
from webapp.library.identities import audit
from webapp.models import Face, Person

SWAPPED, TRIALS, FOLDS = 0.05, 5, 10


def run(bench):
    swapped_names(bench)
    truth = _named_copy(bench, scanned_album(bench)[1], "album")
    finish(audit.check_names())
    note = f"of {len(truth):,} faces; {doubts.doubted_faces().count()} above a chance of a half"
    bench.report("album, true names: doubts", doubts.count(), most=15, note=note)
    db.close()
    large(bench)


def _named_copy(bench, scanned, name):
    """Open a copy of the library in which each labelled face has its true name. Returns those names by face id."""
    open_library(shutil.copytree(scanned, bench.work / f"audited-{name}"), bench.models)
    truth = reviewer.true_people(bench.truth(name))[0]
    _file_as(truth)
    return truth


def _file_as(names):
    with db.atomic():
        for face, name in names.items():
            person = Person.get_or_none(Person.name == name) or Person.insert(**name_columns(name)).execute()
            Face.update(person=person, verdict="confirmed").where(Face.id == face).execute()


def swapped_names(bench):
    truth = _named_copy(bench, add(bench, bench.photos("relatives"), "relatives")[1], "relatives")
    labels = json.loads(bench.truth("relatives").read_text(encoding="utf-8"))["annotations"]
    family = {label["attributes"]["person"]: label["attributes"]["family"] for label in labels}
    ids, vectors = faces.vectors_of(sorted(truth))
    count, found, right = round(SWAPPED * len(truth)), {}, Counter()
    for seed in range(TRIALS):
        random, names = np.random.default_rng(seed), dict(truth)
        wrong = random.choice(sorted(truth), count, replace=False).tolist()
        for face in wrong:
            relatives = {one for one in truth.values() if family[one] == family[truth[face]]} - {truth[face]}
            names[face] = str(random.choice(sorted(relatives)))
        _file_as(names)
        finish(audit.check_names())
        raised = list(doubts.open_doubts())
        right.update(
            bool(one.suggested) and one.suggested.name == truth[one.face_id] for one in raised if one.face_id in wrong
        )
        rankings = {"audit": [one.face_id for one in raised]}
        rankings |= {way: np.array(ids)[order] for way, order in _cleanlab(vectors, [names[face] for face in ids])}
        for way, ranked in rankings.items():
            found.setdefault(way, []).append([100 * np.isin(wrong, ranked[: count * times]).mean() for times in (1, 2)])
    ours, theirs = np.mean(found.pop("audit"), axis=0), {way: np.mean(rows, axis=0) for way, rows in found.items()}
    for place, (first, least) in enumerate((("K", 80), ("2K", 95))):
        title, best = (
            f"relatives, {count} swapped: among the first {first}",
            max(theirs, key=lambda way: theirs[way][place]),
        )
        bench.report(title, ours[place], "%", least=least)
        bench.report(f"{title}, cleanlab", theirs[best][place], "%", note=best)
        bench.report("  missed, against cleanlab", (100 - ours[place]) / (100 - theirs[best][place]), "x", most=0.5)
    bench.report("relatives: the suggested person is the right one", 100 * right[True] / right.total(), "%")


def _cleanlab(vectors, names):
    """Its rankings from cross-validated probabilities, as its guide says. The best on this very set is reported."""
    from cleanlab.rank import get_label_quality_scores
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import KFold
    from sklearn.neighbors import KNeighborsClassifier

    labels = np.unique(names, return_inverse=True)[1]
    models = {
        f"logistic regression, C={strength}": LogisticRegression(C=strength, max_iter=500) for strength in (3, 30)
    }
    models["10 nearest neighbours"] = KNeighborsClassifier(10, weights="distance", metric="cosine")
    for title, model in models.items():
        chances = np.zeros((len(labels), labels.max() + 1))
        for seen, unseen in KFold(FOLDS, shuffle=True, random_state=0).split(vectors):
            model.fit(vectors[seen], labels[seen])
            chances[np.ix_(unseen, model.classes_)] = model.predict_proba(vectors[unseen])
        for score in ("self_confidence", "normalized_margin"):
            yield f"{title}, {score}", np.argsort(get_label_quality_scores(labels, chances, method=score))


def large(bench):
    """Every face of a named person is confirmed, as after an import, and one in a hundred has another's name."""
    library = scale.fresh_library(bench, size := scale.sizes(bench)[-1])
    named = "SELECT id FROM person WHERE name IS NOT NULL"
    scale.column(library, f"UPDATE face SET person_id = guess_id, verdict = 'confirmed' WHERE guess_id IN ({named})")
    wrong = "UPDATE face SET person_id = person_id % 400 + 1 WHERE person_id AND id % 100 = 0 RETURNING id"
    count, cost = len(scale.column(library, wrong)), bench.run(library, "audit")
    raised = Counter(row["kind"] for row in csv.DictReader(StringIO(cost.output)))
    note = (
        f"{cost.cpu_seconds:.0f} s of processor time, {cost.megabytes:,.0f} MB; {count:,} wrong, {dict(raised)} raised"
    )
    bench.report(f"audit of {size:,} photos", cost.seconds, "s", most=60, note=note)
    bench.report("  listing its doubts again", bench.run(library, "audit").seconds, "s")
