import re
from io import BytesIO

import numpy as np
import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import ExifTags, Image, ImageDraw
from playwright.sync_api import expect

from tests.browser.waiting import PHONE, decide, look, until
from tests.builders import ASTRONAUT_BOX, ASTRONAUT_POINTS, make_face, make_person, photo_on_disk, portrait
from webapp.formats.orientation import inverse, orient_image
from webapp.library.accounts import accounts
from webapp.models import Entry, Face, Photo

pytestmark = pytest.mark.usefixtures("library", "no_scan")

TARGETS = np.array([[1140, 760], [1260, 770], [1195, 820]])
COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]


@pytest.fixture
def photos(library, tmp_path):
    """Three photos of 512 by 512, in the order of the timeline."""
    return [photo_on_disk(portrait(tmp_path / f"{variant}.jpg", variant)) for variant in range(3)][::-1]


def on_screen(page, point, size=512):
    """Where a pixel of a square photo is, by the rectangle in which the browser draws the picture."""
    drawn = page.locator("#picture image").first.bounding_box()
    return drawn["x"] + point[0] * drawn["width"] / size, drawn["y"] + point[1] * drawn["height"] / size


def drag(page, start, end):
    look(page).mouse.move(*on_screen(page, start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, end), steps=2)
    page.mouse.up()


def near(values, wanted, within=1.5):
    return values is not None and np.abs(np.subtract(values, wanted)).max() <= within


def target_photo(path, orientation):
    """Three coloured squares, which the upright photo has at TARGETS."""
    image, exif = Image.new("RGB", (2400, 1600), "grey"), Image.Exif()
    for (x, y), colour in zip(TARGETS, COLOURS, strict=True):
        ImageDraw.Draw(image).rectangle((x - 16, y - 16, x + 15, y + 15), colour)
    exif[ExifTags.Base.Orientation] = orientation
    orient_image(image, inverse(orientation)).save(path, exif=exif)
    return photo_on_disk(path)


def targets_as_seen(page):
    pixels = np.asarray(Image.open(BytesIO(page.screenshot())).convert("RGB"), np.int16)
    return [np.argwhere(np.abs(pixels - colour).max(axis=2) < 40).mean(axis=0)[::-1] + 0.5 for colour in COLOURS]


def test_a_click_lands_on_the_pixel_that_is_seen_at_any_zoom_window_and_orientation(page, tmp_path):
    cases = [(1, (1280, 800), 0), (6, (901, 707), 4), (3, (1100, 600), 5), (5, (500, 800), 3), (8, (1281, 801), 6)]
    for orientation, (width, height), zooms in cases:
        photo = target_photo(tmp_path / f"{orientation}.jpg", orientation)
        page.goto(f"/photos/{photo.id}?edit=1")
        page.set_viewport_size({"width": width, "height": height})
        page.wait_for_function("() => new Promise(requestAnimationFrame)")
        for key in "+" * zooms:
            page.keyboard.press(key)
        page.keyboard.press("ArrowDown" if zooms else "0")
        if zooms == 6:
            expect(page.locator("#picture image").last).to_have_attribute("href", re.compile("full"))
        scale = page.locator("#picture image").first.bounding_box()["width"] / 2400
        for spot in targets_as_seen(look(page)):
            page.mouse.click(*spot)
        until(page, Face.select().where(Face.photo == photo).exists)
        assert near(Face.get(Face.photo == photo).points, TARGETS, within=max(1, 1 / scale)), orientation


def test_mouse_clicks_draws_moves_resizes_and_zooms(page, photos):
    page.goto(f"/photos/{photos[0].id}")
    page.mouse.click(*on_screen(page, (50, 50)))  # only looking
    look(page).get_by_role("button", name="Mark faces").click()
    for point in ((100, 400), (160, 400), (130, 400)):
        page.mouse.click(*on_screen(page, point))
    expect(page.locator("#toast")).to_contain_text("in line with the eyes")
    expect(page.locator("#faces > g")).to_have_count(0)

    page.route("**/faces", lambda route: route.abort(), times=1)
    for point, hint in (((100, 400), "an eye"), ((160, 400), "other eye"), ((130, 375), "nose")):  # upside down
        expect(page.locator("#hint span:visible")).to_contain_text(hint)
        page.mouse.click(*on_screen(page, point))
    # The box and the crop are there before the server has heard of the face, and it can already be nudged.
    for part in ("#loupe", "#crop", "#faces > g", "#unsaved"):
        expect(page.locator(part)).to_be_visible()
    box_at_once = [
        float(page.locator("#faces rect").first.get_attribute(name)) for name in ("x", "y", "width", "height")
    ]
    page.keyboard.press("Shift+ArrowRight")
    page.get_by_role("button", name="Retry").click()
    until(page, lambda: Entry.select().count() == 2)
    assert near(Face.get().points, [[160, 400], [100, 400], [130, 375]])
    assert near(Face.get().box, np.add(box_at_once, [10, 0, 0, 0]), within=0.02)

    drag(page, (272, 184), (177, 66))
    drawn = Face.select().where(Face.y < 200)
    until(page, lambda: drawn.where(Face.points.is_null(False)).exists())
    expect(page.locator("#crop")).to_be_visible()
    assert near(drawn.clone().get().points, ASTRONAUT_POINTS, within=8)

    def face():
        return Face.get(Face.y < 200)

    drag(page, face().points[2], (230, 135))
    until(page, lambda: near(face().points[2], (230, 135)))
    drag(page, (272, 184), (280, 190))
    until(page, lambda: near(face().box, (177, 66, 103, 124), within=2))
    pointer = on_screen(page, (225, 165))
    page.mouse.move(*pointer)
    page.mouse.wheel(0, -300)
    expect(page.locator("#stage")).to_have_class(re.compile("zoomed"))
    assert near(on_screen(page, (225, 165)), pointer)
    drag(page, (225, 165), (230, 160))
    until(page, lambda: near(face().box, (182, 61, 103, 124), within=2.5))


