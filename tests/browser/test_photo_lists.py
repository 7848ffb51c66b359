import io
import zipfile

import pytest
from playwright.sync_api import expect

from tests.browser.waiting import PHONE, decide, look, until
from tests.builders import ASTRONAUT_BOX, make_face, make_person, make_photo, photo_on_disk, portrait
from webapp.formats.digests import digest_of
from webapp.models import File, Photo, Rendition

pytestmark = pytest.mark.usefixtures("library", "no_scan")


@pytest.fixture
def months(library, made_up_pictures):
    """Fifty photos in each month from January to August 2019."""
    for number in range(400):
        make_photo(taken_at=f"2019-{number // 50 + 1:02}-01 10:00:{number % 50:02}")


def test_photos_are_selected_by_click_range_month_and_all(months, page):
    page.goto("/photos")
    count = page.locator("[data-photo-count]")
    page.locator("#photo-400 .pick").click()
    page.locator("#photo-396 a").click(modifiers=["Shift"])
    expect(count).to_have_text("5")
    decide(page, "f")
    until(page, lambda: Photo.select().where(Photo.favourite == 1).count() == 5)
    expect(page.locator("#photo-selection")).to_be_hidden()

    page.keyboard.press("Control+a")
    page.get_by_label("Select August 2019").click()
    page.locator("#photo-350 a").click()
    expect(count).to_have_text("349")
    page.reload()
    expect(count).to_have_text("349")
    look(page).get_by_role("button", name="Date", exact=True).click()
    page.keyboard.type("1975\n")
    until(page, lambda: Photo.select().where(Photo.date_precision == "year").count() == 349)
    expect(page.locator("#photo-selection")).to_be_hidden()


def test_the_scrubber_reaches_a_month_that_is_not_loaded_and_the_list_grows_upwards(months, page):
    page.goto("/photos")
    page.locator("#photo-400 .pick").click()
    page.get_by_role("link", name="Photos", exact=True).click()
    page.locator("#photo-399 .pick").click()
    place = page.locator("#scrubber [data-month='2019-02']").bounding_box()
    page.mouse.click(place["x"] + 20, place["y"] + 5)
    expect(page.locator("#photo-220")).to_be_attached()
    assert 60 < page.locator("#photo-100").bounding_box()["y"] < 160
    expect(page.locator("[data-photo-count]")).to_have_text("1")  # the jump kept the selection, and the link did not
    page.keyboard.press("Escape")
    page.locator("#photo-100 a").click()
    page.get_by_role("link", name="Back").click()
    expect(page.locator("#photo-100")).to_be_in_viewport()


def test_a_downloaded_gallery_works_from_the_disk_on_a_phone(open_page, tmp_path):
    for number, name in enumerate(["Ann", "Bob", "Ann"]):
        photo = photo_on_disk(
            path := portrait(tmp_path / f"{number}.jpg", number), taken_at=f"199{number}-06-01 10:00:00"
        )
        for table in (Photo, File, Rendition):
            table.update(digest=digest_of(path)).where(table.digest == photo.digest).execute()
        make_face(photo, ASTRONAUT_BOX, person=1 if number == 2 else make_person(name))
    page = open_page(**PHONE)
    page.goto("/search?q=the 90s")
    page.get_by_role("link", name="Download or share").tap()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the gallery").tap()
    zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes())).extractall(tmp_path / "gallery")

    page.context.set_offline(True)
    page.clock.install()
    page.goto((tmp_path / "gallery/index.html").as_uri())
    page.get_by_role("button", name="Ann 2").tap()
    expect(page.locator("main a:visible")).to_have_count(2)
    expect(page.locator("header p")).to_have_text("2 photos · 1990–1992")
    page.get_by_role("button", name="Slideshow").first.tap()
    expect(page.locator(".caption")).to_have_text("Ann1 June 1990")
    expect(page.locator("#stage img")).to_have_js_property("naturalWidth", 512)
    page.clock.fast_forward(5000)
    expect(page.locator("#date")).to_have_text("1 June 1992")
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()
    expect(page.locator("main a:visible")).to_have_count(2)


def test_download_or_share_takes_the_selection_or_else_all_results(months, page):
    page.goto("/search?q=date:2019-08")
    for photo in (400, 399):
        page.locator(f"#photo-{photo} .pick").click()
    page.get_by_role("link", name="Download or share").click()
    expect(page.locator(".page-head").first).to_contain_text("2 photos")
    page.go_back()
    page.get_by_role("button", name="Select none").click()
    page.get_by_role("link", name="Download or share").click()
    expect(page.locator(".page-head").first).to_contain_text("50 photos")
