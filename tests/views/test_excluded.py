"""No route shows or changes what is in an excluded folder, whatever id it is given."""

import re

from tests.builders import portrait, scan, snapshot
from tests.views.routes import every_route
from tests.views.test_any_input import field_names
from webapp.library.identities import naming
from webapp.library.sources import folders
from webapp.models import Directory, Face, Photo

# These manage the library as a whole, or show what its annotators once did.
WHOLE_LIBRARY = ("folders.", "history.", "api.history.", "settings.", "accounts.", "scan.", "train.")


def test_no_route_reaches_an_excluded_photo_face_or_person(library, app, client, tmp_path):
    scan(library, portrait(tmp_path / "photos/private/a.jpg").parents[1])
    person = naming.name_faces([1], naming.Who(name="Wilhelmina"))
    assert (person.id, Face.get_by_id(1).photo_id, Photo.select().count()) == (1, 1, 1)
    folders.set_excluded(Directory.get(Directory.path == "private/"), True)
    before = snapshot()
    ids = dict.fromkeys(field_names(), "1") | {"box": "10,10,50,50", "name": "Bo", "q": ""}
    del ids["points"], ids["frame"]
    for method, path, endpoint in every_route(app):
        if endpoint.startswith(WHOLE_LIBRARY):
            continue
        for fields in (ids, {"face": 1, "name": "Bo"}, {"q": "person:1"}, {"q": "Wilhelmin"}, {"q": "Wil", "group": 1}):
            response = client.open(
                path, method=method, buffered=True, **{"query_string" if method == "GET" else "data": fields}
            )
            assert snapshot() == before, (method, path)
            assert not re.search(rb"Wilhelmina|/faces/1\.jpg|/photos/1/|a\.jpg", response.data), (method, path, fields)
            takes_its_id = any(
                re.search("photo_id|face_id|person_id", rule.rule) for rule in app.url_map.iter_rules(endpoint)
            )
            assert response.status_code >= 400 or not (takes_its_id and "/1" in path), (method, path)
