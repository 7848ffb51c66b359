import re

import pytest
from playwright.sync_api import expect

from tests.browser.waiting import PHONE, decide, held_back, look, rush, until
from tests.builders import make_face, make_photo
from webapp.library.annotating import review
from webapp.models import Entry, Face, Photo

pytestmark = pytest.mark.usefixtures("library", "no_scan", "made_up_pictures")

POINTS = [[110, 120], [150, 120], [130, 145]]


@pytest.fixture
def photos(library):
    """Three photos with a face each, in the order of the timeline."""
    return [make_face(make_photo(), points=POINTS).photo for _ in range(3)][::-1]


def completed():
    return list(Photo.select().where(Photo.complete == 1))


def showing(page, photo):
    expect(page.locator("#picture")).to_have_attribute("data-id", str(photo.id))


def test_enter_completes_only_the_photo_that_was_seen_and_undo_returns_to_it(page, photos):
    first, second, third = photos
    page.route(f"**/photos/{third.id}/screen.jpg*", lambda route: route.abort())
    page.goto(f"/photos/{first.id}?edit=1")
    decide(page, "n", "B", "o")
    rush(look(page), "Enter", "Enter")
    until(page, lambda: Entry.select().exists())
    assert completed() == []

    rush(look(page), *["Enter"] * 5)
    showing(page, second)
    until(page, completed)
    assert completed() == [first]

    page.route("**/complete", lambda route: route.fulfill(status=422, body="Refused."), times=1)
    decide(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("Refused.")
    look(page)
    showing(page, second)
    decide(page, "Enter")
    showing(page, third)
    decide(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("could not be loaded")
    assert set(completed()) == {first, second}

    for key, photo in (("z", second), ("z", first), ("Shift+z", first), ("Shift+z", second)):
        decide(page, key)
        expect(page).to_have_url(re.compile(rf"/photos/{photo.id}\?.*edit=1"))


@pytest.mark.parametrize(("opener", "text"), [("n", "Suzanne"), ("t", "June 1983")])
def test_what_is_typed_before_the_next_photo_is_there_runs_no_shortcuts(page, photos, opener, text):
    first, second, _ = photos
    with held_back(page, f"**/photos/{second.id}/screen.jpg*"):
        page.goto(f"/photos/{first.id}?edit=1", wait_until="commit")
        decide(page, "Enter")
        until(page, completed)
        rush(page, opener, *text, "Enter", apart=0.05)
        expect(page.locator("#toast")).to_contain_text("not ready for what you typed")
    showing(look(page), second)
    assert [(entry.label, entry.state) for entry in Entry.select()] == [("Completed a photo", "done")]
    expect(page.locator("dialog[open]")).to_have_count(0)


def test_a_retried_face_keeps_its_nudges_and_undo_takes_back_a_click_first(page, photos):
    doubtful = make_face(photos[0], (400, 200, 150, 200), doubtful=True)
    page.goto(f"/photos/{photos[0].id}?edit=1")
    box = page.locator(f'#faces [data-face="{doubtful.id}"] rect').first.bounding_box()
    expect(page.locator("#details")).to_contain_text("This rejects 1 dotted box")

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route("**/faces", lose_the_answer, times=1)
    decide(page, "b")
    expect(page.locator("#unsaved")).to_be_visible()
    drawn = Face.get(Face.source == "drawn")
    for _ in range(5):
        page.keyboard.down("ArrowRight")
    page.keyboard.up("ArrowRight")
    page.get_by_role("button", name="Retry").click()
    until(page, lambda: Face.get_by_id(drawn.id).x == pytest.approx(drawn.x + 5, abs=0.02))
    assert [entry.label for entry in Entry.select().order_by(Entry.id)] == ["Marked a face", "Moved a box"]

    for across in (0.3, 0.7):
        look(page).mouse.click(box["x"] + across * box["width"], box["y"] + box["height"] / 2)
    decide(page, "z")
    expect(page.locator("#stage")).to_have_attribute("data-clicks", "1")
    page.get_by_role("button", name="Take back").click()
    expect(page.locator("#stage")).to_have_attribute("data-clicks", "0")
    assert not Entry.select().where(Entry.state == "undone").exists()


def test_on_a_phone_the_selected_faces_actions_and_undo_are_within_reach(open_page):
    photo, page = make_photo(), open_page(**PHONE)
    faces = [make_face(photo, (20 + 100 * (n // 4), 20 + 110 * (n % 4), 80, 90), points=POINTS).id for n in range(24)]
    review.confirm(faces)
    page.goto(f"/photos/{photo.id}?edit=1")

    def tap(locator):
        """Where it is, without scrolling and whatever lies on top."""
        box = look(page) and locator.bounding_box()
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    tap(page.locator(f'#faces [data-face="{faces[-1]}"] rect').first)
    tap(page.get_by_role("button", name="Not a face"))
    expect(page.locator("#toast")).to_contain_text("Rejected 1 box")
    tap(page.locator("header [data-undo]"))
    expect(page.locator("#toast")).to_contain_text("Undone")
    assert Face.get_by_id(faces[-1]).status == "confirmed"
