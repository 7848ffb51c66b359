import os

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


@pytest.fixture
def library(request, tmp_path):
    """An empty library on the built-in methods, or on the two networks for a test marked `networks`."""
    models = MODELS if request.node.get_closest_marker("networks") else tmp_path / "no-models"
    if models == MODELS and not MODELS.is_dir():
        pytest.skip(f"needs the YuNet and SFace files in {MODELS}")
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
