"""Experiments too long for one request. Each request starts over, and gets further on what earlier ones remembered."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from webapp.library.progress import SLICE_SECONDS
from webapp.library.store import Library

Result = TypeVar("Result")
MOST_REMEMBERED = 4000  # several times what the largest experiment needs

_remembered: OrderedDict[Hashable, Any] = OrderedDict()
_lock = threading.Lock()


class UnfinishedError(Exception):
    """The time is up: ask again."""

    def __init__(self, done: float) -> None:
        self.done = done


class Work:
    def __init__(self, library: Library, seconds: float = SLICE_SECONDS) -> None:
        self.library = library
        self.steps = 1  # how many the experiment takes, for its progress bar
        self._seconds = seconds
        self._taken = 0
        self._computed = False
        self._spent = 0.0

    def step(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """The result of `compute`, which must depend on nothing that `key` leaves out."""
        key = self.library.root, key
        self._taken += 1
        with _lock:
            if key in _remembered:
                _remembered.move_to_end(key)
                known: Result = _remembered[key]
                return known
        if self._computed and self._spent >= self._seconds:
            raise UnfinishedError(min(1, (self._taken - 1) / self.steps))
        start = time.monotonic()
        result = compute()
        self._spent += time.monotonic() - start
        self._computed = True
        with _lock:
            _remembered[key] = result
            if len(_remembered) > MOST_REMEMBERED:
                _remembered.popitem(last=False)
        return result
