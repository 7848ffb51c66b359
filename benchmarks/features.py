"""Every other long operation, through the page and the command, on the generated libraries."""

import time

from benchmarks.scale import column, fresh_library, sizes
from benchmarks.server import serving

LAB_PAGES = ("/lab", "/lab/window", "/lab/faceness", "/lab/evaluation", "/lab/versions", "/lab/grouping")
COMPLETED = 100


def labels(bench):
    """Export, import, and the undoing of large changes."""
    for size in sizes(bench):
        library, exported = fresh_library(bench, size), bench.work / f"labels-{size}.json"
        commands = {
            "export coco": ("export", "coco", exported),
            "export csv": ("export", "csv", exported.with_suffix(".csv")),
            "export dlib": ("export", "dlib", exported.with_suffix(".xml")),
            "export voc": ("export", "voc", exported.with_suffix(".voc.zip")),
            "export yolo": ("export", "yolo", exported.with_suffix(".yolo.zip")),
            "export crops of one guest": (
                "export",
                "crops",
                exported.with_suffix(".crops.zip"),
                "--search",
                "person:9",
            ),
            "search": ("search", "person:1"),
            "backup": ("backup", exported.with_suffix(".zip")),
            "restore": ("restore", exported.with_suffix(".zip")),
        }
        for name, arguments in commands.items():
            cost = bench.run(library, *arguments)
            bench.report(f"{size:,}: {name}, command", cost.seconds, "s", note=f"{cost.megabytes:.0f} MB")
        column(library, "UPDATE face SET person_id = NULL, guess_id = person_id, verdict = NULL WHERE person_id")
        cost = bench.run(library, "import", exported)
        bench.report(f"{size:,}: import coco, command", cost.seconds, "s", note=f"{cost.megabytes:.0f} MB")
        with serving(bench, library) as server:
            steps = {
                "undo of that import": lambda: server.ask("/history/undo", {}),
                "import coco, upload and preview": lambda: _upload(server, exported),  # noqa: B023
                "export coco, page": lambda: server.ask("/labels/export?format=coco"),
                "zip of one guest's photos": lambda: server.ask("/download/originals.zip?all=1&q=person:9"),
                "merging two regulars": lambda: server.ask("/people/merge", {"person": [1, 2], "into": 1}),
                "undo of that merge": lambda: server.ask("/history/undo", {}),
            }
            for name, step in steps.items():
                bench.report(f"{size:,}: {name}", step()[0], "s")


def _upload(server, file):
    head = f'--part\r\nContent-Disposition: form-data; name="files"; filename="{file.name}"\r\n\r\n'.encode()
    body = head + file.read_bytes() + b"\r\n--part--\r\n"
    return server.ask("/labels", body=body, content_type="multipart/form-data; boundary=part")


def training(bench):
    """Training, and the Lab's pages on what was trained."""
    for size in sizes(bench):
        library = fresh_library(bench, size)
        column(library, f"UPDATE face SET verdict = 'confirmed' WHERE live AND photo_id <= {COMPLETED}")
        column(library, f"UPDATE photo SET complete = 1 WHERE id <= {COMPLETED}")
        cost = bench.run(library, "train", "window")
        bench.report(f"{size:,}: train window, command", cost.seconds, "s", note=f"{cost.megabytes:.0f} MB")
        with serving(bench, library) as server:
            seconds, reports = server.ask("/train/faceness", {})
            if b'"done"' not in reports.splitlines()[-1]:
                raise RuntimeError(reports.splitlines()[-1].decode())
            bench.report(f"{size:,}: train faceness, page", seconds, "s")
            for page in LAB_PAGES:
                first = _exhibit(server, page)
                bench.report(f"{size:,}: {page}, worked out", first, "s", note=f"again {_exhibit(server, page):.2f} s")


def _exhibit(server, page):
    """The seconds until a Lab page's results stand: it asks again while they are being worked out."""
    started = time.perf_counter()
    while b"<progress" in server.ask(page, fragment=True)[1]:
        pass
    return time.perf_counter() - started
