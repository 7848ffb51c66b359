"""The library folder: where things are in it, and opening it."""

import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock
from peewee import SqliteDatabase
from playhouse.migrations import Runner

from webapp.errors import UserError
from webapp.files import replacing
from webapp.models import db

MIGRATIONS = Path(__file__).parent.parent / "migrations"
DATABASE_NAME = "library.sqlite"
LONGEST_WAIT = 300  # seconds, for the write lock; importing labels for a whole large library holds it longest
PRAGMAS = {
    "journal_mode": "wal",
    "synchronous": "full",  # an acknowledged decision survives a power cut
    "foreign_keys": 1,
    "secure_delete": 1,  # a forgotten person must not linger in free pages
    "cache_size": -32_000,
}


@dataclass(frozen=True)
class Library:
    root: Path
    given_models: Path | None = None  # where the user keeps the two networks; with it, nothing is downloaded

    @property
    def database(self) -> Path:
        return self.root / DATABASE_NAME

    @property
    def uploads(self) -> Path:
        return self.root / "uploads"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def backups(self) -> Path:
        return self.root / "backups"

    @property
    def cache(self) -> Path:
        return self.root / "cache"


def open_library(root: Path, given_models: Path | None = None) -> Library:
    """Create the library if need be, bring its schema up to date, and point the models at it."""
    library = Library(root.expanduser().resolve(), given_models and given_models.expanduser().resolve())
    library.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    db.init(str(library.database), pragmas=PRAGMAS, timeout=LONGEST_WAIT)
    with FileLock(library.root / "open.lock"):
        migrate(library)
    if library.root.stat().st_mode & 0o077 and os.access(library.root, os.W_OK):
        library.root.chmod(0o700)
    for folder in (library.uploads, library.models, library.cache):
        folder.mkdir(exist_ok=True)
    return library


def migrate(library: Library) -> None:
    runner = migrations_for(db, f"The library in {library.root}")
    applied = [bool(migration.applied) for migration in runner.status()]
    if not all(applied):
        if any(applied):
            copy_database(library, safety_copy_path(library, "upgrade", ".sqlite"))
        runner.up()


def migrations_for(database: SqliteDatabase, called: str) -> Runner:
    runner = Runner(database, str(MIGRATIONS))
    if any(migration.path is None for migration in runner.status()):
        raise UserError(f"{called} comes from a newer Face Album, and is left untouched. Upgrade to use it.")
    return runner


def safety_copy_path(library: Library, occasion: str, suffix: str) -> Path:
    library.backups.mkdir(exist_ok=True)
    return library.backups / f"before-{occasion}-{datetime.now():%Y%m%d-%H%M%S-%f}{suffix}"


def copy_database(library: Library, target: Path) -> None:
    """A consistent copy, whoever is writing meanwhile."""
    with (
        replacing(target) as scratch,
        closing(sqlite3.connect(library.database)) as source,
        closing(sqlite3.connect(scratch)) as copy,
    ):
        source.backup(copy)
