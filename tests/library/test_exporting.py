import json
import shutil
import zipfile

import numpy as np
import pytest
from pycocotools.coco import COCO

from tests.builders import make_face, make_person, make_photo, portrait, run, scan
from tests.formats.samples import AWKWARD_NAMES, RED_BOX, exiftool, mwg, needs_exiftool, packet, save_turned, upright
from webapp.formats.stills.images import open_photo
from webapp.library.core.names import name_columns
from webapp.models import Face, File, Person, Photo

POINTS = [[40, 35], [80, 34], [61, 48]]


@pytest.fixture
def photos(library, tmp_path):
    """Three turned photos, each with one named face."""
    folder = tmp_path / "photos"
    (folder / "sub").mkdir(parents=True)
    for name, orientation in [("a.jpg", 6), ("sub/a.jpg", 7), ("sub/a.png", 3)]:
        (image := upright()).paste((0, 35 * orientation, 255), (160, 80, 240, 160))  # or they would be stacked
        save_turned(folder / name, orientation, image)
    scan(library, folder)
    Face.delete().execute()
    for photo, name in zip(Photo.select().order_by(Photo.id), AWKWARD_NAMES, strict=False):
        make_face(photo, RED_BOX, points=POINTS, verdict="confirmed", person=make_person(name))
    return folder


def exported(library, tmp_path, *options):
    assert run(library, "export", "coco", tmp_path / "out.json", *options).exit_code == 0
    return COCO(str(tmp_path / "out.json")).dataset


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "out", "holds"),
    [
        ("coco", "faces.json", "box points name"),
        ("csv", "faces.csv", "box points name"),
        ("dlib", "faces.xml", "box points name"),
        ("voc", "voc", "box name"),
        ("xmp", "xmp.zip", "box name"),
        ("yolo", "yolo", "box"),
        ("facialpoints", "facialpoints.txt", "points"),
    ],
)
def test_export_then_import_returns_the_same(library, photos, tmp_path, kind, out, holds):
    def state():
        faces = Face.select().order_by(Face.photo)
        every = [
            {"box": np.round(f.box).tolist(), "points": f.points, "name": f.person_id and f.person.name} for f in faces
        ]
        return [[face[key] for key in holds.split()] for face in every]

    before = state()
    assert run(library, "export", kind, tmp_path / out).exit_code == 0
    assert "Nothing changed" in run(library, "import", tmp_path / out).stdout
    Face.delete().execute()
    Person.delete().execute()
    result = run(library, "import", tmp_path / out)
    assert (state(), result.stderr) == (before, "")


def test_coco_holds_live_faces_and_tells_guesses_from_decisions(library, tmp_path):
    photo, ada, group = make_photo(), make_person("Ada"), make_person()
    make_face(photo, verdict="confirmed", person=ada)
    make_face(photo, verdict="confirmed", guess=ada)
    make_face(photo, guess=group)
    make_face(photo, verdict="rejected")
    make_face(photo, doubtful=True)
    make_face(make_photo(hidden=True))
    make_photo()
    dataset = exported(library, tmp_path)
    assert [image["file_name"] for image in dataset["images"]] == ["1.jpg", "3.jpg"]
    assert [annotation["attributes"] for annotation in dataset["annotations"]] == [
        {"status": "confirmed", "person": "Ada", "cluster": ada.id},
        {"status": "confirmed", "person": "Ada", "cluster": ada.id, "person_is_guess": True},
        {"status": "proposed", "person": None, "cluster": group.id},
    ]
    confirmed = exported(library, tmp_path, "--confirmed", "--search", "Ada")
    assert [annotation["attributes"]["person"] for annotation in confirmed["annotations"]] == ["Ada", None]
    assert len(confirmed["images"]) == 1


def test_colliding_names_get_their_folder_in_front(library, tmp_path):
    for folder, name in [("/x/mine", "a.jpg"), ("/x/theirs", "a.jpg"), ("/y/theirs", "a.jpg"), ("/x/mine", "b.jpg")]:
        make_photo(name, folder)
    names = {image["file_name"] for image in exported(library, tmp_path)["images"]}
    assert names == {"mine/a.jpg", "x/theirs/a.jpg", "y/theirs/a.jpg", "b.jpg"}
    make_photo("a.jpg", "/z/x/theirs")
    names = {image["file_name"] for image in exported(library, tmp_path)["images"]}
    assert names == {"mine/a.jpg", "x/theirs/a.jpg", "y/theirs/a.jpg", "z/x/theirs/a.jpg", "b.jpg"}


