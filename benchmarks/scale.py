"""A generated library of 100,000 photos and one a tenth the size: pages, decisions, rescans and grouping."""

import shutil
import sqlite3
from contextlib import closing
from urllib.parse import quote, unquote

import numpy as np

from benchmarks.generated import generate
from benchmarks.server import serving
from facecore.metrics import grouping_scores

SMALL, LARGE = 10_000, 100_000
SAMPLES = 20
REGULAR = 1  # one of the people with a twentieth of all faces
PAGES = [
    "/photos",
    "/photos?after={photo}",
    "/photos/months",
    "/photos/months?q=person:{regular}",
    "/photos/{photo}",
    "/photos/unfinished?after={photo}",
    "/photos/{photo}/thumbnail.jpg",
    "/faces/{face}.jpg",
    "/faces/{face}/similar",
    "/review",
    "/review?state=confirmed",
    "/review/offer?face={face}",
    "/people",
    "/people/{person}",
    "/people/{regular}",
    "/people/{regular}/faces",
    "/people/{regular}/best",
    "/people/{regular}/history",
    "/people/{regular}/split",
    "/people/{regular}/cover.jpg",
    "/people/questions",
    "/people/who",
    "/people/same",
    "/people/guesses",
    "/people/alone",
    "/people/complete?q=a&face={face}",
    "/search?q=person:{person}",
    "/search?q=person:{regular}",
    "/search?q=" + quote("person:1 and not (person:2 or person:3) since:2010"),
    "/search?q=" + quote("only person:1 and person:2"),
    "/search?q=unnamed",
    "/search?q=undated",
    "/search?q=person:{regular}+age:3..5",
    "/search?q=age:3..5",
    "/search?q=added:2025-01",
    "/search?q=is:favourite",
    "/search?q=is:video",
    "/search?q=in+December",
    "/search?q=faces:4+folder:roll",
    "/search/count?q=unnamed",
    "/search/count?q=person:{regular}",
    "/search/completions?q=al",
    "/download?all=1",
    "/download?all=1&q=person:{regular}",
    "/history",
    "/history/photos/{photo}",
    "/folders",
    "/folders/subfolders/1",
    "/labels",
    "/train",
    "/lab",
    "/settings",
]


def sizes(bench):
    return bench.sizes or ((SMALL,) if bench.quick else (SMALL, LARGE))


def fresh_library(bench, size):
    """A copy, to change at will, of the generated library of that many photos."""
    source, copy = bench.work / f"generated-{size}", bench.work / "generated"
    if not source.exists():
        generate(source, size, bench.models)
    shutil.rmtree(copy, ignore_errors=True)
    return shutil.copytree(source / "library", copy)


def column(library, query):
    with closing(sqlite3.connect(library / "library.sqlite")) as connection, connection:
        return [row[0] for row in connection.execute(query)]


def pages(bench):
    for size in sizes(bench):
        library = fresh_library(bench, size)
        with serving(bench, library) as server:
            bench.report(f"{size:,}: from starting the server to its first page", server.start_seconds, "s", most=2)
            server.finish_scan()
            bench.report(f"{size:,}: the first page that needs vectors", server.ask("/people/same")[0], "s", most=0.3)
            _time_pages(bench, server, size)
            _time_decisions(bench, server, size, library)


def _time_pages(bench, server, size):
    random = np.random.default_rng(0)
    for page in PAGES:
        limits = {"photo": size, "face": 2 * size, "person": size // 20}
        draws = [{name: random.integers(4, limit) for name, limit in limits.items()} for _ in range(SAMPLES + 1)]
        requests = [(page.format(regular=REGULAR, **draw),) for draw in draws]
        first, body = server.ask(*requests[0])
        wait, cpu = server.ask_all(requests[1:])
        note = f"{cpu}, {len(body) / 1000:.0f} kB, first {1000 * first:.0f} ms"
        bench.report(f"{size:,}: {unquote(page)[:48]}", wait, "ms p95", most=100, note=note)


def _time_decisions(bench, server, size, library):
    faces = iter(column(library, "SELECT id FROM face WHERE status = 'proposed' AND group_id > 3 ORDER BY score"))
    groups = iter(column(library, "SELECT id FROM person WHERE name IS NULL AND face_count > 1"))
    photos = iter(column(library, "SELECT id FROM photo WHERE face_count = 0"))
    decisions = {
        "reject a face": lambda: ("/faces/reject", {"face": next(faces)}),
        "confirm a page of 60": lambda: ("/review", {"confirm": [next(faces) for _ in range(60)]}),
        "name a face": lambda: ("/faces/name", {"face": next(faces), "person": REGULAR}),
        "remove a face from a person": lambda: ("/faces/remove", {"face": next(faces)}),
        "name a group": lambda: (f"/people/{(group := next(groups))}/name", {"name": f"Guest {group}"}),
        "merge a group into a regular": lambda: ("/people/merge", {"person": [next(groups), REGULAR], "into": REGULAR}),
        "click a new face": lambda: (f"/photos/{next(photos)}/faces", {"points": "200,200,260,200,230,230"}),
        "complete a photo": lambda: (f"/photos/{next(photos)}/complete", {}),
        "undo": lambda: ("/history/undo", {}),
        "redo": lambda: ("/history/redo", {}),
    }
    for name, request in decisions.items():
        wait, cpu = server.ask_all(request() for _ in range(SAMPLES))
        bench.report(f"{size:,}: {name}", wait, "ms p95", most=50, note=cpu)
    bench.report(f"{size:,}: describing and grouping after those", sum(server.finish_scan()), "s")


def scans(bench):
    arrivals, seconds = bench.work / "arrivals", {}
    arrivals.mkdir()
    for photo in sorted(bench.photos("album").iterdir())[:100]:
        shutil.copy(photo, arrivals)
    for size in sizes(bench):
        library = fresh_library(bench, size)
        bench.report(f"{size:,}: the first scan, which checks the names", bench.run(library, "add").seconds, "s")
        bench.report(f"{size:,}: rescan with nothing changed", bench.run(library, "add").seconds, "s", most=10)
        cost = bench.run(library, "add", arrivals)
        bench.report(f"{size:,}: adding 100 photos", cost.seconds, "s", most=10)
        bench.report(f"{size:,}: adding 100 photos, memory", cost.megabytes, "MB", most=500)
        seconds[size] = _group_from_nothing(bench, size)
    if SMALL in seconds and LARGE in seconds:
        bench.report("grouping: ten times the faces take", seconds[LARGE] / seconds[SMALL], "times", most=15)


def _group_from_nothing(bench, size):
    library = fresh_library(bench, size)
    column(library, "UPDATE face SET person_id = NULL, guess_id = NULL, grouped = 0")
    column(library, "DELETE FROM person")
    cost = bench.run(library, "add")
    truth = np.load(bench.work / f"generated-{size}" / "truth.npy")
    found = column(library, "SELECT coalesce(group_id, -id) FROM face WHERE live ORDER BY id")
    note = f"BCubed F {grouping_scores(truth, np.array(found)).f:.3f}"
    bench.report(f"{size:,}: grouping from nothing, by add", cost.seconds, "s", most=60, note=note)
    bench.report(f"{size:,}: grouping from nothing, memory", cost.megabytes, "MB", most=2000)
    return cost.seconds
