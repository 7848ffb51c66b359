"""Data sets in and out: predictions, round trips, turned photos, splits and pictures."""

import csv
import json
import shutil
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from facecore.schemes import FIVE
from facecore.work import finish
from tests.builders import make_face, make_person, make_photo, photo_on_disk, run, snapshot
from tests.formats.samples import RED_BOX, SIZE, packet, save_turned, upright
from webapp.formats.labels import FaceLabel, PhotoLabels
from webapp.library.catalog.faces import turn_photo
from webapp.library.core import history
from webapp.library.core.changes import Changes
from webapp.library.core.store import open_library
from webapp.library.datasets import attributes, proposals, schemes
from webapp.library.importing import importing
from webapp.library.importing.matching import match
from webapp.library.importing.merging import ImportOptions
from webapp.library.scanning import scanner
from webapp.models import Entry, Face, File, NotPerson, Person, Photo

BOX, ELSEWHERE, CORNER = (100, 100, 60, 80), (400, 100, 60, 80), (5, 5, 60, 70)
THREE = [[112, 130], [150, 131], [131, 150]]
FIVE_POINTS = [[118, 130, 2], [143, 130, 1], [131, 148, 2], [120, 162, 2], [141, 162, 2]]


@pytest.fixture(autouse=True)
def _no_scan_after_an_import(library, monkeypatch):
    monkeypatch.setattr(scanner, "run", lambda *_, **__: (step for step in ()))


def succeed(library, *arguments):
    result = run(library, *arguments)
    assert result.exit_code == 0, result.output
    return result


def write_coco(path, *annotations, name="1.jpg", keypoints=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    categories = [{"id": 1, "name": "face", "keypoints": keypoints}]
    annotations = [{"image_id": 1, "category_id": 1} | each for each in annotations]
    path.write_text(
        json.dumps({"categories": categories, "images": [{"id": 1, "file_name": name}], "annotations": annotations})
    )
    return path


def statuses():
    return [face.status for face in Face.select().order_by(Face.id)]


def test_predictions_become_a_set_with_their_own_scores_and_confirm_nothing(library, tmp_path):
    make_face(make_photo(), BOX, score=0.7)
    path = write_coco(tmp_path / "run-7.json", {"bbox": BOX, "score": 0.91}, {"bbox": CORNER, "score": 0.03})
    before = snapshot()
    assert "cannot list every face" in run(library, "import", path, "--complete").stderr
    assert "Proposal set: run-7" in succeed(library, "import", path).stdout
    assert statuses() == ["proposed", "doubtful"]
    assert proposals.of_faces([1, 2]) == {1: {"run-7": 0.91}, 2: {"run-7": 0.03}}
    assert "Nothing changed" in succeed(library, "import", path).stdout
    history.undo()
    assert (snapshot(), proposals.listing()) == (before, [])
    succeed(library, "import", path, "--proposals", "mine", "--threshold", "0.01")
    assert (statuses(), proposals.named("mine").threshold) == (["proposed", "proposed"], 0.01)


def test_a_results_list_finds_the_photos_of_our_export_and_never_guesses_at_other_ids(library, tmp_path):
    for _ in range(2):
        make_face(make_photo(), BOX, verdict="confirmed")
    succeed(library, "export", "coco", tmp_path / "truth.json")
    truth, results = COCO(str(tmp_path / "truth.json")), tmp_path / "results.json"
    results.write_text(json.dumps([{"image_id": truth.getImgIds()[1], "category_id": 1, "bbox": BOX, "score": 0.8}]))
    evaluation = COCOeval(truth, truth.loadRes(str(results)), "bbox")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(0.5, abs=0.01)
    succeed(library, "import", results)
    assert proposals.of_faces([1, 2]) == {2: {"results": 0.8}}

    results.write_text(json.dumps([{"image_id": 1, "category_id": 1, "bbox": BOX, "score": 0.6}]))
    assert "give the COCO file" in run(library, "import", results).stderr
    succeed(library, "import", results, "--images", write_coco(tmp_path / "theirs.json", {"bbox": CORNER}))
    assert (proposals.of_faces([1])[1], Face.select().count()) == ({"results": 0.6}, 2)


def test_predictions_on_exported_pictures_cover_the_photos_without_any(library, tmp_path, friends):
    succeed(library, "export", "yolo", tmp_path / "set", "--pictures")
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / min((tmp_path / "set/labels/train").iterdir()).name).write_text("0 .27 .58 .125 .33 0.8")
    succeed(library, "import", tmp_path / "run", "--images", tmp_path / "set/labels/train")
    [only] = proposals.listing()
    assert proposals.size_in_words(only).startswith("1 box in 3 photos")
    assert proposals.of_faces([1]) == {1: {"run": 0.8}}


