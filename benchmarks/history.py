"""A long history: a save from a page that was drawn before all of it, the History pages, and undo."""

from dataclasses import replace

from benchmarks.scale import REGULAR, SAMPLES, SMALL, column, fresh_library
from benchmarks.server import serving
from webapp.database import db
from webapp.library.annotating import review
from webapp.library.core.store import open_library

ENTRIES, QUICK_ENTRIES = 20_000, 2_000
FACES_PER_ENTRY = 10


def _decide_often(faces, entries):
    """Reject the faces ten at a time, then confirm them, and so on."""
    batches = [faces[start : start + FACES_PER_ENTRY] for start in range(0, len(faces), FACES_PER_ENTRY)]
    with db.atomic():
        for number in range(entries):
            lap, place = divmod(number, len(batches))
            (review.confirm if lap % 2 else review.reject)(batches[place])


def run(bench):
    library, entries = fresh_library(bench, SMALL), QUICK_ENTRIES if bench.quick else ENTRIES
    faces = column(library, "SELECT id FROM face WHERE status = 'proposed' ORDER BY id")
    untouched = iter(faces[:SAMPLES])
    open_library(library, bench.models)
    _decide_often(faces[SAMPLES:][: entries * FACES_PER_ENTRY // 20], entries)
    db.close()
    (photo,) = column(library, f"SELECT photo_id FROM face WHERE id = {faces[SAMPLES]}")
    with serving(bench, library) as server:
        old_page = replace(server, clock=0)
        timings = {
            "a save from a page older than them all": old_page.ask_all(
                ("/faces/reject", {"face": face}) for face in untouched
            ),
            "History": server.ask_all([("/history",)] * SAMPLES),
            "its oldest entries": server.ask_all([("/history?before=41",)] * SAMPLES),
            "a photo's history": server.ask_all([(f"/history/photos/{photo}",)] * SAMPLES),
            "a person's history": server.ask_all([(f"/people/{REGULAR}/history",)] * SAMPLES),
            "undo": server.ask_all([("/history/undo", {})] * SAMPLES),
        }
        for name, (wait, cpu) in timings.items():
            bench.report(f"{entries:,} entries: {name}", wait, "ms p95", most=100, note=cpu)
        bench.report(f"{entries:,} entries: the server's memory", server.process.memory_info().rss / 1e6, "MB")
