import pytest
from playwright.sync_api import expect

from tests.browser.waiting import look, until
from tests.builders import scan
from tests.clips import scene, write_clip
from webapp.models import Face, Photo

SHOWN = "video => video.readyState >= 2 && !video.seeking && video.currentTime"


@pytest.mark.parametrize(("name", "codec"), [("a.webm", "libvpx-vp9"), ("a.mp4", "mpeg4"), ("a.avi", "mpeg4")])
def test_a_video_opens_at_a_face_and_plays_to_its_end(page, library, tmp_path, name, codec):
    write_clip(tmp_path / "card" / name, [scene()] * 18 + [scene(0)] * 8, 5, codec, sound=name != "a.webm")
    scan(library, tmp_path / "card")
    face = Face.get(Face.live == 1)
    page.goto(f"/photos/{face.photo_id}?face={face.id}")
    video = page.locator("video")
    assert page.wait_for_function(SHOWN, arg=video.element_handle()).json_value() == pytest.approx(
        face.moment, abs=0.02
    )
    assert video.evaluate("video => video.src.startsWith('blob:')") == (codec == "mpeg4")
    expect(page.locator("#box")).to_have_attribute("visibility", "visible")
    page.keyboard.press("Space")
    page.wait_for_function("video => video.ended", arg=video.element_handle())

    page.keyboard.press("n")
    page.keyboard.type("Ann")
    look(page).keyboard.press("Enter")
    expect(page.locator("#appearances")).to_contain_text("Ann")
    assert video.evaluate("video => video.ended")  # the page was redrawn around it

    strip = page.locator(".strip").bounding_box()
    page.mouse.click(strip["x"] + strip["width"] / 4, strip["y"] + 9)
    paused_at = page.wait_for_function(SHOWN, arg=video.element_handle()).json_value()
    page.keyboard.press("m")
    screen = page.locator("#screen").bounding_box()
    middle = screen["x"] + screen["width"] / 2, screen["y"] + screen["height"] / 2
    page.mouse.move(*middle)
    page.mouse.down()
    page.mouse.move(middle[0] + 60, middle[1] + 80)
    page.mouse.up()
    until(page, Face.select().where(Face.source == "drawn").exists)
    drawn = Face.get(Face.source == "drawn")
    assert (drawn.x, drawn.y, drawn.moment) == pytest.approx((160, 120, paused_at), abs=1)
    assert paused_at == pytest.approx(Photo.get().duration / 4, abs=0.2)
    expect(page.locator("#appearances > li.selected")).to_have_attribute("data-face", str(drawn.id))


def test_a_cut_off_video_plays_to_its_end(page, library, tmp_path):
    frames = [scene(step * 4) for step in range(40)]
    clip = write_clip(tmp_path / "card" / "a.webm", frames, 5, "libvpx-vp9")
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size // 3])
    scan(library, clip.parent)
    page.goto("/photos/1")
    expect(page.locator("#about")).to_contain_text("This video is damaged")
    page.locator("video").evaluate("video => { video.playbackRate = 8; video.play(); }")
    page.wait_for_function("video => video.ended", arg=page.locator("video").element_handle())
