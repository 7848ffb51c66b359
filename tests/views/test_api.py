import io
import json
import random
import re

import pytest
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from tests.builders import ASTRONAUT_BOX, make_face, make_person, make_photo, portrait, run, snapshot
from tests.support import ROOT
from tests.views.routes import every_route
from tests.whole.processes import serving_in_a_thread
from webapp.library.accounts import accounts, credentials
from webapp.library.sources import folders
from webapp.models import Directory, Face, Photo
from webapp.views.errors import CODES

PASSWORD = "correct horse"
MANUAL = (ROOT / "docs/api.md").read_text()


class Api:
    """Calls the API, and checks each answer against the API's own description."""

    def __init__(self, app, client):
        self.client, self._rules = client, app.url_map.bind("localhost")
        self.description = client.get("/api/v1/openapi.json").json
        self.operations = {
            operation["operationId"]: (method.upper(), path, operation)
            for path, methods in self.description["paths"].items()
            for method, operation in methods.items()
            if method != "parameters"
        }

    def __call__(self, method, path, body=None, *, status=200, **options):
        response = self.client.open(f"/api/v1{path}", method=method, json=body, **options)
        assert response.status_code == status, response.text
        if status == 200:
            endpoint, _ = self._rules.match(f"/api/v1{path.partition('?')[0]}", method)
            answer = self.operations[endpoint.rpartition(".")[2]][2]["responses"]["200"]
            schema = answer["content"]["application/json"]["schema"]
        else:
            schema = {"$ref": "#/components/schemas/ErrorAnswer"}
        Draft202012Validator(schema | {"components": self.description["components"]}).validate(response.json)
        return response.json if status == 200 else response.json["error"]

    def everything(self, path):
        page = self("GET", path)
        items = page["items"]
        while page["next"]:
            page = self("GET", f"{path}&after={page['next']}")
            items += page["items"]
        return items


@pytest.fixture
def api(app, client):
    return Api(app, client)


@pytest.fixture
def album(library):
    """Five photos of one day, with a face each: Ann's in the first two, and an unnamed group's in the next two."""
    ann, group = make_person("Ann"), make_person()
    for columns in (
        {"person": ann, "verdict": "confirmed"},
        {"guess": ann},
        {"guess": group},
        {"guess": group},
        {"doubtful": True},
    ):
        make_face(make_photo(), **columns)


def ids(items):
    return [item["id"] for item in items]


def test_the_description_is_valid_and_leaves_no_route_out(app, api):
    validate(api.description)
    endpoints = {endpoint for _, _, endpoint in every_route(app) if endpoint.startswith("api.")} - {"api.openapi"}
    assert len(endpoints) == len(api.operations)
    assert all(operation["summary"] for _, _, operation in api.operations.values())


def test_paging_gives_each_row_once_and_filters_select(api, album):
    assert ids(api.everything("/photos?limit=2")) == [5, 4, 3, 2, 1]
    assert ids(api.everything("/photos?limit=1&q=Ann")) == [2, 1]
    assert api("GET", "/photos/count?q=not Ann") == {"count": 3}
    assert ids(api.everything("/faces?limit=2")) == [1, 2, 3, 4]
    assert [ids(api.everything(f"/faces?{only}")) for only in ("status=doubtful", "person=2", "photo=2")] == [
        [5],
        [3, 4],
        [2],
    ]
    assert [ids(api.everything(f"/people?{only}")) for only in ("limit=1", "name=ANN", "named=false")] == [
        [1, 2],
        [1],
        [2],
    ]
    first = api("GET", "/photos?limit=2")
    api("PATCH", f"/photos/{first['items'][-1]['id']}", {"hidden": True})
    assert ids(api("GET", f"/photos?after={first['next']}")["items"]) == [3, 2, 1]
    assert ids(api.everything("/photos?hidden=true")) == [4]
    assert ids(api.everything("/faces?limit=9")) == [1, 2, 3]


def test_a_guess_is_never_shown_as_a_decision(api, album):
    decided, guessed = api("GET", "/faces?person=1")["items"]
    assert decided["person"] == guessed["person"] == {"id": 1, "name": "Ann"}
    assert (decided["status"], decided["person_is_guess"]) == ("confirmed", False)
    assert (guessed["status"], guessed["person_is_guess"]) == ("proposed", True)


