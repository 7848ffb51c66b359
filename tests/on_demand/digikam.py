"""Letting the real digiKam scan a folder, on a virtual screen and with no network, and reading its database."""

import os
import re
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from dataclasses import dataclass

PATIENCE = 240  # seconds
SETTINGS = """
[General Settings]
Version=7.9.0
Show Splash=false
Scan At Start=true

# Without this group, digiKam opens its first-run assistant.
[Album Settings]
Album Monitoring=false

[Database Settings]
Database Type=QSQLITE
Database Name={home}/
Database Name Thumbnails={home}/
Database Name Face={home}/
Database Name Similarity={home}/

[Metadata Settings]
Use XMP Sidecar For Reading=true
"""
OF_AN_IMAGE = {
    "facts": "SELECT rating, creationDate, orientation FROM ImageInformation WHERE imageid = ?",
    "captions": "SELECT comment FROM ImageComments WHERE imageid = ?",
    "tags": "SELECT name FROM ImageTags JOIN Tags ON id = tagid WHERE imageid = ?",
    "faces": "SELECT name, value FROM ImageTagProperties JOIN Tags ON id = tagid"
    " WHERE imageid = ? AND property = 'tagRegion'",
}


@dataclass
class Scanned:
    rating: int
    taken_at: str
    orientation: int
    captions: set[str]
    tags: set[str]
    faces: dict[str, tuple[int, ...]]  # each name's x, y, width and height


def scan(folder, home, count):
    """What digiKam knows of the `count` photos in the folder, by file name."""
    (home / ".config").mkdir(parents=True)
    (home / ".config/digikamrc").write_text(SETTINGS.format(home=home))
    (database := home / "digikam4.db").touch()  # it fills an empty file, but asks about a missing one
    _run_until(home, database, "SELECT COUNT(*) FROM Settings WHERE keyword = 'DBVersion'")
    with closing(sqlite3.connect(database)) as db, db:
        root = "INSERT INTO AlbumRoots (label, status, type, identifier, specificPath) VALUES ('Test', 0, 1, ?, '/')"
        db.execute(root, [f"volumeid:?path={folder}"])
    _run_until(home, database, f"SELECT COUNT(*) >= {count} FROM ImageInformation")
    with closing(sqlite3.connect(database)) as db:
        return {name: _read(db, image) for image, name in db.execute("SELECT id, name FROM Images").fetchall()}


def _read(db, image):
    rows = {key: db.execute(query, [image]).fetchall() for key, query in OF_AN_IMAGE.items()}
    faces = {name: tuple(map(int, re.findall(r'"(-?\d+)"', rectangle))) for name, rectangle in rows["faces"]}
    return Scanned(*rows["facts"][0], {row[0] for row in rows["captions"]}, {row[0] for row in rows["tags"]}, faces)


def _run_until(home, database, done):
    # Its own network namespace keeps it from downloading its face models. It refuses to run as root.
    apart = ["unshare", "--map-user=1000", "--map-group=1000", "--net"]
    command = [*apart, "xvfb-run", "--auto-servernum", "dbus-run-session", "digikam"]
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TMPDIR": str(home)}
    with (home / "log").open("ab") as log:
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        deadline = time.monotonic() + PATIENCE
        while not _holds(database, done):
            assert process.poll() is None and time.monotonic() < deadline, (home / "log").read_text()[-2000:]
            time.sleep(0.5)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def _holds(database, query):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as db:
        return db.execute(query).fetchone()[0]
    return False
