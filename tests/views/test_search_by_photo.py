"""Searching by a photo from outside the library."""

import os
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from tests.builders import astronaut, portrait, run, scan, snapshot
from tests.crowd import crowd, group_of, look
from webapp.library.accounts import accounts, credentials
from webapp.library.catalog import photos
from webapp.library.engines import methods
from webapp.library.identities import details, naming
from webapp.library.identities.naming import Who
from webapp.library.search import by_photo
from webapp.models import Face


def as_png(image):
    image.save(content := BytesIO(), "PNG")
    return content.getvalue()


def found_by(number):
    vector = (look(number) / np.linalg.norm(look(number))).astype(np.float32)
    return by_photo.matches(by_photo.Example([], b"", vector, 1, methods.embedder_name()))


def test_the_matches_end_where_the_person_does(library):
    ann, unnamed, _ = crowd(library, 8, 6, 7)
    naming.name_group(group_of(*ann), Who(name="Ann"))
    found = found_by(0)
    assert ([person.name for person, _ in found.people], sorted(found.faces)) == (["Ann"], ann)
    assert found.near_misses
    assert set(found.near_misses).isdisjoint(ann)
    assert (found_by(1).people, sorted(found_by(1).faces)) == ([], unnamed)
    assert (found_by(9).people, found_by(9).faces) == ([], [])


def test_hidden_photos_and_people_are_not_found(library):
    ann, _ = crowd(library, 8, 6)
    person = naming.name_group(group_of(*ann), Who(name="Ann"))
    photos.set_hidden([Face.get_by_id(ann[0]).photo_id], True)
    found = found_by(0)
    assert (sorted(found.faces), ann[0] in found.near_misses) == (ann[1:], False)
    details.set_hidden([person.id], True)
    found = found_by(0)
    assert (found.people, found.faces, set(found.near_misses) & set(ann)) == ([], [], set())


@pytest.fixture
def eileen(library, tmp_path):
    scan(library, (path := portrait(tmp_path / "photos/eileen.jpg")).parent)
    naming.name_faces([Face.get(Face.live == 1).id], Who(name="Eileen"))
    return path


def test_a_viewer_searches_by_a_photo_of_which_nothing_is_kept(library, app, eileen):
    accounts.create("admin", "correct horse", "admin")
    client, viewer = app.test_client(), accounts.create("viewer", "correct horse", "viewer")
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {credentials.add_token(viewer, 'phone')}"
    before = snapshot(), sorted(library.root.rglob("*"))
    address = client.post("/search/like", data=as_png(astronaut())).headers["X-Go"]
    assert "All photos of Eileen" in client.get(address).text
    assert client.get(f"{address}/0.jpg").mimetype == "image/jpeg"
    answer = client.post("/api/v1/like", data={"file": (BytesIO(as_png(astronaut())), "a.png")}).json
    assert (answer["people"][0]["person"]["name"], len(answer["faces"])) == ("Eileen", 1)
    assert (snapshot(), sorted(library.root.rglob("*"))) == before
    assert "This search has ended" in client.get(f"{address}x").text
    for content, reason in (
        (b"", "empty"),
        (b"text" * 9, "Not an image"),
        (as_png(Image.new("RGB", (99, 99))), "No face"),
    ):
        refusal = client.post("/search/like", data=content, headers={"HX-Request": "true"})
        assert (refusal.status_code, reason in refusal.text) == (422, True), refusal.text


def test_the_command_prints_the_matches_that_also_fit_the_query(library, eileen, tmp_path):
    example = portrait(tmp_path / "elsewhere/example.jpg", variant=3)
    result = run(library, "search", "--like", example)
    assert (result.stdout, "Eileen" in result.stderr) == (f"{os.path.realpath(eileen)}\n", True)
    assert run(library, "search", "--like", example, "1950").stdout == ""
    assert run(library, "search").exit_code == 2
