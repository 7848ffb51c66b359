"""Names without boxes, names that are only suggested, and names that two copies disagree on."""

import json

import pytest
from PIL import Image

from tests.builders import make_face, make_person, make_photo, run, scan, snapshot
from tests.drawn_faces import draw, stand_in_for_the_models
from webapp.library.accounts import accounts
from webapp.library.annotating import marking
from webapp.library.catalog import suggestions
from webapp.library.core import history
from webapp.library.identities import naming
from webapp.models import Face, Folder, Person, Photo

MIDDLE, BESIDE = (270, 180, 100, 120), (20, 180, 100, 120)


@pytest.fixture(autouse=True)
def _quick_models(library, monkeypatch):
    stand_in_for_the_models(monkeypatch)


def names():
    return [face.person_id and face.person.name for face in Face.select().order_by(Face.id)]


def suggested():
    return [(one.face_id, one.name, one.score, one.source) for one in suggestions.waiting()]


def bring(library, path, text, *options):
    path.write_text(text)
    result = run(library, "import", path, *options)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture
def people_folders(tmp_path):
    paths = ["Ann/1.png", "Ann/holiday/2.png", "train/Bo/1.png", "Ann (2)/1.png", "Unnamed 4/1.png", "loose.png"]
    for number, path in enumerate(paths):
        draw(tmp_path / "set" / path, number, [[1, 1, 2, 3, 4, 5][number]])
    draw(tmp_path / "set/Ann/@eaDir/1.png", 9, [1])
    return tmp_path / "set"


def test_a_folder_for_each_person_is_added_and_named(library, people_folders):
    assert "without --preview" in run(library, "import", people_folders, "--names-from-folders", "--preview").stderr
    assert not Folder.select().exists()
    result = run(library, "import", people_folders, "--names-from-folders")
    assert "Faces named: 4" in result.stdout and "2 times: a photo that is in no person's folder" in result.stderr
    named = Person.select().where(Person.name.is_null(False))
    assert sorted((person.name, person.face_count) for person in named) == [("Ann", 1), ("Ann", 2), ("Bo", 1)]
    assert "Nothing changed" in run(library, "import", people_folders, "--names-from-folders").stdout
    history.undo()
    assert set(names()) == {None}
    assert "no subfolder" in run(library, "import", people_folders / "Ann (2)", "--names-from-folders").stderr


@pytest.mark.parametrize("path", ["{}", '"{}"'], ids=["typed", "copied from a file manager"])
def test_the_page_and_the_api_take_a_folder_for_each_person(library, client, people_folders, path):
    assert "no subfolder" in client.post("/labels/folders", data={"path": str(people_folders / "Ann (2)")}).text
    address = client.post("/labels/folders", data={"path": path.format(people_folders)}).location
    asked = {"path": str(people_folders), "preview": True}
    assert "being found" in client.get(address).text
    assert client.post("/api/v1/import/folders", json=asked).status_code == 409
    scan(library)
    assert client.post("/api/v1/import/folders", json=asked).json["counts"]["named"] == 4
    assert "Faces named" in client.get(address).text and set(names()) == {None}
    assert client.post(address).status_code == 204
    assert set(names()) == {"Ann", "Bo", None}


def test_a_name_goes_to_the_main_face_and_what_is_unclear_is_reported(library, tmp_path):
    faces = {
        "central": [MIDDLE, BESIDE],
        "large": [(300, 220, 30, 40), (400, 100, 200, 260)],
        "couple": [(170, 180, 100, 120), (370, 180, 100, 120)],
        "both": [MIDDLE],
        "landscape": [],
    }
    for name, boxes in faces.items():
        photo = make_photo(f"{name}.jpg")
        for box in boxes:
            make_face(photo, box)
    make_photo("crop.jpg", width=80, height=120)
    rows = "".join(f"{name}.jpg;Ann\n" for name in (*faces, "crop")) + "both.jpg;Bo\n"
    said = bring(library, tmp_path / "a.csv", f"File;Name\n{rows}").stderr
    assert (names(), Face.get_by_id(8).box) == (["Ann", None, None, "Ann", None, None, None, "Ann"], (0, 0, 80, 120))
    assert all(words in said for words in ("couple.jpg: has several", "both.jpg: several", "landscape.jpg: no face"))
    (tmp_path / "b.csv").write_text("file,person,x,y\ncentral.jpg,Bo,1,1\n")
    assert "needs a header" in run(library, "import", tmp_path / "b.csv").stderr


