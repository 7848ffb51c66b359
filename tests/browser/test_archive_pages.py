import json

from PIL import Image
from playwright.sync_api import expect

from tests.browser.waiting import decide, look, until
from tests.builders import scan
from tests.drawn_faces import draw, stand_in_for_the_models
from webapp.library.catalog import people
from webapp.models import Photo


def test_a_tag_is_accepted_a_folder_dated_and_a_copy_unstacked(library, open_page, tmp_path, monkeypatch):
    stand_in_for_the_models(monkeypatch)
    draw(original := tmp_path / "photos/box/a.png", 0, [1])
    Image.open(original).save(original.with_suffix(".bmp"))
    original.with_name("a.png.json").write_text(json.dumps({"people": [{"name": "Ann"}]}))
    scan(library, tmp_path / "photos")
    page = open_page()

    page.goto("/people/who")
    decide(page, "Enter")
    until(page, lambda: people.known_as("Ann"))

    page.goto("/folders")
    page.get_by_role("link", name="Subfolders").click()
    page.get_by_role("button", name="Set or shift its date").click()
    page.get_by_label("As much of the date").fill("June 1983")
    decide(page, "Enter")
    until(page, lambda: Photo.get(Photo.shown == 1).taken_at)

    page.goto(f"/photos/{Photo.get(Photo.shown == 1).id}")
    decide(page, "i")
    expect(page.locator("#date")).to_contain_text("known to the month")
    look(page).get_by_role("button", name="Unstack").click()
    until(page, lambda: people.named().get().face_count == 2)
