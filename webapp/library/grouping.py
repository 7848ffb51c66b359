"""Placeholder for `people` to replace."""

from collections.abc import Iterator

from webapp.library.progress import Progress
from webapp.library.store import Library
from webapp.models import Face


def group_new_faces(library: Library) -> Iterator[Progress]:
    Face.update(grouped=True).where(Face.awaits == "grouping").execute()
    yield Progress("Grouping faces", 1, 1)
