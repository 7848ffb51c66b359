"""What one feature has stored must be neither lost nor given away by another."""

# ruff: noqa: F811

import pytest

from tests.builders import make_face, make_photo, scan
from tests.drawn_faces import draw
from tests.formats.samples import mwg, packet
from tests.library.test_archive import ANN, BOB, copy_of, folder, found, tagged, takeout  # noqa: F401
from webapp.library.annotating import landmarks
from webapp.library.datasets import attributes, schemes
from webapp.library.identities import forgetting, naming
from webapp.library.sources import folders
from webapp.models import Directory, Face, Person, Proposal, ProposalSet, Tag


def name(face, text):
    return naming.name_faces([face.id], naming.Who(name=text))


@pytest.mark.parametrize("how", ["renamed", "merged"])
def test_forgetting_removes_the_tags_of_an_earlier_name(library, folder, how):
    tagged(folder, ([ANN], ["Ann Lee"]), ([ANN], ["Ann Lee", "Cleo"]), ([], ["Ann Lee"]), ([BOB], ["Bob"]))
    scan(library, folder)
    person = naming.name_group(Person.get(Person.suggested_name == "Ann Lee").id, naming.Who(name="Ann Lee"))
    if how == "merged":
        name(make_face(make_photo()), "Granny")
    for text in ("Bob", "Granny"):  # the first by mistake
        person = naming.name_group(person.id, naming.Who(name=text))
    forgetting.forget(person.id)
    assert sorted(tag.name for tag in Tag.select()) == ["Bob", "Cleo"]
    assert b"ann lee" not in library.database.read_bytes().lower()


@pytest.mark.parametrize("file", ["a.png", "a-edited.png"])
def test_a_forgotten_region_does_not_come_back_as_a_tag(library, folder, file):
    draw(folder / "a.png", 0, [ANN, BOB])
    (folder / "a.png.xmp").write_bytes(packet(mwg(("Bob", "Face", 61 / 120, 20 / 72, 0.2, 1 / 3))))
    scan(library, folder)
    forgetting.forget(Person.get(Person.name == "Bob").id)
    (folder / "a.png.xmp").unlink()
    if file != "a.png":
        copy_of(folder / "a.png", file, lambda image: image.crop((0, 0, 116, 72)))
    takeout(folder / file, ["Bob", "Cleo"])
    scan(library)
    assert [tag.name for tag in Tag.select() if tag.photo.shown] == ["Cleo"]


def test_forgetting_keeps_the_boxes_of_a_proposal_set(library):
    face = make_face(make_photo())
    Proposal.create(
        proposal_set=ProposalSet.create(name="mine", threshold=0.5), face=face, x=1, y=1, width=9, height=9, score=0.8
    )
    forgetting.forget(name(face, "Ann").id)
    assert Proposal.select().count() == 1


@pytest.mark.parametrize("work", ["attribute", "landmarks", "refusal"])
def test_a_better_copy_does_not_cover_the_work_on_a_face(library, folder, work):
    draw(folder / "a.png", 0, [ANN])
    scan(library, folder)
    face = Face.get()
    if work == "attribute":
        attributes.define("occluded", ())
        attributes.assign([face.id], *attributes.parse("occluded=yes"))
    elif work == "landmarks":
        scheme = next(one for one in schemes.by_name().values() if len(one.point_names) > 3)
        landmarks.place(
            face, scheme, [[face.x + 3 * n % 20, face.y + 2 * n % 20, 2] for n in range(len(scheme.point_names))]
        )
    else:
        naming.remove_faces([face.id], name(make_face(make_photo(hidden=True)), "Bob").id)
    copy_of(folder / "a.png", "a.bmp")
    scan(library)
    assert found() == ["a.bmp"] and list(Face.select().where(Face.shown == 1, Face.has_decisions())) == [face]


@pytest.mark.parametrize("offline", [False, True])
def test_a_file_in_an_excluded_folder_is_not_named_beside_its_twin(library, folder, client, offline):
    for place in ("diary", "shared"):
        draw(folder / place / "a.png", 0, [ANN])
    scan(library, folder)
    folders.set_excluded(Directory.get(Directory.path == "diary/"), True)
    if offline:
        (folder / "shared/a.png").unlink()
        scan(library)
    for address in ("/photos/1", "/api/v1/photos/1", "/api/v1/export?format=coco"):
        text = client.get(address).text
        assert "shared/a.png" in text and "diary" not in text, address