@pytest.mark.parametrize("kind", ["yolo", "yolo-pose", "facialpoints"])
def test_our_own_proposals_do_not_come_back_confirmed(library, tmp_path, kind):
    make_face(make_photo(width=155), BOX, points=THREE)
    out = tmp_path / ("points.txt" if kind == "facialpoints" else "out")
    succeed(library, "export", kind, out)
    assert "Nothing changed" in succeed(library, "import", out).stdout
    if kind != "facialpoints":
        alone = shutil.copy(out / "labels/1.txt", tmp_path)
        assert "Nothing changed" in succeed(library, "import", alone).stdout
        Face.delete().execute()
        succeed(library, "import", out)
        assert statuses() == ["proposed"]
    succeed(library, "import", out, "--confirm")
    assert statuses() == ["confirmed"]


def test_landmarks_and_attributes_are_kept_and_come_out_again(library, tmp_path):
    make_face(make_photo(), BOX)
    given = {"bbox": BOX, "keypoints": np.ravel(FIVE_POINTS).tolist(), "attributes": {"occluded": True, "age": 7}}
    path = write_coco(tmp_path / "in.json", given | {"segmentation": [[1, 2, 3, 4, 5, 6]]}, keypoints=FIVE.point_names)
    assert "“segmentation”" in succeed(library, "import", path).stderr
    assert (schemes.current(), [each.name for each in attributes.listing()]) == (FIVE, ["occluded", "age"])
    succeed(library, "export", "coco", tmp_path / "out.json")
    [annotation] = json.loads((tmp_path / "out.json").read_text())["annotations"]
    assert annotation["keypoints"] == given["keypoints"]
    assert annotation["attributes"].items() >= given["attributes"].items()
    truth = COCO(str(tmp_path / "out.json"))
    found = {key: annotation[key] for key in ("image_id", "category_id", "keypoints", "score")}
    evaluation = COCOeval(truth, truth.loadRes([found]), "keypoints")
    evaluation.params.kpt_oks_sigmas = np.full(5, 0.025)
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)
    for kind, out in [("csv", "out.csv"), ("voc", "voc"), ("dlib", "out.xml"), ("yolo-pose", "yolo")]:
        succeed(library, "export", kind, tmp_path / out)
        assert "Nothing changed" in succeed(library, "import", tmp_path / out, "--overwrite").stdout, kind
    schemes.use(schemes.named("ibug68"))
    assert "landmarks of 1 face in the scheme five" in succeed(library, "export", "csv", tmp_path / "out.csv").stdout


