import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, hf_api

from webapp.errors import UserError
from webapp.library.engines import hub

WANTED = b"the network that was tested"


def download():
    return hub.download("owner/model", "net.onnx", hashlib.sha256(WANTED).hexdigest())


@pytest.fixture
def point_at(monkeypatch):
    def point_at(port):
        endpoint = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(hf_api.api, "endpoint", endpoint)

    return point_at


@pytest.fixture
def stand_in(point_at):
    """A hub with one repository. `history` is the file at each commit, newest first; None where it is absent."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            commits = [f"{number:040}" for number in range(len(server.history))]
            if self.path.startswith("/api/models/owner/model/commits/"):
                details = {"authors": [], "date": "2025-01-01T00:00:00.000Z", "title": "", "message": ""}
                commit, content = commits[0], json.dumps([{"id": one, **details} for one in commits]).encode()
            else:
                commit = self.path.split("/")[-2].replace("main", commits[0])
                content = server.history[int(commit)]
            self.send_response(server.refusal or (200 if content else 404))
            if not content:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
            self.send_header("X-Repo-Commit", commit)
            self.send_header("Content-Length", str(len(content or b"")))
            self.end_headers()
            return content or b""

        def do_GET(self):
            server.sent.append(self.do_HEAD())
            self.wfile.write(server.sent[-1])

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.history, server.refusal, server.sent = [WANTED], None, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        point_at(server.server_port)
        yield server
        server.shutdown()


@pytest.mark.parametrize("newer", [[], [b"retrained", b"retrained"], [None, b"retrained", None]])
def test_the_file_with_our_checksum_is_found_whatever_happened_upstream(stand_in, newer):
    stand_in.history = [*newer, WANTED, b"older"]
    assert download() == WANTED
    assert stand_in.sent.count(b"retrained") <= 1
    assert b"older" not in stand_in.sent


def test_without_a_checksum_the_newest_is_taken(stand_in):
    stand_in.history = [b"newest", WANTED]
    assert hub.download("owner/model", "net.onnx") == b"newest"


@pytest.mark.parametrize(
    ("history", "refusal", "cause"),
    [
        ([b"other"], None, "its checksum is wrong"),
        ([None], None, "owner/model has no such file"),
        ([WANTED], 403, "the server answered 403 Forbidden"),
        ([WANTED], 503, "the server answered 503 Service Unavailable"),
    ],
)
def test_a_failure_at_the_hub_is_named(stand_in, history, refusal, cause):
    stand_in.history, stand_in.refusal = history, refusal
    with pytest.raises(UserError, match=rf"^net.onnx could not be downloaded from 127.0.0.1: {cause}\.$"):
        download()


def test_a_failure_on_the_way_is_named(point_at, monkeypatch):
    def no_such_name(*arguments):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(hub, "PATIENCE", 0.1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        point_at(silent.getsockname()[1])
        with pytest.raises(UserError, match="connection refused"):
            download()
        silent.listen()
        with pytest.raises(UserError, match="did not answer in time"):
            download()
        monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
        with pytest.raises(UserError, match="may be offline"):
            download()
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(UserError, match="HF_HUB_OFFLINE is set"):
            download()
