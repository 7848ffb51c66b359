import json
import os
import re
import shutil
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.builders import portrait
from tests.support import ROOT
from tests.whole.processes import Visitor, serving

OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation", "--quiet"]


def call(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(command, cwd=cwd, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def copy_of_the_source(target):
    for folder in ("facecore", "webapp", "templates", "static"):
        shutil.copytree(ROOT / folder, target / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / file, target)
    return target


def environment_with_the_dependencies(target):
    """Its .pth file lends this environment's packages, but not the checkout that is installed among them."""
    venv.create(target, symlinks=True)
    next(target.glob("lib/*/site-packages")).joinpath("lent.pth").write_text(sysconfig.get_path("purelib"))
    return target / "bin"


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_command_does_the_main_job(tmp_path, route):
    source, tools = copy_of_the_source(tmp_path / "source"), environment_with_the_dependencies(tmp_path / "venv")
    pip = [tools / "python", "-m", "pip"]
    if route == "wheel":
        call(*pip, "wheel", *OFFLINE, source, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    else:
        if not shutil.which("git"):
            pytest.skip("needs git")
        author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        for step in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Copy"]):
            call("git", *step, cwd=source)
        package = f"git+{source.as_uri()}"
    call(*pip, "install", *OFFLINE, "--ignore-installed", package, cwd=tmp_path)
    shutil.rmtree(source)
    installed = call(tools / "python", "-c", "import webapp; print(webapp.__file__)", cwd=tmp_path)
    assert Path(installed).is_relative_to(tmp_path)

    photos = [portrait(tmp_path / f"photos/{number}.jpg", number) for number in range(3)]
    facealbum = [tools / "facealbum", "--library", "library"]
    call(*facealbum, "add", "photos", cwd=tmp_path)
    call(*facealbum, "export", "coco", "faces.json", cwd=tmp_path)
    (group,) = {
        face["attributes"]["cluster"] for face in json.loads((tmp_path / "faces.json").read_text())["annotations"]
    }
    with serving([*facealbum, "serve"], cwd=tmp_path) as address:
        visitor = Visitor(address)
        visitor.post(f"/people/{group}/name", name="Eileen")
        assert b"Eileen" in visitor.get("/people")
        assert b"htmx" in visitor.get("/static/vendor/htmx.min.js")
    assert sorted(call(*facealbum, "search", "eileen", cwd=tmp_path).splitlines()) == list(map(str, photos))


def test_the_lock_file_holds_exact_versions_and_names_no_source():
    lines = [line for line in (ROOT / "requirements.lock").read_text().splitlines() if not line.startswith("#")]
    assert lines
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==[\w.]+( ; [^/@]+)?", line)] == []
