"""The numbers about a data set, and about a model's boxes on it."""

import json
import re

import pytest

from tests.builders import make_face, make_person, make_photo, run
from webapp.formats.labels import FaceLabel
from webapp.library.annotating import marking, review
from webapp.library.core import history
from webapp.library.datasets import attributes, proposals
from webapp.library.lab import evaluation
from webapp.models import Face


def test_the_report_counts_what_an_export_would_hold(library, client):
    photo, ada = make_photo(), make_person("<Ada>")
    named = make_face(photo, (0, 0, 20, 23), verdict="confirmed", person=ada)
    guessed = make_face(other := make_photo(), (50, 0, 90, 96), guess=ada)
    make_face(other, doubtful=True, left_out=True)
    make_face(make_photo(hidden=True), verdict="confirmed", person=ada)
    make_face(make_photo(duration=3.0), verdict="confirmed", person=ada)
    attributes.define("pose", ["left", "right"])
    attributes.assign([named.id, guessed.id], *attributes.parse("pose=left"))
    review.reject([make_face(photo).id])
    marking.complete(photo, [named.id])
    review.confirm([guessed.id])
    history.undo()
    report = json.loads(run(library, "report", "--json").stdout)
    rows = {name: [tuple(row.values()) for row in table] for name, table in report.items()}
    assert [count for _, count in rows["totals"]] == [2, 1, 2, 1, 1, 0]
    assert dict(rows["states"]) == {"confirmed": 1, "proposed": 1, "doubtful": 0, "left out": 1, "rejected": 1}
    assert [row for row in rows["sizes"] if any(row[1:])] == [("1 to 23", 1, 0), ("96 to 191", 0, 1)]
    assert (rows["people"], rows["attributes"]) == ([("<Ada>", 1, 1)], [("pose", "left", 2), ("pose", "right", 0)])
    assert [row[:4] for row in rows["accounts"]] == [("(no account)", 4, 3, 1)]
    assert re.search(r"<Ada> +1 +1", run(library, "report").stdout)
    assert client.get("/api/v1/report").json == report
    assert "&lt;Ada&gt;" in client.get("/dataset/report").text


@pytest.mark.parametrize(("box", "mistakes"), [((126, 126, 48, 48), 0), ((145, 100, 100, 100), 1)])
def test_the_lab_and_review_count_the_same_mistakes(library, client, box, mistakes):
    """The first box overlaps its face too little for an IoU of 0.3, and the second enough, but it is off centre."""
    make_face(photo := make_photo(complete=True), (100, 100, 100, 100), verdict="confirmed")
    with history.decision("Imported") as made:
        mine = proposals.find_or_make(made, "mine")
        proposals.add(made, mine, {photo.id: [FaceLabel(box, score=0.9, confirmed=False)]})
    result = evaluation.of_set(mine)
    assert len(result.misses()) == len(result.false_boxes()) == mistakes
    assert Face.select().where(proposals.disagreement(mine, None)).count() == 2 * mistakes
    assert result.average_precisions[0] == 0


def test_the_lab_says_when_it_leaves_a_detector_out(library, client):
    with history.decision("Imported") as made:
        keys = [f"detector=set-{proposals.find_or_make(made, name).id}" for name in "abcdef"]
    assert "leaves out f, imported" in client.get(f"/lab/versions?{'&'.join(keys)}").text
    assert "leaves out" not in client.get(f"/lab/versions?{'&'.join(keys[:5])}").text
