import json

import pytest

from tests.builders import ASTRONAUT_BOX, make_face, make_person, make_photo, portrait, run, scan
from webapp.errors import UserError
from webapp.formats.stills.images import open_photo
from webapp.library import search
from webapp.library.annotating import typed_dates
from webapp.library.catalog import births, captions, dating, photos, timeline
from webapp.library.core import history, settings
from webapp.library.identities import forgetting
from webapp.models import Person, Photo
from webapp.words import when

ROUGH = ("c. 1950", "1950s", "1948-1952", "before 1960", "after 1945", "1955")


def found(query):
    return sorted(photo.id for photo in photos.timeline(search.condition(query)))


def describe(path, text):
    path.with_name(f"{path.name}.json").write_text(json.dumps({"description": text}))


@pytest.fixture
def captioned(library, tmp_path):
    """One photo, whose caption Takeout gives."""
    describe(path := portrait(tmp_path / "photos/1970s/Zoë_100%.jpg", 0), "Rosa Marsh at the Café\n<b>Müller</b>")
    scan(library, tmp_path / "photos", detector="none")
    return path


def test_an_edit_outlasts_the_files_and_can_be_taken_back(library, captioned, client):
    def put(text):
        return client.put("/api/v1/photos/1/caption", json={"caption": text})

    assert put(" Mine\r\ntoo\0").json["photo"]["caption"] == "Mine\ntoo"
    describe(captioned, "Changed elsewhere")
    scan(library)
    assert Photo.get().caption == "Mine\ntoo"
    assert [put(text).json["photo"]["caption"] for text in ("", None)] == ["", "Changed elsewhere"]
    history.undo()
    assert Photo.get().caption == ""
    assert put("x" * 10_001).status_code in (400, 422)


@pytest.mark.parametrize(
    ("query", "is_found"),
    [
        *[(query, True) for query in ("caption:CAFE", 'caption:"café <b>muller"', "caption:rosa*cafe", "caption:*")],
        *[(query, True) for query in ("file:zoe_100%", "file:*.JPG", "not caption:tea", "caption:marsh in the 1970s")],
        *[(query, False) for query in ("caption:cafe*rosa", "caption:%", "file:1970s", "file:z_e", "not caption:*")],
    ],
)
def test_captions_and_file_names_are_searched(captioned, query, is_found):
    assert found(query) == [1] * is_found


def test_the_caption_and_the_rough_date_go_into_copies_sidecars_and_the_gallery(library, captioned, tmp_path):
    captions.edit(1, 'Secret & "friends"')
    Person.update(hidden=True).where(Person.id == make_person("Secret").id).execute()
    run(library, "export", "photos", tmp_path / "copies", "--by-date")
    copy = open_photo(tmp_path / "copies/1974 (1970s) Zoë_100%.jpg")
    assert (copy.caption(), copy.capture_date().years.text) == ('… & "friends"', "1970s")
    run(library, "export", "gallery", tmp_path / "gallery")
    page = (tmp_path / "gallery/index.html").read_text()
    assert 'data-caption="… &amp; &#34;friends&#34;"' in page and 'data-date="1970s"' in page and "1974" not in page
    run(library, "export", "xmp")
    assert open_photo(captioned).caption() == 'Secret & "friends"'
    captions.edit(1, None)
    run(library, "export", "xmp")
    assert open_photo(captioned).caption().startswith("Rosa Marsh")


def test_a_viewer_neither_reads_nor_finds_a_hidden_name_in_a_caption(captioned):
    Person.update(hidden=True).where(Person.id == make_person("Rosa Marsh").id).execute()
    assert found("caption:marsh") == [1]
    with history.as_nobody():
        history.act_as(history.Actor(sees_hidden=False))
        assert captions.shown(Photo.get()).startswith("… at the")
        assert (found("caption:marsh"), found("caption:cafe")) == ([], [1])


def test_forgetting_takes_the_name_out_of_captions(library, captioned):
    rosa, may, other = make_person("Rosa Marsh"), make_person("May"), make_photo()
    make_face(1, ASTRONAUT_BOX, person=may, verdict="confirmed")
    captions.edit(other.id, "Rosa Marsh, wrongly")
    captions.edit(other.id, "ROSA MARSH in May")
    captions.edit(1, "May with Rosa Marsh")
    for person in (rosa, may):
        forgetting.forget(person.id)
    assert [photo.caption for photo in Photo.select().order_by(Photo.id)] == ["… with …", "… in May"]
    assert not any(b"marsh" in path.read_bytes().lower() for path in library.root.glob("*.*") if path.is_file())


@pytest.fixture
def dated(library):
    for text in ROUGH:
        typed_dates.apply(Photo.id == make_photo().id, text)
    return list(Photo.select().order_by(Photo.id))


def test_rough_dates_are_shown_as_typed_and_sorted_by_their_likeliest_year(dated):
    oldest_first = [when(photo) for photo in photos.timeline()][::-1]
    assert oldest_first == ["after 1945", "c. 1950", "1948–1952", "1950s", "1955", "before 1960"]
    assert [timeline.heading(year) for year in ("1950", "1954", "1955")] == ["Around 1950", "1950s", "1955"]
    assert typed_dates.parse("the fifties") == typed_dates.parse("1950s")


@pytest.mark.parametrize(
    ("query", "texts"),
    [
        ("1950", ["c. 1950"]),
        ("1954", []),
        ("the 1950s", ["c. 1950", "1950s", "1955"]),
        ("1948-1952", ["c. 1950", "1948-1952"]),
        ("c. 1950", ["c. 1950", "1948-1952", "1955"]),
        ("before 1960", ["c. 1950", "1950s", "1948-1952", "before 1960", "1955"]),
        ("after 1945", ["c. 1950", "1950s", "1948-1952", "after 1945", "1955"]),
        ("not the 1950s", ["1948-1952", "before 1960", "after 1945"]),
    ],
)
def test_a_rough_date_is_found_by_a_period_that_holds_it(dated, query, texts):
    assert [ROUGH[number - 1] for number in found(query)] == texts


def test_ages_and_births_allow_for_the_whole_range(dated):
    ann = make_person("Ann")
    ann.born = "1951-06-01"
    ann.save()
    for photo in dated:
        make_face(photo, person=ann, verdict="confirmed")
    assert [births.age_in(ann, photo) for photo in dated] == ["0–4", "0–8", "0–1", None, None, "3–4"]
    assert (found("Ann aged 7"), births.confirmed_before_birth(ann)) == ([2], 0)
    settings.put("redated", 0)
    typed_dates.apply(Photo.id == 1, "1950")
    assert (births.confirmed_before_birth(ann), settings.get("redated")) == (1, 1)


@pytest.mark.parametrize("text", ["1952-1948", "c. 2090", "before 1826", "1955s"])
def test_an_impossible_rough_date_is_refused(text):
    with pytest.raises(UserError):
        typed_dates.parse(text)


def test_a_shift_leaves_rough_dates_alone(dated):
    dating.shift(True, dating.Shift.parse("+1 year"))
    assert [when(Photo.get_by_id(number)) for number in (2, 6)] == ["1950s", "1956"]
