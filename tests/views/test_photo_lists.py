import re
from html import unescape

import pytest

from tests.builders import make_face, make_person, make_photo, photo_on_disk, portrait, snapshot
from webapp.library.catalog import people
from webapp.library.core import history
from webapp.models import Face, Photo, Rendition

PART = {"HX-Request": "true", "HX-Request-Type": "partial"}


@pytest.fixture
def album(library):
    """In the timeline's order, these have the ids 7 to 1."""
    for taken_at, precision in [(None, None)] * 2 + [("1975-01-01", "year"), ("1975-01-09", "day")]:
        make_photo(taken_at=taken_at and f"{taken_at} 00:00:00", date_precision=precision)
    for day in (1, 2, 3):
        make_photo(taken_at=f"2019-06-0{day} 10:00:00")


def ids_in(page):
    return [int(photo_id) for photo_id in re.findall(r'data-photo="(\d+)"', page)]


def following(client, page, direction):
    link = re.search(rf'class="more" hx-get="([^"]*{direction}=[^"]*)"', page)
    rest = link and client.get(unescape(link[1]), headers=PART).text
    pages = following(client, rest, direction) if link else []
    return [page, *pages] if direction == "after" else [*pages, page]


def test_a_list_is_walked_in_both_directions_from_any_month(album, client, monkeypatch):
    monkeypatch.setattr("webapp.views.photo_lists.PHOTOS_PER_STRETCH", 2)
    down = "".join(following(client, client.get("/photos").text, "after"))
    up = "".join(following(client, client.get("/photos?month=undated").text, "before"))
    for page in (down, up):
        assert ids_in(page) == [7, 6, 5, 4, 3, 2, 1]
        assert re.findall('class="long">(.*?)<', page) == ["June 2019", "January 1975", "1975", "Undated"]
    scrubber = re.findall(r'data-month="(.*?)" data-size="(\d+)"', client.get("/photos/months").text)
    assert scrubber == [("2019-06", "3"), ("1975-01", "1"), ("1975", "1"), ("undated", "2")]
    assert [ids_in(client.get(f"/photos?month={month}").text)[0] for month, _ in scrubber] == [7, 4, 3, 2]


@pytest.mark.parametrize(("year", "first", "empty"), [(2019, 7, False), (1990, 4, True), (1900, 3, True)])
def test_a_year_without_photos_says_so_and_shows_the_nearest(album, client, year, first, empty):
    page = client.get(f"/photos?year={year}").text
    assert (ids_in(page)[0], f"no photos from {year}" in page, "No photos yet" in page) == (first, empty, False)


@pytest.mark.parametrize(
    ("fields", "chosen"),
    [
        ({"photos": "1,4-6"}, [1, 4, 5, 6]),
        ({"months": "2019-06,1975", "not_photos": "6", "photos": "1"}, [1, 3, 5, 7]),
        ({"all": "1", "not_months": "2019-06", "photos": "5"}, [1, 2, 3, 4, 5]),
        ({"all": "1", "q": "2019", "newest": "6"}, [5, 6]),
        ({"q": "2019"}, []),
    ],
)
def test_a_selection_is_what_its_rules_say(album, client, fields, chosen):
    client.post("/photos/favourite", data=fields)
    assert sorted(ids_in(client.get("/search?q=is:favourite").text)) == chosen
    client.post("/photos/favourite", data=fields)
    client.post("/photos/hide", data=fields)
    assert [photo.id for photo in Photo.select().where(Photo.hidden | Photo.favourite)] == chosen
    client.post("/photos/show", data={"all": "1", "hidden": "1"})
    assert len(ids_in(client.get("/photos").text)) == 7


def test_a_selection_is_turned_and_turned_back_as_one(library, client, tmp_path):
    for variant in range(2):
        make_face(photo_on_disk(portrait(tmp_path / f"{variant}.jpg", variant)), (0, 0, 60, 80), verdict="confirmed")
    make_photo("offline")
    before = snapshot()
    assert "but%20not%201%20video" in client.post("/photos/turn?quarters=1", data={"all": "1"}).headers["X-Decision"]
    assert [photo.turn for photo in Photo.select()] == [1, 1, 0]
    assert [face.box for face in Face.select().where(Face.verdict == "confirmed")] == [(432, 0, 80, 60)] * 2
    history.undo()
    assert snapshot() == before


def test_people_are_sorted_and_filtered_and_count_photos(library, client):
    for name, count in (("Zoë", 3), ("Bob", 1), ("Ann Lee", 2)):
        person = make_person(name)
        for _ in range(count):
            make_face(photo := make_photo(), person=person)
    make_face(photo, (300, 100, 60, 80), person=person)

    def cards(query):
        return re.findall(
            r'dir="auto">(.*?)</span>\s*<span class="muted small">(.*?)<', client.get(f"/people?{query}").text
        )

    assert cards("order=name") == [("Ann Lee", "2 photos"), ("Bob", "1 photo"), ("Zoë", "3 photos")]
    assert cards("name=ZOE") == cards("")[:1] == [("Zoë", "3 photos")]
    assert len(ids_in(client.get(f"/people/{person.id}").text)) == 2


def test_a_nearly_black_face_is_no_cover_however_many_come_first(library):
    ann = make_person("Ann")
    for level, height in [(12, 300)] * 40 + [(110, 60)]:
        face = make_face(make_photo(), (0, 0, height, height), person=ann)
        Rendition.update(likeness=bytes([level]) * 24**2).where(Rendition.photo == face.photo_id).execute()
    assert people.cover_face(ann) == face
