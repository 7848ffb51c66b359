import os
import shutil

import pytest

from tests.support import MODELS
from webapp.app import create_app
from webapp.library.accounts import local_token
from webapp.library.core import history
from webapp.library.core.store import open_library


@pytest.fixture(scope="session", autouse=True)
def _nothing_of_the_users(tmp_path_factory):
    """No test may download, or touch the user's own library or cache."""
    home = tmp_path_factory.mktemp("home")
    (home / "no-models").mkdir()
    os.environ |= {
        "FACEALBUM_LIBRARY": str(home / "library"),
        "FACEALBUM_MODELS": str(home / "no-models"),
        "XDG_CACHE_HOME": str(home / "cache"),
    }


def pytest_addoption(parser):
    parser.addoption("--networks", action="store_true", help="Run on the two networks, as most users do.")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that start browsers or whole programs are slow. Only the main job is always run."""
    for item in items:
        if item.path.parent.name in ("browser", "whole") and not item.get_closest_marker("main_job"):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Copying one is much quicker than running the migrations for each test."""
    library = open_library(tmp_path_factory.mktemp("empty"))
    library.close()
    return library.database


@pytest.fixture
def library(request, tmp_path, empty_database):
    """An empty library on the built-in methods, or on the two networks for a test marked `networks`."""
    is_marked = request.node.get_closest_marker
    on_networks = is_marked("networks") or (request.config.getoption("networks") and not is_marked("built_in"))
    models = MODELS if on_networks else tmp_path / "no-models"
    if on_networks and not MODELS.is_dir():
        pytest.skip(f"needs the YuNet and SFace files in {MODELS}")
    (tmp_path / "library").mkdir()
    shutil.copy(empty_database, tmp_path / "library")
    history.act_as(history.Actor())
    yield (library := open_library(tmp_path / "library", models))
    library.close()


@pytest.fixture
def app(library):
    app = create_app(library)
    app.testing = True
    return app


@pytest.fixture
def client(app, library):
    """A browser on this machine, which has been let in."""
    client = app.test_client()
    client.set_cookie(app.config["SESSION_COOKIE_NAME"], local_token.get(library))
    return client


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Where everything that the tests need is there, as in CI, a skip hides a fault."""
    report = yield
    if report.skipped and os.environ.get("FACEALBUM_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"Skipped, which is not allowed here: {report.longrepr}"
    return report
