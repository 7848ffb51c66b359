import json
import socket
import subprocess
import sys
import time
from math import inf

import pytest
from distributed import Client

from tests.builders import astronaut, portrait, run, scan, snapshot
from tests.clips import scene, write_clip, write_dng
from webapp.database import db
from webapp.errors import UserError
from webapp.library.core import processes
from webapp.library.core.store import open_library
from webapp.library.engines import methods
from webapp.library.scanning import cluster, scanner
from webapp.library.sources import folders
from webapp.models import Embedding, Face, File, Photo

PHOTOS = 20
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def dask(tmp_path):
    """A scheduler and two workers on loopback: the address, and the three processes."""
    processes, note = [], tmp_path / "scheduler.json"

    def start(program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *LOOPBACK, *map(str, arguments)]
        processes.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", 0, "--scheduler-file", note)
        while not (note.exists() and note.read_text().endswith("}")):
            assert processes[0].poll() is None
            time.sleep(0.05)
        address = json.loads(note.read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path)
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def photos(tmp_path):
    for number in range(PHOTOS):
        portrait(tmp_path / "photos" / f"{number:02}.jpg", number)
    (tmp_path / "photos" / "broken.jpg").write_bytes(b"\xff\xd8 and no more")
    write_clip(tmp_path / "photos" / "clip.mp4", [scene()] * 8 + [scene(0)] * 6 + [scene()] * 50, 2)
    large = astronaut().resize((1200, 1200))  # which gets the closer pass
    large.point(lambda value: value * 0.9).save(tmp_path / "photos" / "pair.jpg")
    write_dng(tmp_path / "photos" / "pair.dng", large, large)
    return tmp_path / "photos"


def contents():
    Photo.update(added_at=None).execute()
    return snapshot(), list(Embedding.select().tuples()), list(File.select().tuples())


def scan_and_kill(library, photos, address, victim):
    folders.add(library, photos)
    methods.get_ready(library)
    with cluster.connected(library, address) as remote:
        for _ in scanner.run(library, remote):
            if victim.poll() is None and 0 < Photo.select().count() < PHOTOS:
                victim.kill()
                victim.wait()


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_builds_the_same_library(library, photos, dask, tmp_path, monkeypatch):
    address, (_, first_worker, _) = dask
    monkeypatch.setattr(processes, "BATCH_SECONDS", 0.02)
    monkeypatch.setattr(processes, "OVERTAKEN_AFTER", inf)  # or a busy machine would store the photos in another order
    scan_and_kill(library, photos, address, first_worker)
    assert first_worker.poll() is not None
    assert Embedding.select().count() >= PHOTOS
    assert Face.get(Face.moment >= 0, Face.live == 1).since == 4 and File.get(~File.holds_main())
    assert not scanner.status()
    from_cluster = contents()

    portrait(photos / "late.jpg", PHOTOS)
    told = run(library, "add", "--cluster", address).output
    assert f"{PHOTOS + 2} photos, 1 video, 1 paired file, 1 unreadable" in told
    (photos / "late.jpg").unlink()

    db.close()
    scan(open_library(tmp_path / "local", library.given_models), photos)
    assert contents() == from_cluster


@pytest.mark.slow
def test_losing_the_scheduler_blames_no_photo_and_the_scan_resumes(library, photos, dask, monkeypatch):
    address, (scheduler, _, _) = dask
    monkeypatch.setattr(processes, "BATCH_SECONDS", 0.02)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)
    with pytest.raises(UserError, match="connection to the cluster was lost"):
        scan_and_kill(library, photos, address, scheduler)
    assert not File.select().where(File.state == "unreadable").exists()
    scan(library)
    assert Photo.select().count() == PHOTOS + 2


@pytest.mark.slow
def test_a_job_that_hangs_on_a_worker_is_done_here(library, dask):
    def hangs_on_a_worker(number):
        time.sleep(1000 * (not number and "dask_worker" in sys.argv[0]))
        return number

    with cluster.connected(library, dask[0]) as remote:
        outcomes = [pair for batch in remote.run(hangs_on_a_worker, [0, 1], longest=5) for pair in batch]
    assert sorted(outcomes) == [(0, 0), (1, 1)]


def test_a_scheduler_that_is_not_there_is_named(library, photos, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = run(library, "add", photos, "--cluster", address)
    assert result.exit_code == 1
    assert f"Cannot reach a Dask scheduler at {address}" in result.output
