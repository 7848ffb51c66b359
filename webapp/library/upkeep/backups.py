"""A backup is one ZIP: the database, the trained models and the uploaded photos. Both ways work beside a server."""

import shutil
import sqlite3
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from pathlib import Path

from peewee import DatabaseError, SqliteDatabase, fn
from playhouse.shortcuts import model_to_dict

from webapp.database import db
from webapp.errors import UserError, storage_problem
from webapp.files import atomically
from webapp.formats.output import zipped
from webapp.library.accounts import credentials
from webapp.library.accounts.credentials import Credential
from webapp.library.annotating.asking import Invitation
from webapp.library.core import history, settings, store
from webapp.library.core.store import DATABASE_NAME, Library
from webapp.library.sources import folders, uploads
from webapp.models import Account, Entry, Setting
from webapp.words import readable

NOT_A_BACKUP = "That is not a Face Album backup, or it is damaged. The library is unchanged."


def suggested_name() -> str:
    return f"facealbum-{datetime.now():%Y-%m-%d-%H%M%S}.zip"


def stream(library: Library, *, with_uploads: bool = True, beside: Path | None = None) -> Iterator[bytes]:
    """If the library's disk has no room for a copy of the database, that is made in the folder `beside`."""
    with library.scratch(library.database.stat().st_size, beside) as scratch:
        store.copy_database(db, scratch / DATABASE_NAME)
        kept = [*library.models.glob("*.npz"), *(library.uploads.rglob("*") if with_uploads else ())]
        files = [(path.relative_to(library.root).as_posix(), path) for path in kept if path.is_file()]
        yield from zipped([(DATABASE_NAME, scratch / DATABASE_NAME), *files])


def write(library: Library, target: Path, *, with_uploads: bool = True) -> None:
    """The file is private to its owner, like the library."""
    with atomically(target, mode=0o600) as file:
        file.writelines(stream(library, with_uploads=with_uploads, beside=target.parent))


def is_backup(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, DATABASE_NAME).exists()


def restore(library: Library, backup: Path) -> list[str]:
    """Make the library what the backup holds, and say in sentences what else came of it.

    The library need not be open: it may be damaged or missing. Nothing in it is touched until the backup is verified.
    """
    with library.scratch() as scratch:
        _unpack(backup, scratch)
        database = scratch / DATABASE_NAME
        _prepare(database)
        with library.holding("scan", "a scan to finish"):
            is_sound = _is_sound(library.database)
            remarks = _keep_safety_copy(library) if is_sound else []
            remarks += _carry_over(library, database)
            _move_files(scratch, library)
            if is_sound:
                with closing(sqlite3.connect(database)) as restored:
                    restored.backup(db.connection())  # one transaction: others see the old library or the new
            else:
                remarks += _swap_in(library, database)
            library.activate()
            uploads.follow_library(library)
            folders.queue_rescan()
    return ["Restored.", *remarks]


def _is_sound(database: Path) -> bool:
    if not database.exists():
        return False
    try:
        with closing(sqlite3.connect(database)) as connection:
            return bool(connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",))
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        return False


def _keep_safety_copy(library: Library) -> list[str]:
    library.activate()
    before, clock = store.safety_copy_path(library, "restore", ".zip"), history.clock()
    write(library, before, with_uploads=False)
    if history.clock() != clock:  # that decision would be in neither the library nor the copy
        before.unlink()
        raise UserError("Someone is editing the library. Ask them to pause, then restore again.")
    return [f"The library as it was is kept in {readable(before)}."]


def _swap_in(library: Library, database: Path) -> list[str]:
    """Put a database in the place of a damaged or missing one. A running server notices the new file."""
    with library.lock("open"):
        library.close()  # Windows renames no file that is open
        aside, was_there = store.safety_copy_path(library, "restore", ".damaged"), library.database.exists()
        for file in library.root.glob(f"{DATABASE_NAME}*"):
            file.replace(f"{aside}{file.name.removeprefix(DATABASE_NAME)}")
        database.replace(library.database)
    return [f"The damaged database is kept in {readable(aside)}."] if was_there else []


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


def _carry_over(library: Library, database: Path) -> list[str]:
    """Give the restored database what must not go back in time: who may sign in, used ids, and the clock."""
    remarks, present, clock = [], [], 0
    with closing(SqliteDatabase(str(database))) as restored, restored.atomic():
        Credential.delete().execute(restored)
        Invitation.delete().execute(restored)  # it may have been revoked since
        try:
            if library.database.exists():
                library.activate()
                with restored.atomic():
                    present = _carry_accounts(restored)
                clock = history.clock()
                for last_id in db.execute_sql("SELECT seq, name FROM sqlite_sequence").fetchall():
                    restored.execute_sql("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", last_id)
        except (DatabaseError, sqlite3.DatabaseError):
            clock = time.time_ns() // 10**6  # later than any that an open page can hold
            remarks += [] if present else ["The accounts could not be read, so they are as the backup has them."]
        others = Account.select().where(Account.active == 1, Account.token.not_in(present))
        if names := ", ".join(account.name for account in others.execute(restored)):
            remarks.append(f"These accounts came with the backup, and sign in with their passwords of then: {names}.")
        tick = max(clock, Entry.select(fn.MAX(Entry.tick)).scalar(restored) or 0) + 1
        Entry.insert(label="Restored a backup", state="fixed", tick=tick).execute(restored)
        Setting.insert(key=settings.RESTORED_AT, value=tick).on_conflict_replace().execute(restored)
        Setting.delete().where(Setting.key.in_(["scan_owner", "scan_status"])).execute(restored)
    return remarks


def _carry_accounts(restored: SqliteDatabase) -> list[str]:
    """The present accounts stay as they are, removed ones too. Returns their tokens."""
    accounts = [model_to_dict(account, exclude=[Account.id]) for account in Account.select().order_by(Account.id)]
    had_none = not Account.select().exists(restored)
    for account in accounts:
        if not Account.update(account).where(Account.token == account["token"]).execute(restored):
            Account.insert(account).on_conflict(conflict_target=[Account.name_key], update=account).execute(restored)
    if accounts and had_none:  # or nobody could undo the backup's decisions
        first_admin = Account.select(fn.MIN(Account.id)).where(Account.role == "admin", Account.active == 1)
        Entry.update(account=first_admin).execute(restored)
    credentials.carry_over(restored)
    return [account["token"] for account in accounts]
