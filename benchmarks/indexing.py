"""Whole-process `add` into an empty library, beside the peers and beside a scan that a browser drives."""

import compileall
import json
import re
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Event

import onnx
from PIL import Image

from benchmarks.bench import ROOT, in_words, measured
from benchmarks.camera_photos import SERIES, busy_scenes, series
from benchmarks.server import browser_page, p95, serving
from webapp.library.engines.registry import NETWORKS

PEERS = Path(__file__).with_name("peers.py")
PAGES = ("/photos", "/people", "/review")
BUSY_SCENES, FAMILY_FACES = 4, (250, 400)  # photos beside the 16 from cameras, and the heights of the faces in each


def peer(bench, name, folder):
    """What a peer's run cost, and its COCO file."""
    found = bench.work / f"{name}-{folder.parent.name}-{folder.name}.json"
    if name == "face_recognition":
        return measured([bench.face_recognition, PEERS, name, folder, found]), found
    networks = bench.models / NETWORKS["yunet"].file_name, opencv_sface(bench)
    return measured([sys.executable, PEERS, name, folder, found, *networks]), found


def opencv_sface(bench):
    """OpenCV refuses the published file, which lists its weights among its inputs."""
    sface = onnx.load(bench.models / NETWORKS["sface"].file_name)
    del sface.graph.input[1:]
    onnx.save(sface, bench.work / "sface.onnx")
    return bench.work / "sface.onnx"


def add(bench, folder, name="library", *options):
    library = bench.work / name
    shutil.rmtree(library, ignore_errors=True)
    return bench.run(library, "add", folder, *options), library


@cache
def scanned_album(bench):
    return add(bench, bench.photos("album"), "album")


def warm_up(bench):
    """The first run on a machine also prepares the two networks, once for all libraries."""
    for package in ("facecore", "webapp"):
        compileall.compile_dir(ROOT / package, quiet=1)  # as installing does
    folder = bench.work / "one"
    folder.mkdir(exist_ok=True)
    Image.new("RGB", (64, 64)).save(folder / "blank.jpg")
    bench.report("add, one blank photo, preparing the networks", add(bench, folder)[0].seconds, "s")
    bench.report("add, one blank photo", add(bench, folder)[0].seconds, "s")


def _rate(bench, what, cost, folder, note):
    count = len(list(folder.iterdir()))
    bench.report(what, count / cost.seconds, "photos/s", note=f"{note}; {1000 * cost.cpu_seconds / count:.0f} CPU ms")


def _beside(bench, what, ours, theirs, least, photos=1):
    """How many times faster we are than a peer that was given one in so many `photos`."""
    by_cpu = f"{photos * theirs.cpu_seconds / ours.cpu_seconds:.2f} times by CPU time"
    bench.report(what, photos * theirs.seconds / ours.seconds, "times", least=least, note=by_cpu)


def camera(bench):
    """Camera JPEGs and busy scenes, without dates and with them: the first pass alone, and the whole scan."""
    copies = 3 if bench.quick else SERIES
    busy = busy_scenes(bench, "busy", BUSY_SCENES, FAMILY_FACES)
    originals = sorted([*bench.photos("camera").iterdir(), *busy.iterdir()])
    for kind, least in (("undated", 2.5), ("dated", 3)):
        folder = series(bench.work / kind, originals, copies, dated=kind == "dated")
        quick, whole = (add(bench, folder, "library", *options)[0] for options in (["--quick"], []))
        for command, cost, name, target in (("add --quick", quick, "opencv", least), ("add", whole, "opencv-half", 2)):
            _rate(
                bench,
                f"{kind}: {command}",
                cost,
                folder,
                re.findall(r"[\d,]+ photos? and [\d,]+ faces", cost.output)[-1],
            )
            _beside(bench, f"{kind}: {command} beside {name}", cost, _camera_peer(bench, name, folder), target)
    bench.report("dated: add, memory of all its processes", whole.megabytes, "MB")
    if bench.face_recognition:
        theirs = _camera_peer(bench, "face_recognition", series(bench.work / "originals", originals, 1))
        _beside(bench, "dated: add --quick beside face_recognition", quick, theirs, 30, copies)
    else:
        print("face_recognition is left out: see --face-recognition.")
    _in_browser(bench, "dated", folder, whole.seconds)


def copies(bench):
    """Many files with one picture: the same bytes, and the same pixels under other tags."""
    content = min(bench.photos("album").iterdir()).read_bytes()
    for kind, endings in (("identical", [b""] * 1000), ("retagged", [b"%d" % number for number in range(1000)])):
        seconds = []
        for count in (100, 1000):
            (folder := bench.work / f"{kind}-{count}").mkdir()
            for number, ending in enumerate(endings[:count]):
                (folder / f"{number}.jpg").write_bytes(content + ending)
            seconds.append(add(bench, folder)[0].cpu_seconds)
        note = f"{seconds[0]:.1f} and {seconds[1]:.1f} CPU s"
        bench.report(f"1,000 {kind} copies, time beside 100", seconds[1] / seconds[0], "times", most=10, note=note)


def _camera_peer(bench, name, folder):
    cost, found = peer(bench, name, folder)
    _rate(bench, f"{folder.name}: {name}", cost, folder, f"{len(json.loads(found.read_text())['annotations']):,} faces")
    return cost


def album(bench):
    """Small photos with two faces each."""
    folder = bench.photos("album")
    cost, library = scanned_album(bench)
    _rate(bench, "album: add", cost, folder, in_words(bench.score_library("album", library)))
    their_cost, found = peer(bench, "opencv", folder)
    _rate(bench, "album: opencv", their_cost, folder, f"recall {bench.score('album', found)['recall']:.3g}")
    _beside(bench, "album: add beside opencv", cost, their_cost, 1.5)


def _in_browser(bench, name, folder, add_seconds):
    """From starting the server to the end of the scan, with the timeline open and other pages asked for meanwhile."""
    library, finished, waits = bench.work / f"{name}-in-browser", Event(), []

    def browse(server):
        while not finished.wait(0.7):
            waits.append(server.ask(PAGES[len(waits) % len(PAGES)])[0])

    with browser_page() as page, ThreadPoolExecutor() as beside:
        started = time.perf_counter()
        with serving(bench, library, folder) as server:
            browsing = beside.submit(browse, server)
            try:
                with page.expect_response(lambda reply: reply.headers.get("x-scan") == "finished", timeout=600_000):
                    page.goto(f"{server.address}/photos")
                seconds = time.perf_counter() - started
            finally:
                finished.set()
            browsing.result()
    bench.report(f"{name}: scan in the browser, time beside add", seconds / add_seconds, "times", most=1.2)
    bench.report(f"{name}: pages during that scan, p95", p95(waits), "ms")
