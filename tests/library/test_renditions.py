"""One picture, however many files."""

# ruff: noqa: F811

import io
import json
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageDraw

from facecore.embedders import Descriptions
from tests.builders import astronaut, make_face, make_photo, run, scan
from tests.clips import scene, write_clip
from tests.drawn_faces import draw
from tests.formats.samples import mwg, packet
from tests.library.test_archive import ANN, BOB, copy_of, folder, found, takeout  # noqa: F401
from tests.support import DATA, needs_photos
from webapp.formats.labels import FaceLabel
from webapp.library import search
from webapp.library.annotating import redetection, typed_dates
from webapp.library.catalog import matching, photos, renditions, tags, work
from webapp.library.core import history
from webapp.library.datasets import proposals
from webapp.library.identities import forgetting, naming
from webapp.library.sources import folders, removal
from webapp.models import Directory, Embedding, Face, File, Folder, Person, Photo, Proposal, Rendition, Tag

BOBS_REGION = packet(mwg(("Bob", "Face", 61 / 120, 20 / 72, 0.2, 1 / 3)))


def enlarged(image):
    return image.resize((240, 144), Image.Resampling.NEAREST)


def picture(path, side=512, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    astronaut().convert("L").resize((side, side), Image.Resampling.LANCZOS).save(path, **options)
    return path


def exported(library, kind):
    target = library.root.parent / f"{kind}-{history.clock()}.zip"
    told = run(library, "export", kind, target).output
    with zipfile.ZipFile(target) as archive:
        return [name for name in archive.namelist() if not name.startswith("README")], told


def test_copies_show_once_and_keep_their_names_when_unstacked(library, folder):
    draw(folder / "a.png", 0, [ANN, BOB])
    copy_of(folder / "a.png", "a-edited.png", lambda image: image.crop((4, 0, 120, 72)))
    copy_of(folder / "a.png", "a.bmp")
    (folder / "a.bmp.xmp").write_bytes(BOBS_REGION)
    scan(library, folder)
    assert (len(found()), len(found("Bob")), len(found("is:stacked")), Face.select().count()) == (1, 1, 1, 2)
    naming.name_faces([Face.get(Face.x < 20).id], naming.Who(name="Ann"))
    run(library, "export", "coco", folder.parent / "faces.json")
    labels = json.loads((folder.parent / "faces.json").read_text())
    names = {image["id"]: image["file_name"] for image in labels["images"]}
    lefts = {
        names[one["image_id"]]: one["bbox"][0] for one in labels["annotations"] if one["attributes"]["person"] == "Ann"
    }
    assert lefts == pytest.approx({"a.png": 9, "a.bmp": 9, "a-edited.png": 5}, abs=1)

    renditions.unstack(Photo.get().id, Rendition.get(Rendition.is_edit == 1).id)
    scan(library)
    assert (len(found()), len(found("Ann and Bob"))) == (2, 2)
    history.undo()
    assert len(found()) == 1
    history.redo()
    assert "a-edited.png" in found("Ann and Bob")
    history.undo()
    history.undo()
    scan(library)
    assert len(found()) == 1 and not Face.select().join(Person, on=Face.person).where(Person.name == "Ann").exists()


@pytest.mark.parametrize("first", ["originals", "phone"])
def test_all_work_belongs_to_the_picture_whichever_file_comes_or_goes(library, folder, first):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2001:02:03 04:05:06"
    picture(folder / "originals/a.jpg", 1024, exif=exif)
    picture(folder / "phone/IMG-20190704-WA0001.jpg", 400, quality=60)
    scan(library, folder / first)
    photos.toggle_favourite([Photo.get().id])
    photos.set_hidden([Photo.get().id], True)
    scan(library, folder / "originals", folder / "phone")
    assert [(one.hidden, one.favourite, one.width, one.taken_at.year) for one in Photo.select()] == [(1, 1, 1024, 2001)]
    originals = Folder.get(Folder.path == str(folder / "originals"))
    assert (removal.loss_from_removing(originals).photos, removal.loss_from_removing(originals).originals) == (0, 1)
    removal.remove(library, originals)
    File.update(state="edited").execute()
    scan(library)
    assert [(one.hidden, one.favourite, one.width, one.taken_at.year) for one in Photo.select()] == [(1, 1, 400, 2001)]
    assert removal.loss_from_removing(Folder.get()).hidden == 1


def test_a_copy_stands_in_while_the_drive_is_unplugged_and_says_so(library, folder, client):
    draw(folder / "phone/small.png", 0, [ANN])
    (folder / "drive").mkdir()
    enlarged(Image.open(folder / "phone/small.png")).save(folder / "drive/large.png")
    scan(library, folder / "phone")
    naming.name_faces([Face.get().id], naming.Who(name="Ann"))
    scan(library, folder / "drive")
    face = Face.get(Face.person.is_null(False))
    vector = bytes(Embedding.get(Embedding.face == face).vector)
    assert (face.box, found("Ann")) == ((18, 16, 48, 48), ["large.png"])

    (folder / "drive").rename(folder / "away")
    scan(library)
    photos.toggle_favourite([face.photo_id])
    typed_dates.apply(True, "1975")
    names, told = exported(library, "originals")
    assert names == found("Ann is:favourite 1975") == ["small.png"] and "stands in for an original" in told
    assert "stands in for 1 original" in client.get("/download/ways?all=1").text
    with zipfile.ZipFile(io.BytesIO(client.get("/download/originals.zip?all=1").data)) as download:
        assert b"small.png: This smaller copy" in download.read("README-left-out.txt")

    (folder / "away").rename(folder / "drive")
    scan(library)
    photos.toggle_favourite([face.photo_id])
    names, told = exported(library, "originals")
    assert names == found("Ann 1975") == ["large.png"] and "stands in" not in told
    assert (Face.get_by_id(face.id).box, bytes(Embedding.get(Embedding.face == face).vector)) == (face.box, vector)


def test_a_crop_without_a_named_face_never_takes_the_place_of_the_whole(library, folder):
    draw(folder / "whole/a.png", 0, [ANN, BOB, 3])
    copy_of(folder / "whole/a.png", "a-edited.png", lambda image: image.crop((0, 0, 92, 72)))
    scan(library, folder / "whole")
    naming.name_faces([Face.get(Face.x > 80).id], naming.Who(name="Cy"))
    (folder / "crops").mkdir()
    (folder / "whole/a-edited.png").rename(folder / "crops/a-edited.png")
    scan(library, folder / "crops")
    (folder / "whole/a.png").unlink()
    scan(library)
    assert (Photo.get().width, found("Cy")) == (120, ["a.png"])


def test_the_original_joins_an_edit_and_a_copy_that_came_before_it(library, folder):
    draw(folder.parent / "a.png", 0, [ANN])
    folder.mkdir(exist_ok=True)
    Image.open(folder.parent / "a.png").crop((10, 0, 120, 72)).save(folder / "a-edited.png")
    shutil.copy(folder.parent / "a.png", folder / "sent.png")
    scan(library, folder)
    assert len(found()) == 2
    enlarged(Image.open(folder.parent / "a.png")).save(folder / "a.png")
    scan(library)
    assert found() == ["a.png"]


def test_a_copy_that_names_a_face_otherwise_stays_apart(library, folder):
    draw(folder / "a.png", 0, [ANN, BOB])
    (folder / "a.png.xmp").write_bytes(BOBS_REGION)
    copy_of(folder / "a.png", "a.bmp")
    (folder / "a.bmp.xmp").write_bytes(BOBS_REGION.replace(b"Bob", b"Rob"))
    scan(library, folder)
    assert (found("Bob"), found("Rob")) == (["a.png"], ["a.bmp"])


def test_sidecars_of_an_edit_have_the_faces_where_it_shows_them(library, folder):
    draw(folder / "a.png", 0, [ANN])
    copy_of(folder / "a.png", "a-edited.png", lambda image: image.crop((4, 0, 120, 72)))
    scan(library, folder)
    naming.name_faces([Face.get().id], naming.Who(name="Ann"))
    run(library, "export", "xmp")
    [label] = photos.open_photo(folder / "a-edited.png").labels()
    assert (label.name, label.box) == ("Ann", pytest.approx((5, 8, 24, 24), abs=1))


def test_the_backs_of_prints_stay_apart_whatever_their_size(library, folder):
    folder.mkdir(exist_ok=True)
    for number, size in enumerate([(900, 600), (902, 601), (899, 600), (600, 400)]):
        back = Image.new("L", (900, 600), 230)
        ImageDraw.Draw(back).text((80, 80), f"Seaside, summer 193{number}", fill=140, font_size=16)
        back.resize(size).save(folder / f"{number}.jpg")
    scan(library, folder)
    assert len(found()) == 4


@pytest.mark.slow
@needs_photos
@pytest.mark.parametrize(("name", "count"), [("backs", 12), ("takeout", 1)])
def test_real_prints(library, name, count):
    scan(library, DATA / "prints" / name)
    assert len(found()) == count


def test_one_doubtful_face_in_a_crowd_makes_no_other_picture(library):
    photo, vectors = make_photo(), np.eye(384)[:30]
    boxes = np.array([make_face(photo, (20 * number, 0, 15, 15), one).box for number, one in enumerate(vectors)])
    for strangers, expected in ((1, False), (10, True)):
        seen = np.vstack([np.eye(384)[100 : 100 + strangers], vectors[strangers:]])
        assert matching.shows_strangers(photo, boxes, Descriptions(seen, np.ones(30))) == expected


@pytest.mark.parametrize("how", ["appended", "filled in", "a photo that is there"])
def test_a_name_in_a_half_copied_file_stays_when_the_copy_is_done(library, tmp_path, how):
    (path := tmp_path / "photos/a.jpg").parent.mkdir()
    astronaut().save(whole := io.BytesIO(), "JPEG", quality=92)
    part = whole.getvalue()[: whole.tell() * 9 // 10]
    path.write_bytes(part.ljust(whole.tell(), b"\0") if how == "filled in" else part)
    if how == "a photo that is there":
        path.with_name("b.jpg").write_bytes(whole.getvalue())
    scan(library, path.parent)
    face = Face.get(Face.photo == File.get(File.name == "a.jpg").photo, Face.live == 1)
    naming.name_faces([face.id], naming.Who(name="Eileen"))
    path.write_bytes(whole.getvalue())
    scan(library)
    assert [(one.availability, one.damaged) for one in Photo.select()] == [("online", False)]
    assert [(one.id, one.flagged) for one in Face.select().where(Face.live == 1)] == [(face.id, False)]
    assert not File.select().where(File.reachable == 0).exists()


@pytest.mark.parametrize("done", ["a guessed turn", "proposals"])
def test_a_replaced_photo_is_kept_only_for_work(library, folder, done):
    draw(folder / "a.png", 0, [ANN])
    scan(library, folder)
    if done == "proposals":
        with history.decision("Imported") as made:
            boxes = {Photo.get().id: [FaceLabel((50, 8, 24, 24), score=0.9, confirmed=False)]}
            proposals.add(made, proposals.find_or_make(made, "mine"), boxes)
    else:
        Photo.update(turn=2, turn_source="faces").execute()
    draw(folder / "a.png", 1, [BOB])
    scan(library)
    assert Photo.select().count() - 1 == Proposal.select().count() == (done == "proposals")


@pytest.mark.parametrize("flag", ["trashed", "inLockedFolder"])
def test_what_takeout_withholds_is_never_shown(library, folder, flag):
    for number, name in enumerate(["kept", "early", "late"]):
        draw(folder / "Papierkorb" / f"{name}.png", number, [ANN])
    (folder / "Papierkorb/early.png.json").write_text(json.dumps({flag: True}))
    scan(library, folder)
    (folder / "Papierkorb/late.png.json").write_text(json.dumps({flag: True}))
    scan(library)
    assert found() == ["kept.png"]
    for excluded in (True, False):
        folders.set_excluded(Directory.get(Directory.path == "Papierkorb/"), excluded)
    scan(library)
    assert found() == exported(library, "originals")[0] == ["kept.png"]
    assert folders.summaries()[0].in_words() == "1 photo, 2 left out as deleted or locked in Google Photos"
    (folder / "Papierkorb/late.png.json").unlink()
    scan(library)
    assert found() == ["kept.png", "late.png"]


def test_each_page_of_a_tiff_is_a_photo(library, folder):
    for number in range(3):
        draw(folder.parent / f"{number}.png", number, [number + 1])
    pages = [Image.open(folder.parent / f"{number}.png") for number in range(3)]
    folder.mkdir(exist_ok=True)
    pages[0].save(folder / "album.tif", save_all=True, append_images=pages[1:])
    scan(library, folder)
    naming.name_faces([Face.get(Face.photo == Photo.get(Photo.page == 2)).id], naming.Who(name="Cy"))
    assert (Photo.select().count(), exported(library, "originals")[0]) == (3, ["album.tif"])
    assert [file.name for file in search.matching_files(True)] == ["album.tif"]
    (folder / "album.tif").unlink()
    pages[2].save(folder / "album.tif", save_all=True, append_images=pages[:1])
    scan(library)
    face = Face.get(Face.person.is_null(False))
    assert (Photo.select().count(), face.photo.page, face.photo.availability) == (2, 0, "online")
    assert photos.open_original(face.photo).picture.at_least(1).getpixel((20, 20)) == (60, 255, 0)


@pytest.mark.parametrize("top", [False, True])
@pytest.mark.parametrize(("name", "year"), [("Summer", None), ("1976 Summer", 1976)])
def test_a_date_from_a_folder_follows_its_name(library, folder, top, name, year):
    draw(folder / "1975 Summer/a.png", 0, [ANN])
    scan(library, folder / "1975 Summer" if top else folder)
    (folder / "1975 Summer").rename(folder / name)
    if top:
        folders.relocate(Folder.get(), folder / name)
    scan(library)
    assert (Photo.get().taken_at and Photo.get().taken_at.year) == year


@pytest.mark.parametrize(
    "names", [("1975/a.png", "IMG-20190704-WA0001.png"), ("IMG-20190704-WA0001.png", "1975/a.png")]
)
@pytest.mark.parametrize("same_bytes", [True, False])
def test_the_day_a_copy_was_sent_does_not_date_the_picture(library, folder, names, same_bytes):
    (folder / "1975").mkdir()
    draw(folder / names[0], 0, [ANN])
    scan(library, folder)
    Image.open(folder / names[0]).save(folder / names[1], **{} if same_bytes else {"dpi": (9, 9)})
    scan(library)
    assert [str(photo.taken_at.year) for photo in photos.timeline()] == ["1975"]


def test_a_recompressed_copy_is_stacked_but_the_next_shot_is_not(library, folder):
    picture = astronaut().convert("L").resize((1024, 1024))
    picture.crop((0, 0, 1000, 1000)).save(folder / "DSC1.jpg", quality=90)
    picture.crop((1, 0, 1001, 1000)).save(folder / "DSC2.jpg", quality=90)
    Image.open(folder / "DSC1.jpg").save(folder / "IMG-20190704-WA0001.jpg", quality=55)
    scan(library, folder)
    assert found() == ["DSC1.jpg", "DSC2.jpg"]


def test_a_better_copy_keeps_the_turn_that_was_made_by_hand(library, folder):
    draw(folder / "a.png", 0, [])
    scan(library, folder)
    redetection.turn(library, [Photo.get()], 2)
    copy_of(folder / "a.png", "a.bmp")
    scan(library)
    assert (len(found()), Photo.get().turn) == (1, 2)


def test_a_new_copy_does_not_bring_a_forgotten_face_back(library, folder):
    draw(folder / "a.png", 0, [ANN])
    scan(library, folder)
    forgetting.forget(naming.name_faces([Face.get().id], naming.Who(name="Ann")).id)
    copy_of(folder / "a.png", "a.bmp")
    scan(library)
    assert ([face.forgotten for face in Face.select()], Embedding.select().count()) == ([True], 0)


def test_a_copy_takes_over_when_the_original_goes(library, folder):
    draw(folder / "one/a.png", 0, [ANN])
    copy_of(folder / "one/a.png", "a-edited.png", lambda image: image.crop((0, 0, 116, 72)))
    scan(library, folder)
    naming.name_faces([Face.get().id], naming.Who(name="Ann"))
    (folder / "one/a.png").rename(folder.parent / "a.png")
    scan(library)
    assert found("Ann") == ["a-edited.png"]
    (folder.parent / "a.png").rename(folder / "one/a.png")
    scan(library)
    assert found("Ann") == ["a.png"]


def test_another_picture_under_an_edits_name_is_no_copy(library, folder):
    draw(folder / "a.png", 0, [ANN])
    draw(folder / "a-edited.png", 1, [ANN])
    scan(library, folder)
    assert len(found()) == 2


@pytest.mark.parametrize("changed", ["a.png", "a-edited.png"])
def test_an_unstacked_edit_stays_apart_when_a_file_is_read_again(library, folder, changed):
    draw(folder / "a.png", 0, [ANN])
    copy_of(folder / "a.png", "a-edited.png", lambda image: image.crop((4, 0, 120, 72)))
    scan(library, folder)
    renditions.unstack(Photo.get().id, Rendition.get(Rendition.is_edit == 1).id)
    takeout(folder / changed, timestamp=10**9)
    scan(library)
    assert found() == ["a-edited.png", "a.png"]


def test_a_file_that_joined_an_unstacked_photo_stays_in_the_library_when_that_is_undone(library, folder):
    draw(folder / "a.png", 0, [ANN])
    copy_of(folder / "a.png", "a-edited.png", lambda image: image.crop((4, 0, 120, 72)))
    scan(library, folder)
    renditions.unstack(Photo.get().id, Rendition.get(Rendition.is_edit == 1).id)
    Image.open(folder / "a-edited.png").save(folder / "sent-edited.png", dpi=(9, 9))
    scan(library)
    history.undo()
    (folder / "a.png").unlink()
    (folder / "a-edited.png").unlink()
    scan(library)
    assert "sent-edited.png" in found()


def live_photo(folder):
    scene(0).save(folder / "live.jpg")
    write_clip(folder / "live.mp4", [scene(0)] * 10)


def test_the_clip_of_a_hidden_live_photo_stays_out_of_sight_when_the_still_goes(library, folder):
    live_photo(folder)
    scan(library, folder)
    photos.set_hidden([Photo.get().id], True)
    (folder / "live.jpg").unlink()
    scan(library)
    assert found() == []


@pytest.mark.parametrize("late", [False, True])
def test_the_clip_and_the_edit_of_a_withheld_photo_are_withheld_too(library, folder, late):
    live_photo(folder)
    scene(0).crop((10, 0, *scene(0).size)).save(folder / "live-edited.jpg")
    if late:
        scan(library, folder)
    (folder / "live.jpg.supplemental-metadata.json").write_text(json.dumps({"trashed": True}))
    scan(library, folder)
    assert found() == []


def test_a_crop_that_is_marked_complete_says_nothing_of_the_whole(library, folder):
    draw(folder.parent / "a.png", 0, [ANN, BOB, 3])
    Image.open(folder.parent / "a.png").crop((0, 0, 92, 72)).resize((120, 94)).save(folder / "a-edited.png")
    scan(library, folder)
    Photo.update(complete=True).execute()
    shutil.copy(folder.parent / "a.png", folder)
    scan(library)
    assert (found(), Photo.get().complete) == (["a.png"], False)
    assert Face.select().where(Face.x > 80).exists()


def test_a_tiff_that_comes_back_has_all_its_pages(library, folder):
    for number in range(3):
        draw(folder.parent / f"{number}.png", number, [number + 1])
    pages = [Image.open(folder.parent / f"{number}.png") for number in range(3)]
    pages[0].save(folder / "album.tif", save_all=True, append_images=pages[1:2])
    shutil.copy(folder.parent / "0.png", folder)
    scan(library, folder)
    (folder / "album.tif").unlink()
    scan(library)
    pages[2].save(folder / "album.tif", save_all=True, append_images=pages[1:2])
    scan(library)
    assert Photo.select().where(Photo.availability == "online").count() == 3


def test_a_name_that_a_crop_cuts_off_outlives_the_removal_of_the_whole(library, folder):
    draw(folder / "whole/a.png", 0, [ANN, BOB, 3])
    copy_of(folder / "whole/a.png", "a-edited.png", lambda image: image.crop((0, 0, 92, 72)))
    scan(library, folder / "whole")
    for name, where in (("Ann", Face.x < 20), ("Cy", Face.x > 80)):
        naming.name_faces([Face.get(where).id], naming.Who(name=name))
    (folder / "crops").mkdir()
    (folder / "whole/a-edited.png").rename(folder / "crops/a-edited.png")
    scan(library, folder / "crops")
    removal.remove(library, Folder.get(Folder.path == str(folder / "whole")))
    scan(library)
    assert found("Ann") == ["a-edited.png"]
    scan(library, folder / "whole")
    assert found("Cy") == ["a.png"]


def test_a_copy_that_names_a_forgotten_face_does_not_bring_the_name_back(library, folder):
    draw(folder / "a.png", 0, [ANN, BOB])
    scan(library, folder)
    forgetting.forget(naming.name_faces([Face.get(Face.x > 40).id], naming.Who(name="Bob")).id)
    copy_of(folder / "a.png", "a.bmp")
    (folder / "a.bmp.xmp").write_bytes(BOBS_REGION)
    scan(library)
    assert not Person.select().where(Person.name == "Bob").exists()


def test_a_removed_tag_stays_away_when_its_photo_turns_out_to_be_an_edit(library, folder):
    draw(folder.parent / "a.png", 0, [ANN])
    shutil.copy(folder.parent / "a.png", folder / "sent.png")
    scan(library, folder)
    Image.open(folder.parent / "a.png").crop((10, 0, 120, 72)).save(folder / "a-edited.png")
    takeout(folder / "a-edited.png", ["Bob"])
    scan(library)
    tags.remove(Tag.get().id)
    enlarged(Image.open(folder.parent / "a.png")).save(folder / "a.png")
    scan(library)
    assert not Tag.select().exists()


def test_the_original_joins_a_hidden_edit_and_a_favourite_copy_out_of_sight(library, folder):
    draw(folder.parent / "a.png", 0, [ANN])
    Image.open(folder.parent / "a.png").crop((10, 0, 120, 72)).save(folder / "a-edited.png")
    shutil.copy(folder.parent / "a.png", folder / "sent.png")
    scan(library, folder)
    photos.toggle_favourite([File.get(File.name == "a-edited.png").photo_id])
    photos.set_hidden([File.get(File.name == "sent.png").photo_id], True)
    enlarged(Image.open(folder.parent / "a.png")).save(folder / "a.png")
    scan(library)
    assert found() == ["a-edited.png"]


def test_editing_one_of_two_identical_files_of_a_hidden_photo_keeps_both_hidden(library, folder):
    draw(folder / "a.png", 0, [ANN])
    shutil.copy(folder / "a.png", folder / "b.png")
    scan(library, folder)
    photos.set_hidden([Photo.get().id], True)
    Image.open(folder / "a.png").crop((10, 0, 120, 72)).save(folder / "b.png")
    scan(library)
    assert found() == []


def test_a_dark_video_is_not_taken_for_another_that_is_offline(library, folder):
    for place in ("drive", "new"):
        write_clip(folder / place / "night.mp4", [Image.new("RGB", (64, 64))] * 10, tags={"title": place})
        scan(library, folder / place)
        (folder / place).rename(folder / f"{place} unplugged")
    assert Photo.select().count() == 2


def test_a_face_that_was_only_put_in_the_back_row_is_work(library):
    make_face(make_photo(), row_index=0)
    assert Photo.select().where(work.on_photo()).exists()
