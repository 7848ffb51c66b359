import io
import shutil
import stat
import subprocess
import sys
import zipfile
from contextvars import Context

import pytest

from tests.builders import make_face, make_person, make_photo, portrait, run, scan, snapshot
from webapp.database import db
from webapp.library.accounts import accounts
from webapp.library.catalog import previews
from webapp.library.core import history
from webapp.library.core.store import Library, open_library
from webapp.library.sources import uploads
from webapp.models import Face, File, Person, Photo


@pytest.fixture
def backup(library, tmp_path):
    make_face(make_photo(), person=make_person("Ann"), verdict="confirmed")
    assert run(library, "backup", tmp_path / "backup.zip").exit_code == 0
    return tmp_path / "backup.zip"


def test_restore_brings_everything_back_and_can_itself_be_taken_back(library, backup):
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    saved = snapshot()
    later_face = make_face(make_photo())
    later = snapshot()
    assert run(library, "restore", backup).exit_code == 0
    assert snapshot() == saved
    assert make_face(Photo.get()).id > later_face.id  # an old link must not come to mean another face
    assert run(library, "restore", *library.backups.glob("before-restore*")).exit_code == 0
    assert snapshot() == later


def test_backup_and_restore_in_the_browser_void_open_pages(library, client, backup):
    content, saved, seen = client.get("/settings/backup").data, snapshot(), history.clock()
    Face.delete().execute()
    assert client.post("/settings/restore", data={"backup": (io.BytesIO(content), "b.zip")}).status_code == 204
    assert snapshot() == saved
    assert client.post("/photos/hide", data={"photo": 1}, headers={"X-Seen": seen}).status_code == 409


def test_restore_never_takes_accounts_back_in_time(library, tmp_path, backup):
    accounts.create("Ann", "old password", "admin")
    accounts.create("Bob", "old password", "annotator")
    run(library, "backup", tmp_path / "later.zip")
    accounts.remove(accounts.named("Bob"))
    accounts.set_password(accounts.named("Ann"), "new password")
    for older in (tmp_path / "later.zip", backup):
        assert run(library, "restore", older).exit_code == 0
        assert [account.name for account in accounts.active()] == ["Ann"]
        assert accounts.verify("Ann", "new password")


def test_what_is_no_backup_changes_nothing(library, backup, tmp_path):
    before, other = snapshot(), io.BytesIO()
    with zipfile.ZipFile(other, "w") as archive:
        archive.writestr("other.txt", "x")
    whole = backup.read_bytes()
    for content in (b"", b"text" * 100, other.getvalue(), whole[:5000], whole[:5000] + bytes(99) + b"x" + whole[5100:]):
        (tmp_path / "bad").write_bytes(content)
        result = run(library, "restore", tmp_path / "bad")
        assert result.exit_code == 1
        assert "not a Face Album backup" in result.stderr
    assert snapshot() == before
    assert "left alone" in run(library, "backup", library.database).stderr


def test_a_damaged_library_says_so_and_can_be_restored(library, backup):
    saved = snapshot()
    library.close()
    library.database.write_bytes(b"ruined" * 1000)
    assert "Restore it from a backup" in run(library, "check").stderr
    library.close()
    assert run(library, "restore", backup).exit_code == 0
    library.activate()
    assert snapshot() == saved


def test_uploads_travel_with_a_backup(library, tmp_path):
    uploads.save(library, "a.jpg", portrait(tmp_path / "a.jpg").read_bytes())
    scan(library)
    run(library, "backup", tmp_path / "backup.zip")
    elsewhere = Library(tmp_path / "elsewhere", library.given_models)
    run(elsewhere, "restore", tmp_path / "backup.zip")
    assert "has 1 photo " in run(elsewhere, "add").stdout
    elsewhere.activate()
    assert File.get().path.is_relative_to(elsewhere.uploads)
    assert Photo.get().availability == "online"


