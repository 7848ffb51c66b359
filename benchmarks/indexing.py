"""Whole-process `add` into an empty library, beside the peers and beside a scan that a browser drives."""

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
from PIL import ExifTags, Image

from benchmarks.bench import in_words, measured
from benchmarks.server import browser_page, p95, serving
from webapp.library.engines.registry import NETWORKS

PEERS = Path(__file__).with_name("peers.py")
COPIES, QUICK_COPIES = 30, 3  # of each of the 16 camera photos
PAGES = ("/photos", "/people", "/review")


def camera_copies(bench, copies):
    """Copies of the camera photos whose pixels and times differ, so that each counts as a photo of its own.

    One step of the quantisation table is changed, which alters pixels and keeps each camera's own coding and file size.
    """
    folder = bench.work / f"camera-{copies}"
    if not folder.exists():
        folder.mkdir()
        for original in bench.photos("camera").iterdir():
            content = bytearray(original.read_bytes())
            at = _first_table(content) + 1
            for copy in range(copies):
                changed = content.copy()
                changed[at + copy % 60] = content[at + copy % 60] % 250 + 1 + copy // 60
                (folder / f"{copy:02} {original.name}").write_bytes(_taken_at(copy, changed))
    return folder


def _taken_at(second, jpeg):
    when = f"2020:06:01 12:{second // 60:02}:{second % 60:02}"
    dated, count = re.subn(rb"\d{4}:\d\d:\d\d \d\d:\d\d:\d\d", when.encode(), jpeg)
    if count:
        return dated
    exif = Image.Exif()
    exif[ExifTags.Base.DateTime] = when
    return jpeg[:2] + b"\xff\xe1" + (len(exif.tobytes()) + 2).to_bytes(2) + exif.tobytes() + jpeg[2:]


def _first_table(jpeg):
    """Where the main picture's first quantisation table starts. Segments are skipped whole: EXIF holds a JPEG too."""
    at = 2
    while jpeg[at + 1] != 0xDB:
        at += 2 + int.from_bytes(jpeg[at + 2 : at + 4])
    return at + 5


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
    """Camera JPEGs of 8 to 24 megapixels: the first pass alone, and the whole scan."""
    copies = QUICK_COPIES if bench.quick else COPIES
    folder, costs = camera_copies(bench, copies), {}
    for command, name, least in (("add --quick", "opencv", 2.5), ("add", "opencv-half", 2)):
        cost = costs[command] = add(bench, folder, "library", *command.split()[1:])[0]
        _rate(bench, f"camera: {command}", cost, folder, re.findall(r"[\d,]+ faces", cost.output)[-1])
        _beside(bench, f"camera: {command} beside {name}", cost, _camera_peer(bench, name, folder), least)
    bench.report("camera: add, memory of all its processes", costs["add"].megabytes, "MB")
    if bench.face_recognition:
        theirs = _camera_peer(bench, "face_recognition", bench.photos("camera"))
        _beside(bench, "camera: add --quick beside face_recognition", costs["add --quick"], theirs, 30, copies)
    else:
        print("face_recognition is left out: see --face-recognition.")
    _in_browser(bench, "camera", folder, costs["add"].seconds)


def _camera_peer(bench, name, folder):
    cost, found = peer(bench, name, folder)
    _rate(bench, f"camera: {name}", cost, folder, f"{len(json.loads(found.read_text())['annotations']):,} faces")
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
