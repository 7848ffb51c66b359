import time
from contextlib import contextmanager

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


@contextmanager
def held_back(page, pattern):
    """The next request to such an address, which the block must cause, gets through only when the block ends."""
    routes = []
    page.route(pattern, lambda route: routes.append(route), times=1)
    yield
    run_until(page, lambda: routes)
    routes[0].continue_()


def rush(page, *keys, apart=0.15):
    """Presses that bear times this many seconds apart, however slowly this machine delivers them."""
    keyboard, start = page.context.new_cdp_session(page), time.time()
    for count, key in enumerate(keys):
        event = {"key": key, "windowsVirtualKeyCode": 13 if key == "Enter" else 0, "timestamp": start + apart * count}
        page.wait_for_timeout(max(0, event["timestamp"] - time.time()) * 1000)
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyDown", "text": key.replace("Enter", "\r"), **event})
        keyboard.send("Input.dispatchKeyEvent", {"type": "keyUp", **event})
