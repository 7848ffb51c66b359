from playwright.sync_api import expect

from tests.lab_library import with_faceness_and_groups


def test_a_slider_moves_boxes_and_components_and_stays_in_the_address(page, library, tmp_path):
    with_faceness_and_groups(library, tmp_path / "photos")
    page.goto("/lab")
    stages = page.locator("section[data-detector]")
    boxes, components = stages.locator("rect:not(.below)"), page.get_by_alt_text("Components")
    stages.get_by_role("slider").press("End")
    expect(boxes).to_have_count(0)
    first_picture = components.get_attribute("src")

    stages.get_by_role("slider").press("Home")
    expect(stages.locator("rect.below")).to_have_count(0)
    expect(components).not_to_have_attribute("src", first_picture)
    shown = boxes.count()
    page.reload()
    expect(stages.locator("output")).to_have_text(f"0: {shown} boxes")

    page.get_by_role("link", name="Grouping").click()
    expect(page.locator("figcaption").get_by_role("link", name="<b>Ann</b>")).to_have_count(2)
