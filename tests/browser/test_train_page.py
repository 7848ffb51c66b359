from filelock import FileLock
from playwright.sync_api import expect

from tests.annotated import annotate
from webapp.library.learning import versions


def test_train_watch_cancel_and_switch(page, library, tmp_path):
    page.goto("/train")
    train = page.get_by_role("button", name="Train a new version")
    train.click()
    expect(page.locator("#refusal")).to_contain_text("confirm at least")

    annotate(library, tmp_path / "photos")
    train.click()
    expect(page.locator("#version")).to_contain_text("Version 1")
    expect(page.locator("#untrained")).to_contain_text("In use")  # it only equals the starter
    page.get_by_role("button", name="Use Version 1").click()
    expect(page.locator("#version")).to_contain_text("In use")
    page.get_by_role("button", name="Use Starter").click()
    expect(page.locator("#untrained")).to_contain_text("In use")

    page.get_by_text("Settings", exact=True).last.click()
    page.get_by_label("Epochs, at most").fill("500")
    page.get_by_label("Bootstrapping rounds").fill("10")
    train.click()
    expect(page.locator("#progress .key.validation")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#toast")).to_contain_text("cancelled")
    with FileLock(library.root / "training.lock", timeout=60):  # free once the server has stopped training
        assert len(versions.listed()) == 1
