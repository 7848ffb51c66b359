"""Label files as other tools write them, and everything that ours keep."""

import json
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from skimage.data import astronaut

from facecore.embedders.arcface import aligned_faces
from facecore.picture import Picture
from facecore.schemes import ABSENT, FIVE, FIVE_SHAPE, HIDDEN, VISIBLE
from tests.formats.label_files import read_labels
from webapp.formats import output
from webapp.formats.datasets import coco, dlib, fields, pictures, readers, table, voc, yolo
from webapp.formats.datasets.fields import ReadContext, Vocabulary
from webapp.formats.labels import BadLabels, FaceLabel, Landmarks, PhotoLabels

POINTS = (40, 40, VISIBLE), (60, 40, HIDDEN), (50, 52, VISIBLE), (0, 0, ABSENT), (58, 63, VISIBLE)
ATTRIBUTES = {"occluded": True, "pose": "left", "status": "=married", "gaze_x": "up", "Width": "wide", "glasses": True}
RICH = FaceLabel((30, 20, 40, 55), "Ada", landmarks=Landmarks(FIVE.point_names, POINTS), attributes=ATTRIBUTES)
PHOTO = PhotoLabels("a & b.jpg", (200, 100), [RICH], complete=True)
VOCABULARY = Vocabulary(FIVE.point_names, dict.fromkeys(ATTRIBUTES))


def text_of(module, photos, vocabulary=VOCABULARY):
    return b"".join(output.encoded(module.write(photos, vocabulary)))


def coco_file(categories, *annotations):
    return json.dumps(
        {
            "categories": [{"id": number, "name": name} for number, name in enumerate(categories)],
            "images": [{"id": 1, "file_name": "a.jpg"}],
            "annotations": [{"image_id": 1, "category_id": 0, "bbox": [1, 2, 3, 4]} | each for each in annotations],
        }
    ).encode()


def zipped(**files):
    return b"".join(output.zipped((name, text.encode()) for name, text in files.items()))


def test_landmarks_attributes_and_completeness_come_back():
    for module, name in [(coco, "a.json"), (table, "a.csv")]:
        [photo] = read_labels(text_of(module, [PHOTO]), name)
        assert (photo.faces, photo.complete) == ([RICH], True)
    [photo] = read_labels(voc.write(PHOTO).encode(), "a.xml")
    assert (photo.faces, photo.complete) == ([replace(RICH, landmarks=None)], True)
    [photo] = read_labels(text_of(dlib, [PHOTO]), "a.xml")
    assert (photo.file_name, photo.faces) == (PHOTO.file_name, [replace(RICH, attributes={"occluded": True})])


def test_our_dlib_keeps_its_meaning_without_what_imglab_drops():
    photo = replace(PHOTO, faces=[RICH, FaceLabel((100, 10, 50, 60), score=0.8, confirmed=False)])
    marked, proposed = dlib.read(text_of(dlib, [photo]).replace(b' status="proposed"', b""))[0].faces
    assert (marked.landmarks, proposed.confirmed, proposed.score) == (RICH.landmarks, False, 0.8)


def test_coco_keeps_rejections_where_no_reader_takes_them_for_faces():
    rejected = FaceLabel((1, 2, 30, 40), confirmed=False, rejected=True, source="yunet", score=0.7)
    refused = FaceLabel((99, 2, 30, 40), not_people=("Bo",), points=((1, 2), (3, 4), (5, 6)), points_are_guess=True)
    sets = {"mine": [FaceLabel((5, 5, 9, 9), score=0.25, confirmed=False, predicted=True)], "empty": []}
    photo = replace(PHOTO, faces=[refused, rejected], id=7, turn=2, hidden=True, proposal_sets=sets)
    data, seen = text_of(coco, [photo], replace(VOCABULARY, thresholds={"mine": 0.3})), ReadContext()
    assert len(json.loads(data)["annotations"]) == 1
    assert (coco.read(data, seen), seen.thresholds, seen.left_out) == ([photo], {"mine": 0.3}, {})


