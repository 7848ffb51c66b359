"""A photo is a picture, and its files hold renditions of it. Stacks, twin faces and companion files become that.

A stacked copy's files go to the photo on top, and the next scan compares them with it again. A copy that has work of
its own, which that photo could not take over, becomes a photo of its own.
"""

import json
import os
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import Any

from webapp.formats.filenames import is_edit, shot_of
from webapp.formats.metadata import takeout
from webapp.library.catalog.matching import fingerprint

IN_PLACE = "[[1.0,0.0,0.0],[0.0,1.0,0.0],[0.0,0.0,1.0]]"
WITHHELD = "It is in Google Photos' bin or locked folder."
DROPPED = {"twin_id", "copy_of_id", "stack_due", "metadata_due", "since", "until"}
# What history may say about a copy, because it holds for the photo on top just as well.
SHARED = {
    "face": {"person_id", "verdict", "forgotten", "flagged", "left_out", "guess_id", "guessed_at", "grouped"},
    "photo": {"favourite", "set_date", "unstacked"},
}
# The columns by which history may refer to a copy, and the tables in which they may as well refer to its top.
KEYS = {"photo_id": "photo", "face_id": "face", "cover_id": "face"}
MOVABLE = ("person", "tag", "seen_label")
DERIVED = {"id", "availability", "face_count", "described", "shown", "taken_at", "date_precision", "date_source"}
FILE_COLUMNS = (
    "id, directory_id, name, length, modified_ns, sidecars, state, reachable, problem, photo_id, digest, kind"
)

_FOLLOW_FILES = """UPDATE photo SET availability = CASE
        WHEN EXISTS (SELECT 1 FROM file WHERE photo_id = photo.id AND digest = photo.digest
            AND +state != 'excluded' AND +state != 'unreadable' AND +reachable) THEN 'online'
        WHEN NOT EXISTS (SELECT 1 FROM file WHERE photo_id = photo.id AND +state != 'excluded')
            AND EXISTS (SELECT 1 FROM file WHERE photo_id = photo.id) THEN 'excluded' ELSE 'offline' END,
    main_due = EXISTS (SELECT 1 FROM rendition WHERE photo_id = photo.id AND digest != photo.digest)
    WHERE id IN ({});"""