def test_everything_survives_a_trip_to_another_library(library, tmp_path):
    def exported(source):
        succeed(source, "export", "coco", tmp_path / "all.json", "--everything")
        document = json.loads((tmp_path / "all.json").read_text())
        for record in document["images"] + document["annotations"] + document["other_boxes"]:
            record.pop("decisions", None)
        groups = {None: None}  # their ids are each library's own
        for annotation in document["annotations"]:
            cluster = annotation["attributes"]["cluster"]
            annotation["attributes"]["cluster"] = groups.setdefault(cluster, len(groups))
        return document

    first, second, third = make_photo(complete=True), make_photo(hidden=True), make_photo()
    ada, namesake, group = make_person("Ada"), make_person("Ada"), make_person()
    bo, confirmed = make_person("Bo"), {"verdict": "confirmed"}
    schemes.use(FIVE)
    marks = {"five": FIVE_POINTS, "ibug68": [[100 + n / 2, 110 + n, 2] for n in range(68)]}
    make_face(first, BOX, **confirmed, person=ada, points=THREE, clicked=True, landmarks=marks, source="drawn")
    make_face(first, ELSEWHERE, verdict="rejected", attributes={"statue": True})
    make_face(first, (104, 104, 50, 70), verdict="rejected")
    make_face(second, BOX, **confirmed, person=namesake, points=THREE, landmark_guesses={"five": FIVE_POINTS})
    NotPerson.create(face=make_face(second, ELSEWHERE, **confirmed, person=group), person=bo)
    make_face(second, CORNER, doubtful=True, score=0.2)
    make_face(third, BOX, **confirmed, person=bo, attributes={"pose": "left", "age": 7})
    make_face(third, ELSEWHERE)
    with history.decision("") as made:
        attributes.define_from(made, [{"statue": True, "pose": "left", "age": 7}, {"pose": "unused"}])
        mine = proposals.find_or_make(made, "mine", 0.3)
        proposals.add(made, mine, {first.id: [], third.id: [FaceLabel(CORNER, score=0.4), FaceLabel(BOX, score=0.9)]})
        turn_photo(made, third, 1, turn_source="user")
        turn_photo(made, Photo.get_by_id(second.id), 2, turn_source="faces")
    original = exported(library)
    assert "Nothing changed" in succeed(library, "import", tmp_path / "all.json").stdout

    other = open_library(tmp_path / "other", library.given_models)
    for _ in range(3):
        make_photo()
    empty = snapshot()
    assert succeed(other, "import", tmp_path / "all.json").stderr == ""
    assert exported(other) == original
    assert (Photo.get_by_id(3).width, Entry.select().count()) == (480, 1)
    assert [photo.turn_source for photo in Photo.select().order_by(Photo.id)] == [None, "faces", "user"]
    history.undo()
    assert snapshot() == empty


def is_red(image, box):
    x, y, width, height = map(round, box)
    inside = np.asarray(image.convert("RGB"))[y + 3 : y + height - 3, x + 3 : x + width - 3]
    return inside.size > 0 and np.abs(inside.astype(int) - (255, 0, 0)).max() < 60


