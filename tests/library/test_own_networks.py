import io
import json
import os
import subprocess
import sys

import pytest

from tests.builders import ASTRONAUT_BOX, make_person, portrait, run, scan
from tests.library.test_networks import hub  # noqa: F401
from tests.own_network import tiny_network
from webapp.library.annotating import marking
from webapp.library.engines import methods, own_networks
from webapp.models import Embedding, Face, Photo


@pytest.fixture
def photos(tmp_path):
    for number in range(3):
        portrait(tmp_path / f"photos/{number}.jpg", number)
    return tmp_path / "photos"


def test_an_added_network_describes_and_groups_every_face_again_and_names_stay(library, photos, tmp_path):
    scan(library, photos)
    named = Face.get(Face.live == 1)
    Face.update(verdict="confirmed", person=make_person("Ann")).where(Face.id == named.id).execute()
    file = tiny_network(tmp_path / "strong.onnx", length=512)
    assert "512 numbers" in run(library, "network", "add", file).stdout
    assert run(library, "add").exit_code == 0
    assert {(row.model, len(row.vector)) for row in Embedding.select()} == {("strong", 4 * 512)}
    assert [face.group.name for face in Face.select().where(Face.live == 1)] == ["Ann"] * 3

    own_networks.listing()["strong"].path(library).unlink()  # as after a restore on another machine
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
    assert not own_networks.listing() and not list(library.models.iterdir())
    assert upload(content, name="<b>mine", pixels="0..1", channels="bgr").status_code == 204
    assert methods.current(library).embedder.preprocessing == ("0..1", "bgr")
    assert "&lt;b&gt;mine" in client.get("/settings").text


def test_a_network_is_fetched_by_its_hub_name(hub, library, tmp_path):  # noqa: F811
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
    assert own_networks.listing()["one"].source == "lab/one/onnx/model.onnx" and methods.embedder_name() == "one"


def test_without_a_detector_nothing_is_proposed_and_nothing_is_lost(library, photos, tmp_path):
    scan(library, photos)
    earlier = list(Face.select().tuples())
    assert run(library, "add", portrait(tmp_path / "more/new.jpg", 9).parent, "--detector", "none").exit_code == 0
    assert Photo.select().count() == 4 and list(Face.select().tuples()) == earlier
    drawn = marking.add_by_box(Photo.get(Photo.face_count == 0), ASTRONAUT_BOX)
    Photo.update(redetect=True).execute()
    scan(library)
    assert Face.get_by_id(drawn).described and Face.select().count() == len(earlier) + 1
