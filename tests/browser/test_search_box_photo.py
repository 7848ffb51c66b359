import pytest
from playwright.sync_api import expect

from tests.builders import portrait, scan
from webapp.library.identities import naming
from webapp.models import Face, Photo

SEND = """(box, [type, bytes]) => {
  const carried = new DataTransfer();
  carried.items.add(new File([new Uint8Array(bytes)], "example.jpg", { type: "image/jpeg" }));
  const options = { bubbles: true, cancelable: true, dataTransfer: carried, clipboardData: carried };
  box.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""


@pytest.mark.parametrize("way", ["drop", "paste"])
def test_a_photo_on_the_search_box_is_searched_by_and_not_added(library, page, tmp_path, way):
    scan(library, portrait(tmp_path / "photos/eileen.jpg").parent)
    naming.name_faces([Face.get(Face.live == 1).id], naming.Who(name="Eileen"))
    page.goto("/folders/add")  # which uploads whatever is dropped elsewhere on it
    page.locator("#search-box").evaluate(SEND, [way, list(portrait(tmp_path / "example.jpg", 3).read_bytes())])
    expect(page.get_by_role("heading", level=1)).to_contain_text("Eileen")
    page.locator(".face-tile").click()
    page.wait_for_url("**/photos/*")
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Eileen")
    assert (Photo.select().count(), list(library.uploads.iterdir())) == (1, [])
