"""Taking names from Immich and sending corrections, against a stand-in server."""

import importlib
import logging
import stat
import zipfile
from collections import namedtuple
from uuid import uuid4

import pytest
from flask import redirect
from PIL import Image

from facecore.work import finish
from tests import immich_server
from tests.builders import make_face, photo_on_disk, run, scan
from tests.immich_server import KEY, refuse
from webapp.database import db
from webapp.errors import UserError
from webapp.library.catalog import people, photos
from webapp.library.core import history
from webapp.library.identities import audit, details, forgetting, merging, naming
from webapp.library.identities.naming import Who
from webapp.library.immich import sending, taking
from webapp.library.immich.client import KEY_FILE, address_of, connect
from webapp.library.upkeep import backups
from webapp.models import Entry, Face, File, Person, Photo

Both = namedtuple("Both", "ours theirs")


@pytest.fixture
def immich(library):
    with immich_server.running() as server:
        connect(library, server.address, KEY)
        yield server


@pytest.fixture
def shot(immich, tmp_path):
    """Makes a 400x300 photo with a face in both programs. Immich has it in a preview of half the size."""

    def shot(person, name=None, exif=(), stored=(400, 300), preview=((50, 50, 30, 40), (200, 150)), **asset):
        path = tmp_path / "photos" / (name or f"{len(immich.assets)}.jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        (tags := Image.Exif()).update(exif)
        Image.new("RGB", stored, (len(immich.assets) * 9, 0, 0)).save(path, exif=tags)
        photo = photo_on_disk(path)
        File.update(digest=photo.digest).where(File.photo == photo).execute()
        asset = immich.add_asset(path, **asset)
        return Both(make_face(photo, (102, 98, 60, 82)).id, preview and immich.add_face(asset, person, *preview))

    return shot


def name_here(face):
    return (person := Face.get_by_id(face.ours).person) and person.name


def rename(face, name):
    naming.name_faces([face.ours], Who(name=name))


def take(library):
    return finish(taking.take(library))


def planned(library):
    finish(sending.plan(library))
    return sorted(words for _, words in sending.described(sending.waiting()))


def test_names_and_birth_dates_come_in_once_and_go_with_one_undo(library, immich, shot):
    ann, bea = immich.add_person("Ann", "1983-06-04"), immich.add_person("Bea", isHidden=True)
    faces = [shot(ann), shot(ann, visibility="archive"), shot(bea), shot(immich.add_person()), shot(None)]
    faces += [shot(ann, ownerId=str(uuid4())), shot(ann, visibility="locked"), shot(ann, "edited.jpg", isEdited=True)]
    expected = ["Ann", "Ann", "Bea", None, None, None, None, None]
    report = take(library)
    assert list(map(name_here, faces)) == expected
    assert report.problems == [("edited.jpg", "was edited in Immich, which moves its boxes")]
    assert [(one.born, one.hidden) for one in Person.select().order_by(Person.name)] == [("1983-06-04", 0), (None, 1)]
    assert (Face.select().count(), Entry.select().count(), audit.is_due()) == (8, 1, True)
    assert not take(library).changes_anything
    assert Entry.select().count() == 1
    history.undo()
    assert (set(map(name_here, faces)), Person.select().count()) == ({None}, 0)
    take(library)
    assert list(map(name_here, faces)) == expected
    assert immich.writes == 0


def test_photos_are_matched_by_checksum_and_external_ones_by_path_and_length(library, immich, shot, tmp_path):
    ann = immich.add_person("Ann")
    external = [shot(ann, f"{year}/a.jpg", external_path=f"/mnt/media/{year}/a.jpg") for year in (2019, 2020)]
    immich.faces[external[1].theirs]["person"] = immich.add_person("Bea")
    other_bytes = shot(ann, checksum="AAAAAAAAAAAAAAAAAAAAAAAAAAA=")
    report = take(library)
    assert list(map(name_here, [*external, other_bytes])) == ["Ann", "Bea", None]
    assert sum(report.left_out.values()) == 1


def test_boxes_are_in_the_upright_frame_both_ways(library, immich, shot):
    ann, sideways = immich.add_person("Ann"), {"exif": {0x0112: 6}, "stored": (300, 400)}
    upright, misshapen = shot(ann, **sideways), shot(ann, "b.jpg", preview=((50, 50, 30, 40), (150, 200)))
    unmarked = shot(None, preview=None, **sideways)
    assert [name for name, _ in take(library).problems] == ["b.jpg"]
    assert (name_here(upright), name_here(misshapen)) == ("Ann", None)
    rename(unmarked, "Ann")
    assert planned(library) == ["Add a face as Ann"]
    finish(sending.send(library))
    added = list(immich.faces.values())[-1]
    assert [added[f"boundingBox{corner}"] for corner in ("X1", "Y1", "X2", "Y2")] == [102, 98, 162, 180]
    assert (added["imageWidth"], added["imageHeight"], added["person"]) == (400, 300, ann)
    del immich.faces[added["id"]]
    assert planned(library) == [], "a face that was deleted there is not added again"


def test_only_what_changed_there_comes_again_and_what_changed_here_stays(library, immich, shot):
    ann, bea = immich.add_person("Ann"), immich.add_person("Bea")
    there, here, both, unnamed, _ = shot(ann), shot(ann), shot(ann, "both.jpg"), shot(ann, "lost.jpg"), shot(bea)
    take(library)
    rename(here, "Cy"), rename(both, "Cy")
    for face, person in ((there, bea), (both, bea), (unnamed, None)):
        immich.faces[face.theirs]["person"] = person
    immich.people[bea] |= {"name": "Beatrice", "birthDate": "1990-01-02"}
    report = take(library)
    assert list(map(name_here, (there, here, both, unnamed))) == ["Beatrice", "Cy", "Cy", "Ann"]
    assert people.bearers("Beatrice").get().born == "1990-01-02"
    assert sorted(name for name, _ in report.problems) == ["both.jpg", "lost.jpg"]
    assert planned(library) == ["Move a face from Ann to Cy"]


def test_namesakes_stay_two_people_until_they_are_merged_here(library, immich, shot):
    first, second = immich.add_person("Ann"), immich.add_person("Ann")
    faces = shot(first), shot(first), shot(second)
    take(library)
    assert (people.bearers("Ann").count(), planned(library)) == (2, [])
    merging.merge(one.id for one in people.bearers("Ann"))
    assert len(planned(library)) == 1
    finish(sending.send(library))
    assert ({immich.faces[face.theirs]["person"] for face in faces}, len(immich.people)) == ({first}, 2)


@pytest.fixture
def corrected(library, immich, shot):
    """A face that was moved, one given to a new person, one unnamed, one first named, and one that Immich lacks."""
    ann, _ = immich.add_person("Ann"), immich.add_person("bea", isHidden=True)
    faces = [shot(ann), shot(ann), shot(ann), shot(None), shot(None, preview=None), shot(ann)]
    take(library)
    for face, name in zip(faces, ("Bea", "Cy", None, "Ann", "Cy"), strict=False):
        rename(face, name) if name else naming.remove_faces([face.ours])
    return faces


def names_there(immich):
    return [immich.name_of(face) or None for face in immich.faces]


BEFORE, AFTER = ["Ann", "Ann", "Ann", None, "Ann"], ["bea", "Cy", None, "Ann", "Ann", "Cy"]


def test_corrections_are_shown_then_sent_then_taken_back(library, immich, corrected):
    shown = run(library, "immich", "send").stdout
    for line in ("0.jpg: Move a face from Ann to Bea", "2.jpg: Take a face away from Ann", "3.jpg: Name a face Ann"):
        assert line in shown
    assert (immich.writes, names_there(immich)) == (0, BEFORE)
    assert "Changed 5 faces" in run(library, "immich", "send", "--write").stdout
    assert names_there(immich) == AFTER
    assert (planned(library), take(library).changes_anything) == ([], False)
    run(library, "immich", "take-back")
    assert names_there(immich) == [*BEFORE, None]
    assert not any(method == "DELETE" or "merge" in path for method, path in immich.requests)
    assert not take(library).changes_anything, "the corrections stay here"


@pytest.mark.slow
@pytest.mark.parametrize("writes", range(1, 8))
def test_a_sending_resumes_after_any_write_whose_answer_was_lost(library, immich, corrected, writes):
    planned(library)
    immich.after_write = lambda: immich.writes == writes and refuse(502, "Bad gateway")
    with pytest.raises(UserError, match="502"):
        finish(sending.send(library))
    assert "Left" not in finish(sending.send(library))
    assert names_there(immich) == AFTER
    assert [one["name"] for one in immich.people.values()].count("Cy") == 1
    finish(sending.take_back(library))
    assert names_there(immich) == [*BEFORE, None]


def test_what_changed_meanwhile_on_either_side_is_left_alone(library, immich, corrected):
    dee = immich.add_person("Dee")
    immich.faces[corrected[0].theirs]["person"] = dee  # before the plan
    assert len(planned(library)) == 4
    immich.faces[corrected[1].theirs]["person"] = dee  # and after it
    history.undo()
    assert finish(sending.send(library)).startswith("Changed 2 faces in Immich. Left 2 alone")
    immich.faces[corrected[3].theirs]["person"] = dee
    assert finish(sending.take_back(library)).startswith("Changed 1 face in Immich. Left 1 alone")
    assert names_there(immich) == ["Dee", "Dee", "Ann", "Dee", "Ann"]


def test_taking_back_makes_again_a_person_whom_immich_has_cleaned_away(library, immich, shot):
    face = shot(ann := immich.add_person("Ann", "1983-06-04"))
    take(library)
    rename(face, "Bea")
    run(library, "immich", "send", "--write")
    del immich.people[ann]
    finish(sending.take_back(library))
    assert [immich.people[immich.faces[face.theirs]["person"]][key] for key in ("name", "birthDate")] == [
        "Ann",
        "1983-06-04",
    ]


def test_a_person_without_faces_there_is_not_made_twice_and_a_longer_name_is_another(library, immich, shot):
    ann, _, bea = (immich.add_person(name) for name in ("Ann", "Beatrix", "Bea"))
    face = shot(ann)
    take(library)
    rename(face, "Bea")
    run(library, "immich", "send", "--write")
    assert immich.faces[face.theirs]["person"] == bea
    finish(sending.take_back(library))
    assert (immich.faces[face.theirs]["person"], len(immich.people)) == (ann, 3)


def test_guesses_and_hidden_things_are_not_sent_and_forgetting_leaves_no_name(library, immich, shot):
    named, guessed, in_hidden_photo, hidden = shot(immich.add_person("Wilhelmina")), shot(None), shot(None), shot(None)
    take(library)
    person = Face.get_by_id(named.ours).person
    Face.update(guess=person).where(Face.id == guessed.ours).execute()
    rename(in_hidden_photo, "Wilhelmina"), rename(hidden, "Cy")
    photos.set_hidden([Face.get_by_id(in_hidden_photo.ours).photo_id], True)
    details.set_hidden([people.bearers("Cy").get().id], True)
    assert planned(library) == []
    forgetting.forget(person.id)
    take(library)
    assert b"Wilhelmina" not in b"".join(path.read_bytes() for path in library.root.glob("library.sqlite*"))


def test_the_key_is_private_and_in_no_backup_page_or_log(library, immich, client, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    assert "Connected" in run(library, "immich", "connect", f"{immich.address}/api/", input=f" {KEY}\r\n").stdout
    assert stat.S_IMODE((library.root / KEY_FILE).stat().st_mode) == 0o600
    immich.before = lambda: refuse(500, f"Cannot handle {KEY}")
    pages = client.get("/settings/immich").text + client.post("/settings/immich/take").text
    assert "Cannot handle" in pages
    backups.write(library, tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as backup:
        assert not any(KEY.encode() in backup.read(name) for name in backup.namelist())
    assert KEY not in pages + caplog.text
    run(library, "immich", "disconnect")
    assert "facealbum immich connect" in run(library, "immich", "take").stderr


def test_the_key_follows_no_redirect_and_takes_no_proxy(library, immich, monkeypatch):
    with immich_server.running() as elsewhere:
        for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
            monkeypatch.setenv(name, elsewhere.address)
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        take(library)
        immich.before = lambda: redirect(f"{elsewhere.address}/api/users/me", 307)
        with pytest.raises(UserError, match="redirects"):
            take(library)
        assert elsewhere.requests == []


def test_each_refusal_names_its_cause_and_keeps_the_old_key(library, immich):
    def refusal(address=immich.address, key=KEY):
        with pytest.raises(UserError) as error:
            connect(library, address, key)
        return str(error.value)

    assert "Invalid API key" in refusal(key="another-key")
    assert "no API key" in refusal(key="two\nlines of text")
    for address in ("", immich.address.removeprefix("http://"), immich.address.replace("//", "//ann:secret@")):
        assert "as in the browser" in refusal(address)
    immich.permissions.remove("user.read")
    assert "user.read" in refusal()
    immich.version = 1
    assert "version 2 or later" in refusal()
    immich.before = lambda: "<html>A router's page</html>"
    assert "does not answer as Immich does" in refusal()
    assert address_of(library) == immich.address


@pytest.mark.parametrize("read_by_an_earlier_version", [False, True])
def test_only_the_originals_in_immichs_own_folder_are_read(library, tmp_path, monkeypatch, read_by_an_earlier_version):
    kept = ["immich/library/admin/a.png", "immich/upload/12/b.png", "scans/thumbs/c.png"]
    made = ["immich/thumbs/12/face.png", "immich/profile/12/me.png", "immich/encoded-video/12/poster.png"]
    for number, name in enumerate(kept + made):
        (path := tmp_path / "nas" / name).parent.mkdir(parents=True)
        Image.effect_noise((40 + 20 * number, 40), 90).save(path)
    if read_by_an_earlier_version:
        with monkeypatch.context() as earlier:
            earlier.setattr("webapp.library.sources.walk.made_by_immich", lambda names: set())
            scan(library, tmp_path / "nas")
        importlib.import_module("webapp.migrations.0012_names_and_dates")._exclude_thumbnails(db)
    scan(library, tmp_path / "nas")
    assert sorted(file.relative_path for file in File.select().join(Photo).where(Photo.shown == 1)) == kept
