#!/usr/bin/env python3
# With this block, `uv run manage.py` leaves installing to this script, and so to the lock file.
# /// script
# requires-python = ">=3.11"
# ///
"""Face Album in a clone: the `facealbum` command, plus `test` and `lock`. It installs itself into .venv."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LOCK = "requirements.lock"


def pip_install(*arguments: str) -> bool:
    if not PYTHON.exists():
        venv.create(VENV, symlinks=os.name != "nt")
    if "UV" in os.environ:
        pip = [os.environ["UV"], "pip", "install", "--compile-bytecode", "--python", str(PYTHON)]
    else:
        pip = [str(PYTHON), "-m", "pip", "install"]
        if subprocess.run([PYTHON, "-m", "ensurepip"], stdout=subprocess.DEVNULL, check=False).returncode:
            sys.exit("This Python has no pip. On Debian and Ubuntu, install the package python3-venv.")
    return not subprocess.run([*pip, "--quiet", *arguments], cwd=ROOT, stdout=sys.stderr, check=False).returncode


def install(target: str, stamp: Path) -> None:
    """Install the locked versions once, and again whenever they or the dependencies change."""
    wanted = (ROOT / "pyproject.toml").read_bytes() + (ROOT / LOCK).read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {VENV}; this takes a minute or two.", file=sys.stderr)
    from_wheels = ["--only-binary", ":all:", "--editable", target]
    if not pip_install("--constraint", LOCK, *from_wheels):
        # Some projects have stopped making wheels for older systems, such as Intel Macs.
        print("The tested versions could not be installed. Trying the newest that fit this system.", file=sys.stderr)
        if not pip_install(*from_wheels):
            sys.exit("The installation failed; see above, and docs/installing.md.")
    # pip compiles only what it copies, and many containers forbid Python to keep what it compiles at each start.
    subprocess.run([PYTHON, "-m", "compileall", "-q", "facecore", "webapp"], cwd=ROOT, stdout=sys.stderr, check=False)
    stamp.write_bytes(wanted)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Face Album needs Python 3.11 or newer.")
    if sys.argv[1:2] == ["test"]:
        install(".[test]", VENV / "installed-for-tests")
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", *(sys.argv[2:] or ["-n", "auto", "-m", "not slow"])]
    elif sys.argv[1:2] == ["lock"]:
        if not pip_install("uv"):
            sys.exit("uv could not be installed; see above.")
        command = [str(PYTHON), str(ROOT / "scripts/lock.py"), *sys.argv[2:]]
    else:
        install(".", VENV / "installed")
        command = [str(PYTHON), "-P", "-m", "webapp", *sys.argv[1:]]
    if os.name == "nt":  # where exec would hand the terminal back at once
        sys.exit(subprocess.call(command))
    os.execv(PYTHON, command)
