"""Merges, absorbed groups, hidden photos and names, in the orders that once confused them."""

import pytest

from tests.builders import make_face, make_photo
from tests.crowd import add_faces, crowd, group, group_of
from webapp.library import search
from webapp.library.catalog import people, photos
from webapp.library.core import history
from webapp.library.identities import details, forgetting, merging, naming
from webapp.library.identities.naming import Who
from webapp.models import Entry, Face, Person


def found_by(query):
    return {photo.id for photo in photos.timeline(search.condition(query))}


def photos_of(faces):
    return {Face.get_by_id(face).photo_id for face in faces}


def test_undoing_a_merge_gives_back_the_faces_that_came_since(library):
    ann, bob = crowd(library, 6, 8)
    first, second = (naming.name_group(group_of(*ids), Who(name=name)) for ids, name in ((ann, "Ann"), (bob, "Bob")))
    merging.merge([first.id], into=second.id)
    ann, bob = ann + add_faces(0, 4), bob + add_faces(1, 4)
    group(library)
    assert group_of(*ann, *bob) == second.id
    for travel, expected in ((history.undo, first.id), (history.redo, second.id)):
        travel()
        group(library)
        assert (group_of(*ann), group_of(*bob)) == (expected, second.id)


def test_a_hidden_face_follows_its_absorbed_group(library):
    (ann,) = crowd(library, 10)
    fragment = Person.create(name=None).id
    Face.update(guess=fragment).where(Face.id.in_(ann[:3])).execute()
    photos.set_hidden(photos_of(ann[:1]), True)
    ann += add_faces(0, 8)
    group(library)
    photos.set_hidden(photos_of(ann[:1]), False)
    naming.name_group(group_of(ann[0]), Who(name="Ann"))
    ann += add_faces(0, 8)
    group(library)
    assert found_by("Ann") == found_by(f"person:{fragment}") == photos_of(ann)


def test_an_absorbed_group_is_itself_again_when_undo_gives_it_a_face(library):
    (ann,) = crowd(library, 10)
    fragment = Person.create(name=None).id
    Face.update(guess=fragment).where(Face.id.in_(ann[:3])).execute()
    naming.name_faces(ann[:1], Who(name="Cy"))
    people.absorb([fragment], group_of(ann[5]))
    assert people.successor(fragment) == fragment, "it still has faces"
    Face.update(guess=group_of(ann[5])).where(Face.guess == fragment).execute()
    people.absorb([fragment], group_of(ann[5]))
    assert people.successor(fragment) == group_of(ann[5])
    history.undo()
    assert people.successor(fragment) == fragment == group_of(ann[0])


def test_someone_without_faces_shadows_nobody(library):
    (lee,) = crowd(library, 4)
    naming.name_group(group_of(*lee), Who(name="Ann Lee"))
    naming.name_faces([face := make_face(make_photo()).id], Who(name="Ann"))
    naming.remove_faces([face])
    assert found_by("Ann") == photos_of(lee)


def test_someone_whose_photos_are_all_hidden_still_has_their_name(library, client):
    ann, other = crowd(library, 4, 3)
    person = naming.name_group(group_of(*ann), Who(name="Ann"))
    photos.set_hidden(photos_of(ann), True)
    asked = client.post(f"/people/{group_of(*other)}/name", data={"name": "ann"})
    assert f'name="person" value="{person.id}"' in asked.text
    assert Person.select().where(Person.name_key == "ann").count() == 1


@pytest.mark.parametrize("way_back", ["undo", "rename", "empty"])
def test_forgetting_finds_the_name_on_a_group_that_had_it_by_mistake(library, way_back):
    right, wrong = crowd(library, 4, 3)
    mistaken = naming.name_group(group_of(*wrong), Who(name="Wilhelmina"))
    details.set_cover(mistaken.id, wrong[0])
    if way_back == "undo":
        history.undo(), history.undo()
    elif way_back == "rename":
        naming.name_group(mistaken.id, Who(name="Bob"))
    else:
        naming.remove_faces(wrong)
    forgetting.forget(naming.name_group(group_of(*right), Who(name="Wilhelmina")).id)
    assert b"ilhelmina" not in b"".join(path.read_bytes() for path in library.root.glob("library.sqlite*"))
    assert way_back != "rename" or found_by("Bob") == photos_of(wrong)


def test_forgetting_spares_a_namesake(library):
    one, other = crowd(library, 4, 3)
    naming.name_group(group_of(*one), Who(name="Ann"))
    forgetting.forget(naming.name_group(group_of(*other), Who(name="Ann", namesake=True)).id)
    assert found_by("Ann") == photos_of(one)
    assert [entry.label for entry in Entry.select().order_by(Entry.id)] == ["Named 4 faces Ann", "Forgot a person"]
