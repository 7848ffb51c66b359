"""What the user has marked or typed, and their place in a list, outlast whatever happens before the save."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.waiting import decide, held_back, look, until
from tests.builders import make_face, make_photo
from tests.crowd import crowd, group_of
from webapp.database import db
from webapp.library.accounts import accounts
from webapp.library.annotating import review
from webapp.library.core import history
from webapp.library.engines import methods
from webapp.library.identities import naming
from webapp.models import Entry, Face, Person

pytestmark = pytest.mark.usefixtures("no_scan", "made_up_pictures")


@pytest.fixture(autouse=True)
def _described_by_the_model_in_use(library):
    methods.apply(library)


def status_of(face):
    return Face.get_by_id(face).status


def test_reviews_marks_outlast_a_visit_a_conflict_and_an_undo(page):
    photo = make_photo()
    _, marked, taken, peeked = (make_face(photo).id for _ in range(4))
    tile, button = page.locator(f'.face-tile[data-face="{marked}"]'), page.locator("#decide")
    page.goto("/review")
    tile.click()
    page.keyboard.press("o")
    page.wait_for_url("**/photos/*")
    page.go_back()
    expect(button).to_contain_text("confirm 3, reject 1")

    # The box under the mouse is shown, so that is the one judged, wherever the focus was.
    page.locator(f'.face-tile[data-face="{peeked}"]').hover()
    decide(page, "p", "n", "Escape")
    until(page, lambda: status_of(peeked) == "rejected")

    history.act_as(history.Actor())
    review.reject([taken])
    decide(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("meanwhile")
    expect(page.locator("#saving")).to_have_text("Not saved")
    expect(button).to_contain_text("confirm 1, reject 1")
    decide(page, "Enter")
    until(page, lambda: status_of(marked) == "rejected")
    decide(page, "z")
    expect(button).to_contain_text("confirm 1, reject 1")
    expect(tile.locator("input")).to_be_checked()


def test_every_letter_goes_into_the_name_of_the_group_that_it_was_typed_for(library, page):
    daniel, suzanne, taken, _ = crowd(library, 6, 5, 4, 3)
    field = page.locator("#who-name")
    with held_back(page, "**/drafts.js*"):
        page.goto("/people/who", wait_until="commit")
        field.fill("Da")
    look(page).locator(f"#face-{daniel[0]} label").click()
    page.keyboard.type("niel Oz")
    with held_back(page, "**/name"):
        decide(page, "Enter")
        page.keyboard.type("Suz")
        page.keyboard.press("Enter")
    expect(page.locator(f"#face-{suzanne[0]}")).to_be_visible()
    page.keyboard.type("anne")
    decide(page, "Enter")
    expect(page.locator(f"#face-{taken[0]}")).to_be_visible()
    assert [Person.get_by_id(group_of(*faces)).name for faces in (daniel[1:], suzanne)] == ["Daniel Oz", "Suzanne"]
    assert group_of(daniel[0]) is None

    page.route("**/name", lambda route: route.fulfill(status=422, body="Refused."), times=1)
    page.keyboard.type("Cleo")
    decide(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("Refused.")
    expect(field).to_have_value("Cleo")
    history.act_as(history.Actor())
    naming.name_group(group_of(*taken), naming.Who(name="Bob"))
    decide(page, "Enter")
    expect(page.get_by_role("link", name="3 faces")).to_be_visible()
    expect(field).to_have_value("")


def test_a_selection_is_named_while_the_last_is_saved_and_a_refused_one_comes_back(library, page):
    (first,), (second,), (third,) = crowd(library, 1, 1, 1)

    def begin_naming(face, text):
        page.locator(f"#face-{face} label").click()
        page.keyboard.press("n")
        page.keyboard.type(text)

    page.goto("/people/alone")
    look(page)
    with held_back(page, "**/faces/name"):
        begin_naming(first, "Ann")
        page.keyboard.press("Enter")
        begin_naming(second, "Su")
    expect(page.locator(f"#face-{first}")).to_have_count(0)
    page.keyboard.type("zanne")
    decide(page, "Enter")
    expect(page.locator(f"#face-{second}")).to_have_count(0)

    page.route("**/faces/name", lambda route: route.fulfill(status=422, body="Refused."), times=1)
    look(page)
    begin_naming(third, "Cleo")
    decide(page, "Enter")
    expect(page.locator("#toast")).to_contain_text("Refused.")
    decide(page, "n", "Enter")
    until(page, lambda: group_of(third))
    assert [Face.get_by_id(face).person.name for face in (first, second, third)] == ["Ann", "Suzanne", "Cleo"]


def test_in_a_video_the_next_name_is_typed_while_the_last_is_saved(page):
    video = make_photo(duration=1)
    first, second = (make_face(video, moment=moment).id for moment in (0.1, 0.5))
    page.goto(f"/photos/{video.id}")
    with held_back(page, "**/faces/name"):
        look(page).keyboard.type("nAnn")
        page.keyboard.press("Enter")
        page.keyboard.type("fnDa")
    expect(page.locator(f"#face-{first}")).to_contain_text("Ann")
    look(page).keyboard.type("niel")
    page.keyboard.press("Enter")
    until(page, lambda: Face.get_by_id(second).person)
    assert Face.get_by_id(second).person.name == "Daniel"


def test_a_refused_folder_is_not_called_saved(page, tmp_path):
    page.goto("/")
    page.get_by_label("Folder", exact=True).fill(str(tmp_path / "nowhere"))
    page.locator("#add-folder").click()
    expect(page.locator("#toast")).to_contain_text("nowhere")
    expect(page.locator("#saving")).to_have_text("Not saved")


def test_a_refused_role_is_neither_called_saved_nor_shown(page):
    accounts.create("Ann", "correct horse", "admin")
    page.request.post("/sign-in", form={"name": "Ann", "password": "correct horse"})
    page.goto("/settings")
    role = page.locator("select[name=role][hx-post]")
    role.select_option("viewer")
    expect(page.locator("#saving")).to_have_text("Not saved")
    expect(role).to_have_value("admin")


@pytest.mark.parametrize("path", ["/photos", "/search?q=faces:0"])
def test_back_from_a_photo_returns_to_its_place_in_a_long_list(page, path):
    with db.atomic():
        oldest, *_ = [make_photo(width=480) for _ in range(260)]  # square, like the made-up picture
    page.goto(path)
    tiles, wanted = page.locator(".photo-tile"), page.locator(f"#photo-{oldest.id + 3}")
    for count in (240, 260):
        tiles.last.scroll_into_view_if_needed()
        expect(tiles).to_have_count(count)
    wanted.scroll_into_view_if_needed()
    top = wanted.bounding_box()["y"]
    wanted.click()
    page.wait_for_url(re.compile(r"/photos/\d"))
    page.go_back()
    expect(wanted).to_be_in_viewport()
    assert wanted.bounding_box()["y"] == pytest.approx(top, abs=2)


def test_acting_far_down_a_list_keeps_the_place_and_a_split_can_be_undone(library, page):
    (faces,) = crowd(library, 130)
    person = naming.name_group(group_of(*faces), naming.Who(name="Ann")).id
    page.goto(f"/people/{person}/faces")
    tiles = page.locator("#guessed .face-tile")
    page.get_by_role("button", name="Show more").click()
    expect(tiles).to_have_count(129)
    tiles.nth(110).click()
    scrolled = look(page).evaluate("scrollY")
    decide(page, "Delete")
    expect(tiles).to_have_count(128)
    assert look(page).evaluate("scrollY") == scrolled

    tiles.nth(110).click()
    decide(page, "s")
    expect(page.get_by_role("heading", level=1)).to_have_text("Unnamed")
    decide(page, "z")
    expect(page.get_by_role("heading", level=1)).to_have_text("Ann")
    expect(page.locator("#toast")).to_contain_text("Undone: Split 1 face")
    decide(page, "Shift+z")
    until(page, lambda: not Entry.select().where(Entry.state == "undone").exists())


def test_an_entry_in_the_middle_of_the_history_is_undone_once_by_a_double_click(page):
    first, second = (make_face(make_photo()).id for _ in range(2))
    review.reject([first])
    review.confirm([second])
    page.goto("/history")
    look(page).get_by_role("button", name="Undo: Rejected 1 box").dblclick()
    expect(page.get_by_role("button", name="Redo: Rejected 1 box")).to_be_visible()
    assert (status_of(first), status_of(second)) == ("proposed", "confirmed")
    page.get_by_role("button", name="Show").click()
    expect(page).to_have_url(re.compile(rf"/photos/1\?face={first}$"))


def test_the_scan_updates_counts_and_says_when_the_server_is_gone(page):
    make_face(photo := make_photo())
    page.goto("/review")
    expect(page.locator("#states a").first).to_have_text("To do 1")
    make_face(photo)
    progress = {"body": "<div>20 s left</div>", "headers": {"X-Scan": "working"}}
    page.route("**/scan", lambda route: route.abort())
    page.route("**/scan", lambda route: route.fulfill(**progress), times=1)
    page.evaluate("void import('/static/js/scan.js').then((scan) => scan.runScan())")
    expect(page.locator("#scan")).to_contain_text("The server does not answer")
    expect(page.locator("#scan")).not_to_contain_text("left")
    expect(page.locator("#states a").first).to_have_text("To do 2")
