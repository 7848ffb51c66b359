"""A link for a relative reaches its own pictures, and nothing else."""

import re
from datetime import datetime
from io import BytesIO

import pytest
from PIL import Image

from tests.builders import make_face, make_person, photo_on_disk, portrait, snapshot
from tests.views.routes import every_route
from webapp.library.accounts import accounts, credentials
from webapp.library.annotating import asking
from webapp.library.catalog import photos, suggestions
from webapp.library.identities import details, forgetting
from webapp.library.upkeep import backups
from webapp.models import Account, Entry, Face, Photo


@pytest.fixture
def faces(library, tmp_path):
    """Faces 1 and 3 are an unnamed group, 2 is Wilhelmina, and 4 is alone."""
    exif, group = Image.Exif(), make_person()
    exif[0x010E] = "Secret street"
    first, second = (photo_on_disk(portrait(tmp_path / f"photos/{n}/private.jpg", n, exif=exif)) for n in range(2))
    make_face(first, (100, 100, 90, 120), guess=group)
    make_face(first, (300, 100, 60, 80), person=make_person("Wilhelmina"), verdict="confirmed")
    make_face(second, guess=group)
    make_face(second, (300, 100, 60, 80))


@pytest.fixture
def owner(app, faces):
    accounts.create("Root", "correct horse", "admin")
    session = credentials.start_session(accounts.create("Ann", "correct horse", "annotator"))
    client = app.test_client()
    client.set_cookie(app.config["SESSION_COOKIE_NAME"], session)
    return client


@pytest.fixture
def link(owner):
    made = owner.post("/ask", data={"relative": "Aunt May", "face": "1,4"})
    return re.search(r"/who/\w{32}", made.text)[0]


@pytest.fixture
def guest(app):
    return app.test_client()


def said():
    return [(one.face_id, one.name, one.source) for one in suggestions.waiting()]


@pytest.mark.parametrize(
    ("chosen", "asked"), [("", "1"), ("photos=1-2", "3,4"), ("photo=1", "1"), ("person=2", "2"), ("face=4,2", "4,2")]
)
def test_who_is_asked_about(owner, chosen, asked):
    assert f'name="face" value="{asked}"' in owner.get(f"/ask?{chosen}").text


def test_answers_are_suggestions_that_say_who_gave_them(link, guest, owner):
    before = snapshot()
    assert "1 of 2" in guest.get(link, follow_redirects=True).text
    for name in ("Tom", "<b>Tim</b>"):
        assert "2 of 2" in guest.post(f"{link}/1", data={"name": name}, follow_redirects=True).text
    assert "2 of 2" in guest.get(link, follow_redirects=True).text
    assert "Thank you" in guest.post(f"{link}/2", data={"name": "T", "unknown": 1}, follow_redirects=True).text
    assert said() == [(1, "<b>Tim</b>", "Aunt May")]
    assert "&lt;b&gt;Tim" in owner.get("/key?photo=1").text
    guest.post(f"{link}/1", data={"name": "probably Tom"})
    assert said() == [(1, "Tom", "Aunt May (not sure)")]
    assert snapshot() | {"suggestion": []} == before and not Entry.select().exists()


def test_answers_are_limited_in_length_and_number(link, guest):
    codes = [guest.post(f"{link}/1", data={"name": "a" * length}).status_code for length in (201, 100_000)]
    assert codes == [422, 413]
    assert [guest.post(f"{link}/1", data={"name": f"Tom {n}"}).status_code for n in range(7)] == [303] * 6 + [422]
    assert guest.post(f"{link}/3", data={"name": "Tom"}).status_code == 404


def test_the_picture_has_no_metadata_and_the_page_no_names(link, guest):
    picture = guest.get(f"{link}/1.jpg")
    assert Image.open(BytesIO(picture.data)).size == (512, 512) and picture.headers["Cache-Control"] == "no-store"
    assert not re.search(rb"Secret|Exif|ns\.adobe", picture.data)
    assert not re.search(r"Wilhelmina|private|2020|/photos|/faces|Ann\b", guest.get(f"{link}/1").text)
    assert [guest.get(f"{link}/{number}.jpg").status_code for number in (0, 3, 10**30)] == [404] * 3


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda: photos.set_hidden([1], True),
        lambda: details.set_hidden([1], True),
        lambda: forgetting.forget(1),
        lambda: Face.update(verdict="rejected").where(Face.id == 1).execute(),
        lambda: Photo.update(availability="excluded").where(Photo.id == 1).execute(),
    ],
)
def test_what_is_hidden_or_forgotten_later_leaves_the_link(link, guest, withdraw):
    withdraw()
    assert guest.get(f"{link}/1.jpg").status_code == guest.post(f"{link}/1", data={"name": "Tom"}).status_code == 404
    page = guest.get(f"{link}/1").text
    assert "1 of 1" in page and f"{link}/2.jpg" in page


@pytest.mark.parametrize("withdraw", [lambda: details.set_hidden([2], True), lambda: forgetting.forget(2)])
def test_the_maker_hears_of_hidden_people_in_the_photos_and_can_leave_those_out(owner, withdraw):
    assert "with-hidden" not in owner.get("/ask?face=1,4").text
    withdraw()
    page = owner.get("/ask?face=1,4").text
    assert "1 of these photos also shows someone" in page and 'href="/ask?face=4"' in page
    assert "with-hidden" not in owner.get("/ask?face=4").text


@pytest.mark.parametrize("end", ["revoked", "expired", "demoted", "removed", "restored"])
def test_a_link_ends(library, link, guest, owner, end, tmp_path):
    if end == "restored":
        backups.write(library, tmp_path / "backup.zip")
    if end in ("revoked", "restored"):
        assert owner.post("/ask/1/revoke").status_code == 204
    if end == "restored":
        backups.restore(library, tmp_path / "backup.zip")
    if end == "expired":
        asking.Invitation.update(expires_at=datetime.now()).execute()
    if end in ("demoted", "removed"):
        Account.update({"role": "viewer"} if end == "demoted" else {"active": 0}).where(Account.name == "Ann").execute()
    answers = [guest.get(link + path) for path in ("", "/1", "/1.jpg")] + [guest.post(f"{link}/1", data={"name": "T"})]
    assert [answer.status_code for answer in answers] == [404] * 4


def test_the_link_opens_no_other_route(app, link, guest):
    secret, before = link.rpartition("/")[2], snapshot()
    assert "Set-Cookie" not in guest.get(f"{link}/1").headers
    fields = {"secret": secret, "access_token": secret, "face": 2, "photo": 1, "name": "Tom", "q": "Wil"}
    for method, path, endpoint in every_route(app):
        for headers in ({"Referer": link}, {"Authorization": f"Bearer {secret}"}):
            guest.set_cookie(app.config["SESSION_COOKIE_NAME"], secret)
            response = guest.open(path, method=method, headers=headers, query_string=fields, data=fields)
            if path.startswith("/who/"):  # with another secret
                assert response.status_code == 404
            elif endpoint not in ("accounts.sign_in", "accounts.sign_out"):
                assert response.status_code == 401 or response.location.startswith("/sign-in"), (method, path)
            assert b"Wilhelmina" not in response.data
    assert snapshot() == before and said() == []


def test_a_library_that_is_not_shared_offers_the_key_instead(faces, client):
    page = client.get("/ask").text
    assert "not shared" in page and "/key?photo=1" in page and "Make the link" not in page
    assert client.post("/ask", data={"relative": "May", "face": 1}).status_code == 422
