"""The results of an experiment's steps, kept so that moving a slider or coming back to a page repeats none of them."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

from facecore.work import Progress
from webapp.library.core import settings
from webapp.library.core.slices import Steps
from webapp.library.core.store import Library

Result = TypeVar("Result")
MOST_REMEMBERED = 4000  # several times what the largest experiment needs


def _memory() -> Callable[[Hashable], list[Any]]:
    """Gives each key a list, which is empty until its result is put there."""
    return lru_cache(MOST_REMEMBERED)(lambda key: [])


class Experiment:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.steps = 1  # how many it takes, for its progress bar
        self._taken = 0

    def step(self, key: Hashable, compute: Callable[[], Result]) -> Steps[Result]:
        """The result of `compute`, which must depend on nothing that `key` leaves out."""
        kept: list[Result] = self.library.state(_memory)((settings.get(settings.RESTORED_AT), key))
        self._taken += 1
        if not kept:
            kept.append(compute())
            yield Progress("Working", min(1, self._taken / self.steps))
        return kept[0]
