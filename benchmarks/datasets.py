"""The pages for building a data set, on generated libraries in which two proposal sets cover every photo."""

from benchmarks.scale import column, fresh_library, sizes
from benchmarks.server import serving
from tests.own_network import float_sface

SAMPLES = 10
SCATTERED = "((id * 7919 + {seed}) % 1000) / 1000.0"  # a score that does not follow the face's own
FILLING = [
    "INSERT INTO proposal_set (name, threshold) VALUES ('a', 0.1), ('b', 0.1)",
    "INSERT INTO covered_photo (proposal_set_id, photo_id) SELECT one.id, photo.id FROM proposal_set AS one, photo",
    *(
        f"""INSERT INTO proposal (proposal_set_id, face_id, x, y, width, height, score)
            SELECT {one}, id, x + 3, y, width, height, {SCATTERED.format(seed=300 * one)} FROM face"""
        for one in (1, 2)
    ),
    """INSERT INTO attribute (name, choices) VALUES ('pose', '["frontal","profile"]')""",
    """UPDATE face SET attributes = iif(id % 10, '{"pose":"frontal"}', '{"pose":"profile"}') WHERE id % 3""",
    'INSERT INTO landmark_scheme (name, point_names, in_use) VALUES (\'five\', \'["0","1","2","3","4"]\', 1)',
    "UPDATE photo SET complete = id % 20 = 0",
    "UPDATE face SET verdict = 'confirmed' WHERE live AND photo_id % 20 = 0",
]
PAGES = [
    "/dataset",
    "/review?set=a",
    "/review?set=a&state=confirmed",
    "/review?set=a&against=b",
    "/review?set=a&against=confirmed",
    "/review?attribute=pose%3Dprofile",
    "/review?attribute=pose%3D",
    "/faces/100/landmarks",
]


def filled_library(bench, size):
    library = fresh_library(bench, size)
    for statement in FILLING:
        column(library, statement)
    return library


def own_network(bench):
    """SFace as a plain float file, of which Face Album knows nothing."""
    for name in ("album", "lifetimes"):
        library = bench.work / f"own-network-{name}"
        bench.run(library, "add", bench.photos(name))
        bench.run(library, "network", "add", float_sface(bench.work / "own.onnx", models=bench.models))
        bench.run(library, "add")
        scores = bench.score_library(name, library)
        bench.report(
            f"{name}, own network: fixes", scores["fixes"], note=f"{scores['faces_in_wrong_group']} in a wrong group"
        )


def run(bench):
    for size in sizes(bench):
        library = filled_library(bench, size)
        with serving(bench, library) as server:
            server.finish_scan()
            for page in PAGES:
                server.ask(page)
                wait, cpu = server.ask_all([(page,)] * SAMPLES)
                bench.report(f"{size:,}: {page}", wait, "ms p95", most=100, note=cpu)
            pages_of_faces = (list(range(60 * n + 1, 60 * n + 61)) for n in range(SAMPLES))
            requests = (("/review/attributes", {"face": faces, "set": "pose=profile"}) for faces in pages_of_faces)
            wait, cpu = server.ask_all(requests)
            bench.report(f"{size:,}: set an attribute on 60 faces", wait, "ms p95", most=50, note=cpu)
        cost = bench.run(library, "set", "score", "a")
        bench.report(f"{size:,}: scoring a set on {size // 20:,} completed photos", cost.seconds, "s")
