"""Datumaro, dlib and supervision load what we export, and we load what they write."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from facecore.schemes import FIVE
from tests.builders import make_face, make_person, photo_on_disk, run
from tests.formats.samples import RED_BOX, save_turned, upright
from webapp.library.catalog.faces import turn_photo
from webapp.library.core.changes import Changes
from webapp.library.datasets import schemes
from webapp.library.scanning import scanner
from webapp.models import Face

PYTHON = os.environ.get("FACEALBUM_OTHER_TOOLS")
# Each photo's name, its EXIF orientation, and the quarter turns that a person gave it.
PHOTOS = [("a & b.jpg", 6, 0), ("Zoë.jpg", 1, 1), ("3.jpg", 3, 2), ("4.png", 1, 0), ("5.jpg", 1, 0), ("6.jpg", 7, 0)]
FIVE_POINTS = [[52, 34, 2], [68, 34, 2], [60, 42, 2], [54, 50, 2], [66, 50, 2]]
EXPORTS = [
    ("coco", "faces.json"),
    ("voc", "plain-voc"),
    ("yolo", "plain-yolo"),
    ("dlib", "../photos/faces.xml"),
    ("dlib", "dlib", "--pictures"),
    ("masks", "masks", "--pictures"),
    ("csv", "faces.csv"),
    ("crops", "crops", "--align", "box", "--size", "64"),
    *((kind, kind, "--pictures", "--split", "60/20/20") for kind in ("coco", "voc", "yolo", "yolo-pose")),
]


@pytest.mark.skipif(not PYTHON, reason="needs FACEALBUM_OTHER_TOOLS, a Python with Datumaro, dlib and supervision")
def test_other_tools_read_our_exports_and_we_read_theirs(library, tmp_path, monkeypatch):
    monkeypatch.setattr(scanner, "run", lambda *_, **__: (step for step in ()))
    ours, photos, theirs = folders = [tmp_path / name for name in ("ours", "photos", "theirs")]
    for folder in folders:
        folder.mkdir()
    schemes.use(FIVE)
    for name, orientation, turn in PHOTOS:
        save_turned(photos / name, orientation, upright())
        photo = photo_on_disk(photos / name)
        about = {"points": [[48, 36], [72, 36], [60, 46]], "attributes": {"occluded": True, "pose": "left"}}
        about["landmarks"] = {"five": FIVE_POINTS}
        make_face(photo, RED_BOX, verdict="confirmed", person=make_person(f"Ada {photo.id}"), **about)
        make_face(photo, (150, 60, 40, 40), verdict="rejected")
        if turn:
            turn_photo(Changes(), photo, turn)
    boxes = [face.box for face in Face.select().where(Face.live == 1).order_by(Face.photo)]
    for kind, out, *options in EXPORTS:
        assert run(library, "export", kind, ours / out, *options).exit_code == 0

    script = Path(__file__).with_name("other_tools.py")
    done = subprocess.run([PYTHON, "-I", script, *folders], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    seen = json.loads(done.stdout.splitlines()[-1])
    assert seen == {export: [True] * len(PHOTOS) for export in seen}

    written = sorted(theirs.iterdir())
    assert len(written) == 9
    for folder in written:
        Face.delete().execute()
        result = run(library, "import", folder)
        assert result.exit_code == 0, result.output
        faces = list(Face.select().order_by(Face.photo))
        assert [face.box for face in faces] == [pytest.approx(box, abs=1.01) for box in boxes], result.output
        assert {face.status for face in faces} == {"confirmed"}, folder.name
        if folder.name in ("supervision-pose", "dlib"):
            assert [[len(points) for points in face.landmarks.values()] for face in faces] == [[5]] * len(PHOTOS)
