import numpy as np
import pytest
from playwright.sync_api import expect

from facecore.schemes import IBUG68
from tests.browser.waiting import decide, look, until
from tests.builders import ASTRONAUT_BOX, ASTRONAUT_POINTS, make_face, photo_on_disk, portrait
from webapp.library.datasets import attributes, schemes
from webapp.models import Face

ON_SCREEN = """([x, y]) => {
  const spot = new DOMPoint(x, y).matrixTransform(document.querySelector("#face > svg").getScreenCTM());
  return [spot.x, spot.y];
}"""


@pytest.fixture
def faces(library, no_scan, tmp_path):
    photos = [photo_on_disk(portrait(tmp_path / f"{number}.jpg", number)) for number in range(3)]
    return [make_face(photo, ASTRONAUT_BOX, points=ASTRONAUT_POINTS).id for photo in photos]


def drag(page, start, end):
    look(page).mouse.move(*page.evaluate(ON_SCREEN, list(start)))
    page.mouse.down()
    page.mouse.move(*page.evaluate(ON_SCREEN, list(end)), steps=3)
    page.mouse.up()


def stored(face_id, scheme):
    return np.array((Face.get_by_id(face_id).landmarks or {}).get(scheme, []))


def test_three_points_carry_the_rest_and_each_can_then_be_corrected(page, faces):
    schemes.use(IBUG68)
    page.goto("/faces/landmarks")
    with page.expect_response(lambda response: response.request.method == "GET" and "landmarks" in response.url):
        drag(page, ASTRONAUT_POINTS[2], (230, 127))
    until(page, lambda: Face.get_by_id(faces[0]).clicked)
    page.wait_for_function("JSON.parse(document.getElementById('face').dataset.state).three[2][0] > 229")
    (carried,) = IBUG68.shape.implied_by(np.array([Face.get_by_id(faces[0]).points]))
    assert not stored(faces[0], "ibug68").size

    decide(page, "m")
    drag(page, carried[8], carried[8] + (0, 6))
    decide(page, "]", "h", "]", "x")
    until(page, lambda: stored(faces[0], "ibug68")[8:11, 2:].tolist() == [[2], [1], [0]] if Face.get().landmarks else 0)
    assert np.allclose(stored(faces[0], "ibug68")[[8, 33], :2], [carried[8] + (0, 6), carried[33]], atol=0.5)
    decide(page, "z")
    expect(page.get_by_role("button", name="Visible")).to_have_attribute("aria-pressed", "true")

    decide(page, "Enter")
    page.wait_for_url(f"**/faces/{faces[1]}/landmarks")
    decide(page, "Enter")
    page.wait_for_url(f"**/faces/{faces[2]}/landmarks")
    assert len(stored(faces[1], "ibug68")) == 68 and Face.get_by_id(faces[2]).landmarks is None


def test_an_own_scheme_and_attribute_are_defined_and_used(page, faces):
    page.goto("/dataset")
    page.get_by_label("New attribute").fill("occluded")
    page.get_by_role("button", name="Add").click()
    expect(page.locator("#attributes li")).to_contain_text("occluded")
    page.get_by_text("Define your own scheme").click()
    page.get_by_label("Name of the scheme").fill("mine")
    page.get_by_label("Points, separated").fill("chin, brow")
    page.get_by_role("button", name="Define").click()
    page.get_by_role("link", name="Place landmarks").click()
    for name, spot in (("chin", [222, 175]), ("brow", [226, 85])):
        expect(page.locator("#hint")).to_contain_text(name)
        look(page).mouse.click(*page.evaluate(ON_SCREEN, spot))
    decide(page, "1")
    until(page, lambda: Face.get_by_id(faces[0]).attributes == {"occluded": True})
    assert np.allclose(stored(faces[0], "mine"), [[222, 175, 2], [226, 85, 2]], atol=0.5)


def test_a_key_sets_an_attribute_on_the_marked_faces_in_review(page, faces):
    attributes.define("pose", ["frontal", "profile"])
    page.goto("/review")
    for face_id in faces[:2]:
        page.locator(f'[data-face="{face_id}"]').click()
    decide(page, "2")
    expect(page.locator(".said")).to_have_text(["pose: profile", "pose: profile", ""])
    decide(page, "2")  # nothing is marked now, so it goes to the face under the cursor
    expect(page.locator(".said")).to_have_text(["pose: profile", "", ""])
    decide(page, "z")
    expect(page.locator(".said")).to_have_text(["pose: profile", "pose: profile", ""])
    decide(page, "Enter")
    until(page, lambda: {face.status for face in Face.select()} == {"confirmed"})
    page.goto("/review?state=confirmed&attribute=pose%3D")
    expect(page.locator(".face-tile")).to_have_count(1)


def test_every_key_acts_on_the_tile_under_the_mouse_and_its_values_can_be_read(page, faces):
    attributes.define("facial expression", ["somewhat surprised", "calm"])
    page.goto("/review")
    for face_id, key in ((faces[2], "1"), (faces[2], "n"), (faces[1], "y")):
        page.locator(f'[data-face="{face_id}"]').hover()
        decide(page, key)
    until(
        page, lambda: [face.status for face in Face.select().order_by(Face.id)] == ["proposed", "confirmed", "rejected"]
    )
    said = page.locator(".said").last
    expect(said).to_have_text("facial expression: somewhat surprised")
    assert said.evaluate("said => said.scrollWidth <= said.clientWidth && said.scrollHeight <= said.clientHeight")


def test_a_point_stays_absent_when_another_is_dragged(page, faces):
    schemes.use(IBUG68)
    page.goto("/faces/landmarks")
    decide(page, "m", "]", "x")
    until(page, lambda: Face.get_by_id(faces[0]).landmarks)
    chin = stored(faces[0], "ibug68")[8, :2]
    drag(page, chin, (chin[0], chin[1] + 6))
    until(page, lambda: stored(faces[0], "ibug68")[8, 1] > chin[1] + 5)
    assert stored(faces[0], "ibug68")[0, 2] == 0
