"""What a library meets when nobody is watching: full disks, cloud placeholders, odd locales and a service's stop."""

import os
import signal
import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.builders import portrait, run, scan
from tests.support import ROOT
from tests.whole.processes import Visitor, facealbum, started
from webapp.app import create_app
from webapp.files import atomically
from webapp.library.accounts import accounts, local_token
from webapp.library.core.store import Library, open_library
from webapp.library.identities import naming
from webapp.library.sources import folders, walk
from webapp.library.upkeep import backups
from webapp.models import Photo


@pytest.fixture
def photos(library, tmp_path):
    scan(library, portrait(tmp_path / "photos/a.jpg").parent)
    naming.name_faces([1], naming.Who(name="Zoë"))
    return tmp_path / "photos"


def files_in(library):
    return {path: path.stat().st_mtime_ns for path in library.root.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_full_library_is_searched_exported_backed_up_and_served(library, photos, tmp_path, monkeypatch):
    library.close()
    before = files_in(library)
    with monkeypatch.context() as full:
        full.setattr(Library, "_has_room", lambda *_: False)
        assert run(library, "search", "Zoë").stdout == f"{photos / 'a.jpg'}\n"
        for kind in ("coco", "gallery", "photos", "crops", "yolo"):
            assert run(library, "export", kind, tmp_path / f"{kind}.zip").exit_code == 0
        assert run(library, "backup", tmp_path / "b.zip").exit_code == 0 and backups.is_backup(tmp_path / "b.zip")
        assert "Zoë" in run(library, "report").stdout
        assert "full or read-only" in run(library, "add").stderr
        served = open_library(library.root, library.given_models)
        client = create_app(served).test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {local_token.get(served)}"
        for path in ("/photos", "/people", "/people/1", "/photos/1", "/search?q=Zoë", "/settings", "/settings/backup"):
            assert client.get(path, buffered=True).status_code == 200, path
        assert client.post("/photos/hide?photo=1").status_code == 507
        assert files_in(library) == before
    served.activate()  # with room again
    client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {local_token.get(served)}"
    assert client.post("/photos/hide?photo=1").status_code == 204


@pytest.mark.parametrize("mark", [{"st_file_attributes": 0x401620}, {"st_flags": 0x40000060}])
def test_cloud_placeholders_are_counted_and_never_read(library, photos, monkeypatch, mark):
    class InTheCloud:
        def __init__(self, entry):
            self.name, self.is_dir = entry.name, entry.is_dir
            self.stat = lambda: SimpleNamespace(**mark)

    for name in ("cloud.jpg", "cloud", ".old.HEIC.icloud", ".notes.txt.icloud"):
        (photos / name).write_bytes((photos / "a.jpg").read_bytes() + b"!")
    scandir = os.scandir
    with monkeypatch.context() as synced:
        synced.setattr(
            os, "scandir", lambda path: [InTheCloud(one) if one.name != "a.jpg" else one for one in scandir(path)]
        )
        folders.queue_rescan()
        list(walk.walk(library))
    assert folders.summaries()[0].in_words() == "1 photo, 2 only in the cloud and skipped"
    assert Photo.select().count() == 1


def test_an_ascii_locale_still_gets_its_messages(library, photos):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    accounts.create("Zoë 日", "correct horse", "admin")
    refused, listed = (
        subprocess.run(facealbum(library, *words), env=ascii_only, capture_output=True, cwd=ROOT)
        for words in (("search", "Nobody2"), ("user", "list"))
    )
    assert b"Nobody is called" in refused.stderr and b"Traceback" not in refused.stderr
    assert listed.returncode == 0 and listed.stdout.startswith(b"Zo")


def test_the_next_attempt_clears_away_what_a_killed_one_left(tmp_path):
    killed = (
        "import os, sys, pathlib, webapp.files as files\nwith files.atomically(pathlib.Path(sys.argv[1])): os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", killed, tmp_path / "out.zip"], cwd=ROOT)
    assert len(list(tmp_path.glob(".*.part"))) == 1
    with atomically(tmp_path / "out.zip") as file:
        file.write(b"whole")
    assert [path.name for path in tmp_path.iterdir()] == ["out.zip"]


def test_a_first_start_listens_only_once_there_is_an_admin_and_stops_tidily(library):
    with socket.create_server(("127.0.0.1", 0)) as held:  # were it to listen at once, it would find the port in use
        port = held.getsockname()[1]
        with started(facealbum(library, "serve", "--wait-for-admin", "--port", port), cwd=ROOT) as server:
            assert "facealbum user add NAME" in server.stdout.readline()
            held.close()
            accounts.create("Ann", "correct horse", "admin")
            assert f":{port}" in server.stdout.readline()
            assert b"Sign in" in Visitor(f"http://127.0.0.1:{port}").get("/photos")
            server.send_signal(signal.SIGTERM)
            assert server.wait() == 0
