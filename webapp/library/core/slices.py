"""Running long work a slice at a time, so that a request does a bounded part of it and the browser asks for more."""

import threading
import time
from collections.abc import Callable, Generator, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from facecore.work import Progress

Result = TypeVar("Result")
# Long work yields its progress often and returns its result. No transaction or cursor stays open across a yield.
Steps = Generator[Progress, None, Result]

SLICE_SECONDS = 1.0
PAUSE_SECONDS = 15  # work that nobody has asked about for this long is dropped, and starts afresh


@dataclass(frozen=True)
class Finished(Generic[Result]):
    result: Result


def run_slice(steps: Steps[Result], seconds: float = SLICE_SECONDS) -> Progress | Finished[Result]:
    """Take at least one step, and go on for about this long."""
    deadline = time.monotonic() + seconds
    try:
        progress = next(steps)
        while time.monotonic() < deadline:
            progress = next(steps)
    except StopIteration as end:
        return Finished(end.value)
    return progress


class Paused:
    """Work that rests between two requests. Nothing runs in the background. Each library has one of these."""

    def __init__(self) -> None:
        self._resting: dict[Hashable, tuple[Steps[Any], float]] = {}
        self._lock = threading.Lock()

    def advance(
        self, key: Hashable, start: Callable[[], Steps[Result]], seconds: float = SLICE_SECONDS
    ) -> Progress | Finished[Result]:
        """Run a slice of the work that `key` names, calling `start` if none is under way."""
        with self._lock:
            recent = time.monotonic() - PAUSE_SECONDS
            self._resting = {name: rest for name, rest in self._resting.items() if rest[1] > recent}
            steps = self._resting.pop(key)[0] if key in self._resting else start()
        outcome = run_slice(steps, seconds)
        if isinstance(outcome, Progress):
            with self._lock:
                self._resting[key] = steps, time.monotonic()
        return outcome
