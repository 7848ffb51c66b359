import numpy as np

from tests.builders import make_face, make_photo
from tests.crowd import add_faces, crowd, group, group_of, look
from webapp.database import db
from webapp.library.annotating import review
from webapp.library.catalog import people
from webapp.library.core.store import open_library
from webapp.library.identities import grouping, merging, naming
from webapp.library.identities.naming import Who
from webapp.models import Embedding, Entry, Face, Person


def test_new_faces_join_or_form_groups_and_no_address_changes(library):
    ann, bob, (stranger,) = crowd(library, 6, 4, 1)
    before = group_of(*ann), group_of(*bob)
    assert group_of(stranger) is None
    ann, again, cy = ann + add_faces(0, 8), add_faces(2, 1), add_faces(3, 3)
    group(library)
    assert (group_of(*ann), group_of(*bob)) == before
    assert len({*before, group_of(stranger, *again), group_of(*cy)} - {None}) == 4
    assert not Face.select().where(Face.awaits == "grouping").exists()
    assert not Entry.select().exists()


def test_the_order_of_the_files_does_not_matter(library, tmp_path):
    random = np.random.default_rng(0)
    vectors = np.array([look(number % 8) for number in range(80)]) + 1.25 * random.normal(size=(80, 128))
    results = []
    for name in "ab":
        opened = open_library(tmp_path / name)
        with db.atomic():
            ids = {i: make_face(make_photo(), vector=vectors[i], grouped=False).id for i in random.permutation(80)}
        group(opened)
        results.append([group_of(ids[index]) for index in range(80)])
    assert results[0] == results[1]
    assert len(set(results[0])) > 4


def test_an_absorbed_group_leads_to_the_one_that_took_its_faces(library):
    (ann,) = crowd(library, 10)
    fragment = Person.create(name=None).id
    Face.update(guess=fragment).where(Face.id.in_(ann[:3])).execute()
    add_faces(0, 8)
    group(library)
    assert people.successor(fragment) == group_of(*ann)


def test_a_group_that_someone_is_looking_at_is_mended_only_later(library, monkeypatch):
    (ann,) = crowd(library, 10)
    fragment = Person.create(name=None).id
    Face.update(guess=fragment).where(Face.id.in_(ann[:3])).execute()
    grouping.hold([fragment, group_of(*ann[3:])])
    add_faces(0, 8)
    group(library)
    assert group_of(*ann[:3]) == fragment != group_of(*ann[3:])
    monkeypatch.setattr(grouping, "HELD_FOR", -60)
    add_faces(0, 1)
    group(library)
    assert group_of(*ann)


def test_everyone_in_a_photo_booth_strip_is_recognised(library):
    ann, _ = crowd(library, 12, 12)
    person = naming.name_group(group_of(*ann), Who(name="Ann"), seen=ann)
    strip = add_faces(0, 4, photo=make_photo())
    group(library)
    assert group_of(*strip) == person.id


def test_a_lookalike_on_screen_beside_someone_is_not_guessed_to_be_them(library):
    (ann,) = crowd(library, 12)
    person = naming.name_group(group_of(*ann), Who(name="Ann"), seen=ann)
    herself, beside, later = filmed = add_faces(0, 3, photo=make_photo(duration=20))
    for face, spans in zip(filmed, ([[0, 5]], [[4, 9]], [[10, 12]]), strict=True):
        Face.update(spans=spans).where(Face.id == face).execute()
    naming.name_faces([herself], Who(person.id))
    group(library)
    assert (group_of(beside), group_of(later)) == (None, person.id)


def test_decisions_made_while_it_computes_are_obeyed(library):
    ann, bob = crowd(library, 5, 8)
    named, refused, rejected, moved, *others = add_faces(0, 12)
    work = grouping.group_new_faces(library)
    next(work)
    naming.name_faces([named], Who(name="Cy"))
    naming.remove_faces([refused], group_of(*ann))
    review.reject([rejected])
    Face.update(x=5).where(Face.id == moved).execute()
    merged = merging.merge([group_of(*ann), group_of(*bob)])
    list(work)
    assert group_of(*ann, *bob, *others) == merged.id
    assert Face.get_by_id(named).group.name == "Cy"
    assert group_of(refused, rejected) is None
    assert Face.get_by_id(moved).awaits == "description"


def test_stopped_midway_it_carries_on_later(library, monkeypatch):
    monkeypatch.setattr(grouping, "FACES_PER_COMMIT", 1)
    faces = [add_faces(number, 4) for number in range(3)]
    for _ in grouping.group_new_faces(library):
        if Person.select().exists():
            break
    assert Face.select().where(Face.awaits == "grouping").count() == 8
    group(library)
    assert len({group_of(*ids) for ids in faces} - {None}) == 3


def test_names_and_merges_outlast_new_descriptions(library):
    child, adult = crowd(library, 6, 6)
    person = naming.name_group(merging.merge([group_of(*child), group_of(*adult)]).id, Who(name="Ann"))
    rows = list(Embedding.select(Embedding.face, Embedding.model, Embedding.quality, Embedding.vector).dicts())
    Embedding.delete().execute()
    Face.update(guess=None).execute()
    Embedding.insert_many(rows).execute()
    group(library)
    assert group_of(*child, *adult) == person.id
