"""Running the scan: to the end for a command, or a slice at a time for the browser. One runs at once per library."""

import os
import secrets
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from filelock import Timeout

from facecore.work import Progress
from webapp.library.catalog import additions
from webapp.library.core import history, settings
from webapp.library.core.slices import SLICE_SECONDS, Paused, Steps
from webapp.library.core.store import Library
from webapp.library.engines import methods
from webapp.library.identities import index
from webapp.library.scanning import scan
from webapp.library.scanning.workers import LOCAL, Workers
from webapp.library.sources import folders

RESCAN_SECONDS = 600


@dataclass(frozen=True)
class Status:
    step: str = "Starting"
    done: float = 0
    total: int = 0
    seconds_left: float | None = None


def status() -> Status | None:
    """How the scan stands, whoever runs it; None if there is nothing to do."""
    return Status(**settings.get("scan_status", {})) if scan.has_work() else None


def _reported(steps: Iterator[Progress]) -> Steps[None]:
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
            settings.put("scan_status", asdict(Status(progress.step, progress.done, progress.total, left)))
            published = now
        yield progress
    additions.note_end_of_scan()
    settings.put("scan_status", None)


def run(library: Library, workers: Workers = LOCAL, *, quick: bool = False) -> Steps[None]:
    """The whole scan, once any other has let go."""
    with library.holding("scan", "another scan to finish"):
        settings.put("scan_owner", None)
        yield from _reported(scan.catch_up(library, workers, quick=quick))


class Scanner:
    """The scan of a server. It moves only inside `advance`, and rests between requests where it got to."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.ready = False  # whether this server has tried to fetch the networks
        self._rescanned_at = time.monotonic()

    def should_rescan(self) -> bool:
        """Whether it is time to check the folders for new files, and for drives that have come or gone."""
        return not self.ready or time.monotonic() - self._rescanned_at > RESCAN_SECONDS

    def advance(self, seconds: float = SLICE_SECONDS) -> bool:
        """Work for about this long. False if another tab or process is at it."""
        self.library.activate()
        try:
            with self.library.lock("scan").acquire(blocking=False), history.as_nobody():
                self._work(seconds)
        except Timeout:
            return False
        if not scan.has_work():
            index.preload()
        return True

    def get_ready(self) -> None:
        if not self.ready:
            methods.get_ready(self.library)
            self.ready = True

    def _work(self, seconds: float) -> None:
        self.get_ready()
        if self.should_rescan() and not scan.has_work():
            folders.queue_rescan()
            self._rescanned_at = time.monotonic()
        # Whoever else scans or restores changes the owner, so that a scan resting here is not taken up again.
        if not (owner := settings.get("scan_owner", "")).startswith(f"{os.getpid()} "):
            settings.put("scan_owner", owner := f"{os.getpid()} {secrets.token_hex(8)}")
        self.library.state(Paused).advance(
            owner, lambda: _reported(scan.catch_up(self.library, group_early=True)), seconds
        )
