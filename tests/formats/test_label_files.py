import csv
import json
import random
import zipfile
from dataclasses import replace
from io import BytesIO, StringIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pycocotools.coco import COCO

from facecore.picture import Picture
from tests.formats.label_files import read_labels
from tests.formats.samples import AWKWARD_NAMES, SIZE, labelled_photos, microsoft, mwg, packet, upright
from tests.support import DATA, needs_photos
from webapp.files import atomically
from webapp.formats import output
from webapp.formats.datasets import coco, dlib, facialpoints, pictures, readers, table, voc, yolo
from webapp.formats.filenames import UniqueNames, fold
from webapp.formats.labels import BadLabels, FaceLabel, PhotoLabels

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
whole = st.integers(1, 20000).map(float)
names = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), min_size=1).map(str.strip).filter(bool)
faces = st.builds(
    FaceLabel,
    box=st.tuples(whole, whole, whole, whole),
    name=st.none() | names | st.sampled_from(AWKWARD_NAMES),
    points=st.none() | st.tuples(*[st.tuples(whole, whole)] * 3),
    confirmed=st.booleans(),
    name_is_guess=st.booleans(),
)
photos = st.builds(
    PhotoLabels, names.map("a{}.jpg".format), st.just((40000, 40000)), st.lists(faces, min_size=1, max_size=3)
)


def written(module, labels):
    return b"".join(output.encoded(module.write(labels)))


@seeded
@given(photos)
def test_what_is_written_reads_back(photo):
    for module, name in [(coco, "a.json"), (table, "a.csv"), (dlib, "a.xml")]:
        [read] = read_labels(written(module, [photo]), name)
        assert (read.file_name, read.size, read.faces) == (photo.file_name, photo.size, photo.faces)
    assert read_labels(voc.write(photo).encode(), "a.xml")[0].faces == [replace(f, points=None) for f in photo.faces]
    [points] = read_labels(written(facialpoints, [photo]), "facialpoints.txt")
    assert points.file_name == photo.file_name
    assert [face.points for face in points.faces] == [face.points for face in photo.faces if face.points]
    [fractions] = read_labels(yolo.write(photo).encode(), "a.txt")
    assert np.allclose(
        [face.box for face in fractions.faces], [np.divide(f.box, 40000) for f in photo.faces], atol=2e-6
    )


def test_pycocotools_reads_our_coco(tmp_path):
    (path := tmp_path / "faces.json").write_bytes(written(coco, labelled_photos()))
    dataset = COCO(str(path))
    assert [(image["file_name"], image["width"]) for image in dataset.loadImgs([1, 3])] == [
        ("trip/a & b.jpg", 240),
        ("nobody.png", 240),
    ]
    annotations = dataset.loadAnns(dataset.getAnnIds(imgIds=1, catIds=dataset.getCatIds(catNms=["face"])))
    assert [annotation["attributes"]["person"] for annotation in annotations] == AWKWARD_NAMES
    assert annotations[0]["keypoints"] == [40, 35, 2, 80, 34, 2, 61, 48, 2]
    assert dataset.anns[6]["attributes"] == {"status": "proposed", "person": None, "cluster": None}
    assert json.loads(written(coco, []))["annotations"] == []


def test_coco_from_elsewhere():
    document = {
        "images": [{"id": "a", "file_name": "a.jpg"}],
        "categories": [{"id": 1, "name": "dog"}, {"id": 2, "name": "Human face"}],
        "annotations": [
            {"image_id": "a", "category_id": 1, "bbox": [0, 0, 5, 5]},
            {"image_id": "a", "category_id": 2, "bbox": ["1", 2, 3, 4], "iscrowd": 1},
            {
                "image_id": "a",
                "category_id": 2,
                "bbox": [1, 2, 3, 4],
                "keypoints": [v for n in range(68) for v in (n, n, 1)],
            },
        ],
    }
    crowd, face = coco.read(json.dumps(document).encode())[0].faces
    assert crowd == FaceLabel((1, 2, 3, 4), ignore=True)
    assert face.points == ((36, 36), (45, 45), (30, 30))


@needs_photos
def test_facialpoints_is_written_as_it_was_published():
    path = DATA / "landmarks/facialpoints.txt"
    assert written(facialpoints, readers.read_path(path)) == path.read_bytes()


def test_facialpoints_with_empty_photos_and_full_columns():
    first, second, third = facialpoints.read(b"1\r\n\r\n\r\n2\r\n 999910100 9950\r\n   10   12   60\r\n3")
    assert (first.file_name, first.faces, third.faces) == ("1.jpg", [], [])
    assert second.faces[0].points == ((9999, 10), (10100, 12), (9950, 60))


def test_no_csv_cell_is_a_formula():
    rows = csv.reader(StringIO(written(table, [replace(labelled_photos()[0], file_name="@a.jpg")]).decode()))
    assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)