def test_a_score_without_a_status_is_a_prediction():
    files = {
        "a.json": coco_file(["face"], {"score": 0.03}),
        "results.json": b'[{"image_id": 4, "category_id": 1, "bbox": [1, 2, 3, 4], "score": 0.03}]',
        "a.csv": b"file,x,y,width,height,confidence\na.jpg,1,2,3,4,0.03",
        "b.csv": b"file,x,y,width,height,Conf\na.jpg,1,2,3,4,0.03",
        "b.json": coco_file(["face"], {"confidence": 0.03}),
        "c.json": coco_file(["face"], {"attributes": {"det_score": 0.03}}),
        "a.txt": b"0 0.5 0.5 0.1 0.1 0.03",
        "a.xml": b"<dataset><images><image file='a'><box top='1' left='1' width='5' height='5' detection_score='0.03'/>"
        b"</image></images></dataset>",
    }
    for name, data in files.items():
        [face] = read_labels(data, name)[0].faces
        assert (face.predicted, face.confirmed, face.score) == (True, False, 0.03), name
    assert coco.read(coco_file(["face"], {"score": 1}, {"score": 1.0}))[0].faces[0].confirmed


def test_a_results_list_takes_its_names_from_the_data_set_beside_it():
    results = '[{"image_id": 1, "bbox": [1, 2, 3, 4], "score": 0.5}, {"image_id": 2, "bbox": [1, 2, 3, 4], "score": 1}]'
    data = zipped(**{"results.json": results, "truth.json": coco_file(["face"]).decode()})
    assert [(photo.file_name, photo.id) for photo in read_labels(data, "a.zip")[:2]] == [("a.jpg", 1), ("", 2)]


@pytest.mark.parametrize("name", ["person", "surface", "dog", "non-face", "not_a_face", "cat face"])
def test_other_things_do_not_become_faces(name):
    with pytest.raises(BadLabels, match=f"no face.*“{name}”"):
        read_labels(coco_file([name], {}), "a.json")
    with pytest.raises(BadLabels, match=f"no face.*“{name}”"):
        read_labels(zipped(**{"classes.txt": name, "a.txt": "0 .5 .5 .1 .1"}), "a.zip")
    assert len(read_labels(coco_file([name], {}), "a.json", ReadContext((name.upper(),)))[0].faces) == 1


def dlib_file(*labels):
    boxes = "".join(f"<box top='1' left='1' width='5' height='5'><label>{label}</label></box>" for label in labels)
    return f"<dataset><images><image file='a.jpg'>{boxes}</image></images></dataset>".encode()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", b"file,x,y,width,height,class\na.jpg,1,2,3,4,face\na.jpg,5,6,7,8,person"),
        ("a.csv", b"file,x,y,width,height,Label\na.jpg,1,2,3,4,face\na.jpg,5,6,7,8,person"),
        ("a.xml", dlib_file("face", "person")),
        ("a.json", coco_file(["face"], {}, {"category_id": 5})),
    ],
)
def test_a_box_of_another_class_is_left_out_in_every_format(name, data):
    [face] = read_labels(data, name, seen := ReadContext())[0].faces
    assert (face.name, face.attributes, seen.other_classes.total()) == (None, {}, 1)


def test_a_dlib_label_is_a_name_only_if_it_is_no_class():
    for labels, names in [(["unlabelled"], [None]), (["0"], [None]), (["frontal_face", "Ada"], [None, "Ada"])]:
        assert [face.name for face in read_labels(dlib_file(*labels), "a.xml")[0].faces] == names


def test_results_have_the_classes_of_their_data_set():
    results = [{"image_id": 1, "category_id": kind, "bbox": [kind, 2, 3, 4], "score": 0.5} for kind in (0, 1)]
    coco.read(coco_file(["person", "face"]), index := ReadContext(index_only=True))
    [photo] = coco.read(json.dumps(results).encode(), ReadContext(class_names=index.class_names))
    assert [face.box[0] for face in photo.faces] == [1]
    with pytest.raises(BadLabels, match=r"no face.*“person”"):
        read_labels(json.dumps([results[0] | {"keypoints": [1, 2, 2] * 17}]).encode(), "a.json")


