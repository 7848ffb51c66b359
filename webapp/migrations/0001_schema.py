"""The first schema. `webapp/models.py` says what each column means."""

from typing import Any

TABLES = [
    "setting (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """account (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, name_key TEXT NOT NULL UNIQUE,
        role TEXT NOT NULL, password_hash TEXT NOT NULL, token TEXT NOT NULL UNIQUE, active INTEGER NOT NULL DEFAULT 1
    )""",
    "folder (id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB NOT NULL UNIQUE)",
    """directory (
        id INTEGER PRIMARY KEY AUTOINCREMENT, folder_id INTEGER NOT NULL REFERENCES folder ON DELETE CASCADE,
        parent_id INTEGER REFERENCES directory ON DELETE CASCADE, path BLOB NOT NULL, real_path BLOB NOT NULL UNIQUE,
        due INTEGER NOT NULL DEFAULT 1, excluded INTEGER NOT NULL DEFAULT 0, problem TEXT,
        videos INTEGER NOT NULL DEFAULT 0, raws INTEGER NOT NULL DEFAULT 0
    )""",
    """photo (
        id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE, length INTEGER NOT NULL,
        width INTEGER NOT NULL, height INTEGER NOT NULL, taken_at TEXT NOT NULL, look TEXT NOT NULL,
        detector TEXT NOT NULL, redetect INTEGER NOT NULL DEFAULT 0, availability TEXT NOT NULL DEFAULT 'offline',
        orientation INTEGER NOT NULL DEFAULT 1,
        turn INTEGER NOT NULL DEFAULT 0, complete INTEGER NOT NULL DEFAULT 0, hidden INTEGER NOT NULL DEFAULT 0,
        face_count INTEGER NOT NULL DEFAULT 0,
        shown INTEGER GENERATED ALWAYS AS (NOT hidden AND availability != 'excluded') STORED
    )""",
    "likeness (photo_id INTEGER PRIMARY KEY REFERENCES photo ON DELETE CASCADE, pixels BLOB NOT NULL)",
    """file (
        id INTEGER PRIMARY KEY AUTOINCREMENT, directory_id INTEGER NOT NULL REFERENCES directory ON DELETE CASCADE,
        name BLOB NOT NULL, length INTEGER NOT NULL, modified_ns INTEGER NOT NULL, sidecars TEXT NOT NULL DEFAULT '',
        state TEXT NOT NULL DEFAULT 'new', reachable INTEGER NOT NULL DEFAULT 1, problem TEXT,
        photo_id INTEGER REFERENCES photo ON DELETE SET NULL, UNIQUE (directory_id, name)
    )""",
    """person (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, name_key TEXT, search_key TEXT,
        hidden INTEGER NOT NULL DEFAULT 0, forgotten INTEGER NOT NULL DEFAULT 0,
        cover_id INTEGER REFERENCES face ON DELETE SET NULL,
        merged_into_id INTEGER REFERENCES person ON DELETE SET NULL,
        face_count INTEGER NOT NULL DEFAULT 0, revision INTEGER NOT NULL DEFAULT 0
    )""",
    """face (
        id INTEGER PRIMARY KEY AUTOINCREMENT, photo_id INTEGER NOT NULL REFERENCES photo ON DELETE CASCADE,
        x REAL NOT NULL, y REAL NOT NULL, width REAL NOT NULL, height REAL NOT NULL,
        points TEXT, clicked INTEGER NOT NULL DEFAULT 0, source TEXT NOT NULL, score REAL,
        doubtful INTEGER NOT NULL DEFAULT 0, verdict TEXT CHECK (verdict IN ('confirmed', 'rejected')),
        flagged INTEGER NOT NULL DEFAULT 0, forgotten INTEGER NOT NULL DEFAULT 0,
        person_id INTEGER REFERENCES person, guess_id INTEGER REFERENCES person ON DELETE SET NULL,
        grouped INTEGER NOT NULL DEFAULT 0, described INTEGER NOT NULL DEFAULT 0, shown INTEGER NOT NULL DEFAULT 1,
        left_out INTEGER NOT NULL DEFAULT 0,
        status TEXT GENERATED ALWAYS AS (
            coalesce(verdict, CASE WHEN doubtful THEN 'doubtful' ELSE 'proposed' END)) STORED,
        live INTEGER GENERATED ALWAYS AS (status = 'proposed' OR status = 'confirmed') STORED,
        group_id INTEGER GENERATED ALWAYS AS (
            CASE WHEN live AND shown AND NOT forgotten THEN coalesce(person_id, guess_id) END) STORED,
        awaits TEXT GENERATED ALWAYS AS (
            CASE WHEN NOT (live AND shown) OR forgotten THEN NULL
                 WHEN NOT described THEN 'description' WHEN NOT grouped THEN 'grouping' END) STORED
    )""",
    """embedding (
        id INTEGER PRIMARY KEY AUTOINCREMENT, face_id INTEGER NOT NULL UNIQUE REFERENCES face ON DELETE CASCADE,
        model TEXT NOT NULL, quality REAL NOT NULL, vector BLOB NOT NULL
    )""",
    """not_person (
        id INTEGER PRIMARY KEY AUTOINCREMENT, face_id INTEGER NOT NULL REFERENCES face ON DELETE CASCADE,
        person_id INTEGER NOT NULL REFERENCES person, UNIQUE (face_id, person_id)
    )""",
    """different (
        id INTEGER PRIMARY KEY AUTOINCREMENT, first_id INTEGER NOT NULL REFERENCES person,
        second_id INTEGER NOT NULL REFERENCES person, sure INTEGER NOT NULL DEFAULT 1, UNIQUE (first_id, second_id)
    )""",
    """seen_label (
        id INTEGER PRIMARY KEY AUTOINCREMENT, photo_id INTEGER NOT NULL REFERENCES photo ON DELETE CASCADE,
        digest TEXT NOT NULL, UNIQUE (photo_id, digest)
    )""",
    """claim (
        photo_id INTEGER PRIMARY KEY REFERENCES photo ON DELETE CASCADE,
        account_id INTEGER NOT NULL REFERENCES account, until TEXT NOT NULL
    )""",
    """entry (
        id INTEGER PRIMARY KEY AUTOINCREMENT, account_id INTEGER REFERENCES account, label TEXT NOT NULL,
        at TEXT NOT NULL, state TEXT NOT NULL, tick INTEGER NOT NULL UNIQUE, page TEXT, request TEXT
    )""",
    """change (
        id INTEGER PRIMARY KEY AUTOINCREMENT, entry_id INTEGER NOT NULL REFERENCES entry ON DELETE CASCADE,
        table_name TEXT NOT NULL, columns TEXT NOT NULL, before TEXT NOT NULL, after TEXT NOT NULL
    )""",
    """version (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, created_at TEXT NOT NULL,
        in_use INTEGER NOT NULL DEFAULT 0, details TEXT NOT NULL
    )""",
]

INDEXES = {
    "directory_folder": "directory (folder_id, path)",
    "directory_parent": "directory (parent_id)",
    "directory_due": "directory (due)",
    "photo_timeline": "photo (shown, taken_at, id, face_count, complete)",
    "photo_length": "photo (length)",
    "photo_look": "photo (look)",
    "photo_redetect": "photo (redetect, availability)",
    "file_photo": "file (photo_id)",
    "file_state": "file (state, reachable)",
    "person_name": "person (name_key)",
    "person_size": "person (face_count)",
    "person_cover": "person (cover_id) WHERE cover_id IS NOT NULL",
    "person_merged": "person (merged_into_id) WHERE merged_into_id IS NOT NULL",
    "face_photo": "face (photo_id)",
    "face_group": "face (group_id, photo_id)",
    "face_alone": "face (group_id, live, forgotten, shown, photo_id) WHERE group_id IS NULL",
    "face_person": "face (person_id) WHERE person_id IS NOT NULL",
    "face_guess": "face (guess_id) WHERE guess_id IS NOT NULL",
    "face_status": "face (status, shown, score, left_out, source, height, photo_id)",
    "face_flagged": "face (flagged, shown) WHERE flagged = 1",
    "face_awaits": "face (awaits, photo_id) WHERE awaits IS NOT NULL",
    "not_person_person": "not_person (person_id)",
    "different_second": "different (second_id)",
    "entry_account": "entry (account_id, state, tick)",
    "entry_request": "entry (request)",
    "change_entry": "change (entry_id)",
}


def _availability(row: str) -> str:
    return f"""UPDATE photo SET availability = (
        SELECT CASE WHEN max(state != 'excluded' AND state != 'unreadable' AND reachable) THEN 'online'
                    WHEN min(state = 'excluded') THEN 'excluded' ELSE 'offline' END
        FROM file WHERE photo_id = photo.id) WHERE id = {row}.photo_id;"""


def _group_count(row: str, step: str) -> str:
    return f"UPDATE person SET face_count = face_count {step}, revision = revision + 1 WHERE id = {row}.group_id;"


def _photo_count(row: str, step: str) -> str:
    return f"UPDATE photo SET face_count = face_count {step} WHERE id = {row}.photo_id AND {row}.live;"


def _described(row: str, flag: int) -> str:
    return f"""UPDATE face SET described = {flag}, grouped = 0 WHERE id = {row}.face_id;
        UPDATE person SET revision = revision + 1 WHERE id = (SELECT group_id FROM face WHERE id = {row}.face_id);"""


# Derived columns are kept by triggers, so that they stay right through scans, decisions and undo alike.
TRIGGERS = {
    "file_added": ("AFTER INSERT ON file", _availability("new")),
    "file_changed": ("AFTER UPDATE OF state, reachable, photo_id ON file", _availability("old") + _availability("new")),
    "file_removed": ("AFTER DELETE ON file", _availability("old")),
    "photo_shown": (
        "AFTER UPDATE ON photo WHEN old.shown != new.shown",
        "UPDATE face SET shown = new.shown WHERE photo_id = new.id;",
    ),
    "face_added": (
        "AFTER INSERT ON face",
        _group_count("new", "+ 1")
        + _photo_count("new", "+ 1")
        + """UPDATE face SET shown = 0
             WHERE id = new.id AND NOT (SELECT shown FROM photo WHERE id = new.photo_id);""",
    ),
    "face_removed": ("AFTER DELETE ON face", _group_count("old", "- 1") + _photo_count("old", "- 1")),
    "face_regrouped": (
        "AFTER UPDATE ON face WHEN old.group_id IS NOT new.group_id",
        _group_count("old", "- 1") + _group_count("new", "+ 1"),
    ),
    "face_judged": (
        "AFTER UPDATE ON face WHEN old.live != new.live OR old.photo_id != new.photo_id",
        _photo_count("old", "- 1") + _photo_count("new", "+ 1"),
    ),
    "face_moved": (
        """AFTER UPDATE OF x, y, width, height, points ON face
           WHEN (old.x, old.y, old.width, old.height, old.points)
                IS NOT (new.x, new.y, new.width, new.height, new.points)""",
        "DELETE FROM embedding WHERE face_id = new.id;",
    ),
    "embedding_added": ("AFTER INSERT ON embedding", _described("new", 1)),
    "embedding_removed": ("AFTER DELETE ON embedding", _described("old", 0)),
    "person_removed": ("BEFORE DELETE ON person", "UPDATE face SET grouped = 0 WHERE guess_id = old.id;"),
}


def up(migrator: Any, db: Any) -> None:
    for table in TABLES:
        db.execute_sql(f"CREATE TABLE {table}")
    for name, index in INDEXES.items():
        db.execute_sql(f"CREATE INDEX {name} ON {index}")
    for name, (event, body) in TRIGGERS.items():
        db.execute_sql(f"CREATE TRIGGER {name} {event} BEGIN {body} END")
