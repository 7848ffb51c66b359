"""Long work in a server: a request does a slice of it, and the browser asks for more. Nothing runs in between."""

import time
from collections.abc import Callable, Generator, Hashable
from typing import Any, TypeVar

from facecore.work import SLICE_SECONDS, Finished, Progress, run_slice
from webapp.library.core.store import Library

Result = TypeVar("Result")
# Long work yields its progress often and returns its result. No transaction or cursor stays open across a yield.
Steps = Generator[Progress, None, Result]

PAUSE_SECONDS = 15  # work that nobody has asked about for this long is dropped, and starts afresh


class _Resting(dict[Hashable, tuple[Steps[Any], float]]):
    """The work that rests between two requests, and since when."""


def resume(
    library: Library, key: Hashable, start: Callable[[], Steps[Result]], seconds: float = SLICE_SECONDS
) -> Progress | Finished[Result]:
    """Run a slice of the work that `key` names, calling `start` if none is under way."""
    resting = library.state(_Resting)
    for name, (_, since) in list(resting.items()):
        if time.monotonic() - since > PAUSE_SECONDS:
            resting.pop(name, None)
    steps = rest[0] if (rest := resting.pop(key, None)) else start()
    outcome = run_slice(steps, seconds)
    if isinstance(outcome, Progress):
        resting[key] = steps, time.monotonic()
    return outcome