@pytest.mark.parametrize(
    "text",
    [
        "filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,200,100,face,30,20,70,75",
        "Image Path;x1;y1;x2;y2\na.jpg;30;20;70;75",
        "image,left,top,w,h\na.jpg,30,20,40,55",
    ],
)
def test_csv_columns_as_other_tools_name_them(text):
    [photo] = read_labels(text.encode(), "a.csv")
    assert (photo.file_name, photo.faces) == ("a.jpg", [FaceLabel((30, 20, 40, 55))])


def test_csv_landmarks_whatever_the_spelling_and_order_of_their_columns():
    header, row = (line.split(",") for line in text_of(table, [PHOTO]).decode("utf-8-sig").splitlines())
    header = [name.replace("_", " ").title() if "landmark" in name else name for name in header]
    assert table.read(f"{','.join(header[::-1])}\n{','.join(row[::-1])}".encode())[0].faces == [RICH]
    numbered = b"file,x,y,w,h,x3,x1,x2,x10,y1,y2,y3,y10\na.jpg,0,0,50,50,3,1,2,10,1,2,3,10"
    assert [x for x, _, _ in table.read(numbered)[0].faces[0].landmarks.points] == [1, 2, 3, 10]


def test_the_rows_of_an_overfull_photo_are_not_all_kept():
    [photo] = table.read(b"file,x,y,width,height\n" + b"a.jpg,1,2,3,4\n" * 4000)
    assert len(photo.faces) == fields.MOST_IN_A_PHOTO + 1


def test_csv_numbers_with_thousands_are_read_or_refused_but_never_misread():
    text = "file;x;y;width;height\na.jpg;1.300,5;1\xa0020;1,200.25;12,125"
    assert table.read(text.encode())[0].faces[0].box == (1300.5, 1020, 1200.25, 12.125)
    with pytest.raises(BadLabels, match="Line 2: the “,” in '1,300'"):
        table.read(b'file,x,y,width,height\na.jpg,"1,300",1,5,5')


def test_attributes_that_are_called_like_columns_come_back_as_attributes():
    own = {"confidence": "0.5", "class": "person", "label": "dog", "left": "1", "image": "x"}
    photo, vocabulary = (
        replace(PHOTO, faces=[FaceLabel(RICH.box, attributes=own)]),
        Vocabulary(attributes=dict.fromkeys(own)),
    )
    for name, data in {"a.csv": text_of(table, [photo], vocabulary), "a.xml": voc.write(photo).encode()}.items():
        assert read_labels(data, name)[0].faces == photo.faces


def test_coco_points_and_attributes_in_other_shapes():
    rows, said = [[40, 40], [60, 40], [50, 52], [43, 62], [58, 63]], [{"name": "pose", "value": "left"}, "occluded"]
    [face] = coco.read(coco_file(["face"], {"keypoints": rows, "attributes": said}))[0].faces
    assert (face.landmarks.points[4], face.attributes) == ((58, 63, VISIBLE), {"pose": "left", "occluded": True})
    result = {"image_id": 1, "score": 0.5, "keypoints": [value for row in rows for value in (*row, 0.9)]}
    x, y, width, height = coco.read(json.dumps([result]).encode())[0].faces[0].box
    assert x < 40 < 60 < x + width < 80
    assert y < 40 < 63 < y + height < 90


def test_a_voc_file_that_was_renamed_with_its_photo():
    known = ReadContext(wants=lambda name: name in ("7", "7.jpg"))
    assert read_labels(voc.write(PHOTO).encode(), "7.xml", known)[0].file_name == "7"


def test_what_is_left_out_is_counted():
    extras = {"segmentation": [[1, 2, 3, 4, 5, 6]], "blur": 2, "attributes": {"gaze": [0, 1], "rotation": 0.0}}
    data, seen = (
        coco_file(["face", "masked_face", "dog"], extras, {"category_id": 1}, {"category_id": 2}),
        ReadContext(),
    )
    assert [face.attributes for face in coco.read(data, seen)[0].faces] == [{"blur": 2}, {"category": "masked_face"}]
    assert seen.left_out == {"the field “segmentation” of a face": 1, "the field “gaze” of a face": 1}
    assert seen.other_classes == {"dog": 1}


