"""RAW files, videos and Live Photos in a scan."""

import json
import shutil
from collections import Counter
from fractions import Fraction

import pytest
from PIL import Image, ImageEnhance
from skimage import data

from tests.builders import run, scan
from tests.clips import FACE_BOX, scene, write_clip, write_dng
from tests.formats.samples import mwg, packet
from tests.inline import Inline
from tests.support import DATA, needs_photos
from webapp.formats.stills import memory
from webapp.formats.video.videos import open_video
from webapp.library.catalog import additions, previews
from webapp.library.core import history
from webapp.library.core.processes import CrashError, StalledError
from webapp.library.identities import forgetting, naming
from webapp.library.scanning import appearances, examine
from webapp.library.sources import folders
from webapp.models import Embedding, Face, File, Person, Photo, VideoScan


@pytest.fixture
def card(tmp_path):
    (tmp_path / "card").mkdir()
    return tmp_path / "card"


@pytest.fixture
def short_stretches(monkeypatch):
    monkeypatch.setattr(appearances, "STRETCH_SECONDS", 4)


def shot(size=(640, 480)):
    return scene(0).resize(size)


def other_picture():
    return Image.fromarray(data.coffee()).resize((640, 480))


def the_face():
    [face] = Face.select().where(Face.live == 1)
    return face


def name_it(name="Ann"):
    naming.name_faces([the_face().id], naming.Who(name=name))


def roles():
    files = File.select().where(File.reachable == 1, File.state == "read")
    lesser = {"photo": "companion", "raw": "companion", "video": "motion"}
    return {file.name: "main" if file.digest == file.photo.digest else lesser[file.kind] for file in files}


def is_ann_in_place():
    face = the_face()
    middle = [(face.x + face.width / 2) / face.photo.width, (face.y + face.height / 2) / face.photo.height]
    in_place = middle == pytest.approx([96 / 320, 93 / 240], abs=0.04)
    return in_place and face.person.name == "Ann" and face.photo.availability == "online" and not face.flagged


def test_a_pair_is_one_photo_and_examined_once(library, card, monkeypatch):
    shot().save(card / "a.JPG", quality=92)
    write_dng(card / "a.dng", shot(), shot())
    searched, first_pass = [], examine.first_pass
    monkeypatch.setattr(examine, "first_pass", lambda *given: searched.append(1) or first_pass(*given))
    list(Inline().steps(library, card))
    assert roles() == {"a.JPG": "main", "a.dng": "companion"} and Photo.select().count() == len(searched) == 1
    name_it()
    assert run(library, "search", "Ann").stdout.split() == [str(card / "a.JPG")]
    assert folders.summaries()[0].in_words() == "1 photo, 1 paired file"


@pytest.mark.slow
@pytest.mark.parametrize("with_preview", [True, False])
@pytest.mark.parametrize("first", ["a.jpg", "a.dng"])
def test_names_stay_when_either_file_comes_or_goes(library, card, tmp_path, first, with_preview):
    ImageEnhance.Contrast(shot((400, 300))).enhance(1 if with_preview else 1.2).save(tmp_path / "a.jpg", quality=92)
    write_dng(tmp_path / "a.dng", shot().rotate(90, expand=True), with_preview and shot().rotate(90, expand=True), 6)
    shutil.copy(tmp_path / first, card)
    scan(library, card)
    name_it()
    for present in (["a.jpg", "a.dng"], ["a.dng"], ["a.jpg", "a.dng"], ["a.jpg"], ["a.dng"]):
        for name in ("a.jpg", "a.dng"):
            shutil.copy2(tmp_path / name, card) if name in present else (card / name).unlink(missing_ok=True)
        scan(library)
        assert roles() == dict(zip(present, ("main", "companion"), strict=False))
        assert Photo.select().count() == 1 and is_ann_in_place()


def test_a_pair_stays_one_photo_when_its_raw_file_moves_and_its_jpeg_is_retouched(library, card):
    shot().save(card / "a.jpg")
    write_dng(card / "a.dng", shot(), shot())
    scan(library, card)
    name_it()
    (card / "raw").mkdir()
    (card / "a.dng").rename(card / "raw" / "b.dng")
    shot().save(card / "a.jpg", quality=60)
    scan(library)
    assert roles() == {"a.jpg": "main", "b.dng": "companion"} and Photo.select().count() == 1
    other_picture().save(card / "a.jpg")
    scan(library)
    assert roles() == {"a.jpg": "main", "b.dng": "main"} and is_ann_in_place()


