"""Whatever id it is given, no route reaches an excluded folder, or gives a viewer what is hidden."""

import re
import zipfile
from io import BytesIO

import pytest

from tests.builders import make_face, make_person, photo_on_disk, portrait, scan, snapshot
from tests.views.routes import every_route
from tests.views.test_any_input import field_names
from webapp.library.accounts import accounts, credentials
from webapp.library.catalog import captions, photos, tags
from webapp.library.core import history
from webapp.library.identities import details, naming
from webapp.library.sources import folders
from webapp.models import Directory, Face, Person, Photo

# These manage the library as a whole, or show what its annotators once did.
WHOLE_LIBRARY = ("folders.", "history.", "api.history.", "settings.", "accounts.", "train.")
WHOLE_LIBRARY += ("frame.advance_scan", "frame.dismiss_scan_summary", "frame.retry_scan")


@pytest.mark.slow
def test_no_route_reaches_an_excluded_photo_face_or_person(library, app, client, tmp_path):
    scan(library, portrait(tmp_path / "photos/private/a.jpg").parents[1])
    person = naming.name_faces([1], naming.Who(name="Wilhelmina"))
    assert (person.id, Face.get_by_id(1).photo_id, Photo.select().count()) == (1, 1, 1)
    folders.set_excluded(Directory.get(Directory.path == "private/"), True)
    before = snapshot()
    ids = dict.fromkeys(field_names(), "1") | {"box": "10,10,50,50", "name": "Bo", "q": ""}
    del ids["points"], ids["frame"]
    for method, path, endpoint in every_route(app):
        if endpoint.startswith(WHOLE_LIBRARY):
            continue
        for fields in (ids, {"face": 1, "name": "Bo"}, {"q": "person:1"}, {"q": "Wilhelmin"}, {"q": "Wil", "group": 1}):
            response = client.open(
                path, method=method, buffered=True, **{"query_string" if method == "GET" else "data": fields}
            )
            assert snapshot() == before, (method, path)
            assert not re.search(rb"Wilhelmina|/faces/1\.jpg|/photos/1/|a\.jpg", response.data), (method, path, fields)
            takes_its_id = any(
                re.search("photo_id|face_id|person_id", rule.rule) for rule in app.url_map.iter_rules(endpoint)
            )
            assert response.status_code >= 400 or not (takes_its_id and "/1" in path), (method, path)


@pytest.fixture
def client_of(library, app, tmp_path):
    """Photo 1 is hidden, and alone shows Wilhelmina. Xanthippe is hidden, and shown photos name her in every way."""
    secret, party, picnic = (
        photo_on_disk(portrait(tmp_path / f"{name}.jpg")) for name in ("secret", "party", "picnic")
    )
    for photo, name in ((secret, "Wilhelmina"), (party, "Xanthippe")):
        make_face(photo, person=make_person(name), verdict="confirmed")
    make_face(party, (300, 100, 60, 80), person=make_person("Ann"), verdict="confirmed")
    make_face(picnic, guess=Person.insert(suggested_name="Xanthippe", suggested_key="xanthippe").execute())
    tags.absorb(picnic.id, ["Xanthippe"], alone=True)
    details.set_other_names(2, ["Yseult"])
    captions.edit(picnic.id, "A picnic with Xanthippe, whom we call Yseult")
    naming.suggest([make_face(picnic, (300, 100, 60, 80)).id], "Xanthippe")
    photos.set_hidden([secret.id], True)
    details.set_hidden([2], True)
    roles = {role: accounts.create(role, "correct horse", role) for role in reversed(accounts.ROLES)}

    def signed_in(role):
        client = app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {credentials.add_token(roles[role], 'test')}"
        return client

    yield signed_in
    history.act_as(history.Actor())


def _contents(response):
    if not zipfile.is_zipfile(BytesIO(response.data)):
        return response.data
    with zipfile.ZipFile(BytesIO(response.data)) as archive:
        return b"".join(name.encode() + archive.read(name) for name in archive.namelist())


SECRETS = rb"Wilhelmina|Xanthippe|Yseult|secret\.jpg|/photos/1[/?\"]|/faces/[12]\.jpg"
ASKED = [
    {},
    {"hidden": "true"},
    {"hidden": "true", "all": 1},
    {"kind": "hidden"},
    {"name": "xanthippe"},
    {"photo": 1},
    {"photo": 2},
    {"person": 2},
    {"after": 1},
    {"q": "person:2"},
    *(
        {"q": typed}
        for typed in ("wil", "xan", "wilhelmine", "xanthipe", "xanthippe", "yse", "yseult", "caption:picnic")
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize("row_id", [1, 2, 3, 4])
def test_no_route_gives_a_viewer_what_is_hidden(app, client_of, row_id):
    viewer = client_of("viewer")
    for method, path, endpoint in every_route(app, row_id):
        has_id = any("<int:" in rule.rule for rule in app.url_map.iter_rules(endpoint))
        if method != "GET" or not (has_id or row_id == 1):
            continue
        for fields in ASKED[:1] if has_id else ASKED:
            response = viewer.get(path, query_string=fields, buffered=True)
            assert not re.search(SECRETS, _contents(response)), (path, fields)
            assert response.status_code >= 400 or not (has_id and row_id == 1), path
            if response.status_code == 403:
                break


def test_a_viewers_key_has_everyones_numbers_but_their_page_counts_no_hidden_face(client_of):
    viewer = client_of("viewer")
    assert "From left to right: unknown, Ann" in viewer.get("/key?photo=2").text
    assert ">1 face</h2>" in viewer.get("/photos/2").text


def test_the_search_offers_a_hidden_person_only_once_their_name_is_begun(client_of):
    annotator = client_of("annotator")
    assert "Xanthippe" not in annotator.get("/search").text
    assert "Xanthippe" in annotator.get("/search/completions?q=xa").text


def test_a_viewer_still_sees_the_rest_and_an_annotator_everything(client_of):
    viewer, annotator = client_of("viewer"), client_of("annotator")
    assert [face["person"]["name"] for face in viewer.get("/api/v1/photos/2").json["faces"]] == ["Ann"]
    assert viewer.get("/api/v1/photos/count?hidden=true").json == {"count": 0}
    assert viewer.get("/search?q=Xanthippe").status_code == 422
    for path in ("/photos?hidden=1", "/photos/2", "/people?kind=hidden", "/people/complete?q=xan", "/people/1"):
        assert re.search(SECRETS, annotator.get(path).data), path


@pytest.mark.parametrize("query", ["caption:Xanthippe", "Yseult", "probably Xanthippe"])
def test_a_viewers_search_does_not_confirm_a_hidden_name(client_of, query):
    answer = client_of("viewer").get("/api/v1/photos", query_string={"q": query})
    assert answer.status_code == 422 or answer.json["items"] == []
