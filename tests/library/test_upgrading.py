"""What a released version stored opens whole."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from tests.builders import run, scan
from tests.clips import scene, write_clip, write_dng
from tests.support import ROOT
from webapp.database import db
from webapp.library.accounts import accounts
from webapp.library.catalog import people, work
from webapp.library.core import history, touches
from webapp.library.core.store import DATABASE_NAME, Library, open_library
from webapp.library.sources import folders
from webapp.models import Change, Entry, Face, File, Folder, Person, Photo, Tag, Touch

RELEASED, STACKED = ROOT / "tests/released/0001", ROOT / "tests/released/0010"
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


def shown(library, query=""):
    return sorted(Path(line).name for line in run(library, "search", query).stdout.splitlines())


@pytest.mark.slow
@pytest.mark.parametrize("way", ["opened", "restored"])
@pytest.mark.parametrize("scanned", [False, True])
def test_stacks_become_pictures_and_their_history_can_be_undone(tmp_path, way, scanned):
    library = Library(tmp_path / "library", tmp_path / "no-models")
    with zipfile.ZipFile(STACKED / "backup.zip") as backup:
        backup.extractall(library.root) if way == "opened" else run(library, "restore", backup.filename)
    library.activate()
    assert shown(library, "Eileen is:favourite 1975") == ["a.jpg"] and shown(library, "Bea 1975") == ["b.jpg"]
    assert Face.select().join(Person, on=Face.person).where(Person.name == "Cy", Face.shown == 1).count() == 2
    assert Face.get(Face.source == "drawn").photo.shown, "a copy with work of its own is a photo of its own"
    folders.relocate(Folder.get(), shutil.copytree(STACKED / "photos", tmp_path / "photos"))
    if scanned:
        scan(library)
        apart = ["small c.jpg", "small d.jpg"]
        assert shown(library) == ["0.jpg", "1.jpg", "a.jpg", "b.jpg", "c.jpg", "d.jpg", "live.jpg", *apart]
        assert File.get(File.name == "a-edited.jpg").photo == File.get(File.name == "a.jpg").photo
        assert File.get(File.name == "pair.dng").photo.hidden and run(library, "check").exit_code == 0

    entries = Entry.select().where(Entry.state == "done").count()
    for _ in range(entries):
        history.undo()
    assert not Photo.select().where(work.on_photo()).exists() and not people.named().exists()
    for _ in range(entries):
        history.redo()
    assert shown(library, "Cy is:favourite") == ["small c.jpg"]
    for _ in range(entries):
        history.undo()
    scan(library)
    assert "small c.jpg" not in shown(library) and not db.execute_sql("PRAGMA foreign_key_check").fetchall()


def test_what_was_decided_on_a_copy_before_its_original_came_can_be_undone(tmp_path):
    with zipfile.ZipFile(STACKED / "originals-later.zip") as backup:
        backup.extractall(tmp_path / "library")
    open_library(tmp_path / "library", tmp_path / "no-models")
    assert Face.get_by_id(people.named().get().cover_id).photo.width == 240
    assert history.undo().label == "Deleted a box" and Face.get(Face.source == "drawn").photo.width == 120
    for _ in range(Entry.select().where(Entry.state == "done").count()):
        history.undo()
    assert Tag.get(Tag.name == "Bea").photo.width == 240 and not people.named().exists()


def test_what_takeout_withholds_is_out_of_sight_as_soon_as_the_library_opens(tmp_path):
    with zipfile.ZipFile(STACKED / "backup.zip") as backup:
        backup.extractall(tmp_path / "library")
    with closing(sqlite3.connect(tmp_path / "library" / DATABASE_NAME)) as old, old:
        old.execute("UPDATE folder SET path = ?", (bytes(STACKED / "photos"),))
    found = shown(open_library(tmp_path / "library", tmp_path / "no-models"))
    assert "a.jpg" in found and "gone.jpg" not in found