@pytest.mark.parametrize(("own", "sidecar", "turn"), [(1, 0, 1), (1, 0, 2), (6, 0, 0), (7, 0, 3), (6, 3, 0)])
def test_exports_fit_the_file_as_its_usual_reader_opens_it(library, tmp_path, own, sidecar, turn):
    (tmp_path / "photos").mkdir()
    save_turned(path := tmp_path / "photos/a.jpg", own, upright())
    photo = photo_on_disk(path)
    face = make_face(photo, RED_BOX, verdict="confirmed")
    if turn:
        turn_photo(Changes(), photo, turn)
    if sidecar:  # it shows the photo a quarter turn further than the file does
        turn_photo(Changes(), photo, 1)
        path.with_suffix(".xmp").write_bytes(packet("", f'tiff:Orientation="{sidecar}"'))
        Photo.update(turn=0, orientation=sidecar).execute()
        File.update(sidecars="1:1").execute()
    box = Face.get_by_id(face.id).box
    cases = [
        ("coco", "a.json"),
        ("dlib", "a.xml"),
        ("yolo", "y"),
        ("coco", "c", "--pictures"),
        ("yolo", "p", "--pictures"),
    ]
    for kind, out, *options in cases:
        succeed(library, "export", kind, tmp_path / out, *options)
        Face.delete().execute()
        succeed(library, "import", tmp_path / out)
        assert Face.get().box == pytest.approx(box, abs=0.01), out
    [image], [annotation] = (json.loads((tmp_path / "a.json").read_text())[key] for key in ("images", "annotations"))
    assert (image["width"], image["height"]) == SIZE
    assert is_red(ImageOps.exif_transpose(Image.open(path)), annotation["bbox"])
    stored = next(line for line in (tmp_path / "a.xml").read_text().splitlines() if "<box" in line)
    assert is_red(Image.open(path), map(int, stored.split('"')[1:8:2]))
    [annotation] = json.loads((tmp_path / "c/annotations/instances_all.json").read_text())["annotations"]
    [copy] = map(Image.open, (tmp_path / "c/images/all").iterdir())
    assert is_red(copy, annotation["bbox"])
    assert not copy.getexif()


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(("photos", "labels"), [("{}", "{}/_annotations.coco.json"), ("images/{}", "labels/{}/1.txt")])
def test_split_folders_are_imported_whole(library, tmp_path, photos, labels, zipped):
    root = tmp_path / "set"
    for side, x in (("train", 64), ("valid", 320)):
        write_coco(path := root / labels.format(side), {"bbox": (x, 48, 64, 48)})
        if path.suffix == ".txt":
            path.write_text(f"0 {x / 640 + 0.05} 0.15 0.1 0.1")
    source = shutil.make_archive(root, "zip", root) if zipped else root
    train = make_photo("1.jpg", str(root / photos.format("train")))
    assert "matches no photo" in succeed(library, "import", source).stderr
    valid = make_photo("1.jpg", str(root / photos.format("valid")))
    assert succeed(library, "import", source).stderr == ""
    assert [(face.photo, face.x) for face in Face.select().order_by(Face.id)] == [(train, 64), (valid, 320)]


def test_a_large_import_is_many_transactions_and_one_undo(library, monkeypatch):
    monkeypatch.setattr(importing, "BATCH", 2)
    photos, namesakes = [make_photo() for _ in range(5)], [make_person("Li"), make_person("Li")]
    for photo, person in zip(photos[3:], namesakes, strict=True):
        make_face(photo, BOX, verdict="confirmed", person=person)
    labels = [FaceLabel(BOX, "Li", cluster=8), FaceLabel(BOX, "Ada"), FaceLabel(BOX, "ada")]
    labels += [FaceLabel(BOX, "Li", cluster=7), FaceLabel(BOX, "Li", cluster=8)]
    matched = match([PhotoLabels(f"{n}.jpg", None, [label]) for n, label in enumerate(labels, 1)])
    before, steps, seen = snapshot(), importing.import_labels(matched, "labels", ImportOptions()), set()
    finish(steps, lambda _: seen.add((Face.select().count(), Face._meta.database.in_transaction())))
    assert seen == {(count, False) for count in (3, 4, 5)}
    assert (Face.get(Face.photo == photos[0]).person, Person.select().count()) == (namesakes[1], 3)
    history.undo()
    assert snapshot() == before


def test_unmatched_names_are_counted_and_only_a_few_are_listed(library, tmp_path):
    make_photo()
    rows = "".join(f"{number}.jpg,1,1,50,50\n" for number in range(1, 301))
    (tmp_path / "a.csv").write_text("file,x,y,width,height\n" + rows)
    lines = succeed(library, "import", tmp_path / "a.csv").stderr.splitlines()
    assert (len(lines), lines[-1].startswith("279 more entries")) == (21, True)
    assert len(succeed(library, "import", tmp_path / "a.csv", "--list-all").stderr.splitlines()) == 299


