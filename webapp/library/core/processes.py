"""Running a function over files on every core, in processes: a decoder that crashes or hangs takes only itself."""

import atexit
import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from itertools import islice
from time import monotonic, sleep
from typing import Any, Generic, TypeVar
from weakref import WeakSet

Job = TypeVar("Job")
Result = TypeVar("Result")

LONGEST_JOB = 60.0  # seconds; the largest photos take a tenth of that
IDLE_SECONDS = 30
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# glibc would give each large buffer back to the system, and every photo would pay to have its pages mapped anew.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "128000000", "MALLOC_TRIM_THRESHOLD_": "256000000"}
_LARGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}  # fewer page faults and address look-ups
BATCH_SECONDS = 0.25  # results are stored together, in one transaction
JOBS_PER_WORKER = 6  # enough that no worker idles while a batch is stored
OVERTAKEN_AFTER = 5.0  # seconds for which later results wait for a slow job


warnings.filterwarnings("ignore", "A worker (was restarted|stopped)", module="loky")  # which loses no job


class CrashError(Exception):
    """The process that worked on this file, and on no other, died."""

    reason = "The decoder crashed on this file."


class StalledError(Exception):
    """The work on this file did not end in time, and its process was killed."""

    reason = "Reading this file took too long: its drive does not answer, or the decoder hangs on it."


@dataclass(eq=False)
class _Running(Generic[Job, Result]):
    job: Job
    future: Future[Result]
    seconds: float = 0.0  # that it has been waited for while it had a worker
    alone: bool = False  # on its second try


class Workers:
    """A process for each core, up to `most`. They start with the first job and end when idle."""

    def __init__(self, most: int | None = None) -> None:
        self._most = most
        self._executor: Executor | None = None
        self._processes: WeakSet[Any] = WeakSet()
        self._lock = threading.Lock()

    def count(self) -> int:
        import loky

        return min(int(loky.cpu_count()), self._most or 10**6)

    def submit(self, function: Callable[[Job], Result], job: Job) -> Future[Result]:
        import loky

        with self._lock:
            try:
                if self._executor:
                    return self._executor.submit(function, job)
            except BrokenExecutor:
                pass
            executor: Executor = loky.ProcessPoolExecutor(
                self.count(),
                context=_noting_in(self._processes),
                timeout=IDLE_SECONDS,
                env=_ONE_THREAD | _KEEP_MEMORY | _LARGE_PAGES,
                initializer=_settle_in,
                initargs=(os.getpid(),),
            )
            # While the interpreter is still whole. Nobody waits for a result any more, and a job may hang.
            atexit.register(executor.shutdown, kill_workers=True)  # type: ignore[call-arg]
            self._executor = executor
            return executor.submit(function, job)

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
                    if not _broke(finished.future):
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

    def outcome(
        self, function: Callable[[Job], Result], job: Job, longest: float = LONGEST_JOB
    ) -> Result | BaseException:
        """The result or the error of a single job."""
        [(_, outcome)] = (pair for batch in self.run(function, [job], longest) for pair in batch)
        return outcome

    def rest(self) -> None:
        """End the processes while they are idle, to have their memory back. The next job starts new ones."""
        with self._lock:
            executor, self._executor = self._executor, None
        if executor:
            executor.shutdown(kill_workers=True)  # type: ignore[call-arg]

    def kill(self) -> None:
        """End the processes at once, which breaks every job in flight. The next job starts new ones."""
        with self._lock:
            # The pool then notices a crash, as it would any other.
            for process in [one for one in self._processes if one.is_alive()]:
                with suppress(OSError):
                    os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            self._executor = None


def _noting_in(processes: WeakSet[Any]) -> Any:
    """loky's way of starting processes, with a note of each. Its own `shutdown` trips over cancelled jobs."""
    from loky.backend import get_context

    context = copy(get_context())

    def process(**options: Any) -> Any:
        processes.add(made := get_context().Process(**options))
        return made

    context.Process = process
    return context


def _broke(future: Future[Result]) -> bool:
    """Whether the job failed because some process of the pool died."""
    return not future.cancelled() and isinstance(future.exception(), BrokenExecutor)


def _settle_in(parent: int) -> None:
    """A worker leaves Ctrl+C to its parent, and ends soon after it however it ended."""

    def follow_parent() -> None:
        while os.getppid() == parent:
            sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere the parent's id neither changes nor need be the one that started the pool
        threading.Thread(target=follow_parent, daemon=True).start()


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
