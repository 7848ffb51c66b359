"""One budget for the pixels of all decoded photos, so that many requests at once wait instead of filling memory."""

import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock
from PIL import Image
from platformdirs import user_cache_path

BUDGET = 600_000_000  # bytes in one process
HUGE = 550_000_000  # a decode that needs this much has the machine to itself, among all of Face Album's processes
LONGEST_WAIT = 20  # seconds; a decode that hangs on its drive must not hold up the others for good

# The allocator keeps freed blocks of Pillow's usual size for the thread that had them, but returns large ones.
Image.core.set_block_size(64 * 2**20)  # type: ignore[attr-defined]

_changed = threading.Condition()
_held: Counter[int] = Counter()  # bytes, by the thread that decoded them


def _count(thread: int, size: int) -> None:
    with _changed:
        _held[thread] += size
        if not _held[thread]:
            del _held[thread]
        _changed.notify_all()


@contextmanager
def room_for(size: int) -> Iterator[None]:
    """Wait until a decode that needs this many bytes fits."""
    thread = threading.get_ident()

    def fits() -> bool:
        # A thread that has pixels goes on, since it gives them back only when it is done.
        return not size or thread in _held or _held.total() <= max(BUDGET - size, BUDGET // 10)

    with _changed:
        while not fits() and _changed.wait(LONGEST_WAIT):
            pass
        _count(thread, size)
    with ExitStack() as stack:
        stack.callback(_count, thread, -size)
        if size >= HUGE:
            with suppress(OSError):  # the wait is over, or there is no cache folder to keep the lock in
                folder = user_cache_path("facealbum", appauthor=False, ensure_exists=True)
                stack.enter_context(FileLock(folder / "decoding.lock", timeout=LONGEST_WAIT))
        yield


def keep_count_of(image: Image.Image) -> Image.Image:
    """Count decoded pixels against the budget for as long as they are in memory."""
    thread, size = threading.get_ident(), 4 * image.width * image.height
    _count(thread, size)
    weakref.finalize(image, _count, thread, -size)
    return image
