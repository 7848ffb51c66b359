import io
import os
import re
import zipfile

import av
import numpy as np
import pytest
from PIL import Image

from tests.builders import ASTRONAUT_BOX, make_face, make_person, photo_on_disk, portrait, run, scan
from tests.clips import scene, write_clip, write_dng
from webapp.formats.digests import digest_of
from webapp.formats.labels import FaceLabel
from webapp.formats.metadata import dates, xmp, xmp_people
from webapp.formats.metadata.dates import Source, from_parts
from webapp.formats.stills.images import open_photo
from webapp.formats.video.opened_video import open_media
from webapp.library.catalog import dating
from webapp.library.core.names import name_columns
from webapp.library.core.store import open_library
from webapp.library.identities import forgetting, naming
from webapp.models import Face, File, Person, Photo
from webapp.models.faces import OtherName

NAME = "Zoë <b>"


@pytest.fixture
def album(library, tmp_path):
    """Three photos of Zoë, of which only the first is confirmed. It also shows somebody who is hidden."""
    zoe, hidden = make_person(NAME), make_person("Secret")
    Person.update(hidden=True).where(Person.id == hidden.id).execute()
    exif = Image.Exif()
    exif.get_ifd(0x8825).update({1: "N", 2: (59.0, 54.0, 0.0)})
    paths = [portrait(tmp_path / "photos" / f"{name}.jpg", n, exif=exif) for n, name in enumerate("abc")]
    for path in paths:
        photo = photo_on_disk(path, digest=digest_of(path))
        make_face(photo, ASTRONAUT_BOX, **{"person": zoe, "verdict": "confirmed"} if photo.id == 1 else {"guess": zoe})
    make_face(1, (10, 300, 60, 80), person=hidden, verdict="confirmed")
    return paths


def unzipped(response):
    archive = zipfile.ZipFile(io.BytesIO(response.data))
    return {name: archive.read(name) for name in archive.namelist()}


def test_a_gallery_holds_the_chosen_photos_and_nothing_private(library, album, tmp_path):
    album[2].unlink()
    result = run(library, "export", "gallery", tmp_path / "out", "--search", "Zoe or Secret")
    files = {path.relative_to(tmp_path / "out").as_posix(): path for path in (tmp_path / "out").rglob("*.*")}
    page = files["index.html"].read_text()
    assert "Exported 2 photos" in result.stdout and "c.jpg" in result.output
    assert set(re.findall(r'(?:src|href)="(?!data:)(.*?)"', page)) == files.keys() - {"index.html"}
    assert "<h1>Zoë &lt;b&gt;</h1>" in page and page.count('data-people="1"') == 2
    assert not any(re.search(rb"Secret|Exif|c\.jpg|https?:", path.read_bytes()) for path in files.values())


def test_a_gallery_is_made_from_a_selection(album, client):
    files = unzipped(client.get("/download/gallery.zip?all=1&not_photos=1&title=Eighty&confirmed=1"))
    assert sorted(name for name in files if name.startswith("photos/")) == ["photos/0001.jpg", "photos/0002.jpg"]
    assert b"<h1>Eighty</h1>" in files["index.html"] and "Zoë".encode() not in files["index.html"]


def test_a_search_that_finds_nothing_makes_no_gallery(library, album, tmp_path):
    result = run(library, "export", "gallery", tmp_path / "out", "--search", "Zoe in 1900")
    assert result.exit_code == 1 and "No photo matches" in result.stderr and not (tmp_path / "out").exists()


def test_a_gallery_holds_a_whole_video_and_is_not_scanned_when_it_lies_among_the_photos(library, tmp_path):
    write_clip(tmp_path / "photos/clip.mp4", [scene()] * 15, sound=True, tags={"location": "+59.9+010.7/"})
    scan(library, tmp_path / "photos", detector="none")
    make_face(1, (10, 10, 40, 40), moment=0.5, person=make_person("Ann"))
    run(library, "export", "gallery", out := tmp_path / "photos/party")
    assert Image.open(out / "people/1.jpg").size == (54, 54)
    with av.open(out / "videos/0001.mp4") as video:
        assert video.duration / av.time_base == pytest.approx(1.5, abs=0.1) and "location" not in video.metadata
    scan(library)
    assert [file.name for file in File.select()] == ["clip.mp4"]


@pytest.mark.parametrize("kind", ["gallery", "photos", "originals"])
def test_the_summary_counts_videos_apart(library, tmp_path, kind):
    write_clip(tmp_path / "photos/clip.mp4", [scene()] * 5)
    portrait(tmp_path / "photos/a.jpg", 0)
    scan(library, tmp_path / "photos", detector="none")
    assert "Exported 1 photo and 1 video to" in run(library, "export", kind, tmp_path / "out").stdout


