import json

import pytest

from tests.annotated import QUICK, annotate
from webapp.library.engines import methods
from webapp.models import Version

HTMX = {"HX-Request": "true"}


@pytest.mark.parametrize("path", ["", "/faceness", "/rescoring", "/window/settings?recipe=published", "?version=9"])
def test_the_pages_of_an_empty_library(client, path):
    assert client.get(f"/train{path}").status_code == 200


def test_training_streams_its_progress_and_ends_in_a_version(client, library, tmp_path):
    annotate(library, tmp_path / "photos")
    *progress, end = map(json.loads, client.post("/train/window", data=QUICK).text.splitlines())
    assert "<progress" in progress[0]["progress"] and "Version 1 is saved" in end["done"]
    page = client.get(end["address"]).text
    assert "16 faces" in page and "<polyline" in page

    assert client.post("/train/window/untrained").status_code == 204
    assert methods.current(library).detector.trained is None
    client.post("/train/versions/1/use")
    assert methods.version_in_use("window").id == 1

    client.post("/train/window/untrained")
    methods.version_file(library, Version.get()).unlink()
    assert client.post("/train/versions/1/use").status_code == 422
    assert methods.version_in_use("window") is None


def test_a_dropped_connection_cancels(client, library, tmp_path):
    annotate(library, tmp_path / "photos")
    response = client.post("/train/window", data=QUICK)
    next(response.response)
    response.close()
    assert not Version.select().exists()
    assert "done" in client.post("/train/window", data=QUICK).text.splitlines()[-1]


@pytest.mark.parametrize(("form", "words"), [({}, "confirm"), ({"seed": "x"}, "seed"), ({"hidden": "0"}, "hidden")])
def test_refusals_say_why(client, form, words):
    response = client.post("/train/window", data=form, headers=HTMX)
    assert response.status_code == 422 and words in response.text


def test_an_untrained_detector_cannot_be_chosen(client, library):
    assert client.post("/train/faceness/scan-with", headers=HTMX).status_code == 422
    assert methods.current(library).detector.name == "window"
