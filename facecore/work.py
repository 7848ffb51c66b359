"""Long work is a generator: it yields its progress often and returns its result. Closing it cancels."""

import math
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

Report = TypeVar("Report")
Relayed = TypeVar("Relayed")
Result = TypeVar("Result")

Work = Generator[float, None, Result]  # reports the fraction done
SLICE_SECONDS = 1.0


@dataclass(frozen=True)
class Progress:
    step: str  # in plain words: "Finding faces"
    done: float
    total: int = 1  # 1 if `done` is a fraction, and 0 while it is unknown
    loss: float | None = None  # of a model in training
    validation_loss: float | None = None


@dataclass(frozen=True)
class Finished(Generic[Result]):
    result: Result


def run_slice(
    work: Generator[Report, None, Result],
    seconds: float = SLICE_SECONDS,
    report: Callable[[Report], object] = lambda step: None,
) -> Report | Finished[Result]:
    """The driver of all long work: take at least one step, go on for about this long, and say how it stands."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            step = next(work)
        except StopIteration as end:
            return Finished(end.value)
        report(step)
        if time.monotonic() >= deadline:
            return step


def finish(work: Generator[Report, None, Result], report: Callable[[Report], object] = lambda step: None) -> Result:
    """Run work to its end, as one endless slice."""
    return cast(Finished[Result], run_slice(work, math.inf, report)).result


def relayed(
    work: Generator[Report, None, Result], relay: Callable[[Report], Relayed]
) -> Generator[Relayed, None, Result]:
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