def test_a_yolo_polygon_is_the_box_around_it():
    for line in ["0 0.2 0.1 0.6 0.1 0.6 0.9 0.2 0.9", "0 0.2 0.1 0.6 0.5 0.3 0.9 0.77"]:
        [face] = read_labels(line.encode(), "a.txt")[0].faces
        assert face.box == pytest.approx((0.2, 0.1, 0.4, 0.8))
    assert (face.predicted, face.score) == (True, 0.77)


def test_yolo_keypoints_are_told_from_polygons():
    five = b"0 .5 .5 .4 .4  .4 .4 .6 .4 .5 .5 .42 .6 .58 .6"
    assert read_labels(five, "a.txt")[0].faces[0].landmarks.points[4] == (0.58, 0.6, VISIBLE)
    either = "0 .5 .5 .52 .48 .6 .5 .6 .6 .5 .6"
    with pytest.raises(BadLabels, match="may be a polygon"):
        read_labels(either.encode(), "a.txt")
    polygon, pose = (
        read_labels(zipped(**{"data.yaml": f"names: [face]\n{more}", "labels/a.txt": either}), "a.zip")[0].faces[0]
        for more in ("", "kpt_shape: [3, 2]")
    )
    assert (polygon.points, pose.points) == (None, ((0.6, 0.5), (0.6, 0.6), (0.5, 0.6)))


def test_our_yolo_remembers_what_nobody_reviewed(tmp_path):
    photo = replace(PHOTO, faces=[RICH, FaceLabel((100, 10, 50, 60), score=0.8, confirmed=False)])
    files = {
        "data.yaml": yolo.describe({"train": "train.txt", "val": "val.txt"}, FIVE.point_names),
        "train.txt": "./images/a.jpg\n",
        "val.txt": "",
        "labels/a.txt": yolo.write(photo, FIVE.point_names),
        yolo.UNREVIEWED: json.dumps({"labels/a.txt": yolo.unreviewed(photo, with_points=True)}),
    }
    (tmp_path / "labels").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for chosen in ("", "data.yaml", "labels", "labels/a.txt"):
        [read] = readers.read_path(tmp_path / chosen)
        assert [(face.confirmed, face.score) for face in read.faces] == [(True, 1), (False, 0.8)]
        assert read.faces[0].landmarks.names == FIVE.point_names
        assert read.faces[0].landmarks.points[1:4] == ((0.3, 0.4, HIDDEN), (0.25, 0.52, VISIBLE), (0, 0, ABSENT))


def test_dlib_as_imglab_writes_it():
    parts = "".join(f"<part name='{n:02}' x='{n + 10}' y='{n % 7 + 10}'/>" for n in range(68) if n != 5)
    data = f"""<?xml version='1.0' encoding='ISO-8859-1'?><dataset><images><image file='Zoë & Bo.jpg'>
        <box top='1' left='2' width='90' height='90' occluded='1'><label>face</label>{parts}</box>
        <box top='1' left='2' width='9' height='9'><label>Boniface</label></box></image></images></dataset>"""
    [photo] = read_labels(data.encode(), "a.xml")
    assert (photo.file_name, [face.name for face in photo.faces]) == ("Zoë & Bo.jpg", [None, "Boniface"])
    assert photo.faces[0].landmarks.points[4:6] == ((14, 14, VISIBLE), (0, 0, ABSENT))
    assert photo.faces[0].attributes == {"occluded": True}
    assert b'file="a & b.jpg"' in text_of(dlib, [PHOTO])


def test_the_other_files_of_a_data_set_are_passed_over():
    files = {"Annotations/a.xml": voc.write(PHOTO), "ImageSets/Main/train.txt": "1\n", "labelmap.txt": voc.LABEL_MAP}
    seen = ReadContext()
    assert len(read_labels(zipped(**files, **{"notes.txt": "Hello", "all.txt": "a.jpg\nb.jpg"}), "a.zip", seen)) == 1
    assert len(seen.left_out) == 2


