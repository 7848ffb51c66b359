"""Running one function over many files on every core. A file that crashes or stalls its worker holds up no other."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import islice
from time import monotonic
from typing import Generic, TypeVar

from webapp.library.core.processes import LONGEST_JOB, CrashError, Pool, StalledError, broke

Job = TypeVar("Job")
Result = TypeVar("Result")

BATCH_SECONDS = 0.25  # results are stored together, in one transaction
JOBS_PER_WORKER = 6  # enough that no worker idles while a batch is stored
OVERTAKEN_AFTER = 5.0  # seconds for which later results wait for a slow job


@dataclass(eq=False)
class _Running(Generic[Job, Result]):
    job: Job
    future: Future[Result]
    seconds: float = 0.0  # that it has been waited for while it had a worker
    alone: bool = False  # on its second try


class Workers(Pool):
    def run(
        self, function: Callable[[Job], Result], jobs: Iterable[Job], longest: float = LONGEST_JOB
    ) -> Iterator[list[tuple[Job, Result | BaseException]]]:
        """Batches of each job with its result or error. Takes jobs only as it needs them.

        The order is that of the jobs, except that a slow one is overtaken. After `longest` seconds it is given up.
        """
        waiting, deadline, count = iter(jobs), monotonic() + BATCH_SECONDS, self.count()
        batch: list[tuple[Job, Result | BaseException]] = []
        running: list[_Running[Job, Result]] = []
        suspects: list[Job] = []  # in flight during a crash; trying each by itself finds the one that caused it
        try:
            while True:
                if suspects and not running:
                    job = suspects.pop(0)
                    running.append(_Running(job, self.submit(function, job), alone=True))
                elif not suspects and not any(one.alone for one in running):
                    room = count * JOBS_PER_WORKER - len(running)
                    running += [_Running(job, self.submit(function, job)) for job in islice(waiting, room)]
                if not running:
                    break
                if finished := _next_finished(running, count):
                    running.remove(finished)
                    if not broke(finished.future):
                        batch.append((finished.job, _outcome(finished.future)))
                    elif finished.alone:
                        batch.append((finished.job, CrashError()))
                    else:
                        suspects.append(finished.job)
                elif stalled := [one for one in running if one.seconds >= longest and not one.future.done()]:
                    batch += [(one.job, StalledError()) for one in stalled]
                    running = [one for one in running if one not in stalled]
                    for one in stalled:
                        one.future.cancel()
                    self.kill()
                if monotonic() >= deadline:
                    yield batch
                    batch, deadline = [], monotonic() + BATCH_SECONDS
            yield batch
        finally:
            for one in running:
                one.future.cancel()


def _outcome(future: Future[Result]) -> Result | BaseException:
    return CrashError() if future.cancelled() else future.exception() or future.result()


def _next_finished(running: list[_Running[Job, Result]], workers: int) -> _Running[Job, Result] | None:
    """Wait a moment for the first job that is not slow, or for a slow one before it."""
    due = running[: next((place + 1 for place, one in enumerate(running) if one.seconds < OVERTAKEN_AFTER), None)]
    started = monotonic()
    if wait([one.future for one in due], BATCH_SECONDS, FIRST_COMPLETED).done:
        finished = next(one for one in due if one.future.done())
    else:
        finished = None
    # Jobs start in order, so the oldest unfinished ones have the workers. A stopped program has not been waiting.
    for one in islice((one for one in running if not one.future.done()), workers):
        one.seconds += min(monotonic() - started, 2 * BATCH_SECONDS)
    return finished


LOCAL = Workers()