def test_check_mends_counts_and_the_cache(library, tmp_path):
    scan(library, portrait(tmp_path / "photos/a.jpg").parent)
    face = Face.get(Face.live == 1)
    thumbnail, crop = previews.thumbnail_path(library, face.photo), previews.crop_path(library, face.photo, face.box)
    thumbnail.write_bytes(b"half")
    crop.unlink()
    Person.update(face_count=7).where(Person.id == make_person("Ann").id).execute()
    result = run(library, "check")
    assert result.exit_code == 0
    assert Person.get(Person.name == "Ann").face_count == 0
    assert all(path.read_bytes().startswith(b"\xff\xd8") for path in (thumbnail, crop))
    assert run(library, "check").stdout.startswith("All is well")


def damage_a_page(library):
    db.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    (page,) = db.execute_sql("SELECT rootpage FROM sqlite_master WHERE name = 'embedding'").fetchone()
    # In another process, because closing the file here would drop this one's locks on it.
    script = "import sys; file = open(sys.argv[1], 'r+b'); file.seek(int(sys.argv[2])); file.write(b'x' * 200)"
    subprocess.run(
        [sys.executable, "-c", script, library.database, str((page - 1) * db.pragma("page_size"))], check=True
    )


@pytest.mark.parametrize("mishap", ["damaged", "deleted"])
def test_a_server_notices_that_its_database_was_replaced(library, client, backup, mishap):
    seen = client.get("/people/1").headers["X-Seen"]
    if mishap == "damaged":
        damage_a_page(library)
    else:
        shutil.rmtree(library.root)
        answer = client.get("/people")
        assert ("is gone" in answer.text, str(library.root) in answer.text) == (True, False)
    assert run(library, "restore", backup).exit_code == 0
    bearer = {"Authorization": f"Bearer {run(library, 'token', 'show').stdout.strip()}"}
    assert client.post("/people/1/name", data={"name": "Bo"}, headers={**bearer, "X-Seen": seen}).status_code == 409
    assert client.post("/people/1/name", data={"name": "Anne"}, headers=bearer).status_code == 204
    assert run(library, "search", "Anne").stdout == "/nowhere/1.jpg\n"


def test_what_is_no_backup_leaves_a_damaged_library_in_its_place(library, backup, tmp_path):
    accounts.create("Ann", "new password", "admin")
    damage_a_page(library)
    (tmp_path / "junk.zip").write_bytes(b"junk")
    assert "The library is unchanged" in run(library, "restore", tmp_path / "junk.zip").stderr
    assert (run(library, "user", "list").stdout, list(library.backups.glob("*"))) == ("Ann\tadmin\n", [])
    assert "damaged database is kept" in run(library, "restore", backup).stdout
    library.activate()
    assert accounts.verify("Ann", "new password")


def test_accounts_that_only_the_backup_knows_stay_and_are_named(library, tmp_path):
    for name, role in (("Ann", "admin"), ("Bob", "annotator")):
        accounts.create(name, "old password", role)
    run(library, "backup", tmp_path / "backup.zip")
    fresh = open_library(tmp_path / "fresh", library.given_models)
    accounts.create("Ann", "new password", "admin")
    assert "passwords of then: Bob." in run(fresh, "restore", tmp_path / "backup.zip").stdout
    assert accounts.verify("Ann", "new password") and accounts.verify("Bob", "old password")


def test_backup_and_restore_need_no_cache(library, client):
    shutil.rmtree(library.cache)
    content = client.get("/settings/backup").data
    shutil.rmtree(library.cache)
    assert client.post("/settings/restore", data={"backup": (io.BytesIO(content), "b.zip")}).status_code == 204


def test_a_backup_is_restored_where_no_library_was_ever_open(library, tmp_path):
    make_person("Ann")
    run(library, "backup", tmp_path / "backup.zip")
    new = Library(tmp_path / "new", library.given_models)
    assert Context().run(run, new, "restore", tmp_path / "backup.zip").exit_code == 0
    new.activate()
    assert Person.get().name == "Ann"
