import json
import random
import re
from html import escape

import pytest

from tests.builders import make_face, make_person, make_photo, portrait, scan
from tests.support import ROOT
from tests.views.routes import every_route
from webapp.library.identities import naming
from webapp.models import Face

HOSTILE = "<script>alert(1)</script>\"'=1+1../x"
JUNK = ["", " ", "0", "1", "2", "1,2", "1,1", "-1", "1.5", "9" * 30, "1e999", "nan", "x", "\0", "٣", "²", HOSTILE]
JUNK += ["1,2,3,4", "0,0,0,0", "nan,1,1,1", "1e300,1e300,1e300,1e300", "1,1,1,1,1,1", "window", "coco", "a" * 3000]
# These would end the run, or take it outside the test's own folder.
LEFT_OUT = ("accounts.create", "folders.add", "folders.relocate", "folders.remove", "people.forget")


def field_names():
    """Every name that a view reads from a request, and some that it does not."""
    sources = "".join(path.read_text() for path in (ROOT / "webapp/views").glob("*.py"))
    return sorted(set(re.findall(r'"([a-z_]{1,14})"', sources)))


@pytest.fixture
def filled(library, tmp_path):
    for number in range(3):
        portrait(tmp_path / f"photos/<script>alert(1)/<script>alert(1){number}.jpg", number)
    (tmp_path / "photos/<script>alert(1).jpg").touch()
    scan(library, tmp_path / "photos")
    naming.name_group(1, naming.Who(name=HOSTILE))
    for name in (HOSTILE, None):
        make_face(make_photo(), vector=range(384), guess=make_person(name))


@pytest.mark.slow
def test_no_input_gives_a_server_error(app, client, filled):
    chance, names = random.Random(0), field_names()
    for row_id in (1, 0, 10**30):
        for method, path, endpoint in every_route(app, row_id):
            for _ in range(0 if endpoint in LEFT_OUT else 12 if row_id == 1 else 1):
                # Mostly sound values, or the first bad one would hide all that comes after it.
                fields = {name: chance.choice(JUNK if chance.random() < 0.3 else ["1"]) for name in names}
                fields = {name: value for name, value in fields.items() if chance.random() < 0.7}
                where = "query_string" if method == "GET" else "data"
                headers = chance.choice([{}, {"HX-Request": "true", "HX-Request-Type": "partial"}])
                response = client.open(path, method=method, headers=headers, buffered=True, **{where: fields})
                assert response.status_code < 500, (method, path)
                assert response.mimetype != "text/html" or b"<script>alert" not in response.data, (method, path)


def test_names_stay_text_on_every_page(app, client, filled):
    showing = set()
    for method, path, _ in every_route(app):
        if method == "GET":
            response = client.get(path, query_string={"q": HOSTILE, "face": Face.get().id}, buffered=True)
            if response.mimetype == "text/html":
                assert "<script>alert" not in response.text, path
                showing |= {path} if escape("<script>alert(1)") in response.text else set()
    assert showing >= {"/people", "/people/1", "/photos/1", "/history", "/search", "/folders"}


@pytest.mark.slow
@pytest.mark.parametrize("text", ["a\0b", "a\ud800b", "a\udce9b"])
def test_no_half_character_or_nul_gives_a_server_error(app, client, filled, text):
    description = client.get("/api/v1/openapi.json").json
    shapes = [shape.get("properties", {}) for shape in description["components"]["schemas"].values()]
    sound = {"faces": [1], "people": [1]}
    bodies = [
        {name: text} | {key: value for key, value in sound.items() if key in shape}
        for shape in shapes
        for name in shape.keys() & {"name", "path", "born", "detector", "value", "q", "attribute", "caption", "address"}
    ]
    for method, path, _ in every_route(app):
        if method != "GET" and path.startswith("/api/") and "scan" not in path:
            for body in {json.dumps(body) for body in bodies}:
                assert client.open(path, method=method, data=body).status_code < 500, (path, body)
    for path in ("/folders", "/folders/add"):
        for method in ("GET", "POST"):
            assert client.open(path, method=method, query_string={"path": "/a\0b", "token": "%00"}).status_code < 500
