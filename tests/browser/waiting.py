import time

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
SETTLED = """() => document.readyState === "complete" && !document.documentElement.hasAttribute("data-settling")"""


def run_until(page, condition):
    """Let the page run until something is true outside it."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never came to this state"
        page.wait_for_timeout(50)


def until(page, condition):
    """Wait for a save to make something true of the library."""
    run_until(page, condition)
    expect(page.locator("#saving")).to_have_text("Saved")


def look(page):
    """Take in the page as a person would before deciding: a press that comes sooner is dropped."""
    page.wait_for_function(SETTLED)
    return page


def decide(page, *keys):
    """Press each key after a look at the page."""
    for key in keys:
        look(page).keyboard.press(key)
