import json
import os
import random
import signal
import sys
import time

import pytest

from tests.builders import ASTRONAUT_BOX, make_face, make_person, make_photo, portrait, run, scan
from tests.support import ROOT
from tests.whole import victim
from tests.whole.processes import FULL_STRESS, started
from webapp.database import db, listed
from webapp.library.accounts import accounts
from webapp.library.core import connections, history
from webapp.library.core.store import open_library
from webapp.library.scanning import scan as scanning
from webapp.library.upkeep import checkup
from webapp.models import Entry, Face, Person, Photo, Version

KILLS_EACH = 10 if FULL_STRESS else 2
PHOTOS = 30
FACES_EACH = 300
LONGEST_LIFE = {"scanning": 1.5, "grouping": 0.8, "learning": 4, "importing_labels": 0.4, "merging": 0.4}


@pytest.fixture
def folder(library, tmp_path):
    """Scanned photos with a label file, two people of many faces, and a photo for the victim to scribble on."""
    folder = tmp_path / "photos"
    images = [{"id": n, "file_name": portrait(folder / f"{n}.jpg", n).name} for n in range(PHOTOS)]
    faces = [{"image_id": n, "bbox": ASTRONAUT_BOX, "attributes": {"person": "Eileen"}} for n in range(PHOTOS)]
    (folder / "labels.json").write_text(json.dumps({"images": images, "annotations": faces}))
    scan(library, folder)
    Face.update(verdict="confirmed").where(Face.live == 1).execute()
    Face.update(verdict="rejected").where(Face.live == 0).execute()
    Photo.update(complete=True).execute()
    accounts.create("decider", "long enough", "admin")
    with db.atomic():
        for person in (make_person("Ann"), make_person("Bob")):
            for _ in range(FACES_EACH):
                make_face(make_photo(), vector=[random.gauss(person.id, 1) for _ in range(384)], person=person)
        make_photo(picture_digest="notepad")
    scan(library)
    return folder


@pytest.mark.parametrize("work", victim.WORK)
def test_a_kill_at_any_moment_loses_nothing(library, folder, work):
    chance = random.Random(work)
    for _ in range(KILLS_EACH):
        library.close()
        with started([sys.executable, "-m", victim.__name__, library.root, work, folder], cwd=ROOT) as process:
            first = process.stdout.readline()
            time.sleep(chance.uniform(0, LONGEST_LIFE[work]))
            assert process.poll() is None
            os.killpg(process.pid, signal.SIGKILL)
            acknowledged = [int(line) for line in (first + process.stdout.read()).split()]

        open_library(library.root)
        assert checkup.database_faults() == []
        assert Entry.select().where(Entry.id.in_(listed(acknowledged))).count() == len(acknowledged) > 0
        # An import or a merge is there whole, or not at all.
        assert faces_of("Eileen") in (0, PHOTOS)
        assert (faces_of("Ann"), faces_of("Bob")) in ((FACES_EACH, FACES_EACH), (2 * FACES_EACH, 0))
        if history.latest("done"):
            history.undo()

    victim.WORK[work](library, folder)
    scan(library)
    assert not scanning.has_work()
    real = Photo.select().where(Photo.availability == "online")
    assert [photo.face_count for photo in real] == [1] * len(list(folder.glob("*.jpg")))
    assert Version.select().exists() == (work == "learning")
    checked = run(library, "check")
    assert checked.exit_code == 0
    assert "Recounted" not in checked.stdout


def faces_of(name):
    return Face.select().join(Person, on=Face.person).where(Person.name == name).count()


def test_a_full_disk_gives_a_clear_message_and_loses_nothing(library, client, tmp_path, monkeypatch):
    scan(library, portrait(tmp_path / "photos/0.jpg").parent)
    client.post("/faces/name", data={"face": Face.get(Face.live == 1).id, "name": "Eileen"})
    for number in range(1, 20):
        portrait(tmp_path / f"photos/{number}.jpg", number)
    db.execute_sql("VACUUM")
    with monkeypatch.context() as patch:
        # SQLite answers a write past this limit just as it does one to a full disk.
        patch.setitem(connections.PRAGMAS, "max_page_count", db.pragma("page_count"))
        db.pragma("max_page_count", db.pragma("page_count"))
        added = run(library, "add", tmp_path / "photos")
        assert (added.exit_code, "The disk is full" in added.stderr) == (1, True)
        assert any("The disk is full" in client.post("/scan").text for _ in range(30))
        answers = [client.post("/faces/name", data={"face": 1, "name": f"{n} " * 60}) for n in range(10, 40)]
        assert answers[-1].status_code == 507
        assert "The disk is full" in answers[-1].text
    assert run(library, "add", tmp_path / "photos").exit_code == 0
    assert Photo.select().count() == 20
    assert Entry.select().count() == 1 + sum(answer.status_code == 204 for answer in answers)
    assert checkup.database_faults() == []
