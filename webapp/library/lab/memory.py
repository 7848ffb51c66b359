"""The results of an experiment's steps, kept so that moving a slider or coming back to a page repeats none of them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from facecore.work import Progress
from webapp.library.core import settings
from webapp.library.core.slices import Steps
from webapp.library.core.store import Library

Result = TypeVar("Result")
MOST_REMEMBERED = 4000  # several times what the largest experiment needs


class _Remembered(OrderedDict[Hashable, Any]):
    def __init__(self) -> None:
        self.lock = threading.Lock()


class Experiment:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.steps = 1  # how many it takes, for its progress bar
        self._taken = 0

    def step(self, key: Hashable, compute: Callable[[], Result]) -> Steps[Result]:
        """The result of `compute`, which must depend on nothing that `key` leaves out."""
        remembered, key = self.library.state(_Remembered), (settings.get(settings.RESTORED_AT), key)
        self._taken += 1
        with remembered.lock:
            if key in remembered:
                remembered.move_to_end(key)
                known: Result = remembered[key]
                return known
        result = compute()
        with remembered.lock:
            remembered[key] = result
            if len(remembered) > MOST_REMEMBERED:
                remembered.popitem(last=False)
        yield Progress("Working", min(1, self._taken / self.steps))
        return result
