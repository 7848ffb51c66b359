"""Running a decoder for a page or an export. A file that crashes or stalls it takes only a worker along."""

import threading
from collections.abc import Callable
from functools import partial
from operator import call

from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.core.processes import CrashError, Result, StalledError, Workers

MOST_DECODERS = 2

_DECODERS = Workers(MOST_DECODERS)  # apart from the scan's workers, so that a viewer does not wait behind a scan
_TURNS = threading.Semaphore(MOST_DECODERS)  # so that waiting in line does not count as hanging


def in_worker(function: Callable[..., Result], *arguments: object) -> Result:
    with _TURNS:
        outcome: Result | BaseException = _DECODERS.outcome(call, partial(function, *arguments))
    if isinstance(outcome, CrashError | StalledError):
        raise UnreadablePhoto(outcome.reason)
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome
