"""The sides of a split for training. They are stored, so that a photo never changes sides as the library grows."""

from collections import defaultdict

from peewee import fn

from facecore import splitting
from webapp.database import db
from webapp.library.exchange.export_options import SIDES
from webapp.library.exchange.selection import Export
from webapp.models import Face, Photo
from webapp.words import counted

BATCH = 20_000  # rows a transaction, so that nobody's save waits long


def sides_of(export: Export, shares: tuple[int, ...]) -> dict[str, list[int]]:
    """The export's photos on each side, by name. Each choice of shares is a split of its own."""
    called, chosen = "/".join(map(str, shares)), export.ids()
    earlier = dict(db.execute_sql("SELECT photo_id, side FROM split_side WHERE shares = ?", [called]))
    digests = dict(db.execute(Photo.select(Photo.id, Photo.digest)))
    # The order of the digests is random, and the same in every library.
    sides = splitting.split(sorted(chosen, key=lambda photo: digests.get(photo, "")), _ties(), shares, earlier)
    _store(called, [(photo, side) for photo, side in sides.items() if photo not in earlier])
    found = {SIDES[side]: [photo for photo in chosen if sides.get(photo) == side] for side in range(len(shares))}
    export.notes.append(f"Photos on each side: {', '.join(f'{side} {len(ids):,}' for side, ids in found.items())}.")
    if between := len(chosen) - len(sides):
        export.notes.append(f"On no side, because they show people of two sides: {counted(between, 'photo')}.")
    if chosen and not all(found.values()):
        export.notes.append("A side is empty, because these photos have too few people who are seen apart.")
    return found


def _ties() -> dict[int, splitting.Ties]:
    """Guesses count too, since a wrong tie costs a photo where a missing one spoils the test."""
    people = defaultdict(set)
    whose = fn.COALESCE(Face.person, Face.guess)
    for photo_id, person_id in db.execute(Face.select(Face.photo, whose).where(Face.live == 1, whose.is_null(False))):
        people[photo_id].add(person_id)
    copies = originals()
    return {photo: splitting.Ties(frozenset(people.get(photo, ())), copies.get(photo)) for photo in (*people, *copies)}


def originals() -> dict[int, int]:
    """For each photo that shows the same picture as another, a number that they share."""
    alike = Photo.select(fn.GROUP_CONCAT(Photo.id)).where(Photo.picture_digest != "")
    groups = [row[0].split(",") for row in db.execute(alike.group_by(Photo.picture_digest).having(fn.COUNT(1) > 1))]
    stacked = Photo.select(Photo.id, Photo.copy_of).where(Photo.copy_of.is_null(False))
    pairs = [*db.execute(stacked), *((int(photo), int(group[0])) for group in groups for photo in group)]
    return splitting.linked(pairs)


def _store(shares: str, rows: list[tuple[int, int]]) -> None:
    insert = "INSERT OR IGNORE INTO split_side (shares, side, photo_id) SELECT ?, ?, id FROM photo WHERE id = ?"
    for start in range(0, len(rows), BATCH):
        with db.atomic():
            db.cursor().executemany(insert, ((shares, side, photo) for photo, side in rows[start : start + BATCH]))
