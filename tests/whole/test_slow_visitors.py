"""Visitors who wait, or keep the server waiting, on a real server on loopback.

Nothing here is timed. What holds the server stays in place until a page has been answered, so a page that had to wait
for it would never come.
"""

import http.client
import io
import socket
import threading
import zipfile
from contextlib import ExitStack, closing

import pytest
from flask import request, send_file

from tests.builders import make_photo, run
from tests.whole.processes import serving_in_a_thread
from webapp import server
from webapp.database import db
from webapp.library.accounts import local_token
from webapp.models import Photo
from webapp.views.common import download

CROWD = 24
PATIENCE = 30  # seconds


@pytest.fixture
def arrivals(app):
    """Released for each request that has reached the app."""
    arrived = threading.Semaphore(0)
    app.before_request_funcs[None].insert(0, arrived.release)
    return arrived


@pytest.fixture
def connect(app, library, arrivals, tmp_path):
    """Opens a connection, and sends a request on it if a path is given."""
    with (tmp_path / "video").open("wb") as video:
        video.truncate(2**28)  # sparse, and far more than the sockets can buffer
    app.add_url_rule("/video", "video", lambda: send_file(tmp_path / "video", mimetype="video/mp4"))
    app.add_url_rule("/zip", "zip", lambda: download([bytes(2**16)] * request.args.get("chunks", type=int), "a.zip"))
    token = {"Authorization": f"Bearer {local_token.get(library)}"}

    def connect(path=None, method="GET", **headers):
        connection = http.client.HTTPConnection(address.removeprefix("http://"), timeout=PATIENCE)
        opened.enter_context(closing(connection)).connect()
        if path:
            connection.request(method, path, headers=token | headers)
        return connection

    with serving_in_a_thread(app, library) as address, ExitStack() as opened:
        yield connect


@pytest.mark.parametrize(("path", "headers"), [("/zip?chunks=4096", {}), ("/video", {"Range": "bytes=1-"})])
def test_paused_downloads_hold_up_no_page_and_can_go_on(connect, path, headers):
    paused = [connect(path, **headers).getresponse() for _ in range(CROWD)]
    assert connect("/photos").getresponse().status == 200
    assert len(paused[0].read(2**25)) == 2**25


def test_a_real_download_arrives_whole(connect):
    assert zipfile.ZipFile(io.BytesIO(connect("/settings/backup").getresponse().read())).testzip() is None


@pytest.mark.parametrize("sent", [b"", b"GET /photos HTTP/1.1\r\nHo"])
def test_idle_connections_make_way_and_a_paused_download_stays(connect, sent):
    paused = connect("/zip?chunks=512").getresponse()
    for _ in range(server.MOST_CONNECTIONS + 60):
        connect().sock.sendall(sent)
    assert connect("/photos").getresponse().status == 200
    assert len(paused.read()) == 2**25


def test_paused_downloads_make_way_when_they_take_every_connection(connect, monkeypatch):
    monkeypatch.setattr(server, "MOST_CONNECTIONS", 12)
    paused = [connect("/zip?chunks=4096").getresponse() for _ in range(16)]
    assert connect("/photos").getresponse().status == 200
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):  # never taken for a whole file
        paused[0].read()


def test_saves_that_wait_for_the_write_lock_hold_up_no_page(connect, arrivals):
    photos = [make_photo() for _ in range(CROWD)]
    with db.atomic():
        saves = [connect(f"/photos/hide?photo={photo.id}", "POST") for photo in photos]
        assert all(arrivals.acquire(timeout=PATIENCE) for _ in saves)
        for path in ("/photos", "/people", "/review", "/search?q=2020"):
            assert connect(path).getresponse().status == 200
    assert {save.getresponse().status for save in saves} == {204}
    assert all(photo.hidden for photo in Photo.select())


def test_a_port_in_use_is_named(library):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in run(library, "serve", "--port", str(port)).stderr
