import json

from PIL import Image
from playwright.sync_api import expect

from tests.builders import portrait, scan
from webapp.models import Photo


def test_import_export_sidecars_and_undo(library, page, tmp_path):
    portrait(tmp_path / "photos/a.jpg")
    Image.new("RGB", (64, 64)).save(tmp_path / "photos/nobody.jpg")
    scan(library, tmp_path / "photos")
    (tmp_path / "faces.csv").write_text("file,person,x,y,width,height\na.jpg,Eileen,177,66,95,118\nlost.jpg,,1,1,5,5")
    page.goto("/labels")
    page.get_by_label("Label files").set_input_files(tmp_path / "faces.csv")
    page.get_by_role("button", name="Preview import").click()
    expect(page.get_by_text("matches no photo")).to_be_visible()
    page.get_by_label("The labels list every face").check()
    expect(page.get_by_text("Photos marked complete")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()
    page.wait_for_url("**/people")
    expect(page.locator("#toast")).to_contain_text("Imported faces.csv")
    assert Photo.get_by_id(1).complete

    page.go_back()  # past the preview, which is used up
    page.get_by_label("Which photos").fill("Eileen")
    expect(page.get_by_role("radio", name="Gallery")).to_be_checked()
    expect(page.get_by_label("Include the pictures")).to_be_hidden()
    page.get_by_text("Other formats").click()
    page.get_by_role("radio", name="COCO").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    dataset = json.loads(download.value.path().read_text())
    assert (len(dataset["images"]), dataset["annotations"][0]["attributes"]["person"]) == (1, "Eileen")
    page.get_by_role("button", name="Write sidecars").click()
    expect(page.get_by_text("Wrote 1 sidecar")).to_be_visible()
    assert "Eileen" in (tmp_path / "photos/a.jpg.xmp").read_text()

    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#toast")).to_contain_text("Undone")
    assert not Photo.get_by_id(1).complete