def test_keyboard_names_nudges_deletes_turns_and_completes(page, photos):
    first, second, third = photos
    ann = make_person("Ann <b>")
    make_face(third, person=ann, verdict="confirmed")
    guessed = make_face(first, (20, 300, 60, 80), guess=ann)
    face, wrong = make_face(first, ASTRONAUT_BOX, points=ASTRONAUT_POINTS), make_face(first, (400, 20, 60, 80))
    make_face(second)

    def press(keys):
        decide(page, *keys.split())

    page.goto(f"/photos/{first.id}?face={guessed.id}")
    expect(page.locator(".tag.guessed")).to_have_text("Ann <b>?")
    press("y")
    expect(page.locator(f"#face-{guessed.id} .grow")).to_have_text("Ann <b>")
    press("n B o Enter m f f ArrowRight ArrowRight Control+Shift+ArrowDown 3 ArrowUp f Delete")
    until(page, lambda: Face.get_by_id(wrong.id).status == "rejected")
    face = Face.get_by_id(face.id)
    assert (face.person.name, face.box, face.points[2]) == ("Bo", (179, 66, 95, 128), [224, 126])
    assert not [found for found in Axe().run(page).response["violations"] if found["impact"] in ("serious", "critical")]

    # Complete this photo, name the face in the next one, and complete that too.
    press("Enter n a n n")
    page.get_by_role("option", name="Ann <b>").click()
    press("Enter")
    expect(page).to_have_url(re.compile(rf"/photos/{third.id}\?edit=1"))
    until(page, lambda: Photo.select().where(Photo.complete == 1).count() == 2)
    assert Face.get(Face.photo == second).person == ann
    press("z")
    expect(page).to_have_url(re.compile(rf"/photos/{second.id}\?.*edit=1"))
    expect(page.locator("#complete")).to_be_visible()

    press("d Enter")
    expect(page.locator("#faces > .proposed").first).to_be_visible()
    press("r b")
    until(page, Face.select().where(Face.source == "drawn").exists)
    assert Photo.get_by_id(second.id).turn == 1
    press("Escape Escape ArrowLeft h")
    until(page, lambda: Photo.get_by_id(first.id).hidden)
    page.go_back()
    expect(page.locator("#picture")).to_have_attribute("data-id", str(second.id))


def test_touch_swipes_pinches_taps_and_draws(open_page, photos):
    page = open_page(**PHONE)
    touch = page.context.new_cdp_session(page)

    def slide(*paths):
        for kind, share in (("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1)):
            places = [np.add(start, share * np.subtract(end, start)).tolist() for start, end in paths]
            fingers = [{"id": index, "x": x, "y": y} for index, (x, y) in enumerate(places)]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    page.goto(f"/photos/{photos[0].id}")
    look(page).get_by_role("button", name="Mark faces").tap()
    slide((on_screen(page, (300, 300)), on_screen(page, (400, 420))))
    until(page, lambda: Face.select().exists())
    assert near(Face.get().box, (300, 300, 100, 120), within=2)

    x, y = on_screen(page, (224, 127))
    slide(((x - 30, y), (x - 75, y)), ((x + 30, y), (x + 75, y)))
    expect(page.locator("#zoom-level")).to_have_text("190%")
    for point in ASTRONAUT_POINTS:
        page.touchscreen.tap(*on_screen(page, point))
    until(page, lambda: Face.select().count() == 2)
    assert near(Face.get(Face.clicked == 1).points, ASTRONAUT_POINTS, within=1)

    page.get_by_role("button", name="Fit the photo").tap()
    page.get_by_role("button", name="Done").tap()
    slide(((300, 300), (100, 300)))
    expect(page).to_have_url(re.compile(f"/photos/{photos[1].id}$"))


def test_a_viewer_steps_through_a_search_and_can_change_nothing(page, photos, tmp_path):
    ann = make_person("Ann")
    for photo in photos[::2]:
        make_face(photo, ASTRONAUT_BOX, person=ann, verdict="confirmed")
    for role in ("admin", "viewer"):
        accounts.create(role, "long enough", role)
    page.request.post("/sign-in", form={"name": "viewer", "password": "long enough"})
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
    page.goto(f"/photos/{photos[0].id}?q=Ann&edit=1")
    drag(page, (20, 300), (120, 420))
    for key in ("m", "f", "Delete", "n", "x", "r", "Enter", "ArrowRight"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile(rf"/photos/{photos[2].id}\?q=Ann$"))
    expect(page.locator("#details")).to_contain_text("0.jpg")
    expect(page.locator("#details")).not_to_contain_text(str(tmp_path))
    assert posts == []
