"""Running the scan: to the end for a command, or a slice at a time for the browser. One runs at once per library."""

import os
import secrets
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from filelock import Timeout

from facecore.work import SLICE_SECONDS, Progress
from webapp.library.catalog import additions
from webapp.library.core import history, settings
from webapp.library.core.processes import LOCAL, Workers
from webapp.library.core.slices import Steps, resume
from webapp.library.core.store import Library
from webapp.library.engines import methods
from webapp.library.identities import index
from webapp.library.scanning import scan
from webapp.library.sources import folders

RESCAN_SECONDS = 600


@dataclass(frozen=True)
class Status:
    step: str = "Starting"
    done: float = 0
    total: int = 0
    seconds_left: float | None = None


def status() -> Status | None:
    """How the scan stands, whoever runs it; None if there is nothing to do. Summing up is its last piece of work."""
    published = settings.get("scan_status")
    return Status(**published or {}) if published or scan.has_work() else None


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


class Readiness:
    """What a server remembers of its scans. It goes with the database, so a replaced one is made ready anew."""

    def __init__(self) -> None:
        self.ready = False  # whether it has tried to fetch the networks
        self.rescanned_at = time.monotonic()


def should_rescan(library: Library) -> bool:
    """Whether it is time to check the folders for new files, and for drives that have come or gone."""
    state = library.state(Readiness)
    return not state.ready or time.monotonic() - state.rescanned_at > RESCAN_SECONDS


def get_ready(library: Library) -> None:
    if not (state := library.state(Readiness)).ready:
        methods.get_ready(library)
        state.ready = True


def advance(library: Library, seconds: float = SLICE_SECONDS, *, wait: bool = False) -> bool:
    """Scan for about this long. False if another tab or process is at it; `wait` spends the time waiting for them."""
    deadline = time.monotonic() + seconds
    try:
        with library.lock("scan").acquire(timeout=seconds if wait else 0), history.as_nobody():
            get_ready(library)
            if should_rescan(library) and not scan.has_work():
                folders.queue_rescan()
                library.state(Readiness).rescanned_at = time.monotonic()
            # Whoever else scans or restores changes the owner, so that a scan resting here is not taken up again.
            if not (owner := settings.get("scan_owner", "")).startswith(f"{os.getpid()} "):
                settings.put("scan_owner", owner := f"{os.getpid()} {secrets.token_hex(8)}")
            left = deadline - time.monotonic()
            resume(library, owner, lambda: _reported(scan.catch_up(library, group_early=True)), left)
    except Timeout:
        return False
    if not scan.has_work():
        index.preload()
    return True
