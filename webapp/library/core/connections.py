"""The connections to a library's database, and the turns that its writers take."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from peewee import OperationalError
from playhouse.pool import PooledSqliteDatabase

from webapp.errors import ConflictError

LONGEST_WAIT = 300  # seconds, for the write lock
QUIET_WAIT = 2  # seconds before a wait is mentioned
PRAGMAS = {
    "busy_timeout": LONGEST_WAIT * 1000,
    "journal_mode": "wal",
    "synchronous": "full",  # an acknowledged decision survives a power cut
    "foreign_keys": 1,
    "secure_delete": 1,  # a forgotten person must not linger in free pages
    "cache_size": -32_000,
}
READ_ONLY = "attempt to write a readonly database"  # as SQLite says it
_WRITES = ("INSERT", "UPDATE", "DELETE")


def say_waiting(for_what: str) -> None:
    logging.getLogger("facealbum").warning("Waiting for %s. Ctrl+C stops.", for_what)


@contextmanager
def holding(lock: FileLock, waiting_for: str) -> Iterator[None]:
    """Hold a lock, and say so if it is long in coming."""
    try:
        lock.acquire(timeout=QUIET_WAIT, poll_interval=0.005)
    except Timeout:
        say_waiting(waiting_for)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


class Connections(PooledSqliteDatabase):  # type: ignore[misc]
    """Connections to one particular file: another file at the same path is another database.

    A thread has its own until it calls `close`, which passes it on, with its cache, to the next thread that asks.
    """

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path, self.read_only, log = path, read_only, Path(f"{path}-wal")
        # A reader needs the log's index, which it cannot make here. Without a log there is no writer to mind, either.
        options = "" if not read_only else "?mode=ro" if log.exists() and log.stat().st_size else "?immutable=1"
        pragmas = {"cache_size": PRAGMAS["cache_size"]} if read_only else PRAGMAS
        address = path.as_uri() + options
        super().__init__(
            address, uri=True, max_connections=None, pragmas=pragmas, lock_type="IMMEDIATE", check_same_thread=False
        )
        self.connect()
        self._file, self._turn = path.stat(), FileLock(path.with_name("turn.lock"))

    def is_in_place(self) -> bool:
        try:
            now = self.path.stat()
        except FileNotFoundError:
            return False
        return os.path.samestat(self._file, now) and not (self.read_only and now.st_mtime != self._file.st_mtime)

    def execute_sql(self, sql: str, params: Any = None) -> Any:
        is_lone_write = not self.in_transaction() and sql.lstrip().startswith(_WRITES)
        with self.atomic() if is_lone_write else nullcontext():
            return super().execute_sql(sql, params)

    def begin(self, lock_type: str | None = None) -> None:
        """Take the write lock in turn.

        SQLite gives it to whoever asks first once it is free, which is always the long job that has just let go. So a
        writer holds the turn while it waits, and the long job's next transaction queues behind it.
        """
        if self.read_only:
            raise OperationalError(READ_ONLY)
        if not self.is_in_place():
            raise ConflictError("Not saved. The library was replaced or deleted meanwhile.")
        with holding(self._turn, "another program to finish writing"):
            self._wait_for_write_lock(lock_type)

    def _wait_for_write_lock(self, lock_type: str | None) -> None:
        """In short spells, because SQLite's own wait is deaf to Ctrl+C."""
        started, said = time.monotonic(), False
        self.execute_sql("PRAGMA busy_timeout = 20")
        try:
            while True:
                try:
                    super().begin(lock_type)
                    return
                except OperationalError as error:
                    if "locked" not in str(error):
                        raise
                    if (waited := time.monotonic() - started) > LONGEST_WAIT:
                        raise ConflictError("Not saved. Another program has been writing for minutes.") from error
                if waited > QUIET_WAIT and not said:
                    say_waiting("another program to finish writing")
                    said = True
        finally:
            self.execute_sql(f"PRAGMA busy_timeout = {LONGEST_WAIT * 1000}")
