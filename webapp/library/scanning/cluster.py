"""The work on each photo, handed to a Dask cluster. The results come back here: the library keeps one writer."""

import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from time import monotonic
from typing import Any

from webapp.errors import UserError
from webapp.library.core.processes import LOCAL, LONGEST_JOB, Job, Result, Workers
from webapp.library.core.store import Library
from webapp.library.engines import methods
from webapp.models import Folder

CONNECT_SECONDS = 10
WORKERLESS_SECONDS = 60  # time for a cluster to start, or to replace its workers
RESUME = "What was done is kept; run the command again to go on."


class Cluster(Workers):
    def __init__(self, client: Any) -> None:
        super().__init__()
        self._client = client
        self._remote = client.get_executor(pure=False)

    def count(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, function: Callable[[Job], Result], job: Job) -> Future[Result]:
        self._check_scheduler()
        future: Future[Result] = self._remote.submit(function, job)
        return future

    def run(
        self, function: Callable[[Job], Result], jobs: Iterable[Job], longest: float = LONGEST_JOB
    ) -> Iterator[list[tuple[Job, Result | BaseException]]]:
        alive_at = monotonic()
        for batch in super().run(function, jobs, longest):
            self._check_scheduler()
            if self._client.nthreads():
                alive_at = monotonic()
            elif monotonic() - alive_at > WORKERLESS_SECONDS:
                raise UserError(f"The cluster has no workers left. {RESUME}")
            # A fault may be the worker's, such as a lost mount. Only this machine may call a file unreadable.
            yield [
                (job, LOCAL.outcome(function, job, longest) if isinstance(result, BaseException) else result)
                for job, result in batch
            ]

    def _check_scheduler(self) -> None:
        if self._client.status != "running":
            raise UserError(f"The connection to the cluster was lost. {RESUME}")


@contextmanager
def connected(library: Library, address: str) -> Iterator[Cluster]:
    """The cluster whose scheduler is at `address`, once its workers are seen to have what they need."""
    try:
        from distributed import Client
    except ImportError as error:
        raise UserError("--cluster needs Dask. Install it with: pip install 'dask[distributed]'") from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its faults are reported here, in a sentence
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        _check_workers(client, library)
        client.run(_use_one_thread)
        yield Cluster(client)


def _check_workers(client: Any, library: Library) -> None:
    try:
        client.wait_for_workers(1, timeout=WORKERLESS_SECONDS)
    except TimeoutError as error:
        raise UserError("The cluster has no workers. Start some with: dask worker ADDRESS") from error
    engine = methods.current(library)
    paths = [path for method in (engine.detector, engine.embedder) for path in (method.network, method.trained) if path]
    paths += [Path(folder.path) for folder in Folder.select()]
    needed = [path for path in paths if path.exists()]
    for worker, release in client.run(version, "facealbum", on_error="return").items():
        if release != version("facealbum"):
            raise UserError(f"The worker at {worker} needs Face Album {version('facealbum')} installed.")
    for worker, missing in client.run(_missing, needed).items():
        if missing:
            raise UserError(f"The worker at {worker} cannot see {missing[0]}. It needs the same paths as this machine.")


def _use_one_thread() -> None:
    """As local workers do. More threads would also round sums differently, and so change the results."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)


def _missing(paths: list[Path]) -> list[Path]:
    return [path for path in paths if not path.exists()]
