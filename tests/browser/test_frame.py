"""What surrounds every page: the rail, and messages."""

from playwright.sync_api import expect

from tests.builders import make_photo
from webapp.library.core import settings


def test_the_purpose_is_asked_once_and_decides_what_is_in_front(page):
    settings.put("purpose", None)
    make_photo()
    page.goto("/photos")
    review = page.locator("#rail").get_by_role("link", name="Review")
    expect(review).to_be_hidden()
    page.get_by_role("button", name="Building a data set").click()
    expect(review).to_be_visible()
    expect(page.get_by_text("What is this library for?")).to_be_hidden()
    page.goto("/settings")
    page.get_by_role("button", name="Naming an archive").click()
    expect(review).to_be_hidden()
    page.locator("#rail").get_by_text("Advanced").click()
    expect(review).to_be_visible()


def test_a_refusal_shows_in_front_of_the_dialog(page, no_scan):
    page.goto(f"/photos/{make_photo().id}")
    page.evaluate("document.getElementById('date-dialog').showModal()")
    page.locator("#date-form [name=date]").fill("some day")
    page.keyboard.press("Enter")
    page.locator("#toast.error").click()  # which fails if anything covers it
    page.locator("#date-form [name=date]").fill("1983")
    page.keyboard.press("Enter")
    expect(page.locator("body > #messages")).to_contain_text("Undo")