def test_csv_as_a_european_spreadsheet_saves_it():
    data = "Faces\r\nFile;Person;X;Y;Width;Height\r\n;;;;;\r\na.jpg;Zoë;1,5;2;3;4\r\n".encode()
    assert table.read(data) == [PhotoLabels("a.jpg", None, [FaceLabel((1.5, 2, 3, 4), "Zoë")])]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.json", b" ", "is empty"),
        ("a.json", b'{"images": [', "Not valid JSON"),
        ("a.json", b"[" * 100_000, "Not valid JSON"),
        ("a.json", b"{}", "not COCO"),
        ("a.json", b"[]", "results is empty"),
        (
            "a.json",
            b'{"images": [{"id": 1, "file_name": "a"}], "annotations": [{"image_id": 1}]}',
            "1: 'bbox' is missing",
        ),
        ("a.json", b'{"images": [], "annotations": [{"image_id": 7}]}', "no image has the id 7"),
        ("a.txt", b"1\n 1 2 3\n 1 2\n", "Line 1: this photo needs"),
        ("a.txt", b"1\n 1 2 nan\n 1 2 3\n", "Line 2: 'nan'"),
        ("a.txt", b"0 10 10 50 50", "from 0 to 1"),
        ("a.csv", b"a,b", "needs a header"),
        ("a.ini", b"[a]\nname=Zo\xeb", "not UTF-8"),
        ("a.xmp", b'<!DOCTYPE x [<!ENTITY a "a">]><x>&a;</x>', "not well-formed"),
        ("a.xml", b"<html/>", "neither"),
        ("a.zip", b"PK", "damaged"),
        ("a.doc", b"text", "Not a label file"),
    ],
)
def test_bad_files_say_what_is_wrong(name, data, message):
    with pytest.raises(BadLabels, match=message):
        read_labels(data, name)


def test_a_zip_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(readers, "MAX_BYTES", 1000)
    with pytest.raises(BadLabels, match="at most"):
        read_labels(b"".join(output.zipped([("a.txt", b" " * 2000)])), "a.zip")


FUZZ_SEEDS = {
    "a.json": written(coco, labelled_photos()),
    "a.csv": written(table, labelled_photos()),
    "dlib.xml": written(dlib, labelled_photos()),
    "voc.xml": voc.write(labelled_photos()[0]).encode(),
    "facialpoints.txt": written(facialpoints, labelled_photos()),
    "yolo.txt": yolo.write(labelled_photos()[0]).encode(),
    "a.xmp": packet(mwg(("Ada", "Face", 0.5, 0.5, 0.1, 0.1)) + microsoft(("Ada", "0.1, 0.1, 0.1, 0.1"))),
    ".picasa.ini": b"[Contacts2]\nab=Ada;;\n[a.jpg]\nfaces=rect64(2000a0006000e000),ab\n",
    "a.zip": b"".join(output.zipped([("a.json", written(coco, labelled_photos()))])),
}


@pytest.mark.parametrize("name", FUZZ_SEEDS)
def test_damaged_files_give_labels_or_a_clear_error(name):
    rng = random.Random(name)
    scraps = [
        b"",
        b"null",
        b"[]",
        b"{}",
        b"1e999",
        b"NaN",
        b"-",
        b'"',
        b"\n",
        b",",
        b"\0",
        b"\xff",
        b"9" * 400,
        b"<a/>",
    ]
    for _ in range(400):
        data = bytearray(FUZZ_SEEDS[name])
        start = rng.randrange(len(data))
        data[start : start + rng.choice([0, 1, 1, 2, 4, 30])] = rng.choice(scraps)
        try:
            assert all(np.isfinite(face.box).all() for photo in read_labels(bytes(data), name) for face in photo.faces)
        except BadLabels as error:
            assert name in str(error) or "ZIP" in str(error)


@seeded
@given(st.lists(st.text() | st.sampled_from(["a", "A", "a (2)", "..", "../a", "nul", "é", "e\u0301", "x" * 300])))
def test_written_names_are_distinct_and_stay_in_their_folder(stems):
    unique = UniqueNames()
    paths = [unique.take(stem, ".png") for stem in stems]
    assert len(set(map(fold, paths))) == len(stems)
    assert all(part.strip(".") and len(part.encode()) < 256 for path in paths for part in path.split("/"))


def test_crops_have_a_folder_per_person():
    photo = labelled_photos()[0]
    photo.faces.extend(
        [replace(photo.faces[-1], cluster=9), replace(photo.faces[-1], points=None), FaceLabel((0, 0, 9, 9))]
    )
    assert list(pictures.CropFolders().paths(photo))[2:] == [
        "_.._李伟/a & b.png",
        "'+1/a & b.png",
        "_CON/a & b.png",
        "_CON (2)/a & b.png",
        "_CON/a & b (2).png",
        "a & b.png",
    ]
    crop = Image.open(BytesIO(pictures.crop(Picture.of(upright()), photo.faces[4])))
    assert (crop.size, crop.getpixel((40, 40))) == ((80, 120), (255, 0, 0))


def test_masks_cover_the_faces():
    mask = Image.open(BytesIO(pictures.mask(labelled_photos()[0])))
    assert (mask.size, mask.getbbox(), mask.getpixel((60, 40))) == (SIZE, (40, 14, 80, 75), 255)
    assert Image.open(BytesIO(pictures.mask(labelled_photos()[2]))).getbbox() is None


def test_a_streamed_zip_unpacks():
    files = [("Zoë/a.txt", b"a"), ("b.txt", b"b" * 100_000)]
    with zipfile.ZipFile(BytesIO(b"".join(output.zipped(files)))) as archive:
        assert [(name, archive.read(name)) for name in archive.namelist()] == files


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def failing():
        yield b"half"
        raise OSError("disk full")

    (path := tmp_path / "a.xmp").write_bytes(b"old")
    path.chmod(0o640)
    with pytest.raises(OSError, match="disk full"), atomically(path) as file:
        file.writelines(failing())
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")
    with atomically(path) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o640)