BEFORE = [
    *(f"DROP TRIGGER file_{event}" for event in ("added", "changed", "removed")),
    *(f"DROP TRIGGER face_{event}_in_stack" for event in ("decided", "guessed", "added")),
    *(f"DROP TRIGGER photo_{event}_stack" for event in ("moved_in", "removed_from")),
    f"""CREATE TABLE rendition (
        id INTEGER PRIMARY KEY AUTOINCREMENT, photo_id INTEGER NOT NULL REFERENCES photo ON DELETE CASCADE,
        digest TEXT NOT NULL UNIQUE, length INTEGER NOT NULL, page INTEGER NOT NULL DEFAULT 0,
        orientation INTEGER NOT NULL DEFAULT 1, width INTEGER NOT NULL, height INTEGER NOT NULL, duration REAL,
        damaged INTEGER NOT NULL DEFAULT 0, is_edit INTEGER NOT NULL DEFAULT 0,
        placement TEXT NOT NULL DEFAULT '{IN_PLACE}', likeness BLOB NOT NULL)""",
    "CREATE INDEX rendition_photo ON rendition (photo_id, digest)",
    "CREATE INDEX rendition_length ON rendition (length)",
    """CREATE TABLE new_file (
        id INTEGER PRIMARY KEY AUTOINCREMENT, directory_id INTEGER NOT NULL REFERENCES directory ON DELETE CASCADE,
        name BLOB NOT NULL, page INTEGER NOT NULL DEFAULT 0, shot BLOB NOT NULL DEFAULT x'',
        kind TEXT NOT NULL DEFAULT 'photo', length INTEGER NOT NULL, modified_ns INTEGER NOT NULL, digest TEXT,
        sidecars TEXT NOT NULL DEFAULT '', state TEXT NOT NULL DEFAULT 'new', metadata_due INTEGER NOT NULL DEFAULT 0,
        reachable INTEGER NOT NULL DEFAULT 1, problem TEXT, photo_id INTEGER REFERENCES photo ON DELETE SET NULL,
        UNIQUE (directory_id, name, page))""",
    """UPDATE file SET digest = (SELECT digest FROM photo WHERE id = photo_id)
       WHERE role = 'main' AND photo_id AND length""",
    "UPDATE file SET state = 'edited' WHERE role != 'main' AND state IN ('read', 'touched')",
    f"""INSERT INTO new_file ({FILE_COLUMNS}, shot, metadata_due)
        SELECT {FILE_COLUMNS}, shot_of(name), photo_id IS NOT NULL FROM file""",
    "DROP TABLE file",
    "ALTER TABLE new_file RENAME TO file",
    "CREATE INDEX file_photo ON file (photo_id, digest)",
    "CREATE INDEX file_state ON file (state, reachable)",
    "CREATE INDEX file_kind ON file (kind, directory_id)",
    "CREATE INDEX file_shot ON file (directory_id, shot)",
    "CREATE INDEX file_metadata_due ON file (metadata_due, state, reachable) WHERE metadata_due = 1",
    "ALTER TABLE photo ADD COLUMN page INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE photo ADD COLUMN fingerprint INTEGER",
    "ALTER TABLE photo ADD COLUMN main_due INTEGER NOT NULL DEFAULT 0",
    """UPDATE photo SET fingerprint = (SELECT coalesce(fingerprint, fingerprint_of(pixels)) FROM likeness
       WHERE photo_id = photo.id) WHERE duration IS NULL""",
    *(f"CREATE INDEX photo_band_{at} ON photo ((fingerprint >> {at}) & 32767)" for at in (0, 15, 30, 45)),
    # Photos that were never compared with one that looks the same are read again, which does that.
    """UPDATE file SET state = 'edited' WHERE state = 'read' AND length AND photo_id IN (
        SELECT id FROM photo WHERE stack_due AND copy_of_id IS NULL
            AND fingerprint >> 30 IN (SELECT fingerprint >> 30 FROM photo GROUP BY 1 HAVING count(*) > 1))""",
    f"CREATE TRIGGER file_added AFTER INSERT ON file BEGIN {_FOLLOW_FILES.format('new.photo_id')} END",
    f"CREATE TRIGGER file_removed AFTER DELETE ON file BEGIN {_FOLLOW_FILES.format('old.photo_id')} END",
    f"""CREATE TRIGGER file_changed AFTER UPDATE OF state, reachable, photo_id, digest ON file
        BEGIN {_FOLLOW_FILES.format("old.photo_id, new.photo_id")} END""",
    f"CREATE TRIGGER photo_main_changed AFTER UPDATE OF digest ON photo BEGIN {_FOLLOW_FILES.format('new.id')} END",
    """CREATE TRIGGER file_orphaned AFTER UPDATE OF photo_id ON file WHEN new.photo_id IS NULL
       BEGIN UPDATE file SET state = 'new' WHERE id = new.id AND state != 'excluded'; END""",
    """CREATE TRIGGER rendition_moved AFTER UPDATE OF photo_id ON rendition
       BEGIN UPDATE file SET photo_id = new.photo_id WHERE photo_id = old.photo_id AND digest = new.digest; END""",
]

JOIN_COPIES = [
    # Without faces there was little to go by, so such a copy must prove itself anew, unless that might show it.
    """UPDATE file SET state = iif(EXISTS (SELECT 1 FROM face WHERE photo_id = file.photo_id AND twin_id)
           OR (SELECT hidden FROM photo WHERE id = (SELECT copy_of_id FROM photo WHERE id = file.photo_id)),
           'edited', 'new')
       WHERE state IN ('read', 'touched') AND length AND photo_id IN (SELECT id FROM photo WHERE copy_of_id)""",
    """UPDATE file SET photo_id = (SELECT copy_of_id FROM photo WHERE id = photo_id)
       WHERE photo_id IN (SELECT id FROM photo WHERE copy_of_id)""",
    """UPDATE photo SET (favourite, set_date) = (
           SELECT max(photo.favourite, max(favourite)), coalesce(photo.set_date, max(set_date))
           FROM photo AS copy WHERE copy.copy_of_id = photo.id)
       WHERE id IN (SELECT copy_of_id FROM photo WHERE favourite OR set_date IS NOT NULL)""",
    """INSERT OR IGNORE INTO seen_label (photo_id, digest)
       SELECT copy_of_id, seen_label.digest FROM seen_label JOIN photo ON photo.id = photo_id WHERE copy_of_id""",
    """UPDATE person SET cover_id = (SELECT twin_id FROM face WHERE id = cover_id)
       WHERE cover_id IN (SELECT face.id FROM face JOIN photo ON photo.id = photo_id WHERE copy_of_id)""",
    # Foreign keys are off during a migration, so nothing cascades.
    """DELETE FROM embedding
       WHERE face_id IN (SELECT face.id FROM face JOIN photo ON photo.id = photo_id WHERE copy_of_id)""",
    *(
        f"DELETE FROM {table} WHERE photo_id IN (SELECT id FROM photo WHERE copy_of_id)"
        for table in ("face", "tag", "seen_label", "claim", "likeness")
    ),
    "DELETE FROM photo WHERE copy_of_id",
]

