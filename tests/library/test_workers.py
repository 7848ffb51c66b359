import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from PIL import Image

from tests.builders import portrait, scan
from tests.inline import Inline
from tests.support import ROOT
from webapp.errors import UserError
from webapp.library.core import processes
from webapp.library.core.processes import LOCAL, CrashError, StalledError
from webapp.library.identities import grouping
from webapp.library.scanning import scanner
from webapp.library.sources import walk
from webapp.models import Face, File, Photo

BUSY_PARENT = """
import time
from webapp.library.core.processes import LOCAL
for batch in LOCAL.run(time.sleep, [0.2] * 1000):
    if batch:
        print("working", flush=True)
"""


@pytest.fixture
def busy_parent():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", BUSY_PARENT], cwd=ROOT, start_new_session=True, **pipes) as parent:
        assert parent.stdout.readline() == "working\n"
        yield parent
        parent.kill()


def test_workers_end_with_a_killed_parent(busy_parent):
    busy_parent.kill()
    busy_parent.communicate(timeout=60)  # returns once no process holds the pipes any more
    assert busy_parent.returncode == -signal.SIGKILL


def test_results_keep_the_order_of_the_jobs():
    outcomes = [pair for batch in LOCAL.run(int, ["3", "x", *"1234567890" * 3]) for pair in batch]
    assert isinstance(outcomes.pop(1)[1], ValueError)
    assert [result for _, result in outcomes] == [3, *map(int, "1234567890" * 3)]


def test_a_job_that_hangs_holds_up_no_other_and_is_given_up(monkeypatch):
    monkeypatch.setattr(processes, "OVERTAKEN_AFTER", 0.3)
    pool = processes.Workers()
    monkeypatch.setattr(pool, "count", lambda: 2)
    list(pool.run(time.sleep, [0.05] * 8))  # starting the processes is not what is being waited for
    outcomes = [pair for batch in pool.run(time.sleep, [0, 1000, *[0] * 40], longest=2) for pair in batch]
    assert outcomes[:-1] == [(0, None)] * 41 and isinstance(outcomes[-1][1], StalledError)
    assert isinstance(pool.outcome(time.sleep, 1000, longest=0.2), StalledError)
    assert isinstance(pool.outcome(os._exit, 1), CrashError)
    assert pool.outcome(int, "7") == 7


@pytest.fixture
def hang_listings_in(monkeypatch):
    """Makes the listing of a folder, and of all in it, hang. Returns the list of those that were tried."""
    scandir, over, tried = os.scandir, threading.Event(), []

    def hang_listings_in(folder):
        def hanging(path):
            if isinstance(path, Path) and path.is_relative_to(folder):
                tried.append(path)
                over.wait()
            return scandir(path)

        monkeypatch.setattr(os, "scandir", hanging)
        return tried

    monkeypatch.setattr(walk, "PATIENCE", 1)
    yield hang_listings_in
    over.set()


@pytest.mark.slow
@pytest.mark.parametrize(("hanging", "online"), [("nas", 1), ("nas/0", 3)])
def test_a_folder_that_hangs_goes_offline_and_holds_up_no_other(library, tmp_path, hang_listings_in, hanging, online):
    for number in range(3):
        portrait(tmp_path / "nas" / str(number) / "a.jpg", number)
    (tmp_path / "disk").mkdir()
    scan(library, tmp_path / "nas", tmp_path / "disk")
    Image.new("RGB", (64, 64)).save(tmp_path / "disk" / "new.jpg")
    tried = hang_listings_in(tmp_path / hanging)
    scan(library)
    assert tried == [tmp_path / hanging] and Photo.select().count() == 4
    assert Photo.select().where(Photo.availability == "online").count() == online


def test_a_drive_that_hangs_during_the_scan_is_not_waited_for_at_each_file(library, tmp_path, hang_listings_in):
    for number in range(5):
        portrait(tmp_path / "nas" / f"{number}.jpg", number)
    portrait(tmp_path / "disk" / "a.jpg", 5)

    def stall(job):
        if job.path.parent.name == "nas":
            hang_listings_in(tmp_path / "nas")
            return StalledError()
        return None

    list((inline := Inline(fail=stall)).steps(library, tmp_path / "nas", tmp_path / "disk"))
    assert [job.path.name for job in inline.jobs if job.path.parent.name == "nas"] == ["0.jpg"]
    assert Photo.select().count() == 1 and not scanner.status()


@pytest.mark.networks
def test_a_network_that_cannot_be_loaded_blames_no_photo(library, tmp_path, monkeypatch):
    blocked = tmp_path / "a file where the cache should be"
    blocked.touch()
    monkeypatch.setenv("XDG_CACHE_HOME", os.fspath(blocked))
    monkeypatch.setattr(LOCAL, "_executor", None)  # new workers, which see that setting
    with pytest.raises(UserError, match="yunet could not be loaded"):
        scan(library, portrait(tmp_path / "photos" / "one.jpg").parent)
    assert [file.state for file in File.select()] == ["new"]


def test_a_command_groups_a_large_library_once_and_with_its_workers_ended(library, tmp_path, monkeypatch):
    workers_meanwhile, group = [], grouping.group_new_faces
    monkeypatch.setattr(grouping, "LARGE_LIBRARY", 0)
    monkeypatch.setattr(grouping, "group_new_faces", lambda it: workers_meanwhile.append(LOCAL._executor) or group(it))
    scan(library, portrait(tmp_path / "photos" / "one.jpg").parent)
    assert workers_meanwhile == [None] and Face.get(Face.live == 1).grouped
