import re

import pytest
from playwright.sync_api import expect

from tests.browser.waiting import PHONE, decide, look, until
from tests.builders import ASTRONAUT_BOX, make_face, photo_on_disk, portrait
from webapp.models import Change, Entry, Face

pytestmark = pytest.mark.usefixtures("no_scan")


@pytest.fixture
def boxes(library, tmp_path):
    """Makes boxes that review shows in the order of their ids."""
    photo = photo_on_disk(portrait(tmp_path / "a.jpg"))
    return lambda count, box=ASTRONAUT_BOX, **columns: [make_face(photo, box, **columns).id for _ in range(count)]


def with_status(status):
    return [face.id for face in Face.select().where(Face.status == status).order_by(Face.id)]


def decided_in_turn():
    """The faces that each entry of the history judged."""
    steps = [step for step in Change.select().order_by(Change.id) if "verdict" in step.columns]
    return [[row[0] for row in step.after] for step in steps]


def shown(page, face_id):
    expect(page.locator(".face-tile").first).to_have_attribute("data-face", str(face_id))


def test_each_enter_takes_one_page(page, boxes):
    ids = boxes(190)
    page.goto("/review")
    decide(page, "Enter")
    shown(page, ids[60])
    until(page, lambda: with_status("confirmed") == ids[:60])

    decide(page, "Enter", "ArrowRight", "ArrowRight", "Space", "Enter")
    shown(page, ids[180])
    until(page, lambda: Entry.select().count() == 3)
    assert decided_in_turn() == [ids[:60], ids[60:120], [ids[120], *ids[122:180]], [ids[121]]]
    expect(page.locator("#states a").first).to_have_text("To do 10")

    page.reload()
    page.keyboard.press("z")
    shown(page, ids[120])
    assert with_status("proposed") == ids[120:]


def test_fifty_quick_decisions_arrive_in_order_and_outlast_a_failed_save(page, boxes):
    ids = boxes(52)
    page.goto("/review")
    page.route("**/review", lambda route: route.abort(), times=1)
    look(page)
    for index in range(50):
        page.keyboard.press("n" if index % 7 == 0 else "y")
    expect(page.locator("#unsaved")).to_contain_text("Not saved")
    assert not Entry.select().exists()
    page.get_by_role("button", name="Retry").click()
    until(page, lambda: Entry.select().count() == 50)
    assert decided_in_turn() == [[face_id] for face_id in ids[:50]]
    assert with_status("rejected") == ids[:50:7]
    expect(page.locator("#unsaved")).to_be_hidden()


def test_mouse_rescues_rejects_a_range_takes_the_look_alikes_and_restores(page, boxes):
    doubtful, faces = boxes(2, (0, 300, 90, 120), doubtful=True), boxes(3)
    flags = boxes(4, (20, 20, 90, 120), score=0.95)
    page.goto("/review?max_score=0.92")

    def tile(face_id):
        return page.locator(f'.face-tile[data-face="{face_id}"]')

    tile(faces[0]).click(button="right")
    expect(page.locator("#peek rect").first).to_have_attribute("x", "177.0")
    decide(page, "Enter")  # only closes the photo, which hid the boxes
    expect(page.locator("#peek")).to_be_hidden()
    tile(doubtful[0]).click()
    expect(page.locator("#decide")).to_contain_text("confirm 4, leave out 1")
    look(page).locator("#decide").dblclick()
    expect(page.get_by_text("Nothing matches these filters")).to_be_visible()
    assert (with_status("confirmed"), with_status("doubtful")) == ([doubtful[0], *faces], [doubtful[1]])

    page.get_by_role("link", name="Clear the filters").click()
    tile(flags[0]).locator("input").focus()
    decide(page, "n")
    page.get_by_role("link", name="Reject 3 look-alikes too?").click()
    tile(flags[3]).click()
    decide(page, "Enter")
    expect(page).to_have_url(re.compile("/review$"))
    assert with_status("rejected") == flags[:3]

    page.get_by_role("link", name="Rejected 3").click()
    tile(flags[2]).click()
    tile(flags[0]).click(modifiers=["Shift"])
    look(page).get_by_role("button", name="restore 3").click()
    expect(page.get_by_text("Nothing here yet")).to_be_visible()
    assert with_status("rejected") == []


def test_boxes_below_the_fold_are_shown_before_a_key_judges_them_and_taps_mark(open_page, boxes):
    ids, page = boxes(60), open_page(**PHONE)
    page.goto("/review")
    decide(page, "Enter")
    page.wait_for_function("() => scrollY > 0")
    assert not Entry.select().exists()
    look(page).locator(".face-tile").last.tap()
    page.locator("#decide").scroll_into_view_if_needed()
    look(page).locator("#decide").tap()
    until(page, lambda: with_status("confirmed") == ids[:-1])
    assert with_status("rejected") == ids[-1:]
