"""A file that changes is the same photo only if its picture is related to the old one."""

import shutil

import pytest
from PIL import Image, ImageOps
from skimage import data

from tests.builders import ASTRONAUT_BOX, astronaut, face_at, portrait, run, scan
from tests.support import DATA, needs_photos
from webapp.errors import UserError
from webapp.library.annotating import review
from webapp.library.catalog import photos
from webapp.library.identities import naming
from webapp.library.sources import folders, removal, uploads
from webapp.models import Directory, Face, File, Folder, Photo


@pytest.fixture
def card(library, tmp_path):
    """A scanned folder with one portrait, whose face is called Eileen."""
    scan(library, portrait(tmp_path / "card/DCIM/IMG_0001.jpg").parents[1])
    naming.name_faces([face_at(ASTRONAUT_BOX).id], naming.Who(name="Eileen"))
    return tmp_path / "card"


def eileen():
    return list(Face.select().where(Face.person.is_null(False)).order_by(Face.id))


def other_card(path):
    (path / "DCIM").mkdir(parents=True)
    Image.fromarray(data.coffee()).save(path / "DCIM/IMG_0001.jpg")
    return path


@pytest.mark.parametrize("cache", ["kept", "deleted"])
def test_another_card_with_the_same_names_takes_no_work(library, card, tmp_path, cache):
    (face,) = eileen()
    if cache == "deleted":
        shutil.rmtree(library.cache)
    card.rename(tmp_path / "away")
    scan(library, other_card(card))
    assert [(f.id, f.photo.availability, f.flagged) for f in eileen()] == [(face.id, "offline", False)]
    assert File.get(File.name == "IMG_0001.jpg").photo_id != face.photo_id
    assert removal.loss_from_removing(Folder.get()).named == 1
    shutil.rmtree(card)
    (tmp_path / "away").rename(card)
    scan(library)
    assert [(f.id, f.box, f.photo.availability) for f in eileen()] == [(face.id, face.box, "online")]
    assert [file.photo_id for file in File.select()] == [face.photo_id] == [photo.id for photo in Photo.select()]


def test_a_hidden_photo_stays_hidden_while_another_has_its_place(library, tmp_path):
    card = other_card(tmp_path / "card")
    scan(library, card)
    photos.set_hidden([Photo.get().id], True)
    portrait(card / "DCIM/IMG_0001.jpg")
    scan(library)
    assert [(photo.hidden, photo.availability) for photo in Photo.select()] == [(True, "offline"), (False, "online")]


@pytest.mark.networks
@needs_photos
def test_another_person_before_the_same_backdrop_is_another_photo(library, tmp_path):
    (path := tmp_path / "studio/1.jpg").parent.mkdir()
    sitters = sorted((DATA / "posed/photos").iterdir())
    for sitter in (sitters[0], sitters[-1]):
        backdrop = Image.fromarray(data.coffee()).resize((1500, 1000))
        backdrop.paste(Image.open(sitter).resize((450, 300)), (500, 300))
        backdrop.save(path)
        scan(library, path.parent)
        if not eileen():
            naming.name_faces([Face.get(Face.live == 1).id], naming.Who(name="Eileen"))
    assert [face.photo.availability for face in eileen()] == ["offline"]


@pytest.mark.parametrize("edit", ["cropped", "cropped and mirrored", "made grey and bright"])
def test_names_follow_a_crop_or_a_retouch_and_back(library, card, edit):
    (face,) = eileen()
    x, y, width, height = face.box
    cropped = astronaut().crop((100, 20, 420, 300))
    picture, box = {
        "cropped": (cropped, (x - 100, y - 20, width, height)),
        "cropped and mirrored": (ImageOps.mirror(cropped), (420 - x - width, y - 20, width, height)),
        "made grey and bright": (ImageOps.equalize(astronaut().convert("L")), face.box),
    }[edit]
    for image, place in ((picture, box), (astronaut(), face.box)):
        image.save(card / "DCIM/IMG_0001.jpg")
        scan(library)
        assert [(f.id, f.box, f.flagged) for f in eileen()] == [(face.id, pytest.approx(place, abs=5), True)]
    assert Photo.select().count() == 1


