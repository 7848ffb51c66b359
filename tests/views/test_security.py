import io

import pytest

from tests.builders import make_photo, portrait, run
from webapp.app import create_app
from webapp.library.store import open_library
from webapp.models import Entry, Photo


@pytest.mark.parametrize(
    "request_options",
    [
        {"headers": {"Host": "rebound.example"}},
        {"headers": {"Host": "localhost.example:8000"}},
        {"headers": {"X-Forwarded-For": "192.0.2.1"}},
        {"headers": {"Forwarded": "for=192.0.2.1"}},
        {"headers": {"X-Real-IP": "192.0.2.1"}},
        {"headers": {"Via": "1.1 proxy"}},
        {"environ_overrides": {"SERVER_PROTOCOL": "HTTP/1.0"}},
        {"environ_overrides": {"REMOTE_ADDR": "192.0.2.1"}},
        {"headers": {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}},
    ],
)
def test_a_library_without_accounts_answers_only_its_own_machine(client, request_options):
    assert client.get("/photos", **request_options).status_code in (400, 403)


def test_loopback_names_and_links_from_elsewhere_work(client):
    for host in ("localhost:8000", "127.0.0.1:8000", "[::1]:8000"):
        headers = {"Host": host, "Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
        assert client.get("/photos", headers=headers).status_code == 200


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


def test_each_library_makes_and_keeps_its_own_secret(app, library, tmp_path):
    assert create_app(library).secret_key == app.secret_key
    assert create_app(open_library(tmp_path / "other")).secret_key != app.secret_key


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
