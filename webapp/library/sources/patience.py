"""Reading from a drive that may hang, as a network drive does when its server goes away."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

Result = TypeVar("Result")

PATIENCE = 20.0  # seconds; a sleeping disk wakes sooner


def unless_it_hangs(read: Callable[[Callable[[], None]], Result]) -> Result | None:
    """The result of `read(heard)`, which calls `heard` whenever the drive has answered. None after a long silence.

    A call to the system cannot be interrupted, so it gets a thread that can be left behind.
    """
    result: Future[Result] = Future()
    heard = threading.Event()

    def run() -> None:
        try:
            result.set_result(read(heard.set))
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not wait([result], PATIENCE).done:
        if not heard.is_set():
            return None
        heard.clear()
    return result.result()