def test_a_crop_that_cuts_off_a_named_face_leaves_the_old_photo_offline(library, card):
    astronaut().crop((0, 220, 400, 512)).save(card / "DCIM/IMG_0001.jpg")
    scan(library)
    assert [face.photo.availability for face in eileen()] == ["offline"]
    assert (Photo.select().count(), removal.loss_from_removing(Folder.get()).named) == (2, 1)


def test_a_new_path_with_other_pictures_is_questioned_and_can_be_corrected(library, client, card, tmp_path):
    moved, wrong = card.rename(tmp_path / "moved"), other_card(tmp_path / "wrong")
    (empty := tmp_path / "empty").mkdir()
    scan(library)
    for path, words in ((wrong, "other pictures under the same names"), (empty, "none of this folder")):
        answer = client.post("/folders/1/relocate", data={"path": path})
        assert (answer.status_code, words in answer.text) == (422, True)
    assert client.post("/folders/1/relocate", data={"path": wrong, "anyway": "on"}).status_code == 204
    scan(library)
    assert "/folders/1/relocate" in client.get("/folders").text
    assert client.post("/folders/1/relocate", data={"path": moved}).status_code == 204
    scan(library)
    assert run(library, "search", "Eileen").stdout.split() == [str(moved / "DCIM/IMG_0001.jpg")]


@pytest.mark.parametrize("scanned", [True, False])
def test_a_folder_that_covers_a_removed_one_takes_its_photos_over(library, client, tmp_path, scanned):
    path = portrait(tmp_path / "photos/2004/trip/day/a.jpg")
    scan(library, path.parents[1])
    naming.name_faces([face_at(ASTRONAUT_BOX).id], naming.Who(name="Eileen"))
    folders.add(library, tmp_path / "photos")
    if scanned:
        scan(library)
    assert "takes its photos over" in client.get("/folders/1/remove").text
    client.post("/folders/1/remove")
    scan(library)
    assert [file.relative_path for file in File.select()] == ["2004/trip/day/a.jpg"]
    assert run(library, "search", "Eileen").stdout.split() == [str(path)]


@pytest.mark.parametrize(("old", "new"), [("2004/private", "2004/secret"), ("2004", "old"), ("2004/private", "secret")])
def test_an_excluded_subfolder_stays_excluded_when_it_is_renamed(library, tmp_path, old, new):
    top = portrait(tmp_path / "photos/a.jpg").parent
    portrait(top / "2004/private/day/b.jpg", 1)
    scan(library, top)
    review.confirm([face.id for face in Face.select()])
    folders.set_excluded(Directory.get(Directory.path == "2004/private/"), True)
    portrait(top / "2004/private/later.jpg", 2)
    (top / old).rename(top / new)
    scan(library)
    assert Photo.select().where(Photo.shown == 1).count() == 1
    folders.set_excluded(Directory.get(Directory.excluded == 1), False)
    scan(library)
    assert [photo.availability for photo in Photo.select()] == ["online"] * 3
    assert Face.select().where(Face.verdict == "confirmed", Face.shown == 1).count() >= 2


def test_removed_uploads_stay_out_and_are_not_deleted(library, tmp_path):
    for number in range(2):
        uploads.save(library, f"{number}.jpg", portrait(tmp_path / "a.jpg", number).read_bytes())
        scan(library)
        assert [file.name for file in File.select()] == [f"{number}.jpg"]
        removal.remove(library, Folder.get())
    assert sorted(path.name for path in library.backups.rglob("*.jpg")) == ["0.jpg", "1.jpg"]


def test_the_scan_finishes_a_removal_that_is_too_long_for_its_request(library, tmp_path, monkeypatch):
    kept, going = (portrait(tmp_path / f"{name}/0.jpg").parent for name in ("kept", "going"))
    for number in (1, 2):
        portrait(going / f"{number}.jpg", number)
    scan(library, kept, going)
    monkeypatch.setattr(removal, "FILES_PER_TRANSACTION", 1)
    monkeypatch.setattr(removal, "run_slice", next)
    removal.remove(library, Folder.get(Folder.path == str(going)))
    assert (File.select().count(), len(folders.summaries())) == (3, 1)
    with pytest.raises(UserError, match="still being removed"):
        folders.add(library, going)
    scan(library)
    assert [table.select().count() for table in (Folder, File, Photo)] == [1, 1, 1]
    assert len(list(library.cache.glob("??/*"))) == 2, "one thumbnail and one crop"