@pytest.mark.parametrize(
    ("method", "path", "body", "label"),
    [
        ("POST", "/photos/1/faces", {"box": [300, 200, 50, 60]}, "Marked a face"),
        ("POST", "/photos/1/faces", {"points": [[300, 200], [340, 200], [320, 225]]}, "Marked a face"),
        ("PATCH", "/faces/2", {"box": [105, 100, 60, 80]}, "Moved a box"),
        ("DELETE", "/faces/2", None, "Rejected 1 box"),
        ("POST", "/faces/judge", {"confirm": [2, 5], "reject": [3]}, "Confirmed 2 faces, rejected 1 box"),
        ("POST", "/faces/name", {"faces": [3], "name": "ann"}, "Marked 1 face as Ann"),
        ("POST", "/faces/name", {"faces": [3, 4], "person": 1}, "Marked 2 faces as Ann"),
        ("POST", "/faces/unname", {"faces": [2]}, "Removed 1 face from Ann"),
        ("POST", "/people/2/name", {"name": "Bob"}, "Named 2 faces Bob"),
        ("POST", "/people/2/name", {"name": "Ann", "namesake": True}, "Named 2 faces Ann"),
        ("POST", "/people/merge", {"people": [1, 2]}, "Merged an unnamed group into Ann"),
        ("POST", "/people/1/split", {"faces": [2]}, "Split 1 face off Ann. Those that stay keep the name"),
        ("POST", "/photos/2/complete", {"faces": [2]}, "Completed a photo"),
        ("PATCH", "/photos/2", {"hidden": True}, "Hid 1 photo"),
    ],
)
def test_each_change_is_one_decision_that_can_be_undone(api, album, method, path, body, label):
    before = snapshot()["face"], snapshot()["photo"]
    assert api(method, path, body)["decision"]["label"] == label
    after = snapshot()
    assert [entry["label"] for entry in api("GET", "/history")["items"]] == [label]
    assert api("POST", "/history/undo")["state"] == "undone"
    assert (snapshot()["face"], snapshot()["photo"]) == before
    api("POST", "/history/redo")
    assert snapshot() == after


def test_attributes_and_landmarks(api, album):
    api("POST", "/dataset/attributes", {"name": "occluded"})
    api("POST", "/dataset/attributes", {"name": "pose", "choices": ["frontal", "profile"]})
    api("POST", "/faces/attributes", {"faces": [1, 2], "attribute": "occluded", "value": True})
    api("POST", "/faces/attributes", {"faces": [2, 3], "attribute": "pose", "value": "profile"})
    api("POST", "/faces/attributes", {"faces": [3], "attribute": "pose", "value": None})
    api("POST", "/faces/attributes", {"faces": [3], "attribute": "pose", "value": "upside down"}, status=422)
    (face,) = api("GET", "/faces?attribute=pose=profile")["items"]
    assert (face["id"], face["attributes"]) == (2, {"occluded": True, "pose": "profile"})

    five = next(one["name"] for one in api("GET", "/dataset")["schemes"] if len(one["point_names"]) == 5)
    points = [[115, 130, 2], [145, 130, 2], [130, 145, 2], [120, 160, 1], [140, 160, 2]]
    api("PUT", "/faces/2/landmarks", {"scheme": five, "points": points[:4]}, status=422)
    face = api("PUT", "/faces/2/landmarks", {"scheme": five, "points": points})["face"]
    assert face["landmarks"] == [{"scheme": five, "points": points, "is_guess": False}]


def test_an_export_is_the_commands_and_comes_back_in_as_one_decision(api, client, library, album, tmp_path):
    run(library, "export", "coco", tmp_path / "faces.json", "--search", "Ann", "--confirmed")
    coco = client.get("/api/v1/export?format=coco&q=Ann&confirmed=true&pictures=false").json
    assert coco["annotations"] == json.loads((tmp_path / "faces.json").read_text())["annotations"] != []
    assert api("GET", "/export?format=coco&margin=0.2", status=422)["code"] == "refused"

    def send(options):
        return api("POST", f"/import?{options}", data={"file": (io.BytesIO(json.dumps(coco).encode()), "faces.json")})

    coco["annotations"][0] |= {"bbox": [300, 200, 50, 60], "attributes": {"person": "Bob"}}
    del coco["annotations"][0]["score"]
    coco["images"].append({"id": 99, "file_name": "elsewhere.jpg", "width": 9, "height": 9})
    before = snapshot()
    preview = send("preview=true")
    assert (preview["decision"], snapshot()) == (None, before)
    report = send("")
    assert (report["counts"]["added"], report["new_people"]) == (1, ["Bob"])
    assert [problem["name"] for problem in report["problems"]] == ["elsewhere.jpg"]
    api("POST", "/history/undo", {"entry": report["decision"]["id"]})
    assert snapshot()["face"] == before["face"]

    coco["annotations"][0] |= {"score": 0.8, "attributes": {}}
    assert send("proposals=mine")["proposal_sets"] == ["mine"]
    (face,) = api("GET", "/faces?proposal_set=mine")["items"]
    assert (face["status"], face["proposals"]) == ("proposed", {"mine": 0.8})
    assert not list((library.cache / "imports").iterdir())


