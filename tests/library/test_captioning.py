import pytest

from tests.builders import make_face, make_person, make_photo, photo_on_disk, portrait, run, snapshot
from webapp.library.annotating import captioning
from webapp.library.annotating.captioning import Corrections
from webapp.library.catalog import rows, suggestions
from webapp.library.core import history
from webapp.library.handover import key
from webapp.library.identities import details, naming
from webapp.library.identities.naming import Who
from webapp.models import Entry, Face


@pytest.fixture
def photo(library):
    """Faces 1 to 4 stand behind 5 to 7."""
    photo = make_photo()
    for top, count in ((50, 4), (250, 3)):
        for place in range(count):
            make_face(photo, (50 + 120 * place + top / 5, top + 7 * (place % 2), 60, 80))
    return photo


def layout(photo):
    return [[face.id for face in row] for row in rows.in_rows(rows.faces_in(photo))]


def laid(photo, text, **corrections):
    """By face, the names that would be saved."""
    found = captioning.preview(photo, text, Corrections(**corrections))
    places = [place for row in found.rows for place in row.places]
    return {place.face.id: place.mention.name for place in places if place.outcome in ("new", "known")}


def guess(face_id, name):
    Face.update(guess=make_person(name)).where(Face.id == face_id).execute()


def test_rows_are_corrected_and_a_later_face_joins_them(photo):
    assert layout(photo) == [[1, 2, 3, 4], [5, 6, 7]]
    rows.move(Face[4], 1)
    rows.move(Face[5], 1)
    make_face(photo, (0, 55, 40, 80))
    assert layout(photo) == [[8, 1, 2, 3], [6, 7, 4], [5]]
    rows.divide(photo, 1)
    assert len(layout(photo)) == 1
    for _ in range(3):
        history.undo()
    assert layout(photo) == [[8, 1, 2, 3, 4], [5, 6, 7]]


@pytest.mark.parametrize(
    "text",
    [
        "Back row: Al, ?, Cy, Di. Seated: Ed, Flo, Gus",
        "Row 1: Al, ?, Cy, Di. Row 2: Ed, Flo, Gus",
        "Row 1: Ed, Flo, Gus. Row 2: Al, ?, Cy, Di",
        "Al, ?, Cy, Di, Ed, Flo, Gus",
        "1. Al 3. Cy 4. Di 5. Ed 6. Flo 7. Gus 9. Hal",
        "From left to right: Al, Ed, ?, Flo, Cy, Gus, Di",
    ],
)
def test_names_find_their_rows(photo, text):
    assert laid(photo, text) == {1: "Al", 3: "Cy", 4: "Di", 5: "Ed", 6: "Flo", 7: "Gus"}


def test_a_row_whose_count_differs_waits_for_a_gap(photo):
    text = "Back: Al, Cy, Di. Front: Ed, Flo, Ivy, Gus"
    assert laid(photo, text) == {}
    assert laid(photo, text, gaps=[2]) == {1: "Al", 3: "Cy", 4: "Di"}
    assert laid(photo, text, faceless=["1 2 Ivy"]) == {5: "Ed", 6: "Flo", 7: "Gus"}


def test_those_who_are_recognised_anchor_the_rest(photo):
    guess(3, "Cy Fox")
    assert laid(photo, "Back row: Al, C. Fox, Di") == {3: "C. Fox", 4: "Di"}
    assert laid(photo, "Back row: Di, Cy Fox, Bo, Al") == {1: "Al", 2: "Bo", 3: "Cy Fox", 4: "Di"}
    assert captioning.preview(photo, "Back row: Di, Cy Fox, Bo, Al", Corrections()).rows[0].from_right
    assert laid(photo, "Back row: Di, Cy Fox, Bo, Al", flipped=[0])[1] == "Di"


def test_one_wrong_guess_does_not_overrule_a_count_that_agrees(photo):
    guess(2, "Al")
    assert laid(photo, "Back row: Al, Bo, Cy, Di") == {1: "Al", 2: "Bo", 3: "Cy", 4: "Di"}


def test_confirmed_and_shared_names_are_not_taken_for_facts(photo):
    naming.name_faces([1], Who(name="Zed"))
    found = captioning.preview(photo, "Back: Al, Mary, Mary, probably May. Front: Ed, Zed, ?", Corrections())
    outcomes = [place.outcome for row in found.rows for place in row.places]
    assert outcomes == ["clash", "shared", "shared", "doubtful", "new", "shared", ""]


def test_saving_is_one_decision_and_the_key_reads_back(photo):
    before = snapshot()
    captioning.save(photo, {1: Who(name="Al"), 5: Who(name="Ed"), 6: Who(name="Flo")}, {2: Who(name="May")}, None)
    assert [entry.label for entry in Entry.select()] == ["Named 3 faces and suggested names for 1 face from a caption"]
    assert Face[2].person is None and suggestions.of_faces([2])[2][0].source == "A caption (not sure)"
    details.set_hidden([Face[6].person_id], True)
    text = "Back row, left to right: Al, May?, unknown, unknown\nFront row, left to right: Ed, unknown, unknown"
    assert key.of(photo).text == text
    assert "May" not in key.of(photo, confirmed=True).text
    back, front = captioning.preview(photo, text, Corrections()).rows
    assert (back.places[1].outcome, front.places[0].outcome) == ("noted", "same")  # nothing is left to save
    history.undo()
    history.undo()
    assert snapshot() == before and not suggestions.of_faces([2])


def test_more_rows_than_faces_and_no_faces_at_all(photo):
    text = "\n".join(f"Row {number}: Al, Bo" for number in range(1, 12))
    assert laid(make_photo(), text) == {} == laid(photo, text)


@pytest.mark.parametrize(("out", "written"), [("key.html", "key.html"), ("key", "key/index.html")])
def test_the_key_is_exported_as_a_page_that_holds_its_pictures(library, tmp_path, out, written):
    for number, name in enumerate(("<Ann>", "Bob")):
        picture = photo_on_disk(portrait(tmp_path / f"photos/{number}.jpg", number))
        make_face(picture, person=make_person(name), verdict="confirmed")
        make_face(picture, (300, 100, 60, 80))
    assert "2 faces in 1 photo" in run(library, "export", "key", tmp_path / out, "--search", "person:1").output
    page = (tmp_path / written).read_text()
    assert page.count("data:image/jpeg") == 1 == page.count('class="line"') and "&lt;Ann&gt;" in page
    assert "Bob" not in page
    assert "web page" in run(library, "export", "key", tmp_path / "key.pdf").stderr
