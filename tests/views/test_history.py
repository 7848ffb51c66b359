import re
from urllib.parse import unquote

import pytest

from tests.builders import make_face, make_person, make_photo
from webapp.library.accounts import accounts
from webapp.library.annotating import marking, review
from webapp.library.core import history
from webapp.library.identities import details, merging, naming
from webapp.models import Face


def listed(client, address):
    return [int(entry) for entry in re.findall(r'<li id="entry-(\d+)"', client.get(address).text)]


def test_entries_link_what_they_touched_and_are_listed_by_photo_and_by_person(client):
    first, second = make_face(make_photo()), make_face(make_photo())
    ann = naming.name_faces([first.id], naming.Who(name="Ann"))
    other = naming.name_faces([second.id], naming.Who(name="Annie"))
    marking.complete(second.photo, [second.id])
    page = client.get("/history").text
    for link in (f"/photos/{first.photo_id}?face={first.id}", f"/photos/{second.photo_id}", f"/people/{ann.id}/faces"):
        assert f'href="{link}"' in page
    assert listed(client, f"/history/photos/{second.photo_id}") == [3, 2]
    assert listed(client, f"/people/{ann.id}/history") == [1]
    merging.merge([other.id], into=ann.id)
    assert listed(client, f"/people/{ann.id}/history") == [4, 2, 1]


def test_undo_and_redo_say_where_even_among_entries_with_one_label(client):
    photos = [make_photo() for _ in range(2)]
    for photo in photos:
        marking.complete(photo, [])
    places = [client.post(f"/history/{step}").headers["X-Place"] for step in ("undo", "undo", "redo", "undo")]
    assert places == [f"/photos/{photos[place].id}" for place in (1, 0, 0, 0)]


@pytest.mark.parametrize(("role", "status"), [("annotator", 403), ("admin", 204)])
def test_only_an_admin_undoes_the_work_of_someone_else(client, role, status):
    face = make_face(make_photo())
    history.act_as(history.Actor(accounts.create("Ann", "long enough", "admin").id))
    review.reject([face.id])
    accounts.create("Bob", "long enough", role)
    client.post("/sign-in", data={"name": "Bob", "password": "long enough"})
    assert ("undo?entry=1" in client.get("/history").text) == (role == "admin")
    assert client.post("/history/undo?entry=1").status_code == status
    assert Face.get().status == ("proposed" if role == "admin" else "rejected")


def test_a_face_that_is_sent_twice_is_added_once_and_both_answers_name_it(client):
    address = f"/photos/{make_photo().id}/faces"
    answers = [client.post(address, data={"box": "10,10,50,60"}, headers={"X-Request": "same"}) for _ in range(2)]
    assert [answer.headers["X-Face"] for answer in answers] == [str(face.id) for face in Face.select()] * 2


def test_merging_with_a_hidden_person_says_that_they_are_shown_again(client):
    ann, group = make_person("Ann"), make_person()
    for person in (ann, group):
        make_face(make_photo(), guess=person)
    details.set_hidden([ann.id], True)
    answer = client.post(f"/people/{group.id}/name", data={"person": ann.id})
    assert unquote(answer.headers["X-Decision"]) == "Merged an unnamed group into Ann, now no longer hidden"


def test_hiding_a_group_confirms_only_a_face_that_was_seen(client):
    group = make_person()
    _, marked, seen = (make_face(make_photo(), guess=group).id for _ in range(3))
    client.post(f"/people/hide?person={group.id}", data={"seen": [marked, seen], "face": marked})
    assert list(Face.select(Face.id).where(Face.verdict == "confirmed").scalars()) == [seen]
