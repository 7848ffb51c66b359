"""A real server in its own process, and timed requests to it."""

import re
import shutil
import statistics
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import psutil

from benchmarks.bench import ROOT


@dataclass
class Server:
    address: str
    token: str
    process: psutil.Process
    start_seconds: float = 0.0
    clock: int | None = None  # of the history, when the page that sends the requests was drawn

    @property
    def headers(self):
        page = {} if self.clock is None else {"X-Page": "benchmark", "X-Seen": str(self.clock)}
        return {"Sec-Fetch-Site": "same-origin", "Authorization": f"Bearer {self.token}", **page}

    def ask(self, path, form=None, *, body=None, content_type=None, fragment=False):
        """GET, or POST a form or a body. Returns the seconds until the whole answer is there, and its bytes."""
        headers = self.headers
        if form is not None:
            body, headers["HX-Request"] = urlencode(form, doseq=True).encode(), "true"
        if fragment:
            headers |= {"HX-Request": "true", "HX-Request-Type": "partial"}
        if content_type:
            headers["Content-Type"] = content_type
        started = time.perf_counter()
        with urlopen(Request(self.address + path, body, headers), timeout=600) as response:
            answer = response.read()
        return time.perf_counter() - started, answer

    def ask_all(self, requests):
        """The 95th percentile in milliseconds, and a note of the server's own time, which a busy machine blurs less."""
        before = sum(self.process.cpu_times()[:2])
        waits = [self.ask(*request)[0] for request in requests]
        return p95(waits), f"{1000 * (sum(self.process.cpu_times()[:2]) - before) / len(waits):.0f} CPU ms"

    def finish_scan(self):
        """Ask for slices, as an open page does. Returns the seconds that each took."""
        slices = []
        while True:
            started = time.perf_counter()
            with urlopen(Request(f"{self.address}/scan", b"", self.headers)) as response:
                slices.append(time.perf_counter() - started)
                if response.headers["X-Scan"] == "stopped":
                    raise RuntimeError(response.read().decode())
                if response.headers["X-Scan"] == "finished":
                    return slices


@contextmanager
def serving(bench, library, *folders):
    started = time.perf_counter()
    command = bench.command(library, "serve", *folders, "--port", "0", "--no-open")
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://[\d.:]+", process.stdout.readline())[0]
            token = process.stdout.readline().rpartition("=")[2].strip()
            server = Server(address, token, psutil.Process(process.pid))
            server.ask("/")
            server.start_seconds = time.perf_counter() - started
            yield server
        finally:
            process.terminate()


@contextmanager
def browser_page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        yield browser.new_page(viewport={"width": 1280, "height": 800})


def p95(seconds):
    """In milliseconds."""
    return 1000 * statistics.quantiles(seconds, n=20, method="inclusive")[-1]
