"""What every part of the benchmark uses: the folders, running and timing processes, scoring, and the printed rows."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil

ROOT = Path(__file__).parent.parent


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float  # children included
    megabytes: float  # the most that the process and its children held at once
    output: str


@dataclass(eq=False)
class Bench:
    shared: Path
    work: Path
    quick: bool
    face_recognition: str | None  # a Python that has it
    sizes: tuple = ()  # of the generated libraries, if not the usual ones
    rows: list = field(default_factory=list)

    @property
    def models(self):
        return self.shared / "models"

    def photos(self, name):
        return self.shared / "data" / name / "photos"

    def truth(self, name):
        """Of a set that the benchmark has made, or else of a shared one."""
        made = self.work / name / "truth.json"
        return made if made.exists() else self.shared / "data" / name / "truth.json"

    def command(self, library, *arguments):
        return [sys.executable, "-m", "webapp", "--library", library, "--models", self.models, *arguments]

    def run(self, library, *arguments):
        """Run a `facealbum` command in a process of its own."""
        return measured(self.command(library, *arguments))

    def score(self, name, found):
        scorer = self.shared / "tools" / "score.py"
        return json.loads(subprocess.check_output([sys.executable, scorer, self.truth(name), found]))

    def score_library(self, name, library):
        found = library.with_suffix(".json")
        self.run(library, "export", "coco", found)
        return self.score(name, found)

    def report(self, what, value, unit="", *, least=None, most=None, note=""):
        """Print a figure, and say if it misses its target."""
        met = (least is None or value >= least) and (most is None or value <= most)
        target = f">= {least}" if least is not None else f"<= {most}" if most is not None else ""
        self.rows.append({"what": what, "value": value, "unit": unit, "target": target, "met": bool(met), "note": note})
        figure = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
        print(f"{what:<58}{figure:>8} {unit:<9}{target:<9}{'' if met else 'MISSED '}{note}".rstrip(), flush=True)


def measured(command, may_fail=False):
    """Run a command to its end."""
    peak, started = 0, time.perf_counter()
    process = psutil.Popen(list(map(str, command)), cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    before = os.times()
    while True:
        try:
            output, errors = process.communicate(timeout=0.2)
            break
        except subprocess.TimeoutExpired:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
    seconds, after = time.perf_counter() - started, os.times()
    if process.returncode and not may_fail:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{errors}")
    cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(seconds, cpu_seconds, peak / 1e6, output)


def in_words(scores):
    names = {"recall": "recall", "false_per_photo": "false per photo", "fixes": "fixes", "bcubed_f": "BCubed F"}
    return ", ".join(f"{name} {scores[key]:.3g}" for key, name in names.items() if key in scores)
