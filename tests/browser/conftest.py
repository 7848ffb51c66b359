import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.whole.processes import serving_in_a_thread
from webapp.library.core import settings
from webapp.library.scanning.scanner import Readiness

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="package")
def browser():
    names = (os.environ.get("FACEALBUM_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if not executable:
        pytest.skip("needs Chromium on the PATH, or its path in FACEALBUM_CHROMIUM")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET)


@pytest.fixture
def address(app, library):
    """The app on a real server in this process, so a test can also read the library directly."""
    app.testing = False
    library.state(Readiness).ready = True  # or the first page would start a scan of its own
    settings.put("purpose", "archive")  # or the timeline would begin with that question
    with serving_in_a_thread(app, library) as address:
        yield address


@pytest.fixture
def open_page(browser, address):
    """Makes pages, taking Playwright's context options. A script error or a 500 on any of them fails the test."""
    contexts, faults = [], []

    def open_page(**options):
        contexts.append(
            browser.new_context(**{"base_url": address, "viewport": {"width": 1280, "height": 800}, **options})
        )
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("response", lambda response: response.status == 500 and faults.append(f"500 from {response.url}"))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def no_scan(monkeypatch):
    """For tests of decisions alone, which would each start the scan's worker processes."""
    monkeypatch.setattr("webapp.library.scanning.scan.has_work", lambda **_: False)


@pytest.fixture
def made_up_pictures(app, monkeypatch):
    """Photos without pixels, as in `tests.crowd`, get a picture. A face that cannot be shown cannot be judged."""
    send = app.send_static_file
    monkeypatch.setattr(app, "send_static_file", lambda filename: send(filename.replace("offline", "favicon")))


@pytest.fixture
def page(open_page):
    return open_page()
