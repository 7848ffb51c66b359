import os
import shutil
import threading
from itertools import islice

import pytest
from PIL import Image

from tests.builders import portrait, run, scan
from webapp.formats.stills.images import open_photo
from webapp.library.annotating import redetection
from webapp.library.catalog import additions
from webapp.library.engines import methods
from webapp.library.scanning import examine, scanner
from webapp.library.scanning import scan as scanning
from webapp.library.sources import folders, walk
from webapp.models import Directory, Embedding, Face, File, Folder, Photo


@pytest.fixture
def photos(tmp_path):
    for index, name in enumerate(["a.jpg", "trip/b.jpg", "trip/day/c.jpg"]):
        portrait(tmp_path / "photos" / name, index)
    return tmp_path / "photos"


def shown():
    return sorted(file.relative_path for file in File.select().join(Photo).where(Photo.shown == 1))


def test_a_scan_is_recursive_and_a_bad_file_stops_nothing(library, photos):
    (photos / "trip/empty.jpg").touch()
    (photos / "film.MP4").touch()
    (photos / "trip/loop").symlink_to(photos)
    (photos / "self").symlink_to("self")
    result = run(library, "add", photos)
    assert result.exit_code == 0
    assert "3 photos, 2 unreadable" in result.stdout
    assert "empty.jpg: The file is empty." in result.stderr
    assert shown() == ["a.jpg", "trip/b.jpg", "trip/day/c.jpg"]
    assert Face.select().where(Face.live == 1).count() == Embedding.select().count() == 3
    assert not scanning.has_work()


def test_links_between_outside_folders_end(library, photos, tmp_path):
    one, two = portrait(tmp_path / "one/d.jpg", 5).parent, portrait(tmp_path / "two/e.jpg", 6).parent
    for link, target in ((photos / "out", one), (one / "on", two), (two / "back", one), (two / "up", tmp_path)):
        link.symlink_to(target)
    scan(library, photos)
    assert shown() == ["a.jpg", "out/d.jpg", "out/on/e.jpg", "trip/b.jpg", "trip/day/c.jpg"]
    (photos / "out").rename(photos / "renamed")
    scan(library)
    assert shown() == ["a.jpg", "renamed/d.jpg", "renamed/on/e.jpg", "trip/b.jpg", "trip/day/c.jpg"]


def test_folders_inside_each_other_are_read_once(library, photos):
    scan(library, photos / "trip")
    scan(library, photos, photos / "trip/day")
    assert File.select().count() == Photo.select().count() == 3
    assert Folder.select().count() == 2


def test_files_that_swap_or_shift_names_keep_their_own_faces(library, tmp_path):
    first, second = (portrait(tmp_path / f"photos/{number}.jpg", number) for number in (1, 2))
    scan(library, first.parent)
    Face.update(verdict="confirmed").execute()
    was = {file.name: file.photo_id for file in File.select()}
    second.rename(second.with_name("3.jpg"))
    first.rename(second)
    portrait(first, 9)
    scan(library)
    now = {file.name: file.photo_id for file in File.select()}
    assert (now["2.jpg"], now["3.jpg"]) == (was["1.jpg"], was["2.jpg"])
    assert not Face.select().where(Face.photo.in_(list(was.values())), Face.flagged == 1).exists()


def test_a_file_that_is_moved_and_retagged_at_once_keeps_its_faces(library, photos):
    scan(library, photos)
    photo_id = File.get(File.name == "a.jpg").photo_id
    (photos / "a.jpg").unlink()
    portrait(photos / "new.jpg", 0, comment="tagged")
    scan(library)
    assert File.get(File.name == "new.jpg").photo_id == photo_id


def test_an_excluded_subfolder_is_out_of_sight_and_keeps_its_work(library, client, photos):
    scan(library, photos)
    Face.update(verdict="confirmed").execute()
    scan(library)
    faces, trip = list(Face.select().dicts()), Directory.get(Directory.path == "trip/")
    folders.set_excluded(trip, True)
    portrait(photos / "trip/new.jpg", 7)
    scan(library)
    assert shown() == ["a.jpg"]
    face = Face.get(Face.shown == 0)
    for path in (f"/photos/{face.photo_id}", f"/photos/{face.photo_id}/full.jpg", f"/faces/{face.id}.jpg"):
        assert client.get(path).status_code == 404
    (photos / "trip/new.jpg").unlink()
    folders.set_excluded(trip, False)
    scan(library)
    assert len(shown()) == 3
    assert list(Face.select().dicts()) == faces


def test_a_relocated_folder_comes_back_without_being_read(library, photos):
    scan(library, photos)
    moved = photos.rename(photos.with_name("moved"))
    scan(library)
    assert folders.summaries()[0].offline
    folders.relocate(Folder.get(), moved)
    assert {progress.step for progress in scanner.run(library)} == {"Looking for photos"}
    assert {photo.availability for photo in Photo.select()} == {"online"}


def test_opening_a_photo_notices_that_its_drive_has_gone_or_come_back(library, client, photos):
    scan(library, photos)
    for old, new, availability in (("photos", "away", "offline"), ("away", "photos", "online")):
        photos.with_name(old).rename(photos.with_name(new))
        client.get("/photos/1")
        assert scanning.has_work()
        list(scanner.run(library))
        assert {photo.availability for photo in Photo.select()} == {availability}


