import json

import pytest

from facecore.work import finish
from tests.builders import ASTRONAUT_BOX, face_at, make_face, make_person, make_photo, portrait, run, scan, snapshot
from tests.formats.label_files import read_labels
from tests.formats.samples import mwg, packet
from webapp.formats.labels import FaceLabel, PhotoLabels
from webapp.library.core import history
from webapp.library.identities import grouping
from webapp.library.importing import absorbing, importing
from webapp.library.importing.matching import match
from webapp.library.importing.merging import ImportOptions
from webapp.models import Entry, Face, File, NotPerson, Person, Photo

pytestmark = pytest.mark.usefixtures("library")

BOX, NEARLY, ELSEWHERE = (100, 100, 60, 80), (104, 96, 64, 90), (400, 100, 60, 80)
POINTS = (112, 130), (150, 131), (131, 150)


def bring(*faces, name="1.jpg", size=None, **options):
    return imported(match([PhotoLabels(name, size, list(faces))]), **options)


def imported(matched, **options):
    return finish(importing.import_labels(matched, "labels", ImportOptions(**options)))


def faces():
    return [(face.box, face.status, face.person_id and face.person.name) for face in Face.select().order_by(Face.id)]


def test_a_label_and_a_detection_become_one_face_that_keeps_its_embedding():
    make_face(make_photo(), BOX)
    report = bring(FaceLabel(NEARLY, "Ada"), FaceLabel(ELSEWHERE))
    assert faces() == [(NEARLY, "confirmed", "Ada"), (ELSEWHERE, "confirmed", None)]
    assert [face.described for face in Face.select().order_by(Face.id)] == [True, False]
    assert (report.counts["added"], report.counts["joined"], report.new_people) == (1, 1, ["Ada"])


def test_a_later_detection_joins_the_label(library, tmp_path):
    scan(library, portrait(tmp_path / "photos/1.jpg").parent)
    Face.delete().execute()
    bring(FaceLabel(ASTRONAUT_BOX, "Eileen"), FaceLabel((400, 300, 50, 50), confirmed=False))
    Photo.update(redetect=True).execute()
    scan(library)
    assert faces()[:2] == [(ASTRONAUT_BOX, "confirmed", "Eileen"), ((400, 300, 50, 50), "proposed", None)]
    assert face_at(ASTRONAUT_BOX).source == "imported"


def test_the_preview_tells_what_one_import_does_and_one_undo_takes_back():
    photo = make_photo()
    make_face(photo, BOX, guess=make_person())
    make_face(photo, (10, 10, 30, 30))
    matched = match([PhotoLabels("1.jpg", None, [FaceLabel(NEARLY, "Ada", POINTS), FaceLabel(ELSEWHERE, "Bo")])])
    before, preview = (
        snapshot(),
        finish(importing.import_labels(matched, "labels", ImportOptions(complete=True), preview=True)),
    )
    assert snapshot() == before
    assert imported(matched, complete=True) == preview
    after = snapshot()
    assert not imported(matched, complete=True).changes_anything
    assert (snapshot(), Entry.select().count()) == (after, 1)
    history.undo()
    assert snapshot() == before
    history.redo()
    assert snapshot() == after


def test_complete_rejects_other_proposals_but_no_decision_and_nothing_left_open():
    first, second, unlisted = make_photo(), make_photo(), make_photo()
    for photo in (first, second, unlisted):
        make_face(photo, BOX)
    make_face(first, ELSEWHERE, verdict="confirmed")
    bring(complete=True)
    bring(FaceLabel(NEARLY, ignore=True), name="2.jpg", complete=True)
    assert [status for _, status, _ in faces()] == ["rejected", "proposed", "proposed", "confirmed"]
    assert [photo.complete for photo in Photo.select().order_by(Photo.id)] == [True, False, False]


