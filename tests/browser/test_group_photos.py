import pytest
from playwright.sync_api import expect

from tests.browser.waiting import PHONE, decide, look, until
from tests.builders import make_face, make_person, photo_on_disk, portrait
from webapp.library.accounts import accounts
from webapp.library.annotating import asking
from webapp.library.catalog import suggestions
from webapp.models import Entry, Face

pytestmark = pytest.mark.usefixtures("no_scan")

COVERED = """() => {
  const boxes = (selector) => [...document.querySelectorAll(selector)].map((one) => one.getBoundingClientRect());
  const { left, top } = document.querySelector("#picture").getBoundingClientRect();
  const scale = document.querySelector("#picture").getBoundingClientRect().width / 512;
  const faces = [...document.querySelectorAll("#faces > g")].map((face) => JSON.parse(face.dataset.box));
  return boxes(".tag").filter((tag) => faces.map((box) => box.map((value) => value * scale)).some(([x, y, w, h]) =>
    tag.left < left + x + w && left + x < tag.right && tag.top < top + y + h && top + y < tag.bottom)).length;
}"""


@pytest.fixture
def photo(library, tmp_path):
    return photo_on_disk(portrait(tmp_path / "class.jpg"))


def seat(photo, *sizes, named=False):
    for row, size in enumerate(sizes):
        for place in range(size):
            who = {"person": make_person(f"Wilhelmina {row} {place}"), "verdict": "confirmed"} if named else {}
            make_face(photo, (20 + 55 * place + 9 * row, 100 + 70 * row, 36, 44), **who)


def names():
    return [face.person and face.person.name for face in Face.select().order_by(Face.id)]


@pytest.mark.parametrize(("sizes", "options"), [((8, 8, 7), PHONE), ((3, 2), {})])
def test_no_name_covers_a_face_and_the_list_and_the_photo_light_each_other(open_page, photo, sizes, options):
    seat(photo, *sizes, named=True)
    page = open_page(**options)
    page.goto(f"/photos/{photo.id}")
    page.click("#names")
    expect(page.locator(".tag[data-number]:visible")).to_have_count(sum(sizes))
    page.wait_for_function(f"({COVERED})() === 0")
    page.locator("#face-2").hover()
    expect(page.locator(".tag.lit")).to_have_attribute("data-number", "2")
    page.locator(".tag").last.hover()
    expect(page.locator("li.lit")).to_have_id(f"face-{sum(sizes)}")
    expect(page.locator("li.lit")).to_be_in_viewport()


def test_the_keys_go_along_a_row_and_then_to_the_next(page, photo):
    seat(photo, 3, 4)
    page.goto(f"/photos/{photo.id}")
    decide(page, "n")
    for name in ("Al", "", "Cy", "Di"):
        page.keyboard.type(name)
        decide(page, "Tab")
    until(page, lambda: names()[:5] == ["Al", None, "Cy", "Di", None])
    page.locator("#name").blur()
    decide(page, "[")
    until(page, lambda: Face[5].row_index == 0)


def test_a_caption_is_previewed_given_a_gap_and_saved_at_once(page, photo):
    seat(photo, 4, 3)
    page.goto(f"/photos/{photo.id}/caption")
    page.fill("textarea", "Back row: Al, Cy, <i>Di</i>. Seated: Ed, probably May, Gus")
    expect(page.locator("#laid .notice")).to_contain_text("1 face too many")
    page.get_by_label("Gap").nth(1).check()
    expect(page.locator("#save")).to_have_text("Save 6 names")
    assert not Entry.select().exists()
    look(page).click("#save")
    until(page, lambda: names() == ["Al", None, "Cy", "<i>Di</i>", "Ed", None, "Gus"])
    assert Entry.select().count() == 1 and suggestions.of_faces([6])[6][0].name == "May"
    expect(page.locator(".place.same")).to_have_count(5)
    page.locator(".place").first.hover()
    page.get_by_label("One row back: face 1").click()
    expect(page.locator("#laid h2")).to_have_text(["Back row", "Middle row", "Front row"])


def test_a_relative_answers_on_a_phone_without_scripts(open_page, photo):
    seat(photo, 2)
    secret = asking.invite(accounts.create("Ann", "correct horse", "admin"), "Aunt May", [1, 2], 7)
    page = open_page(**PHONE, java_script_enabled=False)
    page.goto(f"/who/{secret}")
    page.get_by_role("button", name="I don’t know").tap()
    expect(page.get_by_text("2 of 2")).to_be_visible()
    page.get_by_label("Who is this?").fill("Tom")
    page.get_by_role("button", name="Send").tap()
    expect(page.get_by_text("Thank you")).to_be_visible()
    assert [(one.face_id, one.name, one.source) for one in suggestions.waiting()] == [(2, "Tom", "Aunt May")]