def test_a_named_raw_file_that_is_moved_beside_its_jpeg_keeps_the_name(library, card):
    write_dng(card / "raw" / "a.dng", shot(), shot())
    scan(library, card)
    name_it()
    shot().save(card / "a.jpg")
    scan(library)
    (card / "raw" / "a.dng").rename(card / "a.dng")
    scan(library)
    assert roles() == {"a.jpg": "main", "a.dng": "companion"} and Photo.select().count() == 1 and is_ann_in_place()


def test_the_same_stem_on_another_picture_is_no_pair(library, card):
    other_picture().save(card / "a.jpg")
    write_dng(card / "a.dng", shot(), shot())
    write_clip(card / "a.mov", [Image.fromarray(data.chelsea()).resize((320, 240))] * 10)
    scan(library, card)
    assert set(roles().values()) == {"main"} and Photo.select().count() == 3


@pytest.mark.slow
@pytest.mark.parametrize("told_by", ["picture", "id"])
def test_a_live_photos_clip_belongs_to_its_still_while_that_is_there(library, card, tmp_path, told_by):
    tags = {"com.apple.quicktime.content.identifier": "0A1B-2C3D"} if told_by == "id" else {}
    frames = [scene() if tags else scene(0)] * 20
    write_clip(card / "a.MOV", frames, tags=tags, muxer={"movflags": "use_metadata_tags"})
    shot().save(tmp_path / "a.jpg", comment="0A1B-2C3D")
    for with_still in (False, True, False, True):
        shutil.copy2(tmp_path / "a.jpg", card) if with_still else (card / "a.jpg").unlink(missing_ok=True)
        scan(library, card)
        assert roles() == ({"a.jpg": "main", "a.MOV": "motion"} if with_still else {"a.MOV": "main"})
        [online] = Photo.select().where(Photo.availability == "online")
        assert (online.duration is None) == with_still


def visit(path, seconds=10, there=lambda time: 4 <= time < 6, **details):
    return write_clip(path, [scene(0 if there(number / 5) else None) for number in range(5 * seconds)], 5, **details)


def test_whoever_is_in_view_for_two_seconds_is_one_face_with_its_times(library, card):
    visit(card / "a.mp4", tags={"creation_time": "2019-05-04T10:00:00"})
    scan(library, card)
    face = the_face()
    assert face.photo.duration == 10 and str(face.photo.taken_at) == "2019-05-04 10:00:00"
    assert face.spans == [[4, 5]] and 4 <= face.moment <= 5 and face.described
    assert face.box == pytest.approx(FACE_BOX, abs=12)
    name_it()
    assert run(library, "search", "Ann").stdout.split() == [str(card / "a.mp4")]
    assert "Added 1 video with 1 face." in additions.latest().lines()
    assert "Left out 1 video" in run(library, "detect", card, "--coco", card.parent / "faces.json").output


def test_a_face_on_a_slide_that_stays_for_seconds_is_not_doubtful(library, card):
    write_clip(card / "a.mp4", [scene(), scene(0), scene()], Fraction(1, 4), keyframes=5)
    scan(library, card)
    assert the_face().since == 4 and not Photo.get().damaged


def test_recordings_joined_byte_by_byte_are_marked_as_damaged(library, card, tmp_path):
    (card / "a.mts").write_bytes(visit(tmp_path / "part.mts", 7).read_bytes() * 2)
    scan(library, card)
    assert the_face().since == 4 and Photo.get().damaged


def test_frames_count_against_the_memory_budget(library, card, monkeypatch):
    visit(card / "a.mp4", 1)
    scan(library, card)
    monkeypatch.setattr(memory, "_held", held := Counter())
    with open_video(card / "a.mp4"):
        assert held.total() > 10 * 320 * 240
    picture = previews.picture_of(Photo.get(), 0.5)
    assert held.total() == 4 * 320 * 240
    del picture
    assert not held


def test_photos_come_first_and_a_long_video_resumes(library, card, short_stretches):
    visit(card / "a.mp4", 16, lambda time: 2 <= time < 6 or 13 <= time < 15)
    other_picture().save(card / "z.jpg")
    workers = Inline()
    for _ in (steps := workers.steps(library, card)):
        if len(workers.stretches()) == 2:
            steps.close()
    assert workers.jobs[0].path.name == "z.jpg" and not Face.select().where(Face.moment >= 0).exists()
    list((workers := Inline()).steps(library))
    assert workers.stretches() == [2, 3] and not VideoScan.select().exists()
    assert Face.get(Face.moment >= 0, Face.live == 1).spans == [[2, 5], [13, 14]]


