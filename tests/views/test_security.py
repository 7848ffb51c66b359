import io

import pytest
from werkzeug import Client, Request

from tests.builders import make_face, make_person, make_photo, portrait, run, snapshot
from tests.views.routes import every_route
from webapp.app import create_app
from webapp.library.accounts import accounts, local_token
from webapp.library.core.store import open_library
from webapp.models import Entry, Photo
from webapp.views.local_access import Door


def bearer(library):
    return {"Authorization": f"Bearer {local_token.get(library)}"}


def door_of(library):
    return Door(library, "http://127.0.0.1:81", served_port=80)


@pytest.mark.parametrize(
    "request_options",
    [
        {"headers": {"Host": "rebound.example"}},
        {"headers": {"Host": "localhost.example:8000"}},
        {"headers": {"X-Forwarded-For": "192.0.2.1"}},
        {"headers": {"Forwarded": "for=192.0.2.1"}},
        {"headers": {"X-Real-IP": "192.0.2.1"}},
        {"headers": {"Via": "1.1 proxy"}},
        {"environ_overrides": {"REMOTE_ADDR": "192.0.2.1"}},
        {"headers": {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}},
    ],
)
def test_a_library_without_accounts_answers_only_its_own_machine(client, request_options):
    assert client.get("/photos", **request_options).status_code in (400, 403)


def test_loopback_names_and_links_from_elsewhere_work(app, library):
    for host in ("localhost:8000", "127.0.0.1:8000", "[::1]:8000"):
        headers = {"Host": host, "Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate", **bearer(library)}
        assert app.test_client().get("/photos", headers=headers).status_code == 200


def test_without_the_token_no_route_answers_or_acts(app, library):
    make_face(make_photo(), person=make_person("Ann"), verdict="confirmed")
    app.extensions["door"] = door_of(library)
    before, stranger = snapshot(), app.test_client()
    for method, path, _ in every_route(app):
        response = stranger.open(path, method=method, query_string={"access_token": "guessed é"})
        assert response.status_code == 401 or response.location.startswith("http://127.0.0.1:81/"), path
        assert local_token.get(library) not in f"{response.headers}{response.text}"
        assert "Ann" not in response.text
    assert snapshot() == before
    assert stranger.get("/health", headers={"Host": "album.example"}).text == "ok\n"


def test_the_door_gives_the_token_to_the_served_port_alone(library):
    door = Client(Request.application(door_of(library).answer))
    onward = door.get(query_string={"host": "::1", "path": "/search?q=Ann"}).location
    assert onward == f"http://[::1]:80/search?q=Ann&access_token={local_token.get(library)}"
    for host, path in (("a.example", "/"), ("localhost", "@a.example/"), ("localhost", "1/"), ("::1%]@a.example", "/")):
        assert door.get(query_string={"host": host, "path": path}).status_code == 404
    rebound = door.get(query_string={"host": "localhost", "path": "/"}, headers={"Host": "rebound.example"})
    assert rebound.status_code == 404


def test_the_printed_link_lets_a_browser_in_through_a_tunnel(app, library):
    app.extensions["door"] = door_of(library)
    browser, tunnel = app.test_client(), {"Host": "localhost:9000", "Sec-Fetch-Mode": "navigate"}
    assert "Open the link" in browser.get("/people", headers=tunnel).text
    response = browser.get(f"/people?x=1&access_token={local_token.get(library)}", headers=tunnel)
    assert response.location == "//localhost:9000/people?x=1"
    assert browser.get("/people", headers=tunnel).status_code == 200


def test_the_token_can_be_renewed_and_ends_with_the_first_account(app, library):
    def status(token):
        return app.test_client().get("/photos", headers={"Authorization": f"Bearer {token.strip()}"}).status_code

    old, new = run(library, "token", "show").stdout, run(library, "token", "show", "--renew").stdout
    assert (status(old), status(new), status("")) == (401, 200, 401)
    accounts.create("Ann", "correct horse", "admin")
    assert status(new) == 401


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, False),
        ({"Sec-Fetch-Site": "same-site"}, False),
        ({"Origin": "http://localhost:9999"}, False),
        ({"Origin": "null"}, False),
        ({"Origin": "http://localhost"}, True),
        ({"Sec-Fetch-Site": "same-origin"}, True),
    ],
)
def test_only_this_site_can_change_anything(client, headers, allowed):
    response = client.post("/photos/hide", data={"photo": make_photo().id}, headers=headers)
    assert response.status_code == (204 if allowed else 403)
    assert Photo.get().hidden == allowed


def test_pages_carry_a_strict_policy(client):
    headers = client.get("/photos").headers
    assert headers["Content-Security-Policy"].startswith("default-src 'self';")
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["Cache-Control"] == "no-store"


def test_each_library_has_its_own_token_and_cookie(app, library, tmp_path):
    token, other = local_token.get(library), open_library(tmp_path / "other")
    assert local_token.get(other) != token == local_token.get(library)
    assert create_app(other).config["SESSION_COOKIE_NAME"] != app.config["SESSION_COOKIE_NAME"]


def test_serving_beyond_loopback_needs_accounts(library):
    for options in (["--host", "0.0.0.0"], ["--proxy", "127.0.0.1"]):
        result = run(library, "serve", *options)
        assert result.exit_code == 1
        assert "no accounts" in result.stderr


def test_a_request_sent_twice_is_applied_once(client):
    photo = make_photo()
    for action, token in (("hide", "first"), ("show", "second"), ("hide", "first")):
        assert (
            client.post(f"/photos/{action}", data={"photo": photo.id}, headers={"X-Request": token}).status_code == 204
        )
    assert Entry.select().count() == 2
    assert not Photo.get().hidden


def test_uploads_stay_in_their_folder_and_overwrite_nothing(client, library, tmp_path):
    contents = [portrait(tmp_path / f"{number}.jpg", number).read_bytes() for number in (0, 1, 0)]
    for content in contents:
        assert client.post("/folders/uploads?name=../../x.jpg", data=io.BytesIO(content)).status_code == 204
    assert sorted(path.name for path in library.uploads.glob("*/*")) == ["x (2).jpg", "x.jpg"]
    for name in ("x.jpg", "x.html", "", "..jpg"):
        assert client.post(f"/folders/uploads?name={name}", data=b"<script>").status_code == 422