def test_copies_have_the_names_the_date_and_the_turn_inside(library, album, client, tmp_path):
    Photo.update(turn=1).where(Photo.id == 1).execute()
    dating.set_date(Photo.id == 1, from_parts([1975, 6], Source.USER))
    before = [path.read_bytes() for path in album]
    said = run(library, "export", "photos", tmp_path / "out", "--by-date").stdout
    assert "2 names are left out, because they are guesses" in said
    copy = open_photo(path := tmp_path / "out" / "1975-06 a.jpg")
    assert [(face.name, tuple(map(round, face.box))) for face in copy.labels()] == [(NAME, ASTRONAUT_BOX)]
    assert (copy.capture_date().precision, copy.tagged_names()) == ("month", [NAME])
    assert np.array_equal(copy.picture.at_least(1), open_photo(album[0], 1).picture.at_least(1))
    assert path.read_bytes().endswith(before[0][before[0].index(b"\xff\xda") :])
    assert [path.read_bytes() for path in album] == before and len(list(album[0].parent.iterdir())) == 3
    assert open_photo(client.get("/photos/1/download").data).orientation == 6
    assert client.get("/photos/2/download").data == before[1]


def test_a_download_says_what_is_offline_and_packs_no_changed_file(album, client):
    album[0].unlink()
    stamp = album[1].stat()
    album[1].write_bytes(album[1].read_bytes()[:-9] + b"otherwise")
    os.utime(album[2], (1, 1))  # only touched
    assert "2 of 3 are offline or changed since the last scan, so the download will hold 1" in (
        client.get("/download/ways?all=1").text
    )
    os.utime(album[1], ns=(stamp.st_atime_ns, stamp.st_mtime_ns))  # as some editors do
    for name in ("originals", "photos"):
        files = unzipped(client.get(f"/download/{name}.zip?all=1"))
        assert list(files) == ["c.jpg", "README-left-out.txt"] and b"b.jpg" in files["README-left-out.txt"]
    assert unzipped(client.get("/download/originals.zip?photos=3"))["c.jpg"] == album[2].read_bytes()


def test_sidecars_say_what_they_leave_out_and_guesses_come_back_as_guesses(library, album, client, tmp_path):
    assert "2 names are left out" in client.post("/labels/sidecars").text
    assert "Wrote 2 sidecars; 1 already" in run(library, "export", "xmp", "--guesses").stdout
    assert xmp.texts(xmp.parse((tmp_path / "photos/b.jpg.xmp").read_bytes()), "Iptc4xmpExt.PersonInImage") == [NAME]
    other = open_library(tmp_path / "other", library.given_models)
    scan(other, album[0].parent)
    theirs = Face.select().join(Person, on=Face.group).where(Person.name == NAME)
    assert sorted(face.person_id is not None for face in theirs) == [False, False, True]
    other.close()
    library.activate()
    run(library, "export", "xmp")
    assert "Zoë".encode() not in (tmp_path / "photos/b.jpg.xmp").read_bytes()


def described(path, names, caption=""):
    """A photo in which another program has marked the astronaut as the first name, and tagged the others."""
    packet = {"dc.description": {"x-default": caption}}
    face = FaceLabel(tuple(value / 512 for value in ASTRONAUT_BOX), names[0])
    xmp_people.put_regions(packet, (512, 512), [face], [], bool)
    xmp_people.put_keywords(packet, names, [], [])
    return portrait(path, 0, xmp=xmp.serialise(packet))


def everything_in(folder):
    return b" ".join(path.name.encode() + path.read_bytes() for path in folder.rglob("*.*"))


@pytest.mark.parametrize("fate", ["hidden", "renamed and hidden", "forgotten"])
def test_copies_do_not_name_hidden_or_forgotten_people(library, tmp_path, fate):
    described(tmp_path / "photos/Rosalind at home.jpg", ["Rosalind", "Bernard"], "Rosalind and Bernard")
    scan(library, tmp_path / "photos", detector="none")
    person = Person.get(Person.name == "Rosalind")
    if fate == "forgotten":
        forgetting.forget(person.id)
    else:
        Person.update(hidden=True, **name_columns("Rosalind" if fate == "hidden" else "Other")).where(
            Person.id == person.id
        ).execute()
    run(library, "export", "photos", out := tmp_path / "out")
    assert b"Rosalind" not in everything_in(out)
    [copy] = map(open_photo, out.iterdir())
    assert (copy.caption(), copy.tagged_names()) == ("… and Bernard", ["Bernard"])


def test_the_copy_of_a_video_leaves_out_hidden_people_and_says_so_of_guesses(library, tmp_path):
    write_clip(tmp_path / "photos/clip.mp4", [scene()] * 5)
    (tmp_path / "photos/clip.mp4.xmp").write_bytes(
        xmp.serialise({"Iptc4xmpExt.PersonInImage": xmp.Array(["Nick", "Bo"])})
    )
    scan(library, tmp_path / "photos", detector="none")
    hidden = make_person("Nicholas")
    Person.update(hidden=True).where(Person.id == hidden.id).execute()
    OtherName.add_row(person=hidden.id, **name_columns("Nick"))
    make_face(1, ASTRONAUT_BOX, guess=make_person("Maybe"))
    assert "1 name is left out" in run(library, "export", "photos", tmp_path / "plain").stdout
    run(library, "export", "photos", tmp_path / "all", "--guesses")
    for folder, names in (("plain", ["Bo"]), ("all", ["Bo", "Maybe"])):
        packet = xmp.parse((tmp_path / folder / "clip.mp4.xmp").read_bytes())
        assert (xmp.texts(packet, "Iptc4xmpExt.PersonInImage"), xmp_people.tagged_names(packet)) == (names, ["Bo"])
        assert b"Nick" not in everything_in(tmp_path / folder)


