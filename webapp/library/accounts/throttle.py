"""Slowing down password guessing."""

import threading
import time

FREE_FAILURES = 5
FIRST_WAIT, LONGEST_WAIT = 15, 900  # seconds; each further failure doubles the wait
FORGET_AFTER = 3600


class Throttle:
    """Counts attempts by key, such as an account's name or a network address."""

    def __init__(self, free: int = FREE_FAILURES) -> None:
        self._free = free
        self._failures: dict[str, tuple[int, float]] = {}  # how many, and when last
        self._lock = threading.Lock()

    def attempt(self, key: str) -> float:
        """Seconds to wait; or 0, and the attempt counts as a failure until `succeeded`, so parallel tries count too."""
        now = time.monotonic()
        with self._lock:
            self._failures = {k: entry for k, entry in self._failures.items() if now - entry[1] < FORGET_AFTER}
            count, last = self._failures.get(key, (0, now))
            if count >= self._free and (left := last + min(FIRST_WAIT << (count - self._free), LONGEST_WAIT) - now) > 0:
                return left
            self._failures[key] = count + 1, now
            return 0

    def succeeded(self, key: str) -> None:
        with self._lock:
            self._failures.pop(key, None)
