"""Noticing that folders have changed, by listing them again.

The system's own change notices would be cheaper, but network drives do not give them.
"""

import time

from webapp.database import listed
from webapp.library.core.store import Library
from webapp.library.sources import walk
from webapp.models import Directory, Folder

SHORTEST_PAUSE = 2.0  # seconds
PAUSE_FACTOR = 20  # times as long as the listing took, so that a large library is not listed all the time


class Poller:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._seen: dict[int, int] = {}  # a hash of each directory's listing
        self.pause = SHORTEST_PAUSE  # how long to wait before the next poll

    def queue_changes(self) -> None:
        """Have the next scan list the directories that changed since the last call. If none did, nothing is written."""
        started, lister = time.monotonic(), walk.Lister(self._library)
        directories = list(Directory.select(Directory, Folder).join(Folder).where(Directory.excluded == 0))
        now = {directory.id: hash(repr(lister.listing_of(directory))) for directory in directories}
        if changed := [key for key, listing in now.items() if self._seen.get(key) != listing]:
            Directory.update(due=True).where(Directory.id.in_(listed(changed))).execute()
        self._seen, self.pause = now, max(SHORTEST_PAUSE, PAUSE_FACTOR * (time.monotonic() - started))
