"""Running one function over many photos on every core, in processes, so that a crashing decoder takes only itself."""

import atexit
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from itertools import islice
from time import monotonic, sleep
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

BATCH_SECONDS = 0.25  # results are stored together, in one transaction
JOBS_PER_WORKER = 6  # enough that no worker idles while a batch is stored
IDLE_SECONDS = 30
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# glibc would give each large buffer back to the system, and every photo would pay to have its pages mapped anew.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "128000000", "MALLOC_TRIM_THRESHOLD_": "256000000"}
_LARGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}  # fewer page faults and address look-ups


class CrashError(Exception):
    """The process that worked on this photo, and on no other, died."""


class Workers:
    """A process for each core. They start with the first job and end when idle."""

    def __init__(self) -> None:
        self._executor: Executor | None = None
        self._lock = threading.Lock()

    def count(self) -> int:
        import loky

        return int(loky.cpu_count())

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
                timeout=IDLE_SECONDS,
                env=_ONE_THREAD | _KEEP_MEMORY | _LARGE_PAGES,
                initializer=_settle_in,
                initargs=(os.getpid(),),
            )
            atexit.register(executor.shutdown)  # while the interpreter is still whole
            self._executor = executor
            return executor.submit(function, job)

    def run(
        self, function: Callable[[Job], Result], jobs: Iterable[Job]
    ) -> Iterator[list[tuple[Job, Result | BaseException]]]:
        """Batches of each job with its result or error, in the order of the jobs. Takes jobs only as it needs them."""
        waiting, batch, deadline = iter(jobs), [], monotonic() + BATCH_SECONDS
        running: dict[Future[Result], Job] = {}
        most, crashed = self.count() * JOBS_PER_WORKER, False
        try:
            while True:
                if not crashed:
                    running.update({self.submit(function, job): job for job in islice(waiting, most - len(running))})
                if not running:
                    break
                first = next(iter(running))
                if wait([first], BATCH_SECONDS).done:
                    job = running.pop(first)
                    # After a crash nothing new starts until the jobs that were in flight are settled.
                    crashed = bool(running) and (crashed or _broke(first))
                    batch.append((job, self._outcome(first, function, job)))
                if monotonic() >= deadline:
                    yield batch
                    batch, deadline = [], monotonic() + BATCH_SECONDS
            yield batch
        finally:
            for future in running:
                future.cancel()

    def _outcome(self, future: Future[Result], function: Callable[[Job], Result], job: Job) -> Result | BaseException:
        if _broke(future):
            # A crash fails every job in flight. Trying each again by itself finds the one that caused it.
            future = self.submit(function, job)
            if _broke(future):
                return CrashError()
        return future.exception() or future.result()


def _settle_in(parent: int) -> None:
    """A worker leaves Ctrl+C to its parent, and ends soon after it however it ended."""

    def follow_parent() -> None:
        while os.getppid() == parent:
            sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # elsewhere the parent's id neither changes nor need be the one that started the pool
        threading.Thread(target=follow_parent, daemon=True).start()


def _broke(future: Future[Result]) -> bool:
    return not future.cancelled() and isinstance(future.exception(), BrokenExecutor)


LOCAL = Workers()
