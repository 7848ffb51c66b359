"""The audit of names, on made-up people."""

import csv
import json
import shutil
from collections import Counter, defaultdict
from io import StringIO
from itertools import pairwise

import numpy as np
import pytest

from facecore.work import finish
from tests.builders import make_face, make_photo, run, scan, snapshot
from tests.crowd import add_faces, group, look
from tests.support import DATA, needs_photos
from webapp.errors import ConflictError
from webapp.library.catalog import doubts, people, photos
from webapp.library.core import history
from webapp.library.identities import audit, details, forgetting, naming, ranking
from webapp.library.identities.naming import Who
from webapp.models import Doubt, Embedding, Entry, Face, Person


def filed(name, centre, count, **options):
    """Faces that look like one made-up person, under a name."""
    faces = add_faces(centre, count, **options)
    naming.name_faces(faces, Who(name=name))
    return faces


def person(name):
    return people.bearers(name).get()


def still_open():
    found = doubts.open_doubts()
    return {one.face_id: (one.kind, one.person.name, one.suggested and one.suggested.name) for one in found}


def audited():
    finish(audit.check_names())
    return still_open()


def all_ids():
    return [doubt.id for doubt in doubts.open_doubts()]


def names_of(faces):
    return {face.person and face.person.name for face in Face.select().where(Face.id.in_(faces))}


@pytest.fixture
def family(library):
    return {name: filed(name, number, 12) for number, name in enumerate(("Ann", "Bea", "Cy"))}


def test_right_names_raise_no_doubt_and_neither_does_an_empty_library(library):
    assert audited() == {}
    filed("Ann", 0, 1)
    assert audited() == {}
    filed("Ann", 0, 9), filed("Bea", 1, 10), filed("Cy", 2, 1)
    assert audited() == {}


@pytest.mark.parametrize("count", [1, 7, 20])
def test_misfiled_faces_are_doubted_one_by_one_and_are_no_reason_to_merge(family, count):
    filed("Bea", 1, 12)
    wrong, before = filed("Ann", 1, count), snapshot()
    assert audited() == dict.fromkeys(wrong, ("someone-else", "Ann", "Bea"))
    assert snapshot() == before, "the audit changes nothing"
    assert doubts.in_words(doubts.open_doubts().get()) == "Filed as Ann, looks like Bea"
    audit.settle(accept=all_ids())
    assert (names_of(wrong), still_open(), audited()) == ({"Bea"}, {}, {})


def test_two_names_swapped_in_one_photo_are_both_put_right(family):
    photo = make_photo()
    (bea,), (ann,) = filed("Ann", 1, 1, photo=photo), filed("Bea", 0, 1, photo=photo)
    assert audited() == {bea: ("someone-else", "Ann", "Bea"), ann: ("someone-else", "Bea", "Ann")}
    audit.settle(accept=all_ids())
    assert (names_of([ann]), names_of([bea])) == ({"Ann"}, {"Bea"})


def test_a_stranger_loses_the_name(family):
    (stranger,) = filed("Ann", 9, 1)
    assert audited() == {stranger: ("nobody", "Ann", None)}
    audit.settle(accept=all_ids())
    assert names_of([stranger]) == {None}


def test_two_people_under_one_name_are_split(family):
    second = filed("Ann", 9, 6)
    assert audited() == dict.fromkeys(second, ("two-people", "Ann", None))
    audit.settle(accept=all_ids())
    (new,) = {Face.get_by_id(face).group for face in second}
    assert (new.name, new.face_count, person("Ann").face_count) == (None, 6, 12)


def test_a_second_look_may_be_another_age_and_so_comes_after_a_misfiled_face(family):
    second, (wrong,) = filed("Ann", 9, 6), filed("Cy", 1, 1)
    audited()
    first, *rest = doubts.open_doubts()
    assert (first.face_id, {doubt.face_id for doubt in rest}) == (wrong, set(second))
    assert max(doubt.chance for doubt in rest) < 0.7


@pytest.mark.parametrize("answer", ["accept", "keep"])
def test_one_person_under_two_names_is_one_doubt(family, answer):
    annie = filed("Annie", 0, 5)
    ((face, doubt),) = audited().items()
    assert face in annie
    assert doubt == ("two-names", "Annie", "Ann")
    audit.settle(**{answer: all_ids()})
    assert names_of(annie) == {"Ann" if answer == "accept" else "Annie"}
    assert (still_open(), audited()) == ({}, {})