def test_the_list_of_what_was_left_out_names_no_hidden_person(library, tmp_path):
    gone, _ = (portrait(tmp_path / "photos" / name, n) for n, name in enumerate(["Nick Roe.jpg", "b.jpg"]))
    scan(library, tmp_path / "photos", detector="none")
    Person.update(hidden=True).where(Person.id == make_person("Nick Roe").id).execute()
    gone.unlink()
    run(library, "export", "photos", tmp_path / "out")
    assert (tmp_path / "out/README-left-out.txt").read_text("utf-8").startswith("….jpg: The file is offline")


def test_a_videos_sidecar_holds_its_date_and_follows_a_corrected_name(library, tmp_path):
    write_clip(tmp_path / "photos/tape.mp4", [scene()] * 5)
    scan(library, tmp_path / "photos", detector="none")
    face = make_face(1, ASTRONAUT_BOX, moment=0)
    dating.set_date(True, from_parts([1994, 6], Source.USER))
    for name in ("Ann", "Bea"):
        naming.name_faces([face.id], naming.Who(name=name))
        assert "Wrote 1 sidecar" in run(library, "export", "xmp").stdout
    opened = open_media(tmp_path / "photos/tape.mp4")
    assert (opened.tagged_names(), dates.iso(opened.capture_date())) == (["Bea"], "1994-06")
    assert "tiff.Orientation" not in opened.sidecar.xmp


def test_sidecars_bring_turns_and_dates_into_a_new_library(library, album, tmp_path):
    Photo.update(turn=1).where(Photo.id == 2).execute()
    dating.set_date(Photo.id == 3, from_parts([1975, 6], Source.USER))
    run(library, "export", "xmp")
    assert (open_photo(album[1]).orientation, open_photo(album[2]).capture_date().precision) == (6, "month")


def test_lightrooms_sidecars_can_follow_plain_ones_and_stay_in_step(library, album):
    run(library, "export", "xmp")
    assert "Wrote 1 sidecar" in run(library, "export", "xmp", "--lightroom").stdout
    Person.update(**name_columns("Renamed")).where(Person.name == NAME).execute()
    assert "Wrote 2 sidecars" in run(library, "export", "xmp").stdout
    assert all(b"Renamed" in album[0].with_name(name).read_bytes() for name in ("a.xmp", "a.jpg.xmp"))


def test_copies_of_raw_files_are_as_lightroom_reads_them(library, tmp_path):
    write_dng(tmp_path / "photos/a.dng", scene(0))
    write_dng(tmp_path / "photos/b.nef", scene(100).rotate(180))
    scan(library, tmp_path / "photos", detector="none")
    for photo in Photo.select():
        make_face(photo, (10, 10, 60, 80), person=make_person(f"Ann {photo.id}"), verdict="confirmed")
    run(library, "export", "photos", out := tmp_path / "out")
    assert sorted(path.name for path in out.iterdir()) == ["a.dng", "b.nef", "b.xmp"]
    assert [len(open_photo(out / name).labels()) for name in ("a.dng", "b.nef")] == [1, 1]
    assert (out / "b.nef").read_bytes() == (tmp_path / "photos/b.nef").read_bytes()


def test_only_workers_run_exiv2(library, tmp_path, monkeypatch):
    described(tmp_path / "photos/a.jpg", ["Ann"])
    monkeypatch.setattr(xmp, "library", None)
    scan(library, tmp_path / "photos", detector="none")
    for kind in ("photos", "gallery", "xmp"):
        assert "Exported" in run(library, "export", kind, tmp_path / "out" / kind).output
    assert "Wrote 1 sidecar" in run(library, "export", "xmp").stdout
    assert run(library, "import", tmp_path / "out/xmp").exit_code == 0


def test_a_hidden_page_does_not_leave_with_the_other_pages_of_its_file(library, client, tmp_path):
    (tmp_path / "photos").mkdir()
    scene(0).save(tmp_path / "photos/album.tif", save_all=True, append_images=[scene(100).rotate(180)])
    scan(library, tmp_path / "photos", detector="none")
    assert list(unzipped(client.get("/download/originals.zip?all=1"))) == ["album.tif"]
    Photo.update(hidden=True).where(Photo.page == 1).execute()
    assert list(unzipped(client.get("/download/originals.zip?all=1"))) == ["README-left-out.txt"]
    alone = client.get("/photos/1/download").data, unzipped(client.get("/download/photos.zip?all=1"))["album.tif"]
    assert all(open_photo(content).pages == 1 and len(content) < 1.1 * 320 * 240 * 3 for content in alone)
