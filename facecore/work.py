"""Long work is a generator: it yields its progress often and returns its result. Closing it cancels."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

Report = TypeVar("Report")
Result = TypeVar("Result")

Work = Generator[float, None, Result]  # reports the fraction done


@dataclass(frozen=True)
class Progress:
    step: str  # in plain words: "Finding faces"
    done: float
    total: int = 1  # 1 if `done` is a fraction, and 0 while it is unknown
    loss: float | None = None  # of a model in training
    validation_loss: float | None = None


def finish(work: Generator[Report, None, Result], report: Callable[[Report], object] = lambda step: None) -> Result:
    """Run work to its end."""
    while True:
        try:
            report(next(work))
        except StopIteration as end:
            result: Result = end.value
            return result


def relayed(
    work: Generator[Report, None, Result], relay: Callable[[Report], Report]
) -> Generator[Report, None, Result]:
    """The same work, with each report passed through `relay`."""
    with closing(work):
        while True:
            try:
                step = next(work)
            except StopIteration as end:
                result: Result = end.value
                return result
            yield relay(step)


def between(start: float, end: float, work: Work[Result]) -> Work[Result]:
    """Do `work` as the part of a longer one that lies between two fractions."""
    return relayed(work, lambda done: start + (end - start) * done)
