import hashlib
import io
import json
import os
import subprocess
import sys
from dataclasses import replace

import onnx
import pytest

from facecore.embedders.arcface import Preprocessing
from tests.builders import ASTRONAUT_BOX, make_person, portrait, run, scan
from tests.own_network import tiny_network
from webapp.library.annotating import marking
from webapp.library.engines import methods, networks, registry
from webapp.models import Embedding, Face, Photo


@pytest.fixture
def photos(tmp_path):
    for number in range(3):
        portrait(tmp_path / f"photos/{number}.jpg", number)
    return tmp_path / "photos"


@pytest.mark.built_in
def test_an_added_network_describes_and_groups_every_face_again_and_names_stay(library, photos, tmp_path):
    scan(library, photos)
    named = Face.get(Face.live == 1)
    Face.update(verdict="confirmed", person=make_person("Ann")).where(Face.id == named.id).execute()
    file = tiny_network(tmp_path / "strong.onnx", length=512)
    assert "512 numbers" in run(library, "network", "add", file).stdout
    assert run(library, "add").exit_code == 0
    assert {(row.model, len(row.vector)) for row in Embedding.select()} == {("strong", 4 * 512)}
    assert [face.group.name for face in Face.select().where(Face.live == 1)] == ["Ann"] * 3

    networks.file_of(library, "strong").unlink()  # as after a restore on another machine
    assert "Add it again" in run(library, "add").stderr
    assert run(library, "network", "add", file).exit_code == 0 and Embedding.select().count() == 3
    other = tiny_network(tmp_path / "other.onnx", seed=1)
    assert "already another" in run(library, "network", "add", other, "--name", "strong").stderr
    assert "is in use" in run(library, "network", "remove", "strong").stderr
    methods.get_ready(library, embedder="eigenfaces")
    assert run(library, "network", "remove", "strong").exit_code == 0 and not list(library.models.glob("*.onnx"))


def test_settings_takes_a_file_and_refuses_what_is_no_embedder(library, client, tmp_path):
    def upload(content, **fields):
        return client.post("/settings/own-networks", data={"network": (io.BytesIO(content), "net.onnx"), **fields})

    content = tiny_network(tmp_path / "net.onnx").read_bytes()
    assert "not an ONNX file" in upload(content[:100]).text and "built-in" in upload(content, name="SFace").text
    assert not networks.optional(library) and not list(library.models.iterdir())
    assert upload(content, name="<b>mine", pixels="0..1", channels="bgr").status_code == 204
    assert methods.current(library).embedder.model.preprocessing == Preprocessing("0..1", "bgr")
    assert "&lt;b&gt;mine" in client.get("/settings").text


@pytest.mark.slow
def test_a_network_is_fetched_by_its_hub_name(hub, library, tmp_path):
    def add(name):
        environment = os.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        command = [sys.executable, "-m", "webapp", "--library", library.root, "network", "add", name]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    def repository(*files):
        return json.dumps({"id": "x", "siblings": [{"rfilename": file} for file in files]}).encode()

    hub.files = {"one": repository("README.md", "onnx/model.onnx"), "two": repository("a.onnx", "b.onnx")}
    hub.files["model.onnx"] = tiny_network(tmp_path / "model.onnx").read_bytes()
    assert "lab/two/a.onnx, lab/two/b.onnx" in add("lab/two").stderr
    assert add("lab/one").returncode == 0
    assert "lab/one/onnx/model.onnx" in registry.models()["one"].about and methods.embedder_name() == "one"


@pytest.mark.built_in
def test_the_offered_network_shows_its_terms_before_anything_is_fetched(
    hub,
    point_at,
    library,
    client,
    photos,
    tmp_path,
    monkeypatch,
):
    point_at(hub.server_port)
    scan(library, photos)
    assert "non-commercial" in client.get("/settings").text
    declined = run(library, "network", "add", "immich-app/buffalo_l", input="n\n")
    assert "174 MB" in declined.stdout and "non-commercial" in declined.stdout
    assert "network add immich-app/buffalo_l" in run(library, "add", "--embedder", "buffalo_l").stderr
    assert hub.paths == []

    hub.files["model.onnx"] = content = tiny_network(tmp_path / "model.onnx", length=512).read_bytes()
    assert "checksum" in run(library, "network", "add", "immich-app/buffalo_l", "--yes").stderr
    assert hub.paths[0].endswith("/recognition/model.onnx") and methods.embedder_name() == "eigenfaces"

    real = registry.MODELS["buffalo_l"]
    stand_in = replace(real, network=replace(real.network, sha256=hashlib.sha256(content).hexdigest()))
    monkeypatch.setitem(registry.MODELS, "buffalo_l", stand_in)
    monkeypatch.setitem(networks.OFFERED, "immich-app/buffalo_l", stand_in)
    assert client.post("/settings/own-networks", data={"hub_name": "immich-app/buffalo_l"}).status_code == 204
    scan(library)
    assert {row.model for row in Embedding.select()} == {"buffalo_l"}
    methods.get_ready(library, embedder="eigenfaces")
    assert run(library, "network", "remove", "buffalo_l").exit_code == 0 and not list(library.models.iterdir())


def test_external_weights_are_taken_in_or_refused(library, client, photos, tmp_path, monkeypatch):
    (folder := tmp_path / "download").mkdir()
    whole = onnx.load(tiny_network(tmp_path / "whole.onnx"))
    onnx.save(whole, folder / "net.onnx", save_as_external_data=True, location="net.data")
    with monkeypatch.context() as there:
        there.chdir(folder)  # where onnxruntime would find the weights, this once
        upload = {"network": (io.BytesIO((folder / "net.onnx").read_bytes()), "net.onnx")}
        assert "weights are in another file" in client.post("/settings/own-networks", data=upload).text
        assert run(library, "network", "add", "net.onnx").exit_code == 0
    (folder / "net.data").unlink()
    scan(library, photos)
    assert [row.model for row in Embedding.select()] == ["net"] * 3


def test_without_a_detector_nothing_is_proposed_and_nothing_is_lost(library, photos, tmp_path):
    scan(library, photos)
    earlier = list(Face.select().tuples())
    assert run(library, "add", portrait(tmp_path / "more/new.jpg", 9).parent, "--detector", "none").exit_code == 0
    assert Photo.select().count() == 4 and list(Face.select().tuples()) == earlier
    drawn = marking.add(Photo.get(Photo.face_count == 0), ASTRONAUT_BOX)
    Photo.update(redetect=True).execute()
    scan(library)
    assert Face.get_by_id(drawn).described and Face.select().count() == len(earlier) + 1