def test_a_doubt_outlasts_the_merge_of_its_name(family):
    filed("Annie", 0, 9)
    (wrong,) = filed("Annie", 1, 1)
    audited()
    audit.settle(accept=[doubts.open_doubts().where(Doubt.kind == "two-names").get().id])
    assert still_open() == {wrong: ("someone-else", "Ann", "Bea")}


def test_one_picture_under_two_names(family):
    vector = np.frombuffer(Embedding.get(Embedding.face == family["Ann"][0]).vector, "<f4")
    copy = make_face(make_photo(), vector=vector + look(9) / 200).id
    naming.name_faces([copy], Who(name="Bea"))
    assert audited() == {copy: ("same-picture", "Bea", "Ann")}
    assert doubts.open_doubts().get().other_face_id == family["Ann"][0]


def test_a_name_on_two_different_faces_of_a_photo_but_not_a_collage(family):
    filed("Ann", 0, 4, photo=make_photo())
    filed("Cy", 2, 1, photo=(photo := make_photo()))
    (wrong,) = filed("Cy", 9, 1, photo=photo)
    assert audited() == {wrong: ("twice", "Cy", None)}


def test_a_face_from_before_the_birth_until_the_date_is_put_right(family):
    (early,) = filed("Ann", 0, 1, taken_at="1980-01-01 00:00:00")
    assert audited() == {}
    details.set_born(person("Ann").id, "1990")
    assert audit.is_due()
    assert audited() == {early: ("before-birth", "Ann", None)}
    details.set_born(person("Ann").id, "1970")
    assert (still_open(), audited()) == ({}, {})


def test_a_kept_name_is_not_raised_again_and_undo_reopens_it(family):
    moved, kept = filed("Ann", 1, 1) + filed("Cy", 1, 1)
    found, before = audited(), snapshot()
    ids, entries = {doubt.face_id: doubt.id for doubt in doubts.open_doubts()}, Entry.select().count()
    audit.settle(accept=[ids[moved]], keep=[ids[kept]])
    assert (Entry.select().count(), names_of([moved]), names_of([kept])) == (entries + 1, {"Bea"}, {"Cy"})
    assert audit.is_current(), "an answer does not start the audit again"
    assert not audit.is_due()
    with pytest.raises(ConflictError):
        audit.settle(accept=[ids[kept]])
    history.undo()
    assert (still_open(), snapshot()) == (found, before)
    history.redo()
    assert audited() == {}
    naming.name_faces([kept], Who(name="Ann"))
    assert audited() == {kept: ("someone-else", "Ann", "Bea")}, "only that name was vouched for"


def test_a_doubt_that_is_raised_again_keeps_its_id(family):
    filed("Ann", 1, 2)
    audited()
    before = sorted(all_ids())
    audited()
    assert sorted(all_ids()) == before != []


def test_hidden_and_forgotten_things_stay_out(family):
    (wrong,) = filed("Ann", 1, 1)
    found = audited()
    for hide, ids in (
        (photos.set_hidden, [Face.get_by_id(wrong).photo_id]),
        (details.set_hidden, [person("Ann").id]),
        (details.set_hidden, [person("Bea").id]),
    ):
        hide(ids, True)
        assert still_open() == {}
        hide(ids, False)
        assert still_open() == found != {}
    forgetting.forget(person("Bea").id)
    assert still_open() == {}
    assert audited() == {wrong: ("nobody", "Ann", None)}


def test_examples_are_undoubted_faces_of_about_that_date(family):
    (near,) = filed("Ann", 0, 1, taken_at="1991-01-01 00:00:00", date_source="exif")
    wrong = filed("Ann", 1, 2, taken_at="1990-01-01 00:00:00", date_source="exif")
    audited()
    pair = wrong[0], person("Ann").id
    assert ranking.examples([pair])[pair].id == near


