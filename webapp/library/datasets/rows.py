"""Writing to very many rows in one decision."""

from collections.abc import Callable

from webapp.library.core.changes import Changes
from webapp.library.core.history import decision

BATCH = 1000  # rows


def in_batches(
    label: str, ids: list[int], write: Callable[[Changes, list[int]], object], continues: int | None = None
) -> int | None:
    """One history entry in many transactions, so that nobody's save waits long. Returns its id, if it has one yet."""
    for start in range(0, len(ids), BATCH):
        with decision(label, continues=continues) as made:
            write(made, ids[start : start + BATCH])
        continues = made.entry.id if made.entry else continues
    return continues
