import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.builders import make_face, make_person, make_photo, portrait, scan
from tests.views.routes import every_route
from webapp.library.accounts import accounts
from webapp.library.identities import naming
from webapp.models import Face

VARIANTS = ["/photos/1?edit=1", "/search?q=Eileen", "/search?q=Eileen+and+(", "/review?state=confirmed", "/nowhere"]
AXE_OPTIONS = {"resultTypes": ["violations"], "preload": False}
LOOKS = {
    "wide": {},
    "dark phone": {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark", "has_touch": True},
}


@pytest.mark.parametrize("look", LOOKS)
def test_every_page_is_accessible_and_fits(app, client, library, open_page, tmp_path, look):
    for number in range(4):
        portrait(tmp_path / f"photos/trip/{number}.jpg", number)
    (tmp_path / "photos/empty.jpg").touch()
    scan(library, tmp_path / "photos")
    naming.name_group(1, naming.Who(name="Eileen"), seen=[Face.get(Face.group == 1).id])
    group = make_person()
    for guess in (group, group, None):
        make_face(make_photo(), vector=range(384), guess=guess)
    answers = {path: client.get(path, buffered=True) for method, path, _ in every_route(app) if method == "GET"}
    pages = [path for path, answer in answers.items() if answer.status_code == 200 and b"</html>" in answer.data]
    assert len(pages) > 20
    accounts.create("Ann", "correct horse", "admin")

    page, axe, faults = open_page(**LOOKS[look]), Axe(), []
    for path in ("/sign-in", *pages, *VARIANTS):
        page.goto(path, wait_until="load")
        page.wait_for_selector("main [hx-trigger=load], main .htmx-request", state="detached")
        for violation in axe.run(page, options=AXE_OPTIONS).response["violations"]:
            if violation["impact"] in ("serious", "critical"):
                faults.append(f"{path}: {violation['id']} at {violation['nodes'][0]['html'][:120]}")
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            faults.append(f"{path} scrolls sideways")
        if path == "/sign-in":
            page.request.post(path, form={"name": "Ann", "password": "correct horse"})
    assert faults == []
