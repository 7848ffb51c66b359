"""Confirming guesses, birth dates, and splitting by sight and by date."""

from datetime import datetime

import pytest
from playwright.sync_api import expect

from tests.browser.waiting import PHONE, decide, look
from tests.crowd import add_faces, crowd, group, group_of
from webapp.library.catalog import additions
from webapp.library.engines import methods
from webapp.library.identities import merging, naming
from webapp.models import Face, Person


@pytest.fixture(autouse=True)
def _described_by_the_model_in_use(library, made_up_pictures):
    methods.apply(library)


def named(faces, name):
    return naming.name_group(group_of(*faces), naming.Who(name=name), seen=faces).id


def test_the_summary_of_a_scan_leads_to_its_guesses_which_take_one_key(library, page):
    ann, bob = (named(faces, name) for faces, name in zip(crowd(library, 8, 6), ("Ann", "Bob"), strict=True))
    additions.note_end_of_scan()
    of_ann, of_bob = add_faces(0, 3), add_faces(1, 2)
    group(library)
    additions.note_end_of_scan()
    page.goto("/photos")
    expect(page.locator("#scan-summary")).to_contain_text("Found Ann (3), Bob (2).")
    expect(page.locator("#rail .count")).to_have_text("5")
    page.get_by_role("link", name="Confirm guesses").click()
    expect(page.locator("#sheet [data-subject]")).to_have_count(5)
    page.locator(f"[data-subject=face-{of_bob[0]}-{bob}] label").click()
    decide(page, "Enter")
    expect(page.get_by_text("No more questions")).to_be_visible()
    assert [Face[one].person_id for one in of_ann + of_bob] == [ann, ann, ann, None, bob]
    assert group_of(of_bob[0]) != bob
    expect(page.locator("#rail .count")).to_have_count(0)
    page.goto("/photos")
    page.get_by_role("button", name="Close the summary").click()
    expect(page.locator("#scan-summary")).to_have_count(0)


def test_a_birth_date_gives_ages_and_a_group_is_split_at_a_date(library, page):
    faces = [add_faces(0, 1, taken_at=datetime(year, 9, 1), date_precision="day")[0] for year in (2001, 2004, 2010)]
    group(library)
    ann = named(faces, "Ann")
    page.goto(f"/people/{ann}/faces")
    look(page).get_by_role("button", name="Birth date").click()
    page.get_by_role("textbox", name="Birth date").fill("4 March 2001")
    decide(page, "Enter")
    expect(page.locator(f"#face-{faces[1]} .badge")).to_have_text("age 3")
    page.goto(f"/people/{ann}")
    expect(page.locator("#growing-up figcaption")).to_have_text(["5 mo", "age 3", "age 9"])
    page.goto(f"/people/{ann}/split")
    page.get_by_label("At the start of").fill("2004")
    decide(page, "Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Unnamed")
    assert group_of(faces[0]) == ann != group_of(*faces[1:])


def two_in_one(library, page):
    """Opens the Split page of a group of two people. Returns the larger one's faces, and a line round them."""
    ann, bob = crowd(library, 7, 4)
    page.goto(f"/people/{merging.merge([group_of(*ann), group_of(*bob)]).id}/split")
    assert selected(look(page)) == set(bob)
    boxes = [page.locator(f"#face-{face}").bounding_box() for face in ann]
    left, top = (min(box[side] for box in boxes) + 2 for side in "xy")
    right, bottom = (max(box[side] + box["width"] for box in boxes) - 2 for side in "xy")
    return ann, [(left, top), (right, top), (right, bottom), (left, bottom)]


def selected(page):
    return set(page.locator("#map :checked").evaluate_all("boxes => boxes.map(box => +box.value)"))


def test_faces_are_selected_by_drawing_round_them_and_by_keys(library, page):
    ann, (start, *line) = two_in_one(library, page)
    page.mouse.move(*start)
    page.mouse.down()
    for point in line:
        page.mouse.move(*point, steps=3)
    page.mouse.up()
    assert selected(page) == set(ann)
    page.get_by_role("button", name="Select none").click()
    page.locator("#map [type=checkbox]").first.focus()
    page.keyboard.press("Shift+ArrowRight")
    assert len(chosen := selected(page)) == 2
    decide(page, "Enter")
    page.wait_for_url("**/faces")
    assert Person[group_of(*chosen)].face_count == 2


def test_a_finger_draws_once_drawing_is_on(library, open_page):
    page = open_page(**PHONE)
    ann, line = two_in_one(library, page)
    before, screen = selected(page), page.context.new_cdp_session(page)
    page.get_by_role("button", name="Draw").tap()
    for kind, (x, y) in zip(["touchStart", *["touchMove"] * 3], line, strict=True):
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y}]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.locator("#map :checked")).to_have_count(len(before) + len(ann))
