import json
import re
import shutil
from collections import defaultdict

import pytest
from playwright.sync_api import expect

from tests import drawn_faces
from tests.browser.waiting import decide, look, run_until
from tests.builders import portrait
from tests.support import DATA, needs_photos
from webapp.library.accounts import accounts
from webapp.library.scanning import scan
from webapp.library.scanning.scanner import Readiness
from webapp.models import Face, File, Person, Photo

REAL = pytest.param("real", marks=[needs_photos, pytest.mark.networks])


@pytest.fixture(params=[REAL, "drawn"])
def three_people(request, tmp_path, monkeypatch):
    """A subfolder for each, with 9, 7 and 5 photos: real ones for the networks, or drawn ones for stand-in models."""
    if request.param == "drawn":
        drawn_faces.stand_in_for_the_models(monkeypatch)
        return drawn_faces.three_people(tmp_path / "Pictures")
    truth, by_person = json.loads((DATA / "posed/truth.json").read_text()), defaultdict(list)
    names = {image["id"]: image["file_name"] for image in truth["images"]}
    for face in truth["annotations"]:
        by_person[face["attributes"]["person"]].append(names[face["image_id"]])
    for count, files in zip((9, 7, 5), sorted(by_person.values(), key=len, reverse=True), strict=False):
        (folder := tmp_path / f"Pictures/{count}").mkdir(parents=True)
        for name in files[:count]:
            shutil.copyfile(DATA / "posed/photos" / name, folder / name)
    return tmp_path / "Pictures"


@pytest.mark.main_job
def test_from_a_folder_to_everyone_with_a_name(library, page, three_people):
    library.state(Readiness).ready = False
    (three_people / "broken.jpg").write_text("not a photo")
    page.goto("/")
    page.get_by_label("Folder", exact=True).fill(str(three_people.parent))
    page.get_by_role("button", name="Open").click()
    page.get_by_role("button", name="Pictures").click()
    expect(page.locator("#picker")).to_contain_text("3 subfolders")
    page.get_by_role("button", name="Add this folder").click()

    expect(page.locator(".photo-tile")).to_have_count(21)
    run_until(page, lambda: not scan.has_work())
    expect(page.locator("#scan progress")).to_have_count(0)
    page.get_by_role("link", name="Folders").click()
    expect(page.locator("#unreadable")).to_contain_text("Not an image")

    page.goto("/review?state=proposed")
    page.locator(".face-tile").first.click()
    decide(page, "Enter")
    expect(page.locator("#toast")).to_contain_text(re.compile("rejected 1", re.IGNORECASE))
    rejected = Face.get(Face.verdict == "rejected")

    page.get_by_role("link", name="People", exact=True).click()
    page.get_by_role("link", name="Put names to faces").click()
    page.get_by_role("link", name="Who is this?").click()
    for name, left in (("Ann", 3), ("Bob", 2), ("Annie", 1)):
        expect(page.locator("#filters [aria-current]")).to_have_text(f"Who is this? {left}")
        page.get_by_role("combobox", name=re.compile("name", re.IGNORECASE)).fill(name)
        decide(page, "Enter")
    expect(page.get_by_text("No more questions")).to_be_visible()

    page.goto("/people")
    look(page).locator("[data-name=Annie]").drag_to(page.locator("[data-name=Ann]"))
    page.get_by_role("dialog").get_by_role("button", name="Ann", exact=True).click()
    expect(page.locator(".person-card")).to_have_count(2)
    assert [person.name for person in Person.select().where(Person.face_count > 0).order_by(Person.name)] == [
        "Ann",
        "Bob",
    ]

    page.keyboard.press("/")
    page.keyboard.type("an")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"/search\?q=Ann$"))
    theirs = {file.photo_id for file in File.select() if file.directory.path in ("9/", "5/")}
    if rejected == Face.select().where(Face.photo == rejected.photo).order_by(Face.height.desc()).get():
        theirs.discard(rejected.photo_id)  # it was the sitter, not something in the background
    expect(page.locator(".photo-tile")).to_have_count(len(theirs))
    links = [tile.get_attribute("href") for tile in page.locator(".photo-tile").all()]
    assert {int(re.search(r"\d+", link)[0]) for link in links} == theirs


def test_chosen_files_are_copied_in_and_scanned(page, tmp_path):
    (tmp_path / "notes.jpg").write_text("not a photo")
    page.goto("/")
    page.locator("#upload").set_input_files([portrait(tmp_path / "a.jpg"), tmp_path / "notes.jpg"])
    expect(page.locator("#upload-status")).to_contain_text("notes.jpg: Not an image")
    page.get_by_role("link", name="See the photos").click()
    expect(page.locator(".photo-tile")).to_have_count(1)
    assert Photo.get().face_count


def test_signing_in_and_out(page, library):
    accounts.create("Ann", "correct horse", "admin")
    page.goto("/settings")
    page.get_by_label("Name").fill("ann")
    page.get_by_label("Password").fill("correct horse")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()
    assert page.goto("/photos").url.endswith("/sign-in?next=/photos")
