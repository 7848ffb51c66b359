"""Rewrite requirements.lock. Run it with: python3 manage.py lock

Versions that are already locked stay. Further arguments go to `uv pip compile`, such as --upgrade.
With --wheels it rewrites nothing, and prints the table of systems in docs/installing.md, which takes some minutes.
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOCK = "requirements.lock"
COMPILE = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--quiet"]
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
SYSTEMS = {
    "Linux, x86-64": "x86_64-manylinux_2_28",
    "Linux, Arm": "aarch64-manylinux_2_28",
    "macOS, Apple silicon": "aarch64-apple-darwin",
    "macOS, Intel": "x86_64-apple-darwin",
    "Windows, x86-64": "x86_64-pc-windows-msvc",
    "Windows, Arm": "aarch64-pc-windows-msvc",
}
OLDEST_MACOS = "14.0"


def lock(arguments: list[str]) -> None:
    everywhere = ["--universal", "--python-version", PYTHONS[0], "--all-extras"]
    plain = ["--no-annotate", "--custom-compile-command", "python3 manage.py lock"]
    subprocess.run([*COMPILE, *everywhere, *plain, "--output-file", LOCK, *arguments], cwd=ROOT, check=True)


def obstacle(system: str, python: str, *options: str) -> str | None:
    """The first package that has no wheel for this system, if there is one."""
    command = [*COMPILE, "--only-binary", ":all:", "--python-platform", system, "--python-version", python, *options]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return None
    found = re.search(r"Because\s+(?:all\s+(?:versions\s+)?of:?\s+)?([\w.-]+)", result.stderr)
    if found is None:
        sys.exit(result.stderr)
    return found[1]


def verdict(system: str, python: str) -> str:
    if not (locked := obstacle(system, python, "--constraints", LOCK)):
        return "locked"
    return f"no {missing}" if (missing := obstacle(system, python)) else f"older {locked}"


def print_table() -> None:
    print("| System | " + " | ".join(f"Python {python}" for python in PYTHONS) + " |")
    print("| --- " * (len(PYTHONS) + 1) + "|")
    with ThreadPoolExecutor(len(SYSTEMS) * len(PYTHONS)) as pool:
        rows = {name: pool.map(partial(verdict, system), PYTHONS) for name, system in SYSTEMS.items()}
        for name, verdicts in rows.items():
            print(f"| {name} | " + " | ".join(verdicts) + " |")


if __name__ == "__main__":
    if sys.argv[1:] == ["--wheels"]:
        print_table()
    else:
        lock(sys.argv[1:])