@pytest.mark.parametrize(
    "words", ["search Ann", "user list", "user password Ann", "user role Ann admin", "user remove Ann"]
)
def test_the_library_option_may_follow_the_command_and_a_typo_makes_no_library(library, tmp_path, words):
    result = run(library, *words.split(), "--library", tmp_path / "typo")
    assert "There is no library in" in result.stderr
    assert not (tmp_path / "typo").exists()


def test_deleted_photos_can_be_hidden_together(library, client, photos):
    scan(library, photos)
    (photos / "a.jpg").unlink()
    scan(library)
    assert "2 photos, 1 offline" in client.get("/folders").text
    client.post("/folders/1/hide-offline")
    assert shown() == ["trip/b.jpg", "trip/day/c.jpg"]


def test_hiding_the_deleted_photos_spares_an_unplugged_subfolder(library, client, photos, tmp_path):
    scan(library, photos)
    (photos / "trip/day").rename(tmp_path / "unplugged")
    scan(library)
    assert "hide-offline" not in client.get("/folders").text
    (photos / "a.jpg").unlink()
    scan(library)
    assert "hide-offline" in client.get("/folders").text
    client.post("/folders/1/hide-offline")
    (tmp_path / "unplugged").rename(photos / "trip/day")
    scan(library)
    assert shown() == ["trip/b.jpg", "trip/day/c.jpg"]


def frames_agree():
    """Whether the main file of every photo decodes to the size that the library has for it."""
    sizes = [
        (open_photo(file.path, *file.photo.pose).picture.size, file.photo)
        for file in File.select().where(File.holds_main())
    ]
    return all(size == (photo.width, photo.height) for size, photo in sizes)


@pytest.fixture
def wide(tmp_path):
    path = portrait(tmp_path / "photos/wide.jpg")
    Image.open(path).crop((0, 0, 512, 320)).save(path)
    return path


def test_an_offline_copy_is_still_the_picture_when_the_other_is_turned(library, wide, tmp_path):
    drive = shutil.copytree(wide.parent, tmp_path / "drive")
    scan(library, wide.parent, drive)
    Face.update(verdict="confirmed").where(Face.live == 1).execute()
    box = Face.get(Face.live == 1).box
    drive.rename(tmp_path / "unplugged")
    Image.open(wide).transpose(Image.Transpose.ROTATE_90).save(wide, quality=95)
    scan(library)
    (tmp_path / "unplugged").rename(drive)
    scan(library)
    assert frames_agree()
    assert (Photo.get().width, Photo.select().count()) == (320, 1)
    wide.unlink()
    scan(library)
    assert frames_agree() and Face.get(Face.verdict == "confirmed").photo.turn == 3
    assert Face.get(Face.verdict == "confirmed").box[2:] == pytest.approx(box[:1:-1])


def test_a_photo_moved_without_the_sidecar_that_turns_it_stays_turned(library, wide):
    wide.with_suffix(".xmp").write_text(
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" tiff:Orientation="6"/></rdf:RDF>'
    )
    scan(library, wide.parent)
    wide.rename(wide.with_name("moved.jpg"))
    scan(library)
    assert Photo.get().width == 320
    assert frames_agree()


def test_a_copy_of_a_turned_photo_that_was_listed_half_written(library, wide):
    scan(library, wide.parent)
    redetection.turn(library, [Photo.get()], 1)
    (copy := wide.with_name("copy.jpg")).write_bytes(b"half")
    folders.queue_rescan()
    list(walk.walk(library))
    shutil.copy(wide, copy)
    assert len(list(islice(scanning.catch_up(library), 100))) < 100
    assert (Photo.select().count(), Photo.get().turn) == (1, 1)


def test_two_tabs_share_a_scan_and_do_no_photo_twice(library, photos, monkeypatch):
    jobs, submit = [], scanning.LOCAL.submit
    monkeypatch.setattr(scanning.LOCAL, "submit", lambda work, job: (jobs.append(job), submit(work, job))[1])
    folders.add(library, photos)

    def tab():
        library.activate()
        while scanner.status():
            scanner.advance(library, 0.01)

    tabs = [threading.Thread(target=tab) for _ in range(2)]
    for thread in tabs:
        thread.start()
    for thread in tabs:
        thread.join()
    assert len(jobs) == len(shown()) == 3


def test_a_scan_resumes_where_it_was_left(library, photos):
    folders.add(library, photos)
    methods.get_ready(library)
    steps = scanning.catch_up(library)
    next(steps)
    steps.close()
    assert scanner.status()
    assert scanner.advance(library, 60)
    assert len(shown()) == 3


def examine_or_crash(job):
    if job.path.name == "b.jpg":
        os.kill(os.getpid(), 9)
    return examine.examine_file(job)


@pytest.mark.slow
def test_a_decoder_that_crashes_costs_only_its_own_photo(library, photos, monkeypatch):
    monkeypatch.setattr(examine, "examine_file", examine_or_crash)
    result = run(library, "add", photos)
    assert "b.jpg: The decoder crashed on this file." in result.stderr
    assert shown() == ["a.jpg", "trip/day/c.jpg"]


def test_a_scan_is_summed_up_though_a_slice_ends_on_its_last_step(library, photos):
    def scan_as_a_page_does():
        folders.add(library, photos)
        while scanner.status():
            scanner.advance(library, 0)

    scan_as_a_page_does()
    assert additions.latest().photos == 3
    Image.new("RGB", (64, 64)).save(photos / "later.jpg")
    scan_as_a_page_does()
    assert additions.latest().photos == 1
    assert run(library, "search", "added:latest").stdout.split() == [str(photos / "later.jpg")]