def test_decisions_win_unless_the_file_is_told_to():
    photo, far = make_photo(), (10, 300, 50, 50)
    make_face(photo, BOX, verdict="confirmed", person=make_person("Anna"))
    make_face(photo, ELSEWHERE, verdict="rejected")
    NotPerson.create(face=make_face(photo, far, verdict="confirmed"), person=make_person("Cy"))
    labels, before = [FaceLabel(NEARLY, "Ann"), FaceLabel(ELSEWHERE, "Bo"), FaceLabel(far, "cy")], snapshot()
    assert (bring(*labels).counts["kept"], snapshot()) == (3, before)
    bring(*labels, overwrite=True)
    assert faces() == [(NEARLY, "confirmed", "Ann"), (ELSEWHERE, "confirmed", "Bo"), (far, "confirmed", "cy")]
    assert not NotPerson.select().exists()


def test_a_guess_does_not_come_back_as_a_fact():
    make_face(make_photo(), BOX)
    bring(FaceLabel(BOX, "Ada", confirmed=False), FaceLabel(ELSEWHERE, "Bo", name_is_guess=True))
    assert faces() == [(BOX, "proposed", None), (ELSEWHERE, "confirmed", None)]


def test_an_imported_name_spreads_to_the_rest_of_its_group(library):
    group = make_person()
    for number in range(4):
        make_face(make_photo(), BOX, vector=[1, number / 100, *[0] * 126], guess=group)
    bring(FaceLabel(BOX, "Ada"))
    for _ in grouping.group_new_faces(library):
        pass
    assert [(face.group.name, face.status) for face in Face.select().order_by(Face.id)][1:] == [("Ada", "proposed")] * 3


def test_points_alone_leave_the_detectors_box():
    make_face(make_photo(), BOX)
    imported(match(read_labels(b"1\n  112  150  131\n  130  131  150\n", "facialpoints.txt")))
    face = Face.get()
    assert (face.box, face.points, face.clicked) == (BOX, [list(point) for point in POINTS], True)


def test_entries_find_their_photo_or_are_reported(tmp_path):
    old, new = (make_photo("IMG.jpg", str(tmp_path), f"{year}/") for year in (2019, 2020))
    zoe = make_photo("Zoë.JPG", str(tmp_path), "2020/")
    found = {"2019/IMG.jpg": old, "C:\\Pictures\\2020\\img.jpg": new, "./zoe\u0308.jpg": zoe, "2020/Zoë": zoe}
    for name, photo in found.items():
        assert list(match([PhotoLabels(name)]).photos) == [photo.id], name
    assert list(match([PhotoLabels("IMG.jpg")], beside=tmp_path / "2020").photos) == [new.id]
    assert imported(match([PhotoLabels("IMG.jpg"), PhotoLabels("2021/Zoë.JPG"), PhotoLabels("\ud800")])).problems == [
        ("IMG.jpg", "2 photos have this name; give its folder too"),
        ("2021/Zoë.JPG", "matches no photo in the library"),
        ("?", "matches no photo in the library"),
    ]


def test_labels_made_on_a_smaller_copy_are_scaled_and_impossible_ones_reported():
    make_photo()
    assert "the photo has 640×480" in bring(FaceLabel(BOX), size=(500, 500)).problems[0][1]
    assert "outside" in bring(FaceLabel((700, 0, 9, 9)), FaceLabel((5, 5, -9, 9))).problems[0][1]
    bring(FaceLabel((50, 50, 30, 40)), FaceLabel((50, 50, 30, 40), "Twice"), size=(320, 240))
    assert faces() == [(BOX, "confirmed", "Twice")]


def test_a_scan_takes_each_name_once_and_follows_corrections():
    def names():
        return [name for _, _, name in faces()]

    photo = make_photo()
    absorbing.absorb(photo, [FaceLabel(BOX, "Ann")])
    absorbing.absorb(photo, [FaceLabel(BOX, "Anne"), FaceLabel(ELSEWHERE)])
    assert faces() == [(BOX, "confirmed", "Anne"), (ELSEWHERE, "proposed", None)]
    Face.update(person=make_person("Renamed here")).where(Face.x == BOX[0]).execute()
    absorbing.absorb(photo, [FaceLabel(BOX, "Anne"), FaceLabel(ELSEWHERE, "Bo")])
    absorbing.absorb(photo, [FaceLabel(BOX, "Annie"), FaceLabel(ELSEWHERE, "Bo")])
    assert names() == ["Renamed here", "Bo"]
    Face.update(person=None).execute()
    absorbing.absorb(photo, [FaceLabel(BOX, "Annie"), FaceLabel(ELSEWHERE, "Bo")])
    assert names() == [None, None]


