import re
from datetime import datetime

import pytest

from tests.builders import make_face, make_person, make_photo, run, snapshot
from tests.views.routes import every_route
from webapp.errors import UserError
from webapp.library.accounts import accounts, credentials, local_token
from webapp.models import Entry, Photo

PASSWORD = "correct horse"
# Spelled out apart from the views, so that a slip in either shows.
ADMIN_PATHS = ("/folders", "/accounts", "/settings/", "/train", "/api/v1/folders", "/api/v1/dataset/")
ADMIN_PATHS += ("/dataset/sets/remove", "/dataset/schemes", "/dataset/landmarks", "/dataset/attributes")
ADMIN_PATHS += ("/labels/folders", "/api/v1/import/folders")
VIEWER_POSTS = (
    "/scan",
    "/scan/retry",
    "/search/like",
    "/api/v1/like",
    "/sign-out",
    "/password",
    "/sign-in",
    "/api/v1/scan",
    "/tokens",
    "/tokens/99/revoke",
    "/tokens/renew",
)
VIEWER_PAGES = ("/photos", "/photos/1", "/photos/1/thumbnail.jpg", "/people", "/people/1", "/search", "/faces/1.jpg")


@pytest.fixture
def team(library):
    make_face(make_photo(), person=make_person("Ann"), verdict="confirmed")
    for role in reversed(accounts.ROLES):
        accounts.create(role, PASSWORD, role)


def signed_in(app, name, password=PASSWORD):
    client = app.test_client()
    assert client.post("/sign-in", data={"name": name, "password": password}).status_code == 303
    return client


def test_nobody_gets_nothing(app, client, team):
    before = snapshot()
    for method, path, _ in every_route(app):
        response = client.open(path, method=method)
        if path not in ("/sign-in", "/sign-out") and not path.startswith("/who/"):  # see test_asking.py
            assert response.status_code == 401 or response.location.startswith("/sign-in"), path
        assert "Ann" not in response.text
    assert snapshot() == before


@pytest.mark.slow
@pytest.mark.parametrize("role", accounts.ROLES)
def test_every_route_as_each_role(app, team, role):
    client = signed_in(app, role)
    assert {client.get(path).status_code for path in VIEWER_PAGES} == {200}
    for method, path, _ in every_route(app, row_id=99):
        if path in ("/sign-out", "/sign-in") or path.startswith("/who/"):
            continue
        refused = client.open(path, method=method, buffered=True).status_code in (401, 403)
        if role == "admin":
            assert not refused, path
        elif path.startswith(ADMIN_PATHS) or path.endswith("/forget") or (method, path) == ("POST", "/api/v1/photos"):
            assert refused, path
        elif method != "GET" and role == "viewer":
            assert refused == (path not in VIEWER_POSTS), path
        elif role == "annotator" and not path.startswith(("/labels", "/lab")):
            assert not refused, path


def test_history_says_who_and_undo_is_ones_own(app, team):
    annotator, admin = signed_in(app, "annotator"), signed_in(app, "admin")
    annotator.post("/photos/hide", data={"photo": 1})
    assert "annotator ·" in admin.get("/history").text
    assert admin.post("/history/undo").status_code == 422
    assert annotator.post("/history/undo").status_code == 204
    assert Entry.get().state == "undone"


def test_guessing_is_throttled(client, team):
    def attempt(password):
        return client.post("/sign-in", data={"name": "Admin", "password": password}).status_code

    assert [attempt("wrong") for _ in range(6)] == [401] * 5 + [429]
    assert attempt(PASSWORD) == 429


def test_signing_in_never_leads_to_another_site(client, team):
    for onward, expected in (("/people?x=1", "/people?x=1"), ("//a.example", "/"), ("/\\a", "/"), ("/\t/a", "/")):
        response = client.post("/sign-in", query_string={"next": onward}, data={"name": "viewer", "password": PASSWORD})
        assert response.location == expected


def test_a_new_password_or_removal_ends_other_sessions(app, team):
    here, there, viewer = (signed_in(app, name) for name in ("admin", "admin", "viewer"))
    assert here.post("/password", data={"current": "wrong", "password": "another one"}).status_code == 422
    here.post("/password", data={"current": PASSWORD, "password": "another one"})
    here.post(f"/accounts/{accounts.named('viewer').id}/remove")
    assert [client.get("/photos").status_code for client in (here, there, viewer)] == [200, 302, 302]


def test_the_first_account_can_be_made_in_the_browser(app, client):
    client.post("/accounts", data={"name": "Ann", "password": PASSWORD, "role": "admin"})
    assert client.get("/photos", headers={"Host": "localhost", "X-Forwarded-For": "192.0.2.1"}).status_code == 200
    assert app.test_client().get("/photos").status_code == 302


