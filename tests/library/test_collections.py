"""What happens to photo collections over the years, end to end. No work may be lost in any of it."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from facecore.geometry import iou
from tests.builders import ASTRONAUT_BOX, astronaut, face_at, make_face, make_person, make_photo, portrait, run, scan
from tests.formats.samples import mwg, packet, save_turned
from webapp.formats.labels import FaceLabel
from webapp.formats.metadata import xmp, xmp_people
from webapp.formats.orientation import to_stored
from webapp.library.annotating import review
from webapp.library.catalog import previews
from webapp.library.catalog.photos import timeline
from webapp.library.core import processes
from webapp.library.identities import naming
from webapp.library.search import condition
from webapp.models import Face, File, Folder, Person, Photo

WIDE = (512, 400)


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


@pytest.fixture
def named(library, photos):
    """A scanned portrait, `photos/a.jpg`, whose face is called Eileen."""
    scan(library, portrait(photos / "a.jpg").parent)
    return name_the_face()


def name_the_face():
    face = face_at(ASTRONAUT_BOX)
    naming.name_faces([face.id], naming.Who(name="Eileen"))
    return Face.get_by_id(face.id)


def found_by(query):
    return [photo.id for photo in timeline(condition(query))]


def wide():
    return astronaut().crop((0, 0, *WIDE))


def sidecar(orientation, name="Eileen"):
    document = {}
    xmp_people.put_regions(document, WIDE, to_stored([FaceLabel(ASTRONAUT_BOX, name)], orientation, WIDE), [], bool)
    return xmp.serialise(document)


@pytest.fixture
def detections(monkeypatch):
    """Call it to start counting the photos that go through a detector."""

    def start():
        done, original = [], processes.Workers.run

        def spy(self, function, jobs, *rest):
            for batch in original(self, function, jobs, *rest):
                done.extend(job for job, result in batch if getattr(result, "found", function.__name__ == "redetect"))
                yield batch

        monkeypatch.setattr(processes.Workers, "run", spy)
        return done

    return start


@pytest.mark.networks
def test_a_drawn_face_is_there_once_after_another_detector(library, photos):
    scan(library, portrait(photos / "a.jpg").parent, detector="window")
    Face.delete().execute()
    drawn = make_face(Photo.get(), ASTRONAUT_BOX, source="drawn", verdict="confirmed", person=make_person("Eileen"))
    scan(library, detector="yunet")
    assert Photo.get().detector == "yunet"
    face = face_at(ASTRONAUT_BOX)
    assert (face.id, face.box, face.person.name) == (drawn.id, ASTRONAUT_BOX, "Eileen")


def test_names_follow_a_moved_file_and_a_renamed_folder(library, photos, named, detections):
    detected = detections()
    (photos / "2004").mkdir()
    (photos / "a.jpg").rename(photos / "2004/b.jpg")
    scan(library)
    assert [file.relative_path for file in File.select()] == ["2004/b.jpg"]
    scan(library, photos.rename(photos.with_name("renamed")))
    assert (found_by("Eileen"), Photo.get().availability, detected) == ([named.photo_id], "online", [])
    assert run(library, "search", "Eileen").stdout.split() == [str(photos.with_name("renamed") / "2004/b.jpg")]
    scan(library, portrait(photos.with_name("renamed") / "new.jpg", 1).parent)
    assert len(detected) == 1


@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_an_unplugged_drive_is_offline_and_comes_back(library, client, photos, named, mount_point_stays):
    away = photos.rename(photos.with_name("away"))
    if mount_point_stays:
        photos.mkdir()
    scan(library)
    assert (Photo.get().availability, found_by("Eileen")) == ("offline", [named.photo_id])
    assert "offline" in client.get("/search?q=Eileen").text.lower()
    away.replace(photos)
    scan(library)
    assert (Photo.get().availability, face_at(ASTRONAUT_BOX).id) == ("online", named.id)


def test_an_identical_file_keeps_the_labels(library, photos, named):
    shutil.copy(photos / "a.jpg", photos / "copy.jpg")
    scan(library)
    (photos / "a.jpg").unlink()
    scan(library)
    assert run(library, "search", "Eileen").stdout.split() == [str(photos / "copy.jpg")]
    assert (Photo.select().count(), face_at(ASTRONAUT_BOX).id) == (1, named.id)


def test_faces_stay_through_a_metadata_edit(library, photos, named):
    portrait(photos / "a.jpg", xmp=packet("", 'xmp:Rating="5"'))
    scan(library)
    face = face_at(ASTRONAUT_BOX)
    assert (face.id, face.box, face.flagged, Photo.select().count()) == (named.id, named.box, False, 1)


@pytest.mark.parametrize("by_tag", [True, False])
def test_faces_turn_with_the_photo(library, photos, by_tag):
    """The sidecar is left as it was, as most programs leave it."""
    path = save_turned(photos / "a.png", 1, wide())
    (photos / "a.png.xmp").write_bytes(sidecar(1))
    scan(library, photos)
    turned = wide().rotate(-90, expand=True)
    save_turned(path, 6 if by_tag else 1, turned)
    scan(library)
    x, y, width, height = ASTRONAUT_BOX
    [face] = Face.select().where(Face.person.is_null(False))
    assert (face.box, face.flagged) == (pytest.approx((WIDE[1] - y - height, x, height, width), abs=0.1), False)


def test_faces_are_flagged_when_the_picture_changes(library, photos, named):
    astronaut().rotate(20).save(photos / "a.jpg")
    scan(library)
    face = Face.get_by_id(named.id)
    assert (face.flagged, face.person.name, face.status) == (True, "Eileen", "confirmed")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["embedded in a HEIC", "beside a HEIC", "orientation only in the sidecar"])
def test_a_region_lies_on_the_face(library, photos, kind):
    if kind == "embedded in a HEIC":
        save_turned(photos / "a.heic", 6, wide(), xmp=sidecar(6))
    elif kind == "beside a HEIC":
        save_turned(photos / "a.heic", 6, wide())
        (photos / "a.xmp").write_bytes(sidecar(6))
    else:
        save_turned(photos / "a.jpg", 6, wide(), tagged=False)
        stored = ("Eileen", "Face", 125 / 400, 1 - 224.5 / 512, 118 / 400, 95 / 512)
        (photos / "a.jpg.xmp").write_bytes(packet(mwg(stored), 'tiff:Orientation="6"'))
    scan(library, photos)
    face = face_at(ASTRONAUT_BOX)
    assert (face.person.name, face.box) == ("Eileen", pytest.approx(ASTRONAUT_BOX, abs=0.1))
    assert face.source in ("window", "yunet"), "the detector found the face at that very place"


def test_a_16_bit_grey_tiff_is_not_white(library, photos):
    grey = np.asarray(astronaut().convert("L"))
    Image.fromarray(grey.astype(np.uint16) * 257).save(photos / "a.tif")
    scan(library, photos)
    assert face_at(ASTRONAUT_BOX)
    with Image.open(previews.thumbnail_path(library, Photo.get())) as thumbnail:
        assert np.mean(thumbnail) == pytest.approx(grey.mean(), abs=3)


def test_coco_has_the_upright_size(library, photos, tmp_path):
    scan(library, save_turned(photos / "a.jpg", 6, wide()).parent)
    run(library, "export", "coco", tmp_path / "exported.json")
    run(library, "detect", photos, "--detector", "window", "--coco", tmp_path / "detected.json")
    for name in ("exported.json", "detected.json"):
        written = json.loads((tmp_path / name).read_text())
        assert [(each["file_name"], each["width"], each["height"]) for each in written["images"]] == [
            ("a.jpg", 512, 400)
        ]
        assert iou(np.array([written["annotations"][0]["bbox"]]), np.array([ASTRONAUT_BOX])) > 0.5


def test_spellings_of_a_name_are_one_person_and_namesakes_are_two(library, client, tmp_path):
    rows = [("Mats", ""), ("MAts", ""), ("Zoë", ""), ("Zoe\u0308", ""), ("Li Wei", 1), ("Li Wei", 2), ("Li Wei", 1)]
    lines = [f"{make_photo().id}.jpg,{name},{cluster},10,10,50,60" for name, cluster in rows]
    (tmp_path / "names.csv").write_text("\n".join(["file,person,cluster,x,y,width,height", *lines]), encoding="utf-8")
    run(library, "import", tmp_path / "names.csv")
    people = Person.select().where(Person.name.is_null(False)).order_by(Person.id)
    assert [(p.name, p.face_count) for p in people] == [("Mats", 2), ("Zoë", 2), ("Li Wei", 2), ("Li Wei", 1)]
    for typed, offered in [("MAts", ["Mats"]), ("Zoe\u0308", ["Zoë"]), ("li wei", ["Li Wei", "Li Wei"])]:
        assert [person.name for person in naming.Who(name=typed).bearers()] == offered
        assert offered[0] in client.get("/people/complete", query_string={"q": typed}).text


def test_removing_a_folder_says_what_would_go_and_touches_no_file(client, photos, named):
    def files():
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in photos.iterdir()}

    before = files()
    address = f"/folders/{Folder.get().id}/remove"
    assert "1 confirmed face, 1 of them" in client.get(address).text
    assert Photo.select().count() == 1
    client.post(address)
    assert (Photo.select().count(), Face.select().count(), files()) == (0, 0, before)


@pytest.mark.networks
def test_a_box_that_was_left_out_stays_so_under_another_detector(library, photos):
    scan(library, portrait(photos / "a.jpg").parent, detector="window")
    Face.update(doubtful=True).execute()
    make_face(Photo.get(), (10, 400, 40, 50), doubtful=True)
    review.judge([], [], [face.id for face in Face.select()])
    before = list(Face.select(Face.id, Face.status, Face.left_out).tuples())
    scan(library, detector="yunet")
    assert list(Face.select(Face.id, Face.status, Face.left_out).tuples()) == before