def test_a_sidecar_or_picasa_file_that_arrives_later_is_read(library, tmp_path):
    folder = portrait(tmp_path / "photos/a.jpg").parent
    scan(library, portrait(folder / "b.jpg", 1).parent)
    (folder / "a.xmp").write_bytes(packet(mwg(("Eileen", "Face", 0.44, 0.24, 0.19, 0.23))))
    (folder / ".picasa.ini").write_text("[Contacts2]\n1f=EILEEN;;\n[b.jpg]\nfaces=rect64(5880210088005c00),1f\n")
    scan(library)
    named = Face.select().where(Face.person == Person.get(Person.name_key == "eileen"))
    assert [face.source for face in named] in (["window"] * 2, ["yunet"] * 2)


def test_the_command_previews_reports_and_refuses(library, tmp_path):
    make_photo()
    images = [{"id": 1, "file_name": "1.jpg"}, {"id": 2, "file_name": "lost.jpg"}]
    path = tmp_path / "labels.json"
    path.write_text(json.dumps({"images": images, "annotations": [{"image_id": 1, "bbox": BOX}]}))
    result = run(library, "import", path, "--preview")
    assert ("Faces added: 1" in result.stdout, "lost.jpg: matches no photo" in result.stderr, faces()) == (
        True,
        True,
        [],
    )
    assert run(library, "import", path).exit_code == 0
    assert "Nothing changed" in run(library, "import", path).stdout
    path.write_text(json.dumps({"images": images[1:], "annotations": []}))
    for bad, message in [(path, "Have you added"), (tmp_path / "absent.json", "Cannot read")]:
        result = run(library, "import", bad)
        assert (result.exit_code, message in result.stderr) == (1, True)


def test_a_name_that_two_people_bear_is_given_to_neither(library):
    for _ in range(2):
        make_face(make_photo(), person=make_person("Li Wei"), verdict="confirmed")
    photo = make_photo()
    absorbing.absorb(photo, [FaceLabel((10, 10, 50, 50), "Li Wei")])
    face = Face.get(Face.photo == photo)
    assert (face.status, face.person_id) == ("confirmed", None)


def test_two_entries_for_one_photo_that_disagree_are_a_conflict_in_either_order(library):
    photo = make_photo()
    file = File.get(File.photo == photo)
    File.insert(
        directory=file.directory,
        name="copy.jpg",
        length=1,
        modified_ns=1,
        state="read",
        photo=photo,
        digest=file.digest,
    ).execute()
    third, half = (10, 300, 50, 50), (52, 48, 32, 45)
    first = [FaceLabel(BOX, "Ann", attributes={"hat": True}), FaceLabel(ELSEWHERE, "Cy"), FaceLabel(third)]
    second = [FaceLabel(half, "Bea", attributes={"hat": False}), FaceLabel((200, 50, 30, 40), "cy")]
    second.append(FaceLabel((5, 150, 25, 25), confirmed=False, rejected=True))
    entries = [PhotoLabels("1.jpg", None, first), PhotoLabels("copy.jpg", (320, 240), second)]
    for order in (entries, entries[::-1]):
        report = imported(match(order), overwrite=True)
        assert [name.lower() for *_, name in faces()] == [order[0].faces[0].name.lower(), "cy"]
        assert [face.attributes for face in Face.select()] == [None, None]
        said = " ".join(reason for _, reason in report.problems)
        assert all(words in said for words in ("“Ann”", "“Bea”", "hat is", "confirmed, and rejected")), said
        history.undo()
