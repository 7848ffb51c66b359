import pytest
from playwright.sync_api import expect

from tests.browser.waiting import PHONE, decide, look
from tests.builders import ASTRONAUT_BOX, make_face, make_person, make_photo, photo_on_disk, portrait

pytestmark = pytest.mark.usefixtures("library", "no_scan")


def test_a_photo_fills_the_screen_and_its_names_are_one_tap_away(open_page, tmp_path):
    photo = photo_on_disk(portrait(tmp_path / "a.jpg"), turn_source="faces", damaged=True)
    make_face(photo, ASTRONAUT_BOX, person=make_person("Ann"), verdict="confirmed")
    for x in (0, 100, 300):
        make_face(photo, (x, 300, 60, 80))
    page = open_page(**PHONE)
    page.goto(f"/photos/{photo.id}")
    assert page.locator("#stage").bounding_box() == {"x": 0, "y": 0, **PHONE["viewport"]}
    expect(page.locator("#edit")).to_be_in_viewport(ratio=1)  # "Damaged" and "Wrong turn" push no button out
    expect(page.locator("#faces .face:visible, .tag:visible")).to_have_count(0)
    page.get_by_role("button", name="Ann and 3 others").tap()
    expect(page.locator(".tag:visible")).to_have_text(["Ann"])
    page.get_by_role("button", name="People and details").tap()
    expect(page.locator("#details .portrait:visible")).to_have_count(4)
    assert "Un" not in page.locator("#details .people").inner_text()


def test_a_slideshow_goes_on_by_itself_and_stops_at_the_end(page, tmp_path):
    last, first = (photo_on_disk(portrait(tmp_path / f"{variant}.jpg", variant)) for variant in range(2))
    page.clock.install()
    page.goto(f"/photos/{first.id}#play")
    expect(page.locator("#slideshow")).to_have_attribute("aria-pressed", "true")
    page.clock.fast_forward(5000)
    page.wait_for_url(f"**/photos/{last.id}")
    page.clock.fast_forward(5000)
    expect(page.locator("#slideshow")).to_have_attribute("aria-pressed", "false")


@pytest.mark.usefixtures("made_up_pictures")
@pytest.mark.parametrize("steps", [0, 3])
def test_escape_leads_back_to_the_list_across_photos_and_videos(page, steps):
    run = [make_photo(duration=duration) for duration in (None, 3, None, 3)][::-1]
    page.goto("/photos?year=2020")
    page.locator(".photo-tile").first.click()
    page.wait_for_url(f"**/photos/{run[0].id}")
    for photo in run[1 : steps + 1]:
        decide(page, "j")
        page.wait_for_url(f"**/photos/{photo.id}")
    decide(page, "Escape")
    page.wait_for_url("**/photos?year=2020")


def test_a_caption_is_shown_edited_and_restored(page, tmp_path):
    photo = photo_on_disk(portrait(tmp_path / "a.jpg"), found_caption="At <b>home</b>")
    page.goto(f"/photos/{photo.id}")
    expect(page.locator(".caption-line")).to_have_text("At <b>home</b>")
    decide(page, "Shift+C")
    page.get_by_role("textbox", name="Caption").fill("At school\n1952")
    look(page).get_by_role("button", name="Save").click()
    expect(page.locator(".caption-line")).to_have_text("At school 1952")
    decide(page, "Shift+C")
    look(page).get_by_role("button", name="Use the file’s caption").click()
    expect(page.locator(".caption-line")).to_have_text("At <b>home</b>")
