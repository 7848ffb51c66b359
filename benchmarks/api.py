"""The JSON API on the generated libraries, and pages while other visitors keep the server waiting."""

import http.client
import io
import json
from contextlib import ExitStack, closing

import numpy as np
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from benchmarks.scale import REGULAR, SAMPLES, column, fresh_library, sizes
from benchmarks.server import p95, serving

READS = [
    "/photos",
    "/photos?after={photo}",
    "/photos?q=person:{regular}",
    "/photos?q=person:{person}",
    "/photos/count?q=unnamed",
    "/photos/{photo}",
    "/faces?after={face}",
    "/faces?person={regular}&after={face}",
    "/faces?photo={photo}",
    "/faces?status=rejected",
    "/people?after={person}",
    "/people?named=true",
    "/history",
]
PAUSED, IDLE = 32, 500


def run(bench):
    for size in sizes(bench):
        library = fresh_library(bench, size)
        with serving(bench, library) as server:
            server.finish_scan()
            _reads(bench, server, size)
            _exchange(bench, server, size)
            _among_slow_visitors(bench, server, size)
            _decisions(bench, server, size, library)
            server.finish_scan()
            _pictures(bench, server, size)


def _reads(bench, server, size):
    random = np.random.default_rng(0)
    limits = {"photo": size, "face": 2 * size, "person": size // 20}
    for path in READS:
        draws = [{name: random.integers(4, limit) for name, limit in limits.items()} for _ in range(SAMPLES)]
        wait, cpu = server.ask_all((f"/api/v1{path.format(regular=REGULAR, **draw)}",) for draw in draws)
        bench.report(f"{size:,}: GET {path}", wait, "ms p95", most=100, note=cpu)
    seconds, count, after = 0, 0, ""
    while after is not None:
        wait, body = server.ask(f"/api/v1/faces?limit=1000{after}")
        page = json.loads(body)
        seconds, count, after = seconds + wait, count + len(page["items"]), page["next"] and f"&after={page['next']}"
    bench.report(f"{size:,}: listing every face", count / seconds, "faces/s")


def _exchange(bench, server, size):
    seconds, coco = server.ask("/api/v1/export?format=coco")
    bench.report(f"{size:,}: export as COCO", seconds, "s", note=f"{len(coco) / 1e6:.0f} MB")
    seconds = send_file(server, "/import", "faces.json", coco)
    bench.report(f"{size:,}: import of that file", seconds, "s")


def send_file(server, path, name, content):
    boundary, body = encode_multipart({"file": FileStorage(io.BytesIO(content), name)})
    return server.ask(f"/api/v1{path}", body=body, content_type=f"multipart/form-data; boundary={boundary}")[0]


def _decisions(bench, server, size, library):
    faces = iter(column(library, "SELECT id FROM face WHERE status = 'proposed' AND group_id > 3 ORDER BY score"))
    groups = iter(column(library, "SELECT id FROM person WHERE name IS NULL AND face_count > 1"))
    photos = iter(column(library, "SELECT id FROM photo WHERE face_count = 0"))
    decisions = {
        "confirm 60 faces": lambda: ("/faces/judge", {"confirm": [next(faces) for _ in range(60)]}),
        "name a face": lambda: ("/faces/name", {"faces": [next(faces)], "person": REGULAR}),
        "merge a group": lambda: ("/people/merge", {"people": [next(groups)], "into": REGULAR}),
        "add a face": lambda: (f"/photos/{next(photos)}/faces", {"box": [200, 200, 60, 80]}),
        "undo": lambda: ("/history/undo", {}),
    }
    for name, request in decisions.items():
        requests = (request() for _ in range(SAMPLES))
        waits = [server.ask(f"/api/v1{path}", body=json.dumps(body).encode())[0] for path, body in requests]
        bench.report(f"{size:,}: {name}", p95(waits), "ms p95", most=50)


def _pictures(bench, server, size):
    for path in ("/detect", "/photos"):
        photos = sorted(bench.photos("album").iterdir())[: SAMPLES + 1]
        waits = [send_file(server, path, photo.name, photo.read_bytes()) for photo in photos]
        bench.report(f"{size:,}: POST {path}", p95(waits[1:]), "ms p95", note=f"first {1000 * waits[0]:.0f} ms")


def _among_slow_visitors(bench, server, size):
    with ExitStack() as opened:
        for number in range(PAUSED + IDLE):
            connection = opened.enter_context(closing(http.client.HTTPConnection(server.address.partition("//")[2])))
            connection.connect()
            if number < PAUSED:
                connection.request("GET", f"/download/originals.zip?all=1&q=person:{REGULAR}", headers=server.headers)
                opened.enter_context(connection.getresponse())
        while server.process.cpu_percent(interval=0.5) > 10:  # until the downloads have filled their buffers
            pass
        wait, _ = server.ask_all([("/photos",)] * SAMPLES)
        note = f"{server.process.memory_info().rss / 1e6:.0f} MB"
    bench.report(f"{size:,}: /photos, {PAUSED} downloads paused, {IDLE} idle", wait, "ms p95", most=100, note=note)
