#!/usr/bin/env python3
"""Face Album in a clone: the `facealbum` command, plus `test`. On first use it installs itself into .venv."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(target: str, stamp: Path) -> None:
    """Install once, and again whenever the dependencies change."""
    wanted = (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {VENV}; this takes a minute or two.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = (
        [os.environ["UV"], "pip", "install", "--compile-bytecode", "--python", str(PYTHON)]
        if "UV" in os.environ
        else [str(PYTHON), "-m", "pip", "install"]
    )
    if "UV" not in os.environ:
        subprocess.run([PYTHON, "-m", "ensurepip"], stdout=subprocess.DEVNULL, check=False)  # uv's .venv has no pip
    if subprocess.run([*pip, "--quiet", "--editable", target], cwd=ROOT, stdout=sys.stderr, check=False).returncode:
        sys.exit("The installation failed; see above.")
    stamp.write_bytes(wanted)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Face Album needs Python 3.11 or newer.")
    if sys.argv[1:2] == ["test"]:
        install(".[test]", VENV / "installed-for-tests")
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", *(sys.argv[2:] or ["-n", "auto"])]
    else:
        install(".", VENV / "installed")
        command = [str(PYTHON), "-P", "-m", "webapp", *sys.argv[1:]]
    if os.name == "nt":  # where exec would hand the terminal back at once
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)
