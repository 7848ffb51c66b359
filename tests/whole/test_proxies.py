"""The served app behind a real nginx. The visitor can reach nginx's port and no other."""

import getpass
import grp
import http.client
import os
import re
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import closing, contextmanager
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.builders import make_face, make_person, make_photo
from tests.support import ROOT
from tests.whole.processes import facealbum, serving, serving_in_a_thread, started
from webapp.library.accounts import accounts, local_token
from webapp.models import Account, Photo

NGINX = shutil.which(os.environ.get("FACEALBUM_NGINX", "nginx"))
needs_nginx = pytest.mark.skipif(
    not (NGINX and shutil.which("openssl")), reason="needs openssl, and nginx on the PATH or in FACEALBUM_NGINX"
)
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
PASSWORD = "correct horse"


@pytest.fixture(autouse=True)
def ann(library):
    make_face(make_photo(), person=make_person("Ann"), verdict="confirmed")


@contextmanager
def nginx(folder, location, *, https):
    """A function that sends one request to an nginx with this `location` block, and follows no redirect."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    listen = f"listen 127.0.0.1:{port};"
    if https:
        certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
        names = "-subj /CN=album -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(["openssl", *certificate.split(), *names.split()], cwd=folder, check=True, capture_output=True)
        listen = f"listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;"
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"user {getpass.getuser()} {grp.getgrgid(os.getgid()).gr_name}; daemon off; pid nginx.pid; events {{}}"
        f"http {{ access_log off; {scratch} server {{ {listen} {location} }} }}"
    )

    def ask(path, form=None, **headers):
        if https:
            trusted = ssl.create_default_context(cafile=folder / "cert.pem")
            connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=60, context=trusted)
        else:
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(connection):
            connection.request("POST" if form else "GET", path, form and urlencode(form), FORM | headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read().decode(errors="replace")

    with started([NGINX, "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]) as process:
        while not (folder / "nginx.pid").exists():  # written once it listens
            assert process.poll() is None
            time.sleep(0.02)
        yield ask


@needs_nginx
@pytest.mark.parametrize("https", [False, True])
def test_a_bare_proxy_publishes_nothing(app, library, tmp_path, https):
    like_a_local_browser = {"Host": "localhost", "Sec_Fetch_Site": "none", "Sec_Fetch_Mode": "navigate"}
    with (
        serving_in_a_thread(app, library) as address,
        nginx(tmp_path, f"location / {{ proxy_pass {address}; }}", https=https) as ask,
    ):
        assert ask("/health")[::2] == (200, "ok\n")
        for headers in ({}, like_a_local_browser, {"HX_Request": "true"}, {"Authorization": "Bearer guessed"}):
            for path, form in (
                ("/people", None),
                ("/settings/backup", None),
                ("/?host=localhost&path=/people", None),  # what the second port would answer
                ("/photos/hide", {"photo": 1}),
                ("/accounts", {"name": "Visitor", "password": PASSWORD, "role": "admin"}),
            ):
                status, answer_headers, body = ask(path, form, **headers)
                assert status in (307, 401, 403), path
                assert "Ann" not in body
                assert local_token.get(library) not in f"{answer_headers}{body}"
    assert not Photo.get().hidden
    assert not Account.select().exists()


@needs_nginx
def test_the_manuals_https_proxy_serves_a_library_with_accounts(library, tmp_path):
    accounts.create("admin", PASSWORD, "admin")
    location = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/sharing.md").read_text(), re.DOTALL)[1]
    with (
        serving(facealbum(library, "serve", "--proxy", "127.0.0.1")) as address,
        nginx(tmp_path, location.replace("http://127.0.0.1:8000", address), https=True) as ask,
    ):
        assert ask("/people")[1]["Location"] == "/sign-in?next=/people"
        cookie, *flags = ask("/sign-in", {"name": "admin", "password": PASSWORD})[1]["Set-Cookie"].split("; ")
        assert {"Secure", "HttpOnly", "SameSite=Lax"} <= set(flags)
        assert "Ann" in ask("/people", Cookie=cookie)[2]
        assert ask("/photos/hide", {"photo": 1}, Cookie=cookie, Origin="https://other.example")[0] == 403
        assert ask("/photos/hide", {"photo": 1}, Cookie=cookie, Sec_Fetch_Site="same-origin")[0] == 204
        assert ask("/sign-out", {"now": 1}, Cookie=cookie)[0] == 204
        assert ask("/people", Cookie=cookie)[0] == 302


def test_a_local_script_that_follows_redirects_needs_no_cookie_or_token(app, library):
    with serving_in_a_thread(app, library) as address, build_opener(ProxyHandler({})).open(f"{address}/people") as page:
        assert b"Ann" in page.read()
