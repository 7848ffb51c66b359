"""Which photos recent exports held. A model's results do not name those in which it found nothing."""

import json
from collections.abc import Set
from contextlib import suppress

from peewee import OperationalError

from webapp.database import db

REMEMBERED = 20  # exports


def remember(sides: list[list[int]]) -> None:
    text = json.dumps(list(map(sorted, sides)), separators=(",", ":"))
    with suppress(OperationalError), db.atomic():  # a full or read-only library can still be exported
        db.execute_sql("DELETE FROM exported WHERE sides = ?", [text])
        newest = db.execute_sql("INSERT INTO exported (sides) VALUES (?)", [text]).lastrowid
        db.execute_sql("DELETE FROM exported WHERE id <= ?", [newest - REMEMBERED])


def together_with(photo_ids: Set[int]) -> set[int]:
    """The photos of the smallest export that held all of these; of a split one, only the sides that they were on."""
    exports = (json.loads(text) for (text,) in db.execute_sql("SELECT sides FROM exported"))
    held = ({photo for side in sides if not photo_ids.isdisjoint(side) for photo in side} for sides in exports)
    return min((photos for photos in held if photo_ids <= photos), key=len, default=set())
