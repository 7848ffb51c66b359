import re
from html import unescape

import pytest

from tests.crowd import add_faces, crowd, group, group_of
from webapp.library.identities import naming
from webapp.library.identities.naming import Who
from webapp.models import Face, Person
from webapp.views import people as views

PAGES = ["/people", "/people?kind=hidden", "/people/who", "/people/who?skip=9", "/people/same", "/people/alone"]


@pytest.mark.parametrize("url", [*PAGES, "/people/complete?q=a&face=1&group=1"])
def test_an_empty_library_has_every_page(client, url):
    assert client.get(url).status_code == 200


def test_a_name_stays_text_on_every_page(library, client):
    ann, _ = crowd(library, 4, 3)
    person = naming.name_group(group_of(*ann), Who(name='<i>"Ann')).id
    own = [f"/people/{person}{tab}" for tab in ("", "/faces", "/best", "/split")]
    for url in ["/people", "/people/complete?q=<i>", f"/faces/{ann[0]}/similar", *own]:
        text = client.get(url).text
        assert "&lt;i&gt;" in text
        assert "<i>" not in text


def test_a_name_in_use_asks_before_it_merges(library, client):
    ann, other = crowd(library, 4, 3)
    naming.name_group(group_of(*ann), Who(name="Ann"))
    url = f"/people/{group_of(*other)}/name"
    offer = client.post(url, data={"name": "ann"}).text
    assert "Merge with Ann" in offer
    assert "Another Ann" in offer
    assert Person.get_by_id(group_of(*other)).name is None
    client.post(url, data={"name": "Ann", "namesake": ["", "1"]})
    assert Person.select().where(Person.name == "Ann").count() == 2


def test_a_merged_persons_address_leads_on_and_a_forgotten_ones_does_not(library, client):
    ann, other = crowd(library, 4, 3)
    kept, gone = group_of(*ann), group_of(*other)
    client.post("/people/merge", data={"person": f"{kept},{gone}"})
    assert client.get(f"/people/{gone}/faces").location == f"/people/{kept}/faces"
    client.post(f"/people/{kept}/forget")
    assert client.get(f"/people/{kept}").status_code == client.get(f"/people/{gone}").status_code == 404


def test_a_long_list_comes_in_parts(library, client, monkeypatch):
    monkeypatch.setattr(views, "PER_PAGE", 4)
    (ann,) = crowd(library, 10)
    text, seen = client.get(f"/people/{group_of(*ann)}/faces").text, []
    while True:
        seen.append(re.findall(r'id="face-(\d+)"', text))
        if not (more := re.search(r'hx-get="([^"]*start=[^"]*)"', text)):
            break
        text = client.get(unescape(more[1]), headers={"HX-Request-Type": "partial"}).text
    assert [len(part) for part in seen] == [4, 4, 2]
    assert sorted(int(face) for part in seen for face in part) == ann


def test_a_persons_page_says_who_they_appear_with_and_when(library, client):
    ann = add_faces(0, 2, taken_at="2011-01-01 00:00:00") + add_faces(0, 3, taken_at="2014-01-01 00:00:00")
    group(library)
    naming.name_group(group_of(*ann), Who(name="Ann"))
    naming.name_faces(add_faces(1, 1, photo=Face.get_by_id(ann[0]).photo), Who(name="Bob"))
    text = client.get(f"/people/{group_of(*ann)}").text
    assert "2014: 3 photos" in text
    links = [unescape(link) for link in re.findall(r'href="(/search\?q=[^"]+)"', text)]
    assert [client.get(link).text.count('class="photo-tile"') for link in links] == [1, 2, 3]


@pytest.mark.parametrize(
    ("url", "fields"),
    [
        ("/faces/name", {"face": "1", "name": " "}),
        ("/faces/name", {"face": "99", "name": "Ann"}),
        ("/people/1/name", {"name": "x" * 201}),
        ("/people/1/cover", {"face": "99"}),
        ("/people/merge", {"person": "1,1"}),
        ("/people/different", {"person": "1"}),
        ("/people/offers", {"offer": "1,2,3"}),
    ],
)
def test_bad_input_is_refused(library, client, url, fields):
    crowd(library, 3)
    assert client.post(url, data=fields).status_code == 422
    assert not Face.select().where(Face.person.is_null(False)).exists()
