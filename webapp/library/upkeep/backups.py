"""A backup is one ZIP: the database, the trained models and the uploaded photos. Both ways work beside a server."""

import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

from peewee import DatabaseError, SqliteDatabase, fn
from playhouse.shortcuts import model_to_dict

from webapp.errors import UserError, storage_problem
from webapp.files import replacing
from webapp.formats.output import write_atomically, zipped
from webapp.library import folders, history, settings, store, uploads
from webapp.library.scanning import scanner
from webapp.library.store import DATABASE_NAME, Library
from webapp.models import Account, Entry, Setting, db

NOT_A_BACKUP = "That is not a Face Album backup, or it is damaged. The library is unchanged."


def suggested_name() -> str:
    return f"facealbum-{datetime.now():%Y-%m-%d-%H%M%S}.zip"


def stream(library: Library, *, with_uploads: bool = True) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory(dir=library.cache) as scratch:
        store.copy_database(library, Path(scratch, DATABASE_NAME))
        kept = [*library.models.glob("*.npz"), *(library.uploads.rglob("*") if with_uploads else ())]
        files = [(path.relative_to(library.root).as_posix(), path) for path in kept if path.is_file()]
        yield from zipped([(DATABASE_NAME, Path(scratch, DATABASE_NAME)), *files])


def write(library: Library, target: Path, *, with_uploads: bool = True) -> None:
    """The file is private to its owner, like the library."""
    with replacing(target) as scratch:
        scratch.touch(mode=0o600)
        write_atomically(scratch, stream(library, with_uploads=with_uploads))


def is_backup(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, DATABASE_NAME).exists()


def restore(library: Library, backup: Path) -> Path:
    """Make the library what the backup holds. Returns a backup of how it stood before. Present accounts stay."""
    with tempfile.TemporaryDirectory(dir=library.cache) as name:
        scratch = Path(name)
        _unpack(backup, scratch)
        _prepare(scratch / DATABASE_NAME)
        with scanner.lock(library):
            before = store.safety_copy_path(library, "restore", ".zip")
            clock = history.clock()
            write(library, before, with_uploads=False)
            if history.clock() != clock:  # that decision would be in neither the library nor the copy
                before.unlink()
                raise UserError("Someone is editing the library. Ask them to pause, then restore again.")
            _move_files(scratch, library)
            _carry_over(scratch / DATABASE_NAME)
            with closing(sqlite3.connect(scratch / DATABASE_NAME)) as restored:
                restored.backup(db.connection())  # one transaction: others see the old library or the new
            uploads.follow_library(library)
            folders.look_again()
    return before


def set_aside_if_damaged(library: Library) -> None:
    """Move a database that cannot be read into `backups`, so that a restore has a clean place to go."""
    if not library.database.exists():
        return
    try:
        with closing(sqlite3.connect(library.database)) as connection:
            sound = connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",)
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        sound = False
    if not sound:
        aside = store.safety_copy_path(library, "restore", ".damaged")
        for file in library.root.glob(f"{DATABASE_NAME}*"):
            file.replace(f"{aside}{file.name.removeprefix(DATABASE_NAME)}")


def _unpack(backup: Path, scratch: Path) -> None:
    if not zipfile.is_zipfile(backup):  # the copy taken before an upgrade is the bare database
        shutil.copyfile(backup, scratch / DATABASE_NAME)
        return
    try:
        with zipfile.ZipFile(backup) as archive:
            archive.getinfo(DATABASE_NAME)
            if sum(member.file_size for member in archive.infolist()) > shutil.disk_usage(scratch).free:
                raise UserError("There is not enough free space to unpack this backup. The library is unchanged.")
            archive.extractall(scratch)  # which keeps every name inside the folder
    except (KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(NOT_A_BACKUP) from error


def _prepare(database: Path) -> None:
    """Verify a backup's database and bring it to the present schema."""
    try:
        with closing(SqliteDatabase(str(database))) as restored:
            if not restored.table_exists("face") or restored.pragma("integrity_check") != "ok":
                raise UserError(NOT_A_BACKUP)
            store.migrations_for(restored, "This backup").up()
    except (DatabaseError, sqlite3.DatabaseError) as error:
        problem = storage_problem(error)
        raise UserError(problem if problem and "damaged" not in problem else NOT_A_BACKUP) from error


def _move_files(scratch: Path, library: Library) -> None:
    for path in [*scratch.glob("models/*.npz"), *scratch.glob("uploads/**/*")]:
        target = library.root / path.relative_to(scratch)
        if path.is_file() and (target.parent == library.models or not target.exists()):
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)


def _carry_over(database: Path) -> None:
    """Give the restored database what must not go back in time: who may sign in, used ids, and the clock."""
    accounts = [model_to_dict(account, exclude=[Account.id]) for account in Account.select()]
    clock = history.clock()
    last_ids = db.execute_sql("SELECT seq, name FROM sqlite_sequence").fetchall()
    with closing(SqliteDatabase(str(database))) as restored, restored.atomic():
        if accounts:
            Account.update(active=False, token=Account.id.concat(" restored")).execute(restored)
        for account in accounts:
            Account.insert(account).on_conflict(conflict_target=[Account.name_key], update=account).execute(restored)
        for last_id in last_ids:
            restored.execute_sql("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", last_id)
        tick = max(clock, Entry.select(fn.MAX(Entry.tick)).scalar(restored) or 0) + 1
        Entry.insert(label="Restored a backup", state="fixed", tick=tick).execute(restored)
        Setting.insert(key=settings.RESTORED_AT, value=tick).on_conflict_replace().execute(restored)
        Setting.delete().where(Setting.key.in_(["scan_owner", "scan_status"])).execute(restored)
