"""The main job in Firefox. Selenium drives it, since Playwright cannot drive the Firefox that Debian ships."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests import drawn_faces
from tests.browser.waiting import SETTLED
from tests.whole.processes import serving_in_a_thread
from webapp.library.scanning import scan
from webapp.models import Face, Person, Photo


class Firefox(webdriver.Firefox):
    def until(self, condition):
        return WebDriverWait(self, 60, poll_frequency=0.05).until(lambda _: condition())

    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def look(self):
        self.until(lambda: self.execute_script(f"return ({SETTLED})()"))

    def says(self, text):
        self.until(lambda: text in self.execute_script("return document.body.innerText.replace(/\\s+/g, ' ')"))

    def click(self, selector):
        self.look()
        self.until(lambda: self.all(selector))[0].click()

    def press(self, *keys):
        for key in keys:
            self.look()
            ActionChains(self).send_keys(key).perform()


@pytest.fixture
def firefox():
    driver = shutil.which(os.environ.get("FACEALBUM_GECKODRIVER", "geckodriver"))
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (driver and program):
        pytest.skip("needs Firefox, and geckodriver on the PATH or its path in FACEALBUM_GECKODRIVER")
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = program
    options.enable_bidi = True
    faults = []
    with Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.set_window_size(1280, 900)
        browser.script.add_javascript_error_handler(lambda error: faults.append(error.text))
        yield browser
    assert faults == []


def test_from_a_folder_to_named_people_and_a_marked_photo(app, library, firefox, tmp_path, monkeypatch):
    drawn_faces.stand_in_for_the_models(monkeypatch)
    folder, app.testing = drawn_faces.three_people(tmp_path / "Pictures"), False
    with serving_in_a_thread(app, library) as address:
        firefox.get(address)
        (path,) = firefox.all("#picker-path")
        path.clear()
        path.send_keys(str(folder))
        firefox.click("#add-folder")
        firefox.until(lambda: len(firefox.all(".photo-tile")) == 21 and not scan.has_work())

        firefox.get(f"{address}/people/who")
        firefox.click("#faces .face-tile")
        for name, left in (("Ann Lee", 3), ("Bob", 2), ("Annie", 1)):
            firefox.says(f"Who is this? {left}")
            firefox.press(name, Keys.ENTER)
        firefox.says("No more questions")
        named = Person.select().where(Person.name.is_null(False))
        assert {person.name: person.face_count for person in named} == {"Ann Lee": 8, "Bob": 7, "Annie": 5}

        firefox.get(f"{address}/review?state=confirmed")
        firefox.click(".face-tile")
        firefox.get(f"{address}/people")
        firefox.back()
        firefox.says("Reject 1")
        firefox.press(Keys.ENTER)
        firefox.says("Rejected 1 box")
        firefox.press("z")
        firefox.says("Undone")
        assert not Face.select().where(Face.verdict == "rejected").exists()

        firefox.press("/", "Bob", Keys.ENTER)
        firefox.until(lambda: len(firefox.all(".photo-tile")) == 7)
        firefox.click(".photo-tile")
        firefox.until(lambda: firefox.all("#stage.ready"))
        firefox.press("m")
        firefox.says("Every face here is marked")
        firefox.look()
        (canvas,) = firefox.all("#canvas")
        for offset in ((40, 20), (120, 20), (80, 60)):
            ActionChains(firefox).move_to_element_with_offset(canvas, *offset).click().perform()
        firefox.says("2 faces")
        firefox.press(Keys.ENTER)
        photo = firefox.until(Photo.select().where(Photo.complete == 1).get_or_none)
        assert Face.get(Face.source == "drawn").photo == photo
