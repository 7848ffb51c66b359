import time

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


def until(page, condition):
    """Let the page run until something is true of the library."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the library never came to this state"
        page.wait_for_timeout(50)
    expect(page.locator("#saving")).to_have_text("Saved")