def test_a_merged_persons_id_still_works(api, album):
    api("POST", "/people/merge", {"people": [1, 2]})
    assert api("GET", "/people/2") == {
        "id": 1,
        "name": "Ann",
        "face_count": 4,
        "hidden": False,
        "born": None,
        "other_names": [],
    }
    api("POST", "/people/1/other-names", {"names": ["Annie"]})
    assert [one["other_names"] for one in api("GET", "/people?name=annie")["items"]] == [["Annie"]]


def test_a_birth_date_is_set_to_any_precision_and_removed(api, album):
    for given, kept in (("1983", "1983"), ("4 June 1983", "1983-06-04"), (None, None)):
        assert api("POST", "/people/1/born", {"born": given})["person"]["born"] == kept


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "code"),
    [
        ("GET", "/nothing", None, 404, "not_found"),
        ("GET", f"/photos/{10**30}", None, 404, "not_found"),
        ("PUT", "/photos", None, 405, "method_not_allowed"),
        ("GET", "/faces?persons=1", None, 422, "invalid_input"),
        ("GET", "/photos?limit=0", None, 422, "invalid_input"),
        ("GET", "/photos?q=Zed", None, 422, "invalid_query"),
        ("POST", "/faces/judge", {"confirm": [2, 99]}, 404, "not_found"),
        ("POST", "/faces/judge", {"confirm": [2], "reject": [2]}, 422, "refused"),
        ("POST", "/faces/name", {"faces": [3]}, 422, "invalid_input"),
        ("POST", "/photos/1/faces", {"box": [1, 2, 3]}, 422, "invalid_input"),
        ("POST", "/people/2/name", {"name": "ANN"}, 409, "name_in_use"),
        ("POST", "/photos/2/complete", {"faces": []}, 409, "conflict"),
        ("POST", "/photos/1/detect", None, 422, "offline"),
        ("POST", "/history/undo", None, 422, "refused"),
    ],
)
def test_an_error_has_a_stable_code_and_changes_nothing(api, album, method, path, body, status, code):
    before = snapshot()
    error = api(method, path, body, status=status)
    assert (error["code"], "problems" in error) == (code, code == "invalid_input")
    assert snapshot() == before


def test_bodies_as_curl_sends_them(client, album):
    form = {"content_type": "application/x-www-form-urlencoded"}
    assert client.post("/api/v1/faces/judge", data='{"confirm": [2]}', **form).json["decision"]
    for body, code in (("confirm=2", "bad_request"), ("[" * 100_000, "bad_request"), (" " * 9_000_000, "too_large")):
        assert client.post("/api/v1/faces/judge", data=body, **form).json["error"]["code"] == code


def test_a_change_sent_twice_under_one_id_is_made_once(api, client, album):
    api("PATCH", "/photos/1", {"hidden": True})
    api("PATCH", "/photos/2", {"hidden": True})
    statuses = [client.post("/api/v1/history/undo", headers={"X-Request": "a"}).status_code for _ in range(2)]
    assert statuses == [200, 204]
    assert Photo.get_by_id(1).hidden


def test_no_body_gives_a_server_error(api, client, album):
    junk = [None, True, 0, 1, 2, -1, 1.5, 10**30, 1e308, float("nan"), "", "x", "\0", "\ud800", "a" * 999, {}, []]
    junk += [[1], [2, 3], [10**30], [0, 0, 0, 0], [1e6] * 4, [9, 9, 50, 50], [[1, 1]] * 3, [[9, 9], [40, 9], [25, 30]]]
    chance, schemas = random.Random(0), api.description["components"]["schemas"]
    for method, path, operation in api.operations.values():
        if (
            body := operation.get("requestBody", {}).get("content", {}).get("application/json")
        ) and "folder" not in path:
            names = list(schemas[body["schema"]["$ref"].rpartition("/")[2]]["properties"])
            bodies = [{name: value} for name in names for value in junk]
            bodies += [{"faces": [1], **one} for one in bodies if "faces" in names]
            for sent in [*chance.sample(junk, 3), *bodies]:
                response = client.open(re.sub(r"{\w+}", "1", path), method=method, json=sent)
                assert response.status_code < 500, (path, sent)


