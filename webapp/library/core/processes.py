"""A pool of worker processes. Files are decoded there, so that a decoder that crashes or hangs takes only itself."""

import atexit
import os
import signal
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from copy import copy
from time import sleep
from typing import Any, TypeVar
from weakref import WeakSet

Job = TypeVar("Job")
Result = TypeVar("Result")

LONGEST_JOB = 60.0  # seconds; the largest photos take a tenth of that
IDLE_SECONDS = 30
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# glibc would give each large buffer back to the system, and every photo would pay to have its pages mapped anew.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "128000000", "MALLOC_TRIM_THRESHOLD_": "256000000"}
_LARGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}  # fewer page faults and address look-ups

warnings.filterwarnings("ignore", "A worker (was restarted|stopped)", module="loky")  # which loses no job


class CrashError(Exception):
    """The process that worked on this file, and on no other, died."""

    reason = "The decoder crashed on this file."


class StalledError(Exception):
    """The work on this file did not end in time, and its process was killed."""

    reason = "Reading this file took too long: its drive does not answer, or the decoder hangs on it."


class Pool:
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

    def call(self, function: Callable[[Job], Result], job: Job, longest: float = LONGEST_JOB) -> Result:
        """One job's result. A crash fails every job in flight, so the job gets a second try."""
        for _ in range(2):
            future = self.submit(function, job)
            if not wait([future], longest).done:
                self.kill()
                raise StalledError
            if not broke(future):
                return future.result()
        raise CrashError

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


def broke(future: Future[Result]) -> bool:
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