def test_yolo_is_split_by_default_and_stays_so(library, tmp_path):
    def sides(out):
        succeed(library, "export", "yolo", tmp_path / out)
        return [set((tmp_path / out / f"{side}.txt").read_text().split()) for side in ("train", "val", "test")]

    people = [make_person() for _ in range(10)]
    for person in people * 2:
        make_face(make_photo(), guess=person)
    make_photo(duration=3.0)
    first = sides("first")
    assert list(map(len, first)) == [16, 2, 2]
    for person in people:
        make_face(make_photo(), guess=person)
    second = sides("second")
    assert all(old < new for old, new in zip(first, second, strict=True))
    owners = [{Face.get(Face.photo == int(line[:-4])).guess_id for line in side} for side in second]
    assert sum(map(len, owners)) == 10
    assert "1 video was left out" in succeed(library, "export", "csv", tmp_path / "a.csv").stdout


@pytest.mark.usefixtures("friends")
@pytest.mark.parametrize("kind", ["coco", "csv", "voc", "yolo", "yolo-pose", "dlib", "facialpoints", "masks"])
def test_no_export_leads_a_trainer_to_the_originals(library, tmp_path, kind):
    for number, options in enumerate([("--split", "50/50"), ("--pictures",)]):
        succeed(library, "export", kind, out := tmp_path / f"out{number}", *options)
        for path in filter(Path.is_file, out.rglob("*")):
            assert (path.is_symlink(), path.stat().st_nlink, bytes(tmp_path) in path.read_bytes()) == (False, 1, False)
        if "yolo" in kind:
            described = yaml.safe_load((out / "data.yaml").read_text())
            places = [described[key] for key in ("path", "train", "val", "test") if key in described]
            assert places == (["images/train", "images/val", "images/test"] if number else [])


@pytest.fixture
def friends(tmp_path):
    """Three noisy photos, each of Ada and Bo. In the last, Ada's name is a guess, and there is a doubtful box."""
    ada, bo, exif = make_person("Ada"), make_person("Bo"), Image.Exif()
    exif[0x010E] = "secret"
    (tmp_path / "photos").mkdir()
    for number in range(3):
        noise = np.random.default_rng(number).integers(0, 256, (240, 480), np.uint8)
        Image.fromarray(noise).save(path := tmp_path / f"photos/{number}.jpg", exif=exif)
        photo = photo_on_disk(path)
        make_face(photo, BOX, verdict="confirmed", **{"guess" if number == 2 else "person": ada})
        make_face(photo, ELSEWHERE, verdict="confirmed", person=bo)
    make_face(photo, CORNER, doubtful=True)
    make_face(Photo.get_by_id(1), (102, 98, 60, 80), doubtful=True)


@pytest.mark.usefixtures("friends")
@pytest.mark.parametrize("unsearched", [{"redetect": True}, {"closer_due": True}, {"detector": "none"}])
def test_blurred_copies_cover_all_but_those_who_surely_are_the_chosen(library, tmp_path, unsearched):
    def covered(number):
        data = (tmp_path / f"out/{number}.jpg").read_bytes()
        assert b"secret" not in data
        pixels = np.asarray(Image.open(BytesIO(data)).convert("L"))
        return [bool(pixels[y : y + h, x : x + w].std() < 5) for x, y, w, h in (BOX, ELSEWHERE, CORNER)]

    assert "one person to keep" in run(library, "export", "blurred", tmp_path / "out", "--keep", "Ada or Bo").stderr
    Photo.update(**unsearched).where(Photo.id == 2).execute()
    assert "1.jpg: Its faces" in succeed(library, "export", "blurred", tmp_path / "out", "--keep", "Ada").stderr
    assert (covered(0), covered(2)) == ([False, True, False], [True, True, True])
    assert not (tmp_path / "out/1.jpg").exists()


