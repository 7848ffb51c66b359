"""What the heaviest requests cost, and what they cost everybody else."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from threading import Event

from PIL import Image

from benchmarks.api import send_file
from benchmarks.bench import measured
from benchmarks.scale import column, fresh_library, sizes
from benchmarks.server import serving

AT_ONCE = 6  # as many connections as a browser opens


def pictures(bench):
    """Photos just under the limits, and a page of faces whose crops are not in the cache."""
    ground = Image.effect_noise((1000, 750), 40).convert("RGB")
    makers = {
        "RGBA PNG of 119 MP.png": lambda path: (
            ground.convert("RGBA").resize((12600, 9450)).save(path, compress_level=1)
        ),
        "progressive JPEG of 258 MP.jpg": lambda path: ground.resize((18560, 13920)).save(path, progressive=True),
    }
    for name, make in makers.items():
        (folder := bench.work / name.partition(".")[0]).mkdir()
        make(folder / name)
        cost = bench.run(library := folder.with_suffix(".library"), "add", folder)
        bench.report(f"add, one {folder.name}", cost.megabytes, "MB", most=1300, note=f"{cost.seconds:.1f} s")
        _ask_at_once(bench, library, f"six views of that {name.split()[1]}", ["/photos/1/screen.jpg"] * AT_ONCE)

    (folder := bench.work / "crowd").mkdir()
    Image.open(min(bench.photos("events").iterdir())).resize((6000, 4000)).save(folder / "crowd.jpg", quality=92)
    bench.run(library := bench.work / "crowd.library", "add", folder)
    rows = ", ".join(f"(1, {90 * n}, {60 * n}, 50, 60, 'yunet', 1)" for n in range(60))
    column(library, f"INSERT INTO face (photo_id, x, y, width, height, source, doubtful) VALUES {rows}")
    shutil.rmtree(library / "cache")
    crops = [f"/faces/{face}.jpg" for face in column(library, "SELECT id FROM face ORDER BY id DESC LIMIT 60")]
    _ask_at_once(bench, library, "60 uncached crops of a 24 MP photo", crops)


def _ask_at_once(bench, library, what, paths):
    with serving(bench, library) as server, ThreadPoolExecutor(AT_ONCE) as pool:
        before, peak = sum(server.process.cpu_times()[:2]), 0
        asking = [pool.submit(server.ask, path) for path in paths]
        while not all(request.done() for request in asking):
            peak = max(peak, server.process.memory_info().rss)
            time.sleep(0.01)
        assert all(request.result()[1].startswith(b"\xff\xd8") for request in asking)
        note = f"{sum(server.process.cpu_times()[:2]) - before:.1f} CPU s"
        bench.report(what, peak / 1e6, "MB", most=1300, note=note)


def saves(bench):
    """The longest that a save waits behind imports for the whole library, and behind its removal."""
    size = sizes(bench)[-1]
    library, exported = fresh_library(bench, size), bench.work / "everything.json"
    bench.run(library, "export", "coco", exported)
    column(library, "UPDATE face SET person_id = NULL, guess_id = person_id, verdict = NULL WHERE person_id")
    with serving(bench, library) as server:
        with _saving(bench, server, f"{size:,}: the longest save during an import", size):
            bench.run(library, "import", exported)
        with _saving(bench, server, f"{size:,}: the longest save during an upload of proposals", size):
            send_file(server, "/import?proposals=mine", exported.name, exported.read_bytes())
        with _saving(bench, server, f"{size:,}: the longest save while that set changes and goes", size):
            bench.run(library, "set", "threshold", "mine", "0.8")
            bench.run(library, "set", "remove", "mine")
        with _saving(bench, server, f"{size:,}: the longest save during a folder's removal", size):
            server.ask("/folders/1/remove", {})
            server.finish_scan()


def large_tables(bench):
    """CSV files of 25 MB and of just under the limit, nearly all of whose rows name photos that are not there."""
    library, path = fresh_library(bench, sizes(bench)[0]), bench.work / "large.csv"
    bench.run(library, "export", "csv", path)
    header, first, *_ = path.read_text().splitlines(keepends=True)
    for megabytes, padding in ((25, 0), (255, 0), (255, 200)):
        rest = "x" * padding + ".jpg," + first.partition(",")[2]
        with path.open("w") as file:
            file.writelines([header, first])
            file.writelines(f"{number:07}{rest}" for number in range(megabytes * 10**6 // (len(rest) + 7)))
        cost = measured(bench.command(library, "import", path, "--preview"), may_fail=True)
        what = f"a CSV of {megabytes} MB with {'long' if padding else 'short'} names"
        bench.report(what, cost.seconds, "s", most=30, note=f"{cost.megabytes:.0f} MB, {cost.cpu_seconds:.1f} CPU s")
    path.unlink()


@contextmanager
def _saving(bench, server, what, photo):
    finished, waits, started = Event(), [], time.perf_counter()

    def save():
        for action in cycle(("hide", "show")):
            waits.append(server.ask(f"/photos/{action}", {"photo": photo})[0])
            if finished.wait(0.2):
                return

    with ThreadPoolExecutor(1) as beside:
        saving = beside.submit(save)
        try:
            yield
        finally:
            finished.set()
        saving.result()
    bench.report(what, max(waits), "s", most=1, note=f"{len(waits)} saves in {time.perf_counter() - started:.0f} s")
