"""The scan's two passes with the real networks: small faces, tiny ones, and scans that lie on their side."""

from io import BytesIO

import pytest
from PIL import Image, ImageCms, ImageStat
from skimage import data

from tests.builders import ASTRONAUT_BOX, astronaut, portrait, run, scan
from webapp.library.annotating import marking, redetection, review
from webapp.library.catalog import people, previews
from webapp.library.core import history
from webapp.library.identities import naming
from webapp.library.scanning import closer
from webapp.models import Face, File, Photo

pytestmark = pytest.mark.networks
SCALE = 40 / ASTRONAUT_BOX[3]


def far_away(path, places, size=(4000, 3000), **saving):
    """A 12 MP photo with a face 40 pixels high at each of these distances from the left."""
    photo = Image.fromarray(data.rocket()).resize(size)
    for left in places:
        photo.paste(astronaut().resize((round(512 * SCALE),) * 2), (left, size[1] // 2))
    path.parent.mkdir(exist_ok=True)
    photo.save(path, quality=90, **saving)


def photo_called(name):
    return File.get(File.name == name).photo


def test_the_closer_pass_follows_a_quick_scan_and_keeps_every_decision(library, tmp_path):
    far_away(tmp_path / "photos/worked on.jpg", [300, 1300, 3300])
    far_away(tmp_path / "photos/complete.jpg", [700])
    run(library, "add", "--quick", tmp_path / "photos")
    assert closer.waiting().count() == 2
    Face.delete().execute()  # the first pass may glimpse one

    x, y, width, height = (SCALE * value for value in ASTRONAUT_BOX)
    photo = photo_called("worked on.jpg")
    named, rejected = (marking.add(photo, (left + x, 1500 + y, width, height)) for left in (300, 1300))
    naming.name_faces([named], naming.Who(name="Ann"))
    review.reject([rejected])
    marking.complete(photo_called("complete.jpg"), [])
    scan(library)
    faces = [(face.x // 1000, face.status, bool(face.person)) for face in Face.select().order_by(Face.x)]
    assert faces == [(0, "confirmed", True), (1, "rejected", False), (3, "proposed", False)]
    assert not closer.waiting().exists()


def test_a_photo_that_the_first_pass_decoded_at_half_size_is_not_decoded_again(library, tmp_path, monkeypatch):
    far_away(tmp_path / "photos/IMG-20200101-WA0001.jpg", [300], size=(2000, 1500))
    monkeypatch.setattr(closer, "store", lambda *given: pytest.fail("The closer pass ran by itself."))
    scan(library, tmp_path / "photos")
    assert Face.select().where(Face.status == "proposed").count() == 1


def test_faces_that_the_closer_pass_finds_are_shown_in_their_true_colours(library, tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))
    far_away(tmp_path / "photos/red is blue.jpg", [300], icc_profile=profile)
    scan(library, tmp_path / "photos")
    red, _, blue = ImageStat.Stat(Image.open(BytesIO(previews.crop(library, Face.get())))).mean
    assert blue > red + 20


def test_a_large_photo_without_faces_is_searched_every_way_up(library, tmp_path):
    far_away(tmp_path / "photos/empty.jpg", [])
    scan(library, tmp_path / "photos")
    assert (File.get().problem, Photo.get().turn, closer.waiting().count()) == (None, 0, 0)


def test_tiny_faces_wait_behind_a_link(library, client, tmp_path):
    for left in (300, 1300, 3300):
        far_away(tmp_path / f"photos/{left}.jpg", [left])
    scan(library, tmp_path / "photos")
    assert (people.unnamed().count(), people.in_the_background().get().face_count) == (0, 3)
    assert "3 tiny faces" in (page := client.get("/review").text)
    assert "/faces/" not in page.partition("<main")[2]
    assert "/faces/" in client.get("/review?tiny=1").text.partition("<main")[2]


def test_a_sideways_scan_is_turned_and_recognised_until_someone_turns_it_back(library, tmp_path):
    portrait(tmp_path / "photos/upright.jpg")
    astronaut().crop((0, 0, 440, 400)).rotate(90, expand=True).save(tmp_path / "photos/scan.jpg")
    scan(library, tmp_path / "photos")
    photo = photo_called("scan.jpg")
    assert (photo.turn, photo.width, people.unnamed().get().face_count) == (1, 440, 2)
    assert run(library, "search", "is:turned").stdout.split() == [str(tmp_path / "photos/scan.jpg")]

    redetection.turn(library, [photo], 3)
    Photo.update(redetect=True).execute()
    scan(library)
    assert photo_called("scan.jpg").turn == 0
    history.undo()
    assert photo_called("scan.jpg").turn == 1