def test_the_command_prints_csv_that_a_spreadsheet_does_not_run(library, family):
    filed("=Dee, “Jr”", 3, 8)
    (wrong,) = filed("Ann", 3, 1)
    result = run(library, "audit")
    (row,) = csv.DictReader(StringIO(result.stdout))
    assert float(row.pop("chance")) > 0.9
    assert row == {
        "file": f"{Face.get_by_id(wrong).photo_id}.jpg",
        **{"x": "100.0", "y": "100.0", "width": "60.0", "height": "80.0"},
        **{"name": "Ann", "kind": "someone-else", "suggested": "'=Dee, “Jr”"},
    }
    assert "1 name looks doubtful." in result.stderr


def test_the_api_pages_through_the_doubts_while_they_are_settled(client, family):
    wrong, seen = filed("Ann", 1, 3), []
    assert client.post("/api/v1/audit").json == {"doubts": 3}
    page = client.get("/api/v1/doubts?limit=2").json
    while True:
        seen += [(item["face"], item["person"]["name"], item["suggested"]["name"]) for item in page["items"]]
        answer = client.post("/api/v1/doubts/settle", json={"accept": [item["id"] for item in page["items"]]})
        assert "from Ann to Bea" in answer.json["decision"]["label"]
        if not page["next"]:
            break
        page = client.get(f"/api/v1/doubts?limit=2&after={page['next']}").json
    assert sorted(seen) == [(face, "Ann", "Bea") for face in wrong]
    assert Person.get(Person.name == "Bea").face_count == 15


@needs_photos
@pytest.mark.networks
@pytest.mark.slow
@pytest.mark.parametrize("right_folder", ["id1", "id9"], ids=["the right name comes first", "the wrong one does"])
def test_the_misfiled_faces_of_a_folder_for_each_person_head_the_audit(library, tmp_path, right_folder):
    folder = shutil.copytree(DATA / "prints/identities", tmp_path / "identities")
    expected = json.loads((folder / "expected.json").read_text().replace("id1", right_folder))
    (folder / "id1").rename(folder / right_folder)
    assert "3 names look doubtful" in run(library, "import", folder, "--names-from-folders").stdout
    rows = csv.DictReader(StringIO(run(library, "audit").stdout))
    assert {row["file"]: row["suggested"] for row in rows} == expected


def _imported(library, tmp_path, name, relabel):
    """Scan one of the labelled sets, and import its labels after `relabel` has changed some of their names."""
    scan(library, DATA / name / "photos")
    truth = json.loads((DATA / name / "truth.json").read_text())
    by_person = defaultdict(list)
    for label in truth["annotations"]:
        by_person[label["attributes"]["person"]].append(label["attributes"])
    relabel(sorted(by_person.values(), key=len, reverse=True))
    (tmp_path / "labels.json").write_text(json.dumps(truth))
    return run(library, "import", tmp_path / "labels.json").stdout


@needs_photos
@pytest.mark.networks
@pytest.mark.slow
def test_seven_of_beas_photos_under_ann_are_asked_about_before_anything_else(library, client, tmp_path):
    def relabel(everyone):
        for label in everyone[0] + everyone[1]:
            label["person"] = "Ann" if any(label is one for one in everyone[0] + everyone[1][:7]) else "Bea"

    assert "7 names look doubtful" in _imported(library, tmp_path, "posed", relabel)
    assert client.get("/people/questions").text.count("Filed as Ann, looks like Bea") == 7
    assert 'id="pair"' not in client.get("/people/same").text


@needs_photos
@pytest.mark.networks
@pytest.mark.slow
def test_eight_wrong_labels_and_a_split_identity_head_the_audit_of_a_data_set(library, tmp_path):
    def relabel(everyone):
        for own, other in pairwise(everyone[:9]):
            own[0]["person"] = other[-1]["person"]
        for label in everyone[9][:6]:
            label["person"] = "The same again"

    _imported(library, tmp_path, "posed", relabel)
    kinds = Counter(row["kind"] for row in csv.DictReader(StringIO(run(library, "audit").stdout)))
    assert kinds == {"someone-else": 8, "two-names": 1}


def test_a_doubted_face_attracts_no_guesses(library, family):
    filed("Ann", 9, 4)
    audited()
    more = add_faces(9, 5)
    group(library)
    assert person("Ann") not in {Face.get_by_id(face).group for face in more}