@pytest.mark.parametrize("error", [CrashError(), StalledError()])
def test_a_stretch_that_fails_costs_only_itself(library, card, short_stretches, error):
    visit(card / "a.mp4", 12, lambda time: 9 <= time < 11)
    workers = Inline(fail=lambda job: error if getattr(job, "number", 0) == 1 else None)
    list(workers.steps(library, card))
    if isinstance(error, StalledError):
        assert "took too long" in File.get().problem
        list(workers.steps(library))
    assert the_face().since == 9 and Photo.get().damaged


def test_decisions_outlast_another_scan_of_the_video(library, card):
    visit(card / "a.mp4")
    scan(library, card)
    name_it()
    Photo.update(redetect=True).execute()
    Embedding.delete().execute()
    scan(library)
    assert the_face().person.name == "Ann" and the_face().described
    history.undo()
    assert the_face().person is None
    history.redo()
    forgetting.forget(the_face().person_id)
    Photo.update(redetect=True).execute()
    scan(library)
    assert the_face().forgotten and not Embedding.select().exists()


def test_forgetting_leaves_no_embedding_in_a_scan_that_is_under_way(library, card, short_stretches):
    visit(card / "a.mp4", 12, lambda time: time < 3)
    list(Inline().steps(library, card))
    name_it()
    Photo.update(redetect=True).execute()
    steps = Inline().steps(library)
    next(progress for progress in steps if VideoScan.select().exists())
    forgetting.forget(the_face().person_id)
    assert not VideoScan.select().exists()
    list(steps)
    assert the_face().forgotten and not Embedding.select().exists()


def test_a_still_that_arrives_with_a_name_finds_the_group_of_its_clips(library, card):
    for seconds in (2, 3):
        visit(card / f"{seconds}.mp4", seconds, lambda time: True)
    scan(library, card)
    assert Person.get().face_count == 2
    scene(0).save(card / "still.jpg", quality=92, xmp=packet(mwg(("Ann", "Face", 0.3, 0.39, 0.2, 0.34))))
    scan(library)
    assert len(run(library, "search", "Ann").stdout.split()) == 3


def test_a_video_keeps_its_names_through_new_tags_but_not_through_a_cut(library, card):
    visit(card / "a.mp4")
    scan(library, card)
    name_it()
    visit(card / "a.mp4", tags={"title": "Holiday"})
    scan(library)
    assert is_ann_in_place()
    visit(card / "a.mp4", 8, lambda time: time < 2)
    scan(library)
    assert {face.photo.availability: bool(face.person) for face in Face.select().where(Face.live == 1)} == {
        "offline": True,
        "online": False,
    }


def test_a_name_in_a_half_copied_video_stays_when_the_copy_is_done(library, card, tmp_path):
    whole = visit(tmp_path / "a.mts", 14, lambda time: 4 <= time < 6).read_bytes()
    (card / "a.mts").write_bytes(whole[: len(whole) * 4 // 5])
    scan(library, card)
    name_it()
    (card / "a.mts").write_bytes(whole)
    scan(library)
    assert is_ann_in_place() and [round(photo.duration) for photo in Photo.select()] == [14]


def test_unreadable_videos_are_listed_with_the_cause(library, card):
    (card / "list.mp4").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n")
    (card / "cut.mov").write_bytes(visit(card / "cut.mov").read_bytes()[:3000])
    told = run(library, "add", card).output
    assert "playlist" in told and "cut off" in told and not Photo.select().exists()


@pytest.mark.slow
@needs_photos
@pytest.mark.networks
def test_each_persons_clips_form_one_group_that_a_still_names(library, card):
    people = DATA / "media" / "people"
    expected = json.loads((people / "expected.json").read_text())
    for name in expected:
        shutil.copy(people / name, card)
    with open_video(card / "bird.mkv") as video:
        video.frame_at(1.5).picture.resized(1).save(card / "still.jpg")
    scan(library, card)
    groups = {}
    for file in File.select().where(File.kind == "video"):
        [face] = Face.select().where(Face.photo == file.photo_id, Face.live == 1)
        groups.setdefault(face.group_id or -face.id, set()).add(file.name)
    assert sorted(map(sorted, groups.values())) == sorted(
        sorted(name for name in expected if expected[name] == who) for who in set(expected.values())
    )
    in_still = Face.select().where(Face.moment.is_null(), Face.group.is_null(False)).get()
    naming.introduce(in_still.id, naming.Who(name="Bob"))
    scan(library)
    found = run(library, "search", "Bob").stdout.split()
    assert sorted(found) == [str(card / name) for name in ("bird.mkv", "milk.mkv", "still.jpg")]
    assert Person.select().where(Person.name == "Bob").count() == 1
