"""What a released version stored opens whole."""

import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
from PIL import Image

from tests.builders import run, scan
from tests.clips import scene, write_clip, write_dng
from tests.support import ROOT
from webapp.database import db
from webapp.library.accounts import accounts
from webapp.library.catalog import people
from webapp.library.core import history, touches
from webapp.library.core.store import DATABASE_NAME, Library, open_library
from webapp.library.sources import folders
from webapp.models import Change, Entry, Face, File, Folder, Person, Photo, Touch

RELEASED = ROOT / "tests/released/0001"
WORK = {
    "face": "id, photo_id, x, y, width, height, clicked, verdict, left_out, person_id",
    "photo": "id, digest, width, height, turn, complete, hidden",
    "person": "id, name, hidden, cover_id",
    "not_person": "face_id, person_id",
    "different": "first_id, second_id, sure",
    "embedding": "face_id, vector",
    "directory": "path, excluded",
}


def work_in(connection):
    return {table: set(connection.execute(f"SELECT {columns} FROM {table}")) for table, columns in WORK.items()}


@pytest.fixture
def released(tmp_path):
    """The library's folder, not yet opened."""
    with zipfile.ZipFile(RELEASED / "backup.zip") as backup:
        backup.extractall(tmp_path / "released")
    return tmp_path / "released"


@pytest.mark.parametrize("way", ["opened", "restored"])
def test_a_released_library_is_whole_and_its_history_can_be_undone(released, tmp_path, way):
    with closing(sqlite3.connect(released / DATABASE_NAME)) as old:
        before = work_in(old)
    library = Library(released if way == "opened" else tmp_path / "new", tmp_path / "no-models")
    assert way == "opened" or run(library, "restore", RELEASED / "backup.zip").exit_code == 0
    library.activate()
    assert work_in(db.connection()) == before

    folders.relocate(Folder.get(Folder.path == "/photos"), shutil.copytree(RELEASED / "photos", tmp_path / "photos"))
    migrated = set(Touch.select().tuples())
    Touch.delete().execute()
    for entry in Entry.select():
        touches.record(entry, Change.select().where(Change.entry == entry))
    assert migrated == set(Touch.select().tuples())
    history.act_as(history.Actor(accounts.verify("Admin", "long password").id))
    assert history.redo().label == "Renamed Zoë to Zoe Smith"
    scan(library)
    assert Photo.select().where(Photo.availability == "online").count() == 7
    assert run(library, "check").exit_code == 0
    assert "d.jpg" in run(library, "search", "Eileen").stdout

    for _ in range(Entry.select().where(Entry.state == "done").count()):
        history.undo()
    assert not Photo.select().where(Photo.turn + Photo.complete + Photo.hidden > 0).exists()
    assert not Face.select().where(Face.has_decisions()).exists()
    assert not Person.select().where(Person.name.is_null(False)).exists()
    history.act_as(history.Actor())


def test_a_released_library_takes_in_the_videos_and_raw_files_that_it_skipped(released, tmp_path):
    library, photos = open_library(released, tmp_path / "no-models"), tmp_path / "photos"
    folders.relocate(Folder.get(Folder.path == "/photos"), shutil.copytree(RELEASED / "photos", photos))
    write_clip(photos / "trip" / "clip.mp4", [scene(0)] * 20)
    write_dng(photos / "a.dng", Image.open(photos / "a.jpg").convert("RGB"))
    scan(library)
    assert Face.select().where(Face.moment >= 0, Face.live == 1).count() == 1
    assert File.get(File.name == "a.dng").photo == File.get(File.name == "a.jpg").photo


def test_links_that_grouping_left_on_people_are_not_taken_for_merges(released):
    with closing(sqlite3.connect(released / DATABASE_NAME)) as old, old:
        (zoe,), (merged, eileen) = (
            old.execute("SELECT id FROM person WHERE name = 'Zoë'").fetchone(),
            old.execute("SELECT id, merged_into_id FROM person WHERE merged_into_id ORDER BY id DESC").fetchone(),
        )
        old.execute("INSERT INTO person (id, merged_into_id) VALUES (100, ?)", (zoe,))
        old.execute("UPDATE person SET merged_into_id = 100 WHERE id = ?", (zoe,))
    open_library(released)
    assert [people.successor(one) for one in (100, zoe, merged)] == [zoe, zoe, eileen]
    assert people.known_as("Zoë") == [zoe]
    assert (Person.get_by_id(merged).merged_into_id, Person.get_by_id(100).merged_into_id) == (eileen, None)