@pytest.mark.usefixtures("friends")
def test_crops_of_the_searched_person_and_pairs_of_the_named(library, tmp_path):
    options = "--search", "Bo", "--only-searched", "--size", "96x112", "--margin", "0.2"
    succeed(library, "export", "crops", tmp_path / "crops", *options)
    assert [(path.parent.name, Image.open(path).size) for path in tmp_path.glob("crops/**/*.*")] == [
        ("Bo", (96, 112))
    ] * 3
    succeed(library, "export", "pairs", tmp_path / "pairs")
    with (tmp_path / "pairs/pairs.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert sorted(row["same"] for row in rows) == ["0"] * 4 + ["1"] * 4
    for row in rows:
        first, second = (tmp_path / "pairs" / row[key] for key in ("first", "second"))
        assert (first.parent == second.parent, first.name == second.name) == (row["same"] == "1", False)
        assert Image.open(first).size == (112, 112)
    assert not (tmp_path / "pairs/faces/Ada/2.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("coco", "--split", "80/10"), "add up to 100"),
        (("crops", "--size", "1e9"), "Give the size"),
        (("crops", "--margin", "nan"), "fraction of the face"),
        (("yolo", "--size", "64"), "no option “size”"),
        (("csv", "--only-searched"), "names someone"),
        (("coco", "--everything", "--confirmed"), "cannot keep everything"),
    ],
)
def test_impossible_exports_are_refused_before_anything_is_written(library, tmp_path, arguments, message):
    assert message in run(library, "export", arguments[0], tmp_path / "out", *arguments[1:]).stderr
    assert not (tmp_path / "out").exists()


def test_results_on_our_export_also_cover_the_photos_without_a_box(library, client, tmp_path):
    for number in range(10):
        make_face(make_photo(complete=True, favourite=number < 6), BOX, verdict="confirmed")
    for out, query in (("some.json", "is:favourite"), ("all.json", "")):
        succeed(library, "export", "coco", tmp_path / out, "--search", query)
    for source, found, recall in (("all.json", slice(3, 10), 0.7), ("some.json", slice(3), 0.5)):
        images = json.loads((tmp_path / source).read_text())["images"]
        images = sorted(images, key=lambda image: int(image["file_name"][:-4]))[found]
        results = json.dumps([{"image_id": one["id"], "category_id": 1, "bbox": BOX, "score": 0.9} for one in images])
        address = client.post("/labels", data={"files": (BytesIO(results.encode()), source)}).location
        assert f"scored on {round(len(images) / recall)} photos" in client.get(address).text
        client.post(address)
        assert f"recall {recall:.3f}" in succeed(library, "set", "score", source[:-5]).stdout


@pytest.mark.parametrize("options", [(), ("--everything",)])
def test_a_box_that_was_left_out_does_not_come_back_as_a_rejection(library, tmp_path, options):
    face = make_face(photo := make_photo(complete=True), BOX, verdict="confirmed", points=THREE, clicked=True)
    make_face(photo, CORNER, doubtful=True, left_out=True)
    make_face(photo, ELSEWHERE, verdict="rejected", attributes={"statue": True})
    succeed(library, "export", "coco", tmp_path / "a.json", *options)
    Face.update(verdict=None, left_out=False, clicked=False, attributes=None).execute()
    Photo.update(complete=False).execute()
    make_face(photo, (300, 300, 40, 40), doubtful=True)
    succeed(library, "import", tmp_path / "a.json")
    assert statuses() == ["confirmed", "doubtful", "rejected", "doubtful"]
    assert Face.get_by_id(face.id).clicked and Face.get_by_id(2).left_out
    assert Face.get_by_id(3).attributes == {"statue": True}


def test_photos_of_one_picture_stay_on_one_side(library, tmp_path):
    for number in range(20):
        make_photo(f"{number}-a.jpg", picture_digest=f"{number}")
        make_photo(f"{number}-b.jpg", picture_digest=f"{number}", unstacked=True)
    succeed(library, "export", "coco", tmp_path / "out", "--split", "50/25/25")
    sides = [json.loads(path.read_text())["images"] for path in (tmp_path / "out/annotations").iterdir()]
    assert sorted(len({image["file_name"].partition("-")[0] for image in side}) for side in sides) == [5, 5, 10]
