"""An open library: where things are in its folder, its connection, and what is kept in memory for it."""

import os
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from peewee import OperationalError, SqliteDatabase
from playhouse.migrations import Runner

from webapp.database import active_database
from webapp.errors import UserError
from webapp.files import replacing
from webapp.library.core.connections import READ_ONLY, Connections, holding

State = TypeVar("State")

MIGRATIONS = Path(__file__).parents[2] / "migrations"
DATABASE_NAME = "library.sqlite"
LEAST_ROOM = 2**17  # bytes, without which SQLite cannot start its log


class Library:
    def __init__(self, root: Path, given_models: Path | None = None) -> None:
        self.root = root.expanduser().resolve()
        # Where the user keeps the two networks. With it, nothing is downloaded.
        self.given_models = given_models and given_models.expanduser().resolve()
        self.database = self.root / DATABASE_NAME
        self.uploads, self.models = self.root / "uploads", self.root / "models"
        self.backups, self.cache = self.root / "backups", self.root / "cache"
        self._connections: Connections | None = None
        self._state: dict[object, Any] = {}
        self._lock = threading.RLock()

    def activate(self) -> None:
        """Have the tables mean this library in the present thread. If its database was replaced, open the new one."""
        with self._lock:
            writable_again = self.read_only and self._has_room()
            if self._connections is None or not self._connections.is_in_place() or writable_again:
                if self._connections and not self.database.exists():
                    raise UserError("The library's database is gone. Restore a backup, or start Face Album anew.")
                self._connections, self._state = self._open(), {}
            active_database.set(self._connections)
            active_library.set(self)

    @property
    def read_only(self) -> bool:
        """Whether it was opened on a disk that is full or cannot be written to."""
        return self._connections is not None and self._connections.read_only

    def _has_room(self, length: int = 0) -> bool:
        try:
            with tempfile.TemporaryFile(dir=self.root, buffering=0) as trial:
                has_room = trial.write(bytes(LEAST_ROOM)) == LEAST_ROOM and shutil.disk_usage(self.root).free >= length
        except OSError:
            return False
        return has_room and (os.access(self.database, os.W_OK) or not self.database.exists())

    def release(self) -> None:
        """Leave this thread's connection to other threads. The next query takes another."""
        if self._connections:
            self._connections.close()

    def close(self) -> None:
        """Let go of the database file, unless another thread is using it. The next query opens it again."""
        if self._connections:
            self._connections.close()
            self._connections.close_idle()

    def state(self, kind: Callable[[], State]) -> State:
        """This library's one instance of a class, such as its vector index. It is made on first use."""
        with self._lock:
            if kind not in self._state:
                self._state[kind] = kind()
            instance: State = self._state[kind]
            return instance

    def lock(self, name: str) -> FileLock:
        """A lock among processes. The system frees it if its holder dies."""
        if self.read_only:
            raise OperationalError(READ_ONLY)
        return FileLock(self.root / f"{name}.lock", thread_local=False)

    def holding(self, name: str, waiting_for: str) -> AbstractContextManager[None]:
        """Hold such a lock, saying what is waited for if that takes long."""
        return holding(self.lock(name), waiting_for)

    @contextmanager
    def scratch(self, length: int = 0, elsewhere: Path | None = None) -> Iterator[Path]:
        """A private temporary folder: in the library if it has room for this many bytes, and otherwise elsewhere."""
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if has_room := self._has_room(length):
            self.cache.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.cache if has_room else elsewhere) as name:
            yield Path(name)

    def _open(self) -> Connections:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.database.exists() and not self._has_room():
            connections = Connections(self.database, read_only=True)
            if not all(one.applied for one in migrations_for(connections, f"The library in {self.root}").status()):
                raise UserError("The library needs upgrading, but its disk is full or read-only. Copy it elsewhere.")
            return connections
        with holding(FileLock(self.root / "open.lock"), "another program to finish upgrading the library"):
            connections = Connections(self.database)
            self._upgrade(connections)
        if self.root.stat().st_mode & 0o077 and os.access(self.root, os.W_OK):
            self.root.chmod(0o700)
        for folder in (self.uploads, self.models, self.cache):
            folder.mkdir(exist_ok=True)
        return connections

    def _upgrade(self, connections: Connections) -> None:
        """SQLite's `user_version` notes where an upgrade began, so that a killed one is not copied half done."""
        runner = migrations_for(connections, f"The library in {self.root}")
        applied = sum(bool(migration.applied) for migration in runner.status())
        if applied < len(runner.status()):
            if applied and not 0 < connections.user_version < applied:
                copy_database(connections, safety_copy_path(self, "upgrade", ".sqlite"))
                connections.user_version = applied
            runner.up()
        if connections.user_version:
            connections.user_version = 0


active_library: ContextVar[Library] = ContextVar("the active library")


def open_library(root: Path, given_models: Path | None = None) -> Library:
    """Create the library if need be, bring its schema up to date, and activate it."""
    library = Library(root, given_models)
    library.activate()
    return library


def migrations_for(database: SqliteDatabase, called: str) -> Runner:
    runner = Runner(database, str(MIGRATIONS))
    if any(migration.path is None for migration in runner.status()):
        raise UserError(f"{called} comes from a newer Face Album, and is left untouched. Upgrade to use it.")
    return runner


def safety_copy_path(library: Library, occasion: str, suffix: str) -> Path:
    library.backups.mkdir(exist_ok=True)
    return library.backups / f"before-{occasion}-{datetime.now():%Y%m%d-%H%M%S-%f}{suffix}"


def copy_database(source: SqliteDatabase, target: Path) -> None:
    """A consistent copy, whoever is writing meanwhile."""
    with replacing(target) as scratch, closing(sqlite3.connect(scratch)) as copy:
        source.connection().backup(copy)
