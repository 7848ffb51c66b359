import html
import re
from base64 import b64decode
from io import BytesIO

import pytest
from PIL import Image

from facecore.work import finish, run_slice
from tests.annotated import annotate
from tests.builders import run, snapshot
from tests.lab_library import with_faceness_and_groups
from webapp.formats.labels import FaceLabel
from webapp.library.core import history
from webapp.library.datasets import proposals
from webapp.library.lab import contenders, sweeps
from webapp.library.lab.memory import Experiment
from webapp.models import Face

PAGES = ["", "/faceness", "/window", "/evaluation", "/sweeps", "/versions", "/grouping"]


def exhibit(client, address):
    """What the page shows once its work is done."""
    assert client.get(address).status_code == 200
    for _ in range(200):
        response = client.get(address, headers={"HX-Request-Type": "partial"})
        assert response.status_code == 200
        if 'class="waiting' not in response.text:
            return response.text
    pytest.fail("The work never ended.")


def figure(text, meaning):
    return re.search(rf"<strong>([^<]*)</strong> {meaning}", text)[1]


def test_an_empty_library_is_told_what_to_do(client):
    assert "Add a folder" in client.get("/lab").text
    assert "Train faceness" in client.get("/lab/faceness").text
    assert "Add photos with faces" in exhibit(client, "/lab/window")
    assert "Too few groups" in exhibit(client, "/lab/grouping")
    for page in ("evaluation", "sweeps", "sweeps?setting=hidden", "versions"):
        assert "No photos to score on" in exhibit(client, f"/lab/{page}")


def test_every_picture_of_every_page_loads_and_nothing_changes(client, library, tmp_path):
    with_faceness_and_groups(library, tmp_path / "photos")
    before, pictures, drawn = snapshot(), set(), set()
    for page in [*PAGES, "/grouping?space=pixels", "/evaluation?threshold=1", "/sweeps?setting=levels&detector=1"]:
        text = exhibit(client, f"/lab{page}")
        assert 'class="empty"' not in text, page
        pictures |= {html.unescape(address) for address in re.findall(r'src="(/lab/[^"]*)"', text)}
        for data, described in re.findall(r'src="data:image/png;base64,([^"]*)"[^>]* alt="([^"]*)"', text):
            if Image.open(BytesIO(b64decode(data))).getbbox():
                drawn.add(html.unescape(described))
    assert drawn >= {"Face mask", "Combined map", "Eigenface", "Level 4", "A corrected window", "The group's mean face"}
    for kind in ("components", "cut.jpg"):
        assert any(kind in address for address in pictures), kind
    for address in pictures:
        assert client.get(address).mimetype.startswith("image/"), address
    assert snapshot() == before


def test_counts_follow_the_annotations(client, library, tmp_path):
    photos = annotate(library, tmp_path / "photos", range(4))
    text = exhibit(client, "/lab/evaluation")
    assert (figure(text, "of the faces found"), figure(text, "false boxes")) == ("100%", "0.00")
    Face.update(x=0, y=0, width=8, height=8).where(Face.photo == photos[0]).execute()
    text = exhibit(client, "/lab/evaluation")
    assert (figure(text, "of the faces found"), figure(text, "false boxes")) == ("75%", "0.25")


def test_skipping_levels_loses_the_faces(library, tmp_path):
    annotate(library, tmp_path / "photos", range(4))
    results = finish(sweeps.run(Experiment(library), "start_level", contenders.available(library)[0]))
    assert (results[0].recall, results[8].recall) == (1, 0)


@pytest.mark.slow
def test_a_training_sweep_trains_or_says_what_is_missing(client, library, tmp_path):
    annotate(library, tmp_path / "photos", range(4))
    assert "too little to learn from" in exhibit(client, "/lab/sweeps?setting=algorithm")
    annotate(library, tmp_path / "photos", range(4, 16))
    text = exhibit(client, "/lab/sweeps?setting=algorithm")
    assert re.findall(r'<th scope="row">(\w+)', text) == list(sweeps.SWEEPS["algorithm"].values)


def test_an_offline_photo_says_so(client, library, tmp_path):
    annotate(library, tmp_path / "photos", [1])
    (tmp_path / "photos" / "1.png").unlink()
    assert "offline" in exhibit(client, "/lab")


def test_work_out_of_time_goes_on_where_it_stopped(library):
    computed, progress = [], []

    def experiment():
        work, results = Experiment(library), []
        work.steps = 3
        for number in range(3):
            results.append((yield from work.step(number, lambda number=number: computed.append(number) or -number)))
        return results

    progress += [run_slice(experiment(), seconds=0).done for _ in range(3)]
    assert (run_slice(experiment(), seconds=0).result, computed, progress) == (
        [0, -1, -2],
        [0, 1, 2],
        [1 / 3, 2 / 3, 1],
    )


def test_a_proposal_set_is_scored_like_a_detector_on_the_photos_it_covers(client, library, tmp_path):
    first, second, _ = annotate(library, tmp_path / "photos", range(3))
    truth = [face.box for face in Face.select().where(Face.photo == first, Face.verdict == "confirmed")]
    missed = Face.select().where(Face.photo == second, Face.verdict == "confirmed").count()
    labels = [FaceLabel(box, score=0.9, confirmed=False) for box in truth] + [FaceLabel((0, 0, 9, 9), score=0.6)]
    with history.decision("Imported") as made:
        proposals.add(made, proposals.find_or_make(made, "<i>mine"), {first.id: labels, second.id: []})
    recall = len(truth) / (len(truth) + missed)
    text = exhibit(client, "/lab/evaluation?detector=set-1")
    assert float(figure(text, "AP at 0.5")) == pytest.approx(recall, abs=0.01) and "2 completed photos" in text
    assert figure(text, "false boxes") == "0.50" and "<i>" not in text
    assert "2 completed photos" in exhibit(client, "/lab/versions?detector=set-1&detector=window")
    assert exhibit(client, f"/lab/photos/{first.id}?detector=set-1").count("data-score") == len(labels)
    assert f"recall {recall:.3f}, {missed} missed, 1 false box" in run(library, "set", "score", "<i>mine").stdout


def test_no_picture_breaks_when_the_drive_is_unplugged(client, library, tmp_path):
    with_faceness_and_groups(library, tmp_path / "photos")

    def pictures():
        texts = [exhibit(client, f"/lab{page}") for page in ("", "/faceness", "/window", "/evaluation?threshold=1")]
        return {html.unescape(found) for text in texts for found in re.findall(r'src="(/lab/[^"]*)"', text)}

    before = pictures()
    assert any("components.png" in address for address in before)
    (tmp_path / "photos").rename(tmp_path / "unplugged")
    assert "is offline" in exhibit(client, "/lab/window/photos/1")
    for address in before | pictures():
        assert client.get(address, buffered=True).mimetype.startswith("image/"), address
