import io
import os
import shutil
import subprocess
import sys

import pytest

from tests.builders import make_person, portrait, run, scan
from tests.support import MODELS, needs_networks
from webapp.library.core.store import Library
from webapp.library.engines import methods, networks
from webapp.models import Embedding, Face, Photo


@pytest.fixture
def photos(tmp_path):
    for number in range(3):
        portrait(tmp_path / f"photos/{number}.jpg", number)
    return tmp_path / "photos"


def add_through(hub, library, photos):
    environment = {key: value for key, value in os.environ.items() if key != "FACEALBUM_MODELS"}
    environment["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
    command = [sys.executable, "-m", "webapp", "--library", library.root, "add", photos]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@pytest.mark.built_in
def test_without_the_networks_it_works_and_says_so_once(library, client, photos):
    assert "built-in methods" in run(library, "add", photos).stderr
    assert run(library, "add", photos).stderr == ""
    assert {face.source for face in Face.select()} == {"window"}
    assert "built-in methods" in client.get("/photos").text
    client.post("/settings/networks/dismiss")
    assert "built-in methods" not in client.get("/photos").text


@pytest.mark.slow
def test_a_hub_that_refuses_or_lies_leads_to_the_fallback(hub, library, photos):
    assert "could not be downloaded" in add_through(hub, library, photos).stderr
    hub.files = {network.file_name: b"something else" for network in networks.NETWORKS.values()}
    add_through(hub, library, photos)
    assert "checksum" in networks.problem()
    assert not list(library.models.iterdir())


@pytest.mark.slow
@needs_networks
def test_the_networks_are_downloaded_once_and_nothing_else_is_asked(hub, library, photos):
    hub.files = {path.name: path.read_bytes() for path in MODELS.iterdir()}
    add_through(hub, library, photos)
    assert methods.embedder_name() == "sface"
    assert all(path.endswith(".onnx") for path in hub.paths), hub.paths
    hub.paths.clear()
    add_through(hub, library, photos)
    assert hub.paths == []


@needs_networks
@pytest.mark.built_in
def test_the_library_is_upgraded_when_the_files_arrive_keeping_every_decision(library, client, photos):
    scan(library, photos)
    named, rejected, _ = Face.select().where(Face.live == 1).order_by(Face.id)
    Face.update(verdict="confirmed", person=make_person("Ann")).where(Face.id == named.id).execute()
    Face.update(verdict="rejected").where(Face.id == rejected.id).execute()
    assert client.post("/settings/networks", data={"network": (io.BytesIO(b"x"), "x.onnx")}).status_code == 422
    files = [(io.BytesIO(path.read_bytes()), "any name") for path in MODELS.iterdir()]
    mixed = [(io.BytesIO(b"x"), "cut short.onnx"), files.pop()]
    answer = client.post("/settings/networks", data={"network": mixed})
    assert "cut short.onnx was not taken" in answer.text
    assert len(networks.missing(library)) == 1
    assert client.post("/settings/networks", data={"network": files}).status_code == 204
    while client.post("/scan").headers["X-Scan"] == "working":
        pass
    assert {photo.detector for photo in Photo.select()} == {"yunet"}
    assert {embedding.model for embedding in Embedding.select()} == {"sface"}
    assert [photo.face_count for photo in Photo.select().order_by(Photo.id)] == [1, 0, 1]
    assert Face.get_by_id(named.id).box == named.box
    assert [face.group.name for face in Face.select().where(Face.live == 1)] == ["Ann", "Ann"]


@needs_networks
@pytest.mark.built_in
def test_a_damaged_network_is_replaced_or_stops_the_scan_but_never_downgrades(library, photos, tmp_path):
    with_models = Library(library.root, shutil.copytree(MODELS, tmp_path / "models"))
    run(with_models, "add", photos)
    embeddings = list(Embedding.select().tuples())
    networks.file_of(library, "sface").write_bytes(b"damaged")
    assert "is damaged" in run(library, "check").stderr
    stopped = run(library, "add", photos)
    assert stopped.exit_code == 1
    assert "sface needs its model file" in stopped.stderr
    assert run(with_models, "add", photos).exit_code == 0
    assert list(Embedding.select().tuples()) == embeddings


@pytest.mark.networks
def test_after_a_restore_a_running_server_uses_the_networks_that_it_was_given(library, client, photos, tmp_path):
    scan(library, photos)
    run(library, "backup", tmp_path / "backup.zip")
    assert client.post("/scan").headers["X-Scan"] != "stopped"
    for copy in library.models.iterdir():
        copy.unlink()
    assert run(Library(library.root, tmp_path / "nowhere"), "restore", tmp_path / "backup.zip").exit_code == 0
    portrait(photos / "later.jpg", 9)
    while (state := client.post("/scan").headers["X-Scan"]) == "working":
        pass
    assert state == "finished" and Photo.select().count() == 4
