"""The app as real processes, for the tests that install, kill, crowd or trace it."""

import os
import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.cookiejar import CookieJar
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from webapp.server import Server

FULL_STRESS = bool(os.environ.get("FACEALBUM_FULL_STRESS"))


def facealbum(library, *arguments):
    where = ["--library", library.root, "--models", library.given_models]
    return [str(part) for part in (sys.executable, "-m", "webapp", *where, *arguments)]


@contextmanager
def started(command, **options):
    """A process that is killed, with its children, when the block ends."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def serving(command, **options):
    """The address of a `serve` command, on a free port."""
    with started([*command, "--port", "0"], **options) as process:
        yield re.search(r"http://\S+", process.stdout.readline())[0]


@contextmanager
def serving_in_a_thread(app, library):
    """The address of a real server in this process."""
    server = Server(app, "127.0.0.1", 0)
    server.open_door(library)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield server.address
    finally:
        server.stop()
        thread.join()


class Visitor:
    """Keeps its cookies. Any status but success raises."""

    def __init__(self, address):
        self.address = address
        self._opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
        self.get("/sign-in")  # without accounts, the first page lets a local visitor in

    def get(self, path):
        with self._opener.open(self.address + path, timeout=120) as response:
            return response.read()

    def post(self, path, /, **fields):
        """The answer's headers."""
        with self._opener.open(Request(self.address + path, urlencode(fields).encode()), timeout=120) as response:
            assert b"has stopped" not in (body := response.read()), body
            return response.headers

    def finish_scan(self):
        while self.post("/scan")["X-Scan"] != "finished":
            pass
