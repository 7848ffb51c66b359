import os
import re
import shutil
import subprocess

import pytest

from tests.builders import portrait
from tests.whole.processes import Visitor, facealbum, serving


@pytest.mark.networks
@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace, which also sees what native libraries do")
def test_a_whole_run_opens_no_outbound_connection(library, tmp_path):
    for number in range(3):
        portrait(tmp_path / f"photos/{number}.jpg", number)
    log = tmp_path / "calls"
    traced = ["strace", "--seccomp-bpf", "-f", "-A", "-o", log, "-e", "trace=bind,connect,sendto,sendmsg,sendmmsg"]
    # Importing the app in this process has set opt-outs that a user's shell would not have.
    environment = {key: value for key, value in os.environ.items() if "TELEMETRY" not in key}
    subprocess.run([*traced, *facealbum(library, "add", tmp_path / "photos")], env=environment, check=True)

    portrait(tmp_path / "photos/later.jpg", 9)
    without_models = facealbum(library, "serve")
    del without_models[5:7]  # so downloads are allowed, but the library has its own copies by now
    del environment["FACEALBUM_MODELS"]
    with serving([*traced, *without_models], env=environment) as address:
        visitor = Visitor(address)
        visitor.finish_scan()
        visitor.post("/people/1/name", name="Eileen")
        visitor.post("/photos/1/redetect", detector="yunet")
        pages = [visitor.get(path) for path in ("/photos", "/photos/1", "/people", "/review", "/search?q=Eileen")]
    assert b"4 photos" in pages[-1]
    assert not any(re.search(rb'(src|<link[^>]*href)="(https?:)?//', page) for page in pages)

    internet = [line for line in log.read_text().splitlines() if "sa_family=AF_INET" in line]
    assert any("bind(" in line for line in internet)  # the trace does see sockets
    assert [line for line in internet if "bind(" not in line] == []