@pytest.mark.parametrize(
    ("label_file", "file_name", "photo"),
    [
        ("valid/_annotations.coco.json", "1.jpg", "valid/1.jpg"),
        ("annotations/instances_val.json", "1.jpg", "images/val/1.jpg"),
        ("set/Annotations/1.xml", "1.jpg", "set/JPEGImages/1.jpg"),
        ("labels/val/1.txt", "1", "images/val/1"),
        ("val/labels/1.txt", "1", "val/images/1"),
    ],
)
def test_where_data_sets_keep_their_photos(label_file, file_name, photo):
    assert photo in [f"{folder}/{file_name}" for folder in readers.photo_folders(label_file)]


def test_rows_of_unwanted_photos_are_not_kept_and_too_many_are_refused(monkeypatch):
    data, seen = b"file,x,y,width,height\n" + b"a,1,2,3,4\nb,1,2,3,4\n" * 40, ReadContext(wants="a".__eq__)
    assert ([photo.file_name for photo in table.read(data, seen)], list(seen.unwanted)) == (["a"], ["b"])
    monkeypatch.setattr(fields, "MOST_FACES", 50)
    with pytest.raises(BadLabels, match="faces at most"):
        table.read(data)


def test_crops_at_any_size_show_the_whole_region():
    picture, face = Picture.of(astronaut()), FaceLabel((180, 70, 90, 110), points=((195, 100), (255, 103), (224, 127)))

    def cropped(*style):
        return np.asarray(Image.open(BytesIO(pictures.crop(picture, face, *style)))).astype(int)

    assert np.array_equal(cropped("box", (90, 110)), astronaut()[70:180, 180:270])
    assert np.array_equal(cropped("box", (220, 220), 0.5), astronaut()[15:235, 115:335])
    five = FIVE_SHAPE.implied_by(np.array([face.points]))
    assert np.abs(cropped("arcface") - aligned_faces(picture, five)[0]).max() <= 1


@pytest.mark.parametrize("progressive", [False, True])
def test_a_bare_jpeg_has_the_same_pixels_and_nothing_else(progressive):
    exif = Image.Exif()
    exif[0x010E] = "secret"
    Image.fromarray(astronaut()).save(file := BytesIO(), "JPEG", exif=exif, comment="secret", progressive=progressive)
    bare = pictures.bare_jpeg(file.getvalue() + b"secret")
    assert b"secret" not in bare
    assert np.array_equal(Image.open(BytesIO(bare)), Image.open(file))
    assert pictures.bare_jpeg(file.getvalue()[:-500]) is None


@pytest.mark.parametrize("box", [(180, 70, 90, 110), (-20, 470, 60, 70), (300, 300, 4, 5)])
def test_a_cover_leaves_nothing_of_the_box(box):
    x, y, width, height = box
    rows, columns = np.indices((512, 512))
    image = Image.fromarray(((rows + columns) % 2 * 255).astype(np.uint8)).convert("RGB")
    pictures.cover(image, [box])
    assert np.ptp(np.asarray(image)[y : y + height, max(x, 0) : x + width]) < 40
    assert np.ptp(np.asarray(image)[:10, :10]) == 255


@pytest.mark.parametrize("exists", [False, True])
def test_an_interrupted_folder_leaves_nothing_in_the_way(tmp_path, exists):
    folder = tmp_path / "out"
    if exists:
        folder.mkdir()
    killed = output.filling(folder)
    (killed.__enter__() / "old.txt").touch()
    assert output.is_free(folder)
    with output.filling(folder) as scratch:
        (scratch / "c.txt").touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "c.txt"]


def test_a_full_stop_among_decimal_commas_is_not_taken_for_one():
    assert table.read(b"file;x;y;width;height\na.jpg;1.300;2.5;5;5\n")[0].faces[0].box[0] == 1.3
    with pytest.raises(BadLabels, match=r"Line 2.*thousands"):
        table.read(b"file;x;y;width;height\na.jpg;1.300;2,5;5;5\n")