AFTER = [
    """INSERT INTO rendition (photo_id, digest, length, orientation, width, height, duration, damaged, likeness,
           is_edit)
       SELECT id, digest, length, orientation, iif(turn % 2, height, width), iif(turn % 2, width, height), duration,
           damaged, pixels,
           coalesce((SELECT min(is_edit(name)) FROM file WHERE photo_id = photo.id AND digest = photo.digest), 0)
       FROM photo JOIN likeness ON photo_id = id ORDER BY id""",
    "DROP TABLE likeness",
    *(f"DROP INDEX {name}" for name in ("photo_copy", "face_twin", "photo_metadata_due", "photo_stack_due")),
    "DROP INDEX photo_length",
    *(f"ALTER TABLE photo DROP COLUMN {name}" for name in ("copy_of_id", "metadata_due", "stack_due")),
    *(f"ALTER TABLE face DROP COLUMN {name}" for name in ("twin_id", "since", "until")),
    "CREATE INDEX photo_main_due ON photo (main_due) WHERE main_due = 1",
]


def up(migrator: Any, db: Any) -> None:
    connection = db.connection()
    connection.create_function("shot_of", 1, lambda name: os.fsencode(shot_of(os.fsdecode(name))))
    connection.create_function("is_edit", 1, lambda name: is_edit(os.fsdecode(name)))
    connection.create_function("fingerprint_of", 1, fingerprint)
    for statement in BEFORE:
        connection.execute(statement)
    _keep_own_work_apart(connection)
    unstackings = _rewrite_history(connection)
    for statement in JOIN_COPIES:
        connection.execute(statement)
    _show_every_picture(db)
    for statement in AFTER:
        connection.execute(statement)
    for entry, photo, top in unstackings:
        _record_unstacking(connection, entry, photo, top)
    _withhold(connection)


def _steps(db: Any, condition: str = "1") -> Any:
    query = f"SELECT id, entry_id, table_name, columns, before, after FROM change WHERE {condition} ORDER BY id DESC"
    for step, entry, table, *cells in db.execute(query):
        yield step, entry, table, *map(json.loads, cells)


def _keep_own_work_apart(db: Any) -> None:
    apart = """SELECT id FROM photo WHERE copy_of_id AND (complete OR turn_source = 'user' OR unstacked
        OR hidden > (SELECT hidden FROM photo AS top WHERE top.id = photo.copy_of_id)
        OR (SELECT copy_of_id FROM photo AS top WHERE top.id = photo.copy_of_id)
        OR EXISTS (SELECT 1 FROM covered_photo WHERE photo_id = photo.id)
        OR EXISTS (SELECT 1 FROM face WHERE photo_id = photo.id AND (
            clicked OR source = 'drawn' OR landmarks IS NOT NULL OR attributes IS NOT NULL
            OR (twin_id IS NULL AND (verdict IS NOT NULL OR forgotten))
            OR EXISTS (SELECT 1 FROM proposal WHERE face_id = face.id)
            OR EXISTS (SELECT 1 FROM not_person WHERE face_id = face.id))))"""
    photos = {row[0] for row in db.execute(apart)}
    copies: dict[str | None, dict[int, int]] = {
        "photo": dict(db.execute("SELECT id, id FROM photo WHERE copy_of_id")),
        "face": dict(db.execute("SELECT face.id, photo_id FROM face JOIN photo ON photo.id = photo_id AND copy_of_id")),
    }
    for _, _, table, columns, before, after in _steps(db, f"table_name NOT IN {MOVABLE} AND before != after"):
        if not SHARED.get(table, set()).issuperset(set(columns) - DROPPED):
            for place, referred in enumerate([table, *map(KEYS.get, columns)]):
                photos.update(copies.get(referred, {}).get(row[place]) for row in before + after)
    for photo in photos - {None}:
        hidden = "max(hidden, coalesce((SELECT hidden FROM photo AS top WHERE top.id = photo.copy_of_id), 0))"
        db.execute(f"UPDATE photo SET hidden = {hidden}, copy_of_id = NULL WHERE id = ?", (photo,))
        db.execute("UPDATE face SET twin_id = NULL WHERE photo_id = ?", (photo,))


