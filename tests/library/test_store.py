import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest
from filelock import Timeout

from tests.builders import make_face, make_photo, snapshot
from tests.crowd import crowd
from webapp.database import Table, db
from webapp.errors import UserError
from webapp.library.core import settings, store
from webapp.library.core.store import open_library
from webapp.library.identities.index import vector_index
from webapp.models import Face


def test_the_models_match_the_schema(library):
    for model in Table.__subclasses__():
        columns = {row[1] for row in db.execute_sql(f"PRAGMA table_xinfo({model._meta.table_name})")}
        assert columns == set(model._meta.columns), model


def test_the_folder_is_private_to_its_owner(library, tmp_path):
    (tmp_path / "open").mkdir(mode=0o755)
    for root in (library.root, open_library(tmp_path / "open").root):
        assert stat.S_IMODE(root.stat().st_mode) == 0o700


def test_an_upgrade_keeps_everything_and_is_backed_up_first(library, tmp_path, monkeypatch):
    make_face(make_photo())
    before = snapshot()
    later = shutil.copytree(store.MIGRATIONS, tmp_path / "migrations")
    (later / "9999_more.py").write_text("def up(migrator, db):\n    db.execute_sql('CREATE TABLE more (id)')\n")
    monkeypatch.setattr(store, "MIGRATIONS", later)
    open_library(library.root)
    assert db.table_exists("more")
    assert snapshot() == before
    (backup,) = library.backups.glob("*.sqlite")
    with closing(sqlite3.connect(backup)) as copy:
        assert copy.execute("SELECT count(*) FROM face").fetchone() == (1,)
        assert not copy.execute("SELECT * FROM sqlite_master WHERE name = 'more'").fetchall()


def test_a_killed_upgrade_leaves_the_good_copy_as_the_newest(library, tmp_path, monkeypatch):
    later = shutil.copytree(store.MIGRATIONS, tmp_path / "migrations")
    (later / "9998_more.py").write_text("def up(migrator, db):\n    db.execute_sql('CREATE TABLE more (id)')\n")
    (later / "9999_last.py").write_text("def up(migrator, db):\n    raise KeyboardInterrupt\n")
    monkeypatch.setattr(store, "MIGRATIONS", later)
    with pytest.raises(KeyboardInterrupt):
        open_library(library.root)
    (later / "9999_last.py").write_text("def up(migrator, db):\n    pass\n")
    open_library(library.root)
    (backup,) = library.backups.glob("*.sqlite")
    with closing(sqlite3.connect(backup)) as copy:
        assert not copy.execute("SELECT * FROM sqlite_master WHERE name = 'more'").fetchall()
    (later / "10000_next_release.py").write_text("def up(migrator, db):\n    pass\n")
    open_library(library.root)
    assert len(list(library.backups.glob("*.sqlite"))) == 2


def test_a_library_from_a_newer_version_is_refused_untouched(library):
    db.execute_sql("INSERT INTO schema_migration (name, applied) VALUES ('9999_later', '2030-01-01')")
    db.close()
    content = library.database.read_bytes()
    with pytest.raises(UserError, match="newer"):
        open_library(library.root)
    db.close()
    assert library.database.read_bytes() == content


def test_two_libraries_can_be_open_at_once(library, tmp_path):
    crowd(library, 3)
    other = open_library(tmp_path / "other", library.given_models)
    crowd(other, 5, 4)

    def count(one):
        for _ in range(20):
            one.activate()
            with vector_index() as index:
                yield Face.select().count(), len(index.face_ids)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda one: set(count(one)), [library, other])) == [{(3, 3)}, {(9, 9)}]


def test_a_waiting_writer_gets_the_next_turn(library):
    def save():
        library.activate()
        settings.put("saved", True)

    with ThreadPoolExecutor(1) as pool:
        with db.atomic():
            saving = pool.submit(save)
            while not is_held(library.lock("turn")):
                pass
        with db.atomic():
            assert settings.get("saved")
        saving.result()


def is_held(lock):
    try:
        with lock.acquire(blocking=False):
            return False
    except Timeout:
        return True


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize("other", ["program", "scan"])
def test_a_command_that_waits_says_so_and_obeys_ctrl_c(library, tmp_path, other):
    command = [sys.executable, "-m", "webapp", "--library", library.root, "add", tmp_path]
    with db.atomic() if other == "program" else library.lock("scan"):
        listening = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job would ignore it
        waiting = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=listening)
        assert any(f"Waiting for another {other}" in line for line in waiting.stderr)
        waiting.send_signal(signal.SIGINT)
        assert "Aborted" in waiting.communicate(timeout=60)[1]