def test_crops_and_masks_go_on_without_an_offline_photo(library, photos, tmp_path):
    (photos / "sub/a.png").unlink()
    assert "sub/a.png: This photo is offline" in run(library, "export", "crops", tmp_path / "crops").stderr
    assert sorted(path.parent.name for path in (tmp_path / "crops").rglob("*.png")) == [
        "=HYPERLINK(1),x",
        "Zoë _b_&amp; _O'Neil_",
    ]
    run(library, "export", "masks", tmp_path / "masks.zip")
    with zipfile.ZipFile(tmp_path / "masks.zip") as archive:
        assert archive.namelist() == ["a.png", "sub/a.jpg.png", "sub/a.png.png"]


def test_no_export_writes_over_a_photo(library, photos):
    before = {path: path.read_bytes() for path in photos.rglob("*.*")}
    database = [("csv", f"{library.database}{ending}") for ending in ("", "-wal")]
    for kind, out in [("coco", photos / "a.jpg"), ("masks", photos), *database]:
        assert run(library, "export", kind, out).exit_code == 1
    assert {path: path.read_bytes() for path in photos.rglob("*.*")} == before


@needs_exiftool
def test_sidecars_carry_confirmed_names_only_and_are_not_read_back(library, photos):
    make_face(Photo.get_by_id(1), (150, 20, 40, 40), guess=make_person("A guess"))
    assert not list(photos.rglob("*.xmp"))
    assert "Wrote 3 sidecars" in run(library, "export", "xmp").stdout
    [region] = exiftool(photos / "a.jpg.xmp")["RegionInfo"]["RegionList"]
    assert (region["Name"], region["Area"]["X"], region["Area"]["Y"]) == (AWKWARD_NAMES[0], 0.25, 0.75)
    assert File.get_by_id(1).sidecars == f"{(stat := (photos / 'a.jpg.xmp').stat()).st_size}:{stat.st_mtime_ns}"
    assert "3 already up to date" in run(library, "export", "xmp", photos).stdout


def test_an_old_name_never_undoes_a_rename_and_a_removed_one_leaves_the_sidecar(library, photos):
    def in_sidecar():
        return [label.name for label in open_photo(photos / "a.jpg").labels()]

    run(library, "export", "xmp")
    face = Face.get(Face.photo == 1)
    Person.update(**name_columns("Renamed")).where(Person.id == face.person_id).execute()
    with (photos / "a.jpg.xmp").open("a") as sidecar:
        sidecar.write("\n")
    scan(library)
    assert Face.get_by_id(face.id).person.name == "Renamed"
    run(library, "export", "xmp")
    assert in_sidecar() == ["Renamed"]
    Face.update(person=None).where(Face.id == face.id).execute()
    run(library, "export", "xmp")
    assert in_sidecar() == []


def test_what_another_program_added_since_the_scan_is_kept_and_taken_in(library, photos):
    (photos / "a.xmp").write_bytes(packet(mwg(("Newcomer", "Face", 0.8, 0.2, 0.2, 0.2)), 'xmp:Rating="4"'))
    run(library, "export", "xmp")
    assert [label.name for label in open_photo(photos / "a.jpg").labels()] == ["Newcomer", AWKWARD_NAMES[0]]
    assert b'xmp:Rating="4"' in (photos / "a.xmp").read_bytes()
    assert Person.get(Person.name == "Newcomer").face_count == 1


def test_lightrooms_spelling_is_never_shared_and_a_damaged_sidecar_is_left(library, photos):
    (photos / "sub/a.png.xmp").write_text("<damaged")
    result = run(library, "export", "xmp", "--lightroom")
    assert (result.exit_code, "not well-formed" in result.stderr) == (1, True)
    written = sorted(path.relative_to(photos).as_posix() for path in photos.rglob("*.xmp"))
    assert written == ["a.xmp", "sub/a.jpg.xmp", "sub/a.png.xmp"]
    assert (photos / "sub/a.png.xmp").read_text() == "<damaged"


def test_detect_lists_each_photo_once_and_leaves_the_library_alone(library, tmp_path):
    folder = portrait(tmp_path / "photos/a.jpg").parent
    portrait(folder / "sub/b.jpg", 1)
    portrait(folder / "@eaDir/thumb.jpg", 2)
    shutil.copy(folder / "a.jpg", folder / "copy.jpg")
    (folder / "empty.jpg").touch()
    (folder / "sub/loop").symlink_to(folder)
    result = run(library, "detect", folder, "--detector", "window", "--coco", tmp_path / "found.json")
    found = json.loads((tmp_path / "found.json").read_text())
    assert [image["file_name"] for image in found["images"]] == ["a.jpg", "sub/b.jpg"]
    assert {(face["image_id"], face["attributes"]["status"]) for face in found["annotations"]} == {
        (1, "proposed"),
        (2, "proposed"),
    }
    assert ("empty.jpg: The file is empty." in result.stderr, Photo.select().count()) == (True, 0)