def _rewrite_history(db: Any) -> list[tuple[int, int, int]]:
    """Point what was decided on a copy at the photo on top. Returns the entry, photo and top of each unstacking."""
    heirs: dict[str, dict[int, int]] = defaultdict(dict)
    heirs["photo"] = dict(db.execute("SELECT id, copy_of_id FROM photo WHERE copy_of_id"))
    heirs["face"] = dict(db.execute("SELECT id, twin_id FROM face WHERE twin_id"))
    unstackings, rewritten = [], []
    for step, entry, table, columns, before, after in _steps(db, f"table_name IN {(*SHARED, *MOVABLE)}"):
        if columns == ["unstacked", "copy_of_id"]:
            unstackings.append((entry, before[0][0], heirs["photo"].get(before[0][2], before[0][2])))
        kept = [place for place, column in enumerate(columns, 1) if column not in DROPPED]
        # A step that only held a copy's frame has nothing left to hold.
        moved = heirs[table] if before != after else {}
        keys = [(place, heirs[KEYS[column]]) for place, column in enumerate(columns, 1) if column in KEYS]
        for row, (place, heir) in product(before + after, keys):
            row[place] = heir.get(row[place], row[place])
        if keys or len(kept) < len(columns) or any(row[0] in moved for row in before):
            # Of a step that changed both a copy and its top, the top's row counts.
            order = [sorted(rows, key=lambda row: row[0] not in moved) for rows in (before, after)]
            cells = [{moved.get(row[0], row[0]): [row[place] for place in kept] for row in rows} for rows in order]
            rows = [[[key, *values] for key, values in one.items()] for one in cells]
            rewritten.append((*map(json.dumps, ([columns[place - 1] for place in kept], *rows)), step))
    db.executemany("UPDATE change SET columns = ?, before = ?, after = ? WHERE id = ?", rewritten)
    db.execute("DELETE FROM change WHERE columns = '[]'")
    for table in ("photo", "face"):
        move = "UPDATE OR IGNORE touch SET row_id = ? WHERE table_name = ? AND row_id = ?"
        db.executemany(move, [(heir, table, row) for row, heir in heirs[table].items()])
    return unstackings


def _show_every_picture(db: Any) -> None:
    """ALTER TABLE cannot change a generated column. No stored value changes, so SQLite allows editing the schema."""
    version = db.pragma("schema_version")
    db.pragma("writable_schema", "ON")
    db.execute_sql("UPDATE sqlite_master SET sql = replace(sql, ' AND copy_of_id IS NULL', '') WHERE name = 'photo'")
    db.pragma("schema_version", version + 1)
    db.pragma("writable_schema", "RESET")


def _record_unstacking(db: Any, entry: int, photo: int, top: int) -> None:
    """Unstacking now makes a photo, so its entry must say so: undo deletes that, and the scan places the files."""
    db.execute("UPDATE entry SET state = 'dropped' WHERE id = ? AND state = 'undone'", (entry,))
    rendition = db.execute("SELECT id FROM rendition WHERE photo_id = ?", (photo,)).fetchone()
    if not (rendition and db.execute("SELECT 1 FROM entry WHERE id = ? AND state != 'dropped'", (entry,)).fetchone()):
        return
    db.execute("DELETE FROM change WHERE entry_id = ?", (entry,))
    later = "table_name = '{}' AND entry_id IN (SELECT id FROM entry WHERE id > {} AND state IN ('done', 'fixed'))"
    steps: list[tuple[str, list[str], list[Any], list[Any]]] = []
    for table, key in (("photo", "id"), ("face", "photo_id")):
        columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})") if row[1] not in DERIVED]
        query = f"SELECT id, {', '.join(columns)} FROM {table} WHERE {key} = ?"
        rows = {row[0]: dict(zip(columns, row[1:], strict=True)) for row in db.execute(query, (photo,))}
        for *_, changed, before, after in _steps(db, later.format(table, entry)):  # back to how they were then
            for row in (row for row in before or after if row[0] in rows):
                rows[row[0]].update(zip(changed, row[1:], strict=True)) if before else rows.pop(row[0])
        steps += [(table, columns, [], [[key, *row.values()] for key, row in rows.items()])] * bool(rows)
    files = [row[0] for row in db.execute("SELECT id FROM file WHERE photo_id = ?", (photo,))]
    steps.append(("rendition", ["photo_id"], [[rendition[0], top]], [[rendition[0], photo]]))
    steps.append(("file", ["state"], [[one, "edited"] for one in files], [[one, "read"] for one in files]))
    add = "INSERT INTO change (entry_id, table_name, columns, before, after) VALUES (?, ?, ?, ?, ?)"
    db.executemany(add, [(entry, table, *map(json.dumps, cells)) for table, *cells in steps])


def _withhold(db: Any) -> None:
    """What Takeout marks as deleted or locked must be out of sight before any scan has run."""
    query = """SELECT file.id, folder.path, directory.path, name FROM file JOIN directory ON directory.id = directory_id
        JOIN folder ON folder.id = folder_id WHERE reachable AND state != 'excluded' ORDER BY directory_id"""
    for file, *parts in db.execute(query).fetchall():
        if takeout.record_of(Path(*map(os.fsdecode, parts))).withheld:
            db.execute("UPDATE file SET state = 'excluded', problem = ? WHERE id = ?", (WITHHELD, file))