@pytest.mark.parametrize(
    ("text", "score", "status"),
    [
        ("file,person,confidence\n1.jpg,Ann,0.75", 0.75, "proposed"),
        ("file,person\n1.jpg,probably Ann", None, "confirmed"),
        ("file,x,y,width,height,person,score\n1.jpg,270,180,100,120,Ann,0.75", 0.75, "proposed"),
        ("file,x,y,width,height,person,score,person_score\n1.jpg,270,180,100,120,Ann,0.9,0.25", 0.25, "proposed"),
        ("file,x,y,width,height,person,person_score\n1.jpg,270,180,100,120,Ann,0.75", 0.75, "confirmed"),
    ],
)
def test_a_predicted_or_doubtful_name_is_a_suggestion(library, tmp_path, text, score, status):
    make_face(make_photo(), MIDDLE)
    assert "only suggested: 1" in bring(library, tmp_path / "run.csv", text, "--preview").stdout
    assert suggested() == []
    bring(library, tmp_path / "run.csv", text)
    assert (suggested(), names(), Face.get().status) == ([(1, "Ann", score, "run.csv")], [None], status)
    assert "Nothing changed" in bring(library, tmp_path / "run.csv", text).stdout
    history.undo()
    assert suggested() == []


def test_different_names_for_a_photo_and_its_copy_are_a_conflict(library, tmp_path):
    draw(path := tmp_path / "photos/a.png", 0, [1])
    Image.open(path).save(path.with_name("copy.bmp"))
    scan(library, path.parent)
    assert Photo.select().count() == 1
    said = bring(library, tmp_path / "a.csv", "file,person\na.png,Ann\ncopy.bmp,Bea").stderr
    assert "copy.bmp: conflicts with a.png" in said and "“Bea” here, and “Ann” there" in said
    assert (names(), suggested()) == (["Ann"], [(1, "Bea", None, "the file copy.bmp")])
    bring(library, tmp_path / "a.csv", "file,person\ncopy.bmp,Bea\na.png,Ann", "--overwrite")
    assert names() == ["Ann"]


def test_labels_for_a_crop_say_nothing_of_the_rest_of_its_photo(library, tmp_path):
    draw(path := tmp_path / "photos/a.png", 0, [1, 2, 3])
    Image.open(path).crop((24, 0, 120, 72)).resize((108, 81)).save(path.with_name("a-edited.png"))
    scan(library, path.parent)
    assert Photo.select().count() == 1
    run(library, "export", "csv", tmp_path / "all.csv")
    header, *rows = (tmp_path / "all.csv").read_text().splitlines()
    assert [row.partition(",")[0] for row in rows] == ["a.png"] * 3 + ["a-edited.png"] * 2
    bring(library, tmp_path / "crop.csv", "\n".join([header, *rows[3:]]), "--complete")
    assert ([face.status for face in Face.select()], Photo.get().complete) == (["proposed"] + ["confirmed"] * 2, False)


def test_the_pages_of_a_tiff_have_names_of_their_own(library, tmp_path):
    for page in (1, 2):
        draw(tmp_path / f"{page}.png", page, [page])
    (tmp_path / "photos").mkdir()
    Image.open(tmp_path / "1.png").save(tmp_path / "photos/x.tif", append_images=[Image.open(tmp_path / "2.png")])
    scan(library, tmp_path / "photos")
    bring(library, tmp_path / "a.csv", "file,person\nx.tif,Ann\nx.tif#2,Bo")
    assert sorted((face.photo.page, face.person.name) for face in Face.select()) == [(0, "Ann"), (1, "Bo")]
    before = snapshot()
    for kind, out in (("coco", "a.json"), ("yolo", "yolo"), ("voc", "voc")):
        assert "later pages" in run(library, "export", kind, tmp_path / out).stdout
        result = run(library, "import", tmp_path / out)
        assert ("Photos matched: 2" in result.stdout, result.stderr, snapshot()) == (True, "", before)


def test_an_export_of_everything_says_who_decided_what(library, tmp_path):
    face = make_face(photo := make_photo())
    history.act_as(history.Actor(accounts.create("ruth", "a long password", "admin").id))
    naming.name_faces([face.id], naming.Who(make_person("Ada").id))
    history.act_as(history.Actor())
    marking.complete(photo, [face.id])
    naming.remove_faces([face.id])
    history.undo()
    run(library, "export", "coco", tmp_path / "all.json", "--everything")
    [image], [annotation] = map(json.loads((tmp_path / "all.json").read_text()).get, ("images", "annotations"))
    assert [(one["who"], "Ada" in one["what"]) for one in annotation["decisions"]] == [("ruth", True)]
    assert [(one["who"], one["what"]) for one in image["decisions"]] == [(None, "Completed a photo")]
