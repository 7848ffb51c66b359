"""An untidy archive in the library: dates from anywhere, names without regions, copies, other programs' folders."""

import json
import os
import re
import shutil
from datetime import datetime
from html import unescape
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from PIL import Image

from tests.builders import run, scan
from tests.drawn_faces import draw, stand_in_for_the_models
from webapp.errors import UserError
from webapp.formats.metadata import dates
from webapp.library import search
from webapp.library.annotating import typed_dates
from webapp.library.catalog import dating, people, photos, tags
from webapp.library.core import history
from webapp.library.identities import forgetting, naming
from webapp.library.sources import folders
from webapp.models import Directory, Face, File, Person, Photo, Tag

ANN, BOB, CLEO = 1, 2, 3


@pytest.fixture
def folder(library, tmp_path, monkeypatch):
    stand_in_for_the_models(monkeypatch)
    (tmp_path / "photos").mkdir()
    return tmp_path / "photos"


def found(query=""):
    listed = photos.best_files(photo.id for photo in photos.timeline(search.condition(query)))
    return sorted(file.name for file in listed.values())


def photo_called(name):
    return File.get(File.name == name, File.reachable == 1).photo


def date_of(name):
    photo = photo_called(name)
    return photo.taken_at and (dates.iso(dating.date_of(photo)), photo.date_source)


def takeout(path, names=(), timestamp=0):
    record = {"photoTakenTime": {"timestamp": str(timestamp)}, "people": [{"name": name} for name in names]}
    path.with_name(f"{path.name}.supplemental-metadata.json").write_text(json.dumps(record))


def tagged(folder, *shots):
    """A photo for each pair of who is in it and whom its tags name."""
    for number, (sitters, names) in enumerate(shots):
        draw(folder / f"{number}.png", number, sitters)
        takeout(folder / f"{number}.png", names)


def suggestions():
    return {group.suggested_name: group.face_count for group in people.unnamed() if group.suggested_name}


def test_a_files_time_is_no_date(library, folder):
    for number, name in enumerate(["scan.png", "1975 Summer/a.png", "1983-06/b.png", "IMG-20190704-WA0001.png"]):
        draw(folder / name, number, [])
    os.utime(folder / "scan.png", (4_000_000_000, 4_000_000_000))
    scan(library, folder)
    assert [date_of(name) for name in ("scan.png", "a.png")] == [None, ("1975", "folder name")]
    assert [found(query) for query in ("undated", "date:1975", "date:1975-01", "date:1983-06")] == [
        ["scan.png"],
        ["a.png"],
        [],
        ["b.png"],
    ]


def test_a_record_that_comes_later_is_noticed_and_a_rename_loses_no_date(library, folder):
    draw(folder / "1975/a.png", 0, [])
    scan(library, folder)
    (folder / "1975").rename(folder / "1976")
    scan(library)
    assert date_of("a.png") == ("1976", "folder name")
    takeout(folder / "1976/a.png", timestamp=int(datetime(2010, 6, 15, 12).timestamp()))
    scan(library)
    (folder / "1976/a.png").rename(folder / "b.png")
    scan(library)
    assert date_of("b.png") == ("2010-06-15 12:00:00", "takeout")


def test_uploads_are_not_dated_by_the_day_they_came(library, folder, client):
    draw(folder / "a.png", 0, [])
    assert client.post("/folders/uploads?name=a.png", data=(folder / "a.png").read_bytes()).status_code == 204
    scan(library)
    assert found("undated") == ["a.png"]


@pytest.mark.parametrize(
    ("typed", "date"),
    [
        ("1975", "1975"),
        ("June 1983", "1983-06"),
        ("4 July 2019", "2019-07-04"),
        ("2019-07-04 2:30 pm", "2019-07-04 14:30:00"),
        ("+1 year", "2001-02-28 23:30:00"),
        ("-3 hours 30 minutes", "2000-02-29 20:00:00"),
        ("+1d -1h", "2000-03-01 22:30:00"),
    ],
)
def test_a_typed_date_outlasts_scans_and_can_be_undone(library, folder, typed, date):
    draw(folder / "IMG_20000229_233000.png", 0, [])
    scan(library, folder)
    typed_dates.apply(True, typed)
    takeout(folder / "IMG_20000229_233000.png", timestamp=int(datetime(2010, 6, 15, 12).timestamp()))
    scan(library)
    assert date_of("IMG_20000229_233000.png") == (date, "user")
    history.undo()
    assert date_of("IMG_20000229_233000.png") == ("2010-06-15 12:00:00", "takeout")


@pytest.mark.parametrize(
    "typed", ["", "2097", "the 75s", "1983-06 10:00", "5/6/1999", "+1 m", "+0 days", "+900 years", "+1h"]
)
def test_what_is_no_date_is_refused(library, folder, typed):
    draw(folder / "1975/a.png", 0, [])
    scan(library, folder)
    with pytest.raises(UserError):
        typed_dates.apply(True, typed)
    assert date_of("a.png") == ("1975", "folder name")


def test_a_folder_is_dated_and_shifted_from_the_page(library, folder, client):
    for number, name in enumerate(["box/1975/a.png", "box/b.png", "c.png"]):
        draw(folder / name, number, [])
    scan(library, folder)
    box = {"directory": Directory.get(Directory.path == "box/").id}
    client.post("/dates", data=box | {"date": "+2 years"})
    assert (found("date:1977"), found("undated")) == (["a.png"], ["b.png", "c.png"])
    client.post("/dates", data=box | {"date": "1960"})
    assert "Set by hand; known to the year" in client.get(f"/photos/{photo_called('b.png').id}").text
    client.post("/dates", data={"photo": photo_called("b.png").id, "instead": "unknown"})
    assert found("date:1960") == ["a.png"]
    client.post("/dates", data=box | {"instead": "restore"})
    assert (found("date:1975"), found("undated")) == (["a.png"], ["b.png", "c.png"])


