"""The sides of a split for training. They are stored, so that a photo never changes sides as the library grows."""

from collections import defaultdict

from peewee import OperationalError, chunked, fn

from facecore import splitting
from webapp.database import db
from webapp.library.exchange import exported
from webapp.library.exchange.selection import Export
from webapp.models import Face, Photo
from webapp.words import counted

SIDES = ("train", "val", "test")
BATCH = 20_000  # rows a transaction, so that nobody's save waits long
_ALIKE = """SELECT id, first FROM photo JOIN (
    SELECT picture_digest, min(id) AS first FROM photo WHERE picture_digest != '' GROUP BY 1 HAVING count(*) > 1
) USING (picture_digest)"""
_STORE = "INSERT OR IGNORE INTO split_side (shares, side, photo_id) SELECT ?, ?, id FROM photo WHERE id = ?"


def sides_of(export: Export, usual: tuple[int, ...] = (), unsplit: str = "all") -> dict[str, list[int]]:
    """The export's photos on each side, by name."""
    shares = export.options.split or usual
    sides = _split(export, shares) if shares else {unsplit: export.ids()}
    if export.is_coco or export.options.pictures:
        exported.remember(list(sides.values()))
    return sides


def _split(export: Export, shares: tuple[int, ...]) -> dict[str, list[int]]:
    """Each choice of shares is a split of its own."""
    called, chosen = "/".join(map(str, shares)), export.ids()
    earlier = dict(db.execute_sql("SELECT photo_id, side FROM split_side WHERE shares = ?", [called]))
    # Guesses count too, since a wrong tie costs a photo where a missing one spoils the test.
    people, whose = defaultdict(set), fn.COALESCE(Face.person, Face.guess)
    for photo_id, person_id in db.execute(Face.select(Face.photo, whose).where(Face.live == 1, whose.is_null(False))):
        people[photo_id].add(person_id)
    for photo_id, first in db.execute_sql(_ALIKE):
        people[photo_id].add(-first)  # photos of one picture stay together, as those of one person do
    digests = dict(db.execute(Photo.select(Photo.id, Photo.digest)))  # a random order, the same in every library
    sides = splitting.split(sorted(chosen, key=lambda photo: digests.get(photo, "")), people, shares, earlier)
    try:
        for rows in chunked(((called, side, photo) for photo, side in sides.items() if photo not in earlier), BATCH):
            with db.atomic():
                db.cursor().executemany(_STORE, rows)
    except OperationalError:
        export.notes.append("The library is full or read-only, so a later export may put these photos on other sides.")
    found = {SIDES[side]: [photo for photo in chosen if sides.get(photo) == side] for side in range(len(shares))}
    export.notes.append(f"Photos on each side: {', '.join(f'{side} {len(ids):,}' for side, ids in found.items())}.")
    if between := len(chosen) - len(sides):
        export.notes.append(f"On no side, because they show people of two sides: {counted(between, 'photo')}.")
    if chosen and not all(found.values()):
        export.notes.append("A side is empty, because these photos have too few people who are seen apart.")
    return found