def test_ids_in_a_body_reach_nothing_that_is_excluded(api, album):
    api("POST", "/dataset/attributes", {"name": "occluded"})
    hidden_away = make_face(make_photo(subfolder="private/"), person=make_person("Wilhelmina"), verdict="confirmed")
    folders.set_excluded(Directory.get(Directory.path == "private/"), True)
    before, face, person = snapshot(), hidden_away.id, hidden_away.person_id
    for method, path, body in (
        ("POST", "/faces/judge", {"reject": [face]}),
        ("POST", "/faces/name", {"faces": [face], "name": "Bo"}),
        ("POST", "/faces/unname", {"faces": [face]}),
        ("POST", "/faces/attributes", {"faces": [face], "attribute": "occluded", "value": True}),
        ("PUT", f"/faces/{face}/landmarks", {"points": [[1, 1, 2]] * 3}),
        ("POST", "/faces/unname", {"faces": [1], "person": person}),
        ("POST", "/faces/name", {"faces": [3], "person": person}),
        ("POST", "/people/merge", {"people": [1], "into": person}),
        ("POST", f"/people/{person}/name", {"name": "Bo"}),
        ("PATCH", f"/faces/{face}", {"box": [9, 9, 50, 50]}),
        ("PATCH", f"/photos/{hidden_away.photo_id}", {"hidden": True}),
        ("GET", f"/faces?photo={hidden_away.photo_id}", None),
        ("GET", f"/faces?person={person}", None),
        ("GET", f"/photos?after={hidden_away.photo_id}", None),
    ):
        api(method, path, body, status=404)
    assert api("GET", "/people?name=Wilhelmina")["items"] == []
    assert snapshot() == before


def test_a_token_carries_its_accounts_role_and_name(app, api, album):
    tokens = {
        role: credentials.add_token(accounts.create(role, PASSWORD, role), "Test") for role in accounts.ROLES[::-1]
    }
    assert api("GET", "/photos", status=401)["code"] == "unauthorized"
    for rank, role in enumerate(accounts.ROLES):
        headers = {"Authorization": f"Bearer {tokens[role]}"}
        assert api("GET", "/me", headers=headers) == {"name": role, "role": role}
        assert api.client.get("/api/v1/openapi.json", headers=headers).status_code == 200
        for method, path, operation in api.operations.values():
            response = api.client.open(re.sub(r"{\w+}", "99", path), method=method, headers=headers)
            assert (response.status_code == 403) == (rank < accounts.ROLES.index(operation["x-role"])), path
    assert api("PATCH", "/photos/1", {"hidden": True}, headers=headers)["decision"]["account"] == "admin"
    annotator = {"Authorization": f"Bearer {tokens['annotator']}"}
    api("POST", "/history/undo", {"entry": 1}, headers=annotator, status=403)


def test_upload_detect_and_scan(api, client, tmp_path):
    def picture(name="a.jpg", content=None):
        return {"data": {"file": (io.BytesIO(content or portrait(tmp_path / "a.jpg").read_bytes()), name)}}

    (found,) = api("POST", "/detect", **picture())["faces"]
    assert found["box"] == pytest.approx(ASTRONAUT_BOX, abs=25)
    assert not Photo.select().exists()
    for path in ("/detect", "/photos"):
        assert api("POST", path, status=422, **picture(content=b"text"))["code"] == "unreadable_photo"
    assert api("POST", "/detect?detector=other", status=422, **picture())["code"] == "refused"

    photo = api("POST", "/photos", **picture())["photo"]
    assert photo["faces"][0]["box"] == pytest.approx(found["box"], abs=1)
    assert client.get(photo["faces"][0]["picture_url"]).mimetype == "image/jpeg"
    assert api("POST", "/photos", **picture("copy.jpg"))["photo"]["id"] == photo["id"]
    assert len(api("POST", f"/photos/{photo['id']}/detect")["photo"]["faces"]) == 1

    other = portrait(tmp_path / "b.jpg", 1).read_bytes()
    assert api("POST", "/photos?scan=false", **picture("b.jpg", other))["photo"] is None
    assert not api("POST", "/folders", {"path": str(portrait(tmp_path / "more/c.jpg", 2).parent)})["finished"]
    while not api("POST", "/scan")["finished"]:
        pass
    assert Face.select().where(Face.live == 1).count() == 3


def test_the_manual_has_every_operation_and_code(api):
    assert [
        (method, path) for method, path, _ in api.operations.values() if f"`{method} {path[7:]}`" not in MANUAL
    ] == []
    assert [code for code in CODES.values() if f"| `{code}` |" not in MANUAL] == []


def test_the_manuals_script_runs(app, library, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(portrait(tmp_path / "portrait.jpg").parent)
    monkeypatch.setenv("FACEALBUM_TOKEN", run(library, "token", "show").stdout.strip())
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving_in_a_thread(app, library) as address:
        monkeypatch.setenv("FACEALBUM_URL", address)
        exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1], {})
    assert re.fullmatch(r"Marked 1 face as Ann\n\S+/portrait.jpg \[\[.+\]\]\n", capsys.readouterr().out)