def test_a_tagged_photo_is_found_at_once_and_nothing_is_confirmed(library, folder):
    tagged(folder, ([ANN], ["Ann Lee"]), ([], ["Ann Lee", "Zoë"]), ([BOB], []))
    scan(library, folder)
    assert [found(query) for query in ("ann lee", "Ann", "Zoe", "Ann but not Zoë")] == [
        ["0.png", "1.png"],
        ["0.png", "1.png"],
        ["1.png"],
        ["0.png"],
    ]
    assert suggestions() == {"Ann Lee": 1}
    assert [query for _, query in search.completions("2019 an")] == ["2019 Ann Lee"]
    assert not Face.select().where(Face.has_decisions()).exists()


def test_names_are_matched_across_the_library_and_offered_first(library, folder, client):
    together = [([ANN, BOB], ["Ann", "Bob"]), ([BOB, ANN], ["Ann", "Bob"])]
    tagged(folder, *together, *[([CLEO], [])] * 5)
    scan(library, folder)
    assert suggestions() == {}  # a couple who are always together cannot be told apart
    draw(folder / "alone.png", 50, [ANN, CLEO])
    takeout(folder / "alone.png", ["Ann"])
    scan(library)
    assert suggestions() == {"Ann": 3, "Bob": 2}
    assert 'name="tagged_name" value="Ann"' in client.get("/people/who").text
    client.post(f"/people/{people.unnamed().get().id}/name", data={"name": "", "tagged_name": "Ann"})
    assert (people.named().get().face_count, found("Ann")) == (3, ["0.png", "1.png", "alone.png"])


def test_a_removed_or_forgotten_tag_does_not_come_back(library, folder):
    tagged(folder, ([ANN], ["Ann"]), ([ANN], ["Ann", "Bob"]))
    scan(library, folder)
    tags.remove(Tag.get(Tag.name == "Bob").id)
    group = people.unnamed().get()
    forgetting.forget(naming.name_group(group.id, naming.Who(name="Ann")).id)
    takeout(folder / "1.png", ["Ann", "Bob", "Cleo"])
    scan(library)
    assert [tag.name for tag in Tag.select()] == ["Cleo"]
    assert not Person.select().where(Person.suggested_name == "Ann").exists()


def test_picasas_contacts_can_be_imported_by_themselves(library, folder):
    for number, year in enumerate(("2009", "2010")):
        draw(folder / year / "a.png", number, [number + 1])
        (folder / year / ".picasa.ini").write_text(f"[a.png]\nfaces=rect64(11111c72444471c7),{year}")
    scan(library, folder)
    (folder.parent / "other.xml").write_text('<contacts><contact id="2010" name="Bob"/></contacts>')
    assert run(library, "import", folder.parent / "other.xml").exit_code == 0
    assert [face.photo.taken_at.year for face in Face.select().where(Face.person.is_null(False))] == [2010]


def copy_of(path, name, change=lambda image: image):
    with Image.open(path) as image:
        change(image).save(path.with_name(name))


def test_the_folders_page_counts_what_is_beneath_and_says_what_is_offline(library, folder, client):
    for number, name in enumerate(["trips/rome/a.png", "trips/oslo/b.png", "trips/oslo/day 2/c.png", "d.png"]):
        draw(folder / name, number, [])
    scan(library, folder)
    shutil.rmtree(folder / "trips/oslo")
    scan(library)
    assert re.findall(r">([^<]*)</a> is offline, with (\d+)", client.get("/folders").text) == [("trips/oslo", "2")]
    page = client.get(f"/folders/subfolders/{Directory.get(Directory.path == '').id}").text
    [link] = re.findall(r'href="([^"]*)">3 photos<', page)
    assert "2 offline" in page
    assert found(parse_qs(urlsplit(unescape(link)).query)["q"][0]) == ["a.png", "b.png", "c.png"]


def test_only_the_originals_of_a_bundle_are_read_and_nothing_is_written_there(library, folder):
    bundle = folder / "Photos Library.photoslibrary"
    for number, name in enumerate(["originals/0/a.png", "resources/derivatives/a_1.png", "../iPod Photo Cache/b.png"]):
        draw((bundle / name).resolve(), number, [ANN])
    shutil.copy(bundle / "originals/0/a.png", folder / "no extension")
    (folder / "layers.psd").touch()
    scan(library, folder)
    assert found() == ["a.png"]
    assert "2 pictures in other formats skipped" in folders.summaries()[0].in_words()
    naming.name_faces([Face.get().id], naming.Who(name="Ann"))
    run(library, "export", "xmp")
    assert not list(folder.rglob("*.xmp"))


def test_watching_takes_in_what_comes_and_goes(library, folder, monkeypatch):
    draw(folder / "a.png", 0, [ANN])
    changes = [lambda: draw(folder / "new/b.png", 1, [BOB]), (folder / "a.png").unlink]

    def pause(seconds):
        if not changes:
            raise KeyboardInterrupt
        changes.pop(0)()

    monkeypatch.setattr("webapp.cli.scanning.time", SimpleNamespace(sleep=pause, strftime=str))
    assert run(library, "add", "--watch", folder).exit_code == 0
    assert [photo.availability for photo in Photo.select().order_by(Photo.id)] == ["offline", "online"]
