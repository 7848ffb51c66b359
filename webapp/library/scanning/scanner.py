"""Running the scan: to the end for a command, or a slice at a time for the browser. One runs at once per library."""

import secrets
import threading
import time
from collections.abc import Generator, Iterator
from dataclasses import asdict, dataclass

from filelock import FileLock, Timeout

from webapp.library import folders, settings
from webapp.library.engines import methods
from webapp.library.progress import SLICE_SECONDS, Progress
from webapp.library.scanning import scan
from webapp.library.scanning.workers import LOCAL, Workers
from webapp.library.store import Library

PAUSE_SECONDS = 15  # after this long without a slice, a scan starts afresh from what the library says is left
LOOK_AGAIN_SECONDS = 600


@dataclass(frozen=True)
class Status:
    step: str = "Starting"
    done: int = 0
    total: int = 0
    seconds_left: float | None = None


def lock(library: Library) -> FileLock:
    """Held while scanning. The system frees it if the process dies."""
    return FileLock(library.root / "scan.lock")


def status() -> Status | None:
    """How the scan stands, whoever runs it; None if there is nothing to do."""
    return Status(**settings.get("scan_status", {})) if scan.has_work() else None


def _reported(steps: Iterator[Progress]) -> Generator[Progress, None, None]:
    """Pass progress on, and publish it with the time left for pages and other processes to show."""
    first, started, published = None, 0.0, 0.0
    for progress in steps:
        now = time.monotonic()
        if first is None or first.step != progress.step or not first.done:
            first, started = progress, now
        if now - published >= SLICE_SECONDS / 2:
            gained = progress.done - first.done
            left = (
                (progress.total - progress.done) * (now - started) / gained if gained > 0 and progress.total else None
            )
            settings.put("scan_status", {**asdict(progress), "seconds_left": left})
            published = now
        yield progress
    settings.put("scan_status", None)


def run(library: Library, workers: Workers = LOCAL) -> Iterator[Progress]:
    """The whole scan, once any other has let go."""
    with lock(library):
        settings.put("scan_owner", None)
        yield from _reported(scan.catch_up(library, workers))


class Scanner:
    """The scan of a server. It moves only inside `advance`, and rests between requests where it got to."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.ready = False  # whether this server has tried to fetch the networks
        self._steps: Generator[Progress, None, None] | None = None
        self._token, self._rested_since = "", 0.0
        self._busy = threading.Lock()
        self._looked_at = time.monotonic()

    def should_look_again(self) -> bool:
        """Whether it is time to check the folders for new files, and for drives that have come or gone."""
        return not self.ready or time.monotonic() - self._looked_at > LOOK_AGAIN_SECONDS

    def advance(self, seconds: float = SLICE_SECONDS) -> bool:
        """Work for about this long. False if another tab or process is at it."""
        if not self._busy.acquire(blocking=False):
            return False
        try:
            with lock(self.library).acquire(blocking=False):
                self._work(time.monotonic() + seconds)
        except Timeout:
            return False
        finally:
            self._busy.release()
        return True

    def _work(self, deadline: float) -> None:
        if not self.ready:
            methods.get_ready(self.library)
            self.ready = True
        if self.should_look_again() and not scan.has_work():
            folders.look_again()
            self._looked_at = time.monotonic()
        steps, self._steps = self._steps, None
        interrupted = settings.get("scan_owner") != self._token or time.monotonic() - self._rested_since > PAUSE_SECONDS
        if steps is None or interrupted:
            self._token = secrets.token_hex(8)
            settings.put("scan_owner", self._token)
            steps = _reported(scan.catch_up(self.library, group_early=True))
        for _ in steps:
            if time.monotonic() >= deadline:
                self._steps, self._rested_since = steps, time.monotonic()
                return