def test_signing_out_ends_the_session_for_a_copy_of_the_cookie_too(app, team):
    here, elsewhere, copy = signed_in(app, "admin"), signed_in(app, "admin"), app.test_client()
    cookie = here.get_cookie(app.config["SESSION_COOKIE_NAME"])
    copy.set_cookie(cookie.key, cookie.value)
    assert copy.get("/photos").status_code == 200
    here.post("/sign-out")
    assert copy.post("/people/1/name", data={"name": "Bob"}).status_code == 401
    assert elsewhere.get("/photos").status_code == 200


def test_a_session_expires_on_the_server(app, team):
    client = signed_in(app, "viewer")
    credentials.Credential.update(expires_at=datetime.now()).execute()
    assert client.get("/photos").status_code == 302


def test_a_sign_in_that_races_a_new_password_starts_no_session(team):
    checked = accounts.verify("viewer", PASSWORD)
    accounts.set_password(accounts.named("viewer"), "another one")
    with pytest.raises(UserError):
        credentials.start_session(checked)


def test_a_token_has_its_accounts_role_until_it_is_revoked(client, library, team):
    token = run(library, "token", "add", "viewer", "Photo frame").stdout.strip()
    headers = {"Authorization": f"Bearer {token}"}
    assert client.get("/photos", headers=headers).status_code == 200
    assert client.post("/photos/hide", data={"photo": 1}, headers=headers).status_code == 403
    token_id, *listed, _ = run(library, "token", "list").stdout.split("\t")
    assert listed == ["viewer", "Photo frame"]
    assert token not in str(list(credentials.Credential.select().tuples()))
    assert run(library, "token", "revoke", token_id).exit_code == 0
    assert client.get("/photos", headers=headers).status_code == 401


def test_a_token_is_shown_once_and_only_its_owner_or_an_admin_revokes_it(app, team):
    viewer, annotator, admin = (signed_in(app, role) for role in accounts.ROLES)
    token = re.search(r'value="(\w{48})"', viewer.post("/tokens", data={"label": "Photo frame"}).text)[1]
    assert credentials.account_for(token).name == "viewer"
    pages = [client.get("/settings").text for client in (viewer, annotator, admin)]
    assert ["Photo frame" in page for page in pages] == [True, False, True]
    assert token not in "".join(pages)
    revoke = f"/tokens/{credentials.tokens()[0].id}/revoke"
    assert [client.post(revoke).status_code for client in (annotator, admin)] == [422, 204]
    assert credentials.account_for(token) is None


def test_the_browser_that_replaces_the_librarys_token_stays_in(client, library):
    old = local_token.get(library)
    assert old in client.post("/tokens").text
    assert old not in client.post("/tokens/renew").text
    assert local_token.get(library) != old
    assert client.get("/photos").status_code == 200


def test_the_first_account_can_undo_what_was_done_before_it(client):
    client.post("/photos/hide", data={"photo": make_photo().id})
    client.post("/accounts", data={"name": "Ann", "password": PASSWORD, "role": "admin"})
    assert client.post("/history/undo").status_code == 204
    assert not Photo.get().hidden


def test_a_new_account_inherits_nothing_from_a_removed_namesake(app, team):
    old = signed_in(app, "annotator")
    old.post("/photos/hide", data={"photo": 1})
    accounts.remove(accounts.named("annotator"))
    accounts.create("Annotator", PASSWORD, "annotator")
    new = signed_in(app, "annotator")
    assert new.post("/history/undo").status_code == 422
    assert "annotator (removed)" in new.get("/history").text
    assert old.get("/photos").status_code == 302


def test_the_user_command_keeps_an_admin(library):
    assert "must be an admin" in run(library, "user", "add", "Bob", "--role", "viewer", input=PASSWORD).stderr
    assert "8 to" in run(library, "user", "add", "Ann", input="short").stderr
    assert run(library, "user", "add", "Ann", input=f"{PASSWORD}\n").exit_code == 0
    assert "already" in run(library, "user", "add", "ANN", input=PASSWORD).stderr
    assert "one admin" in run(library, "user", "remove", "Ann").stderr
    assert "one admin" in run(library, "user", "role", "Ann", "viewer").stderr
    assert run(library, "user", "list").stdout == "Ann\tadmin\n"
    assert accounts.verify("ann", PASSWORD).password_hash.startswith("scrypt:")


def test_with_an_ended_session_signing_out_works_and_a_download_leads_back_to_its_page(app, team):
    client = app.test_client()
    assert client.post("/sign-out", headers={"HX-Request": "true"}).headers["X-Go"] == "/sign-in"
    asked = client.get("/settings/backup", headers={"Referer": "http://localhost/settings"})
    assert asked.location == "/sign-in?next=/settings"
    assert not re.search(r"<a [^>]* download\b", signed_in(app, "admin").get("/settings").text)
