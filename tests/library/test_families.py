"""Birth dates, corrections that teach, confirming guesses, the summary of a scan, and the cached index."""

from datetime import date, datetime

import numpy as np
import pytest

from tests.crowd import add_faces, asked, crowd, group, group_of, look
from webapp.database import db
from webapp.errors import UserError
from webapp.library.catalog import additions, births, people
from webapp.library.core import history
from webapp.library.core.store import open_library
from webapp.library.engines import methods
from webapp.library.identities import details, forgetting, grouping, index, merging, naming, questions, ranking
from webapp.library.identities.naming import Who
from webapp.library.scanning import scan
from webapp.library.search import condition
from webapp.models import Face, Person, Photo


def taken(year, month=6, day=15, precision="day"):
    return {"taken_at": datetime(year, month, day), "date_precision": precision, "date_source": "user"}


def named(faces, name="Ann", seen=()):
    return naming.name_group(group_of(*faces), Who(name=name), seen=seen)


def found(query):
    return set(Face.select(Face.id).join(Photo).where(condition(query)).scalars())


def test_nobody_is_guessed_asked_about_or_suggested_before_their_birth(library):
    later, early = add_faces(0, 20, **taken(2010)), add_faces(0, 1, **taken(1990))
    vague, undated = add_faces(0, 1, **taken(2000, 1, 1, "year")), add_faces(0, 1, taken_at=None)
    group(library)
    ann = named(later, seen=later)
    details.set_born(ann.id, "2000-11-05")
    assert group_of(*early) is None
    history.undo()
    assert group_of(*early) == ann.id
    history.redo()
    another = add_faces(0, 1, **taken(2000, 11, 4))
    group(library)
    assert group_of(*later, *vague, *undated) == ann.id
    assert ann.id not in (group_of(*early), group_of(*another))
    assert asked() is None
    assert not ranking.completions("", early)


def test_a_guess_is_withdrawn_when_its_photo_turns_out_to_be_older_than_the_person(library):
    faces = add_faces(0, 12, **taken(2010))
    group(library)
    ann = named(faces, seen=faces[:2])
    details.set_born(ann.id, "2000")
    Photo.update(**taken(1980)).where(Photo.id.in_([Face[one].photo_id for one in (faces[0], faces[-1])])).execute()
    group(library)
    assert (group_of(faces[0]), group_of(faces[-1])) == (ann.id, None)
    assert births.confirmed_before_birth(Person[ann.id]) == 1


@pytest.mark.parametrize("mistake", ["birth", "photos"])
def test_guesses_that_a_wrong_date_moved_come_back(library, mistake):
    later, early = add_faces(0, 10, **taken(2010)), add_faces(0, 4, **taken(1990))
    group(library)
    ann = named(later, seen=later)
    prints = Photo.id.in_([Face[one].photo_id for one in early])
    details.set_born(ann.id, "2003" if mistake == "birth" else "1983")
    Photo.update(**taken(1990 if mistake == "birth" else 1890)).where(prints).execute()
    group(library)
    assert group_of(*early) != ann.id
    details.set_born(ann.id, "1983")
    Photo.update(**taken(1990)).where(prints).execute()
    group(library)
    assert group_of(*early) == ann.id


def test_a_corrected_birth_date_takes_guesses_back_from_a_sibling(library):
    ann, bea = (add_faces(0.85 * look(0) + 0.53 * look(number), 10, **taken(2010)) for number in (1, 2))
    early = add_faces(0.85 * look(0) + 0.53 * look(1), 3, **taken(1990))
    ann, bea = naming.name_faces(ann, Who(name="Ann")), naming.name_faces(bea, Who(name="Bea"))
    details.set_born(ann.id, "2003")
    group(library)
    Face.update(guess=bea).where(Face.id.in_(early)).execute()
    details.set_born(ann.id, "1983")
    group(library)
    assert group_of(*early) == ann.id


def test_a_merge_keeps_the_birth_date(library):
    ann, other = (named(faces, name) for faces, name in zip(crowd(library, 5, 3), "AB", strict=True))
    details.set_born(other.id, "1983-06")
    assert merging.merge([other.id], into=ann.id).born == "1983-06"


@pytest.mark.parametrize(
    ("born", "photo", "age"),
    [
        ("2000-06-16", taken(2004), "3"),
        ("2000-06-15", taken(2004), "4"),
        ("2000", taken(2004), "3–4"),
        ("2000-02", taken(2004, 1, 1, "year"), "3–4"),
        ("2003-11-01", taken(2004), "7 months"),
        ("2004-06-15", taken(2004), "newborn"),
        ("2004", taken(2004), "0"),
        ("2004-06-16", taken(2004), None),
        ("2000", {"taken_at": None}, None),
    ],
)
def test_a_search_by_age_finds_the_ages_that_are_shown(library, born, photo, age):
    faces = add_faces(0, 1, **photo)
    ann = naming.name_faces(faces, Who(name="Ann"))
    details.set_born(ann.id, born)
    assert births.age_in(Person[ann.id], Face[faces[0]].photo) == age
    years = set() if age is None else set(map(int, age.split("–"))) if age[-1].isdigit() else {0}
    assert {number for number in range(7) if found(f"Ann age:{number}")} == years
    assert bool(found("age:0..9")) == bool(years) != bool(found("Ann not age:0..9"))


def test_an_age_belongs_to_the_name_beside_it(library):
    ann = add_faces(0, 1, **taken(2004))
    bob = add_faces(1, 1, photo=Face[ann[0]].photo)
    details.set_born(naming.name_faces(ann, Who(name="Ann")).id, "2000-01")
    naming.name_faces(bob, Who(name="Bob"))
    with pytest.raises(UserError, match="birth date"):
        found("Bob age:4")
    details.set_born(group_of(*bob), "1970")
    assert found("Ann age:3..5") and not found("Bob age:3..5")


def test_moving_a_few_faces_of_a_sibling_brings_the_rest(library):
    ann, bea = (add_faces(0.75 * look(0) + 0.66 * look(number), 25) for number in (1, 2))
    group(library)
    Face.update(guess=group_of(*ann)).execute()
    named(ann, seen=ann[:3])
    sister = naming.name_faces(bea[:3], Who(name="Bea"))
    group(library)
    assert group_of(*bea) == sister.id != group_of(*ann)
    assert Face[bea[-1]].person is None


def test_turning_down_a_few_faces_of_a_sibling_takes_the_rest_out_too(library):
    ann, bea = (add_faces(0.75 * look(0) + 0.66 * look(number), 25) for number in (1, 2))
    group(library)
    Face.update(guess=group_of(*ann)).execute()
    person = named(ann, seen=ann[:3])
    naming.remove_faces(bea[:3])
    group(library)
    assert group_of(*ann) == person.id and group_of(*bea) not in (None, person.id)


@pytest.mark.parametrize("follow", [False, True])
def test_a_split_moves_other_faces_only_if_asked_to(library, follow):
    ann, bob = crowd(library, 10, 10)
    person = merging.merge([group_of(*ann), group_of(*bob)])
    Face.update(person=None, guess=person).execute()
    new = merging.split_off(person.id, bob[:2], staying=ann[:2] if follow else None)
    group(library)
    assert (group_of(*ann), Person[new.id].face_count) == (person.id, 10 if follow else 2)


def test_a_split_at_a_date_leaves_earlier_and_undated_faces(library):
    early = add_faces(0, 3, **taken(1999)) + add_faces(0, 1, taken_at=None)
    late = add_faces(0, 4, **taken(2000, 1, 1))
    group(library)
    ann = named(early + late, seen=late[:1])
    new = merging.split_at(ann.id, date(2000, 1, 1))
    assert (group_of(*early), group_of(*late)) == (ann.id, new.id)
    assert [Face[one].person_id for one in late] == [new.id, None, None, None]
    with pytest.raises(UserError, match="that late"):
        merging.split_at(ann.id, date(2000, 1, 1))


def test_a_scan_is_summed_up_and_its_guesses_come_first(library):
    ann, bob = crowd(library, 9, 6)
    ann_id, bob_id = named(ann, seen=ann[:6]).id, named(bob, "Bob", seen=bob).id
    additions.note_end_of_scan()
    Photo.update(added_at=datetime(2020, 1, 5)).execute()
    new, odd, strangers = add_faces(1, 3), add_faces(7, 1), add_faces(5, 2)
    group(library)
    Face.update(guess=bob_id).where(Face.id == odd[0]).execute()
    for _ in range(2):
        additions.note_end_of_scan()
    assert additions.latest().lines() == ["Added 6 photos with 6 faces.", "Found Bob (4).", "1 new group to name."]
    assert found("added:today") == {*new, *odd, *strangers} and found("added:2020-01") == {*ann, *bob}
    offers = asked("guesses").offers
    assert [next(iter(offer)) for offer in offers.values()] == [bob_id] * 4 + [ann_id] * 3
    assert [face for face, offer in offers.items() if max(offer.values()) < questions.SURE] == odd
    assert (questions.guesses_waiting(), questions.next_question({"guesses": 1})) == (7, None)


def test_a_cached_index_catches_up_and_goes_when_someone_is_forgotten(library, monkeypatch):
    monkeypatch.setattr(index, "CACHED_FROM", 1)
    ann, bob = crowd(library, 20, 20)
    index.save_if_behind()
    naming.name_faces(ann[:3], Who(group_of(*bob)))
    with index.vector_index() as before, monkeypatch.context() as patch:
        patch.setattr(index.VectorIndex, "build", None)
        open_library(library.root)
        with index.vector_index() as after:
            assert after is not before and (after.groups == before.groups).all()
            assert np.array_equal(after.pairs(), before.pairs())
    (cached,) = library.cache.glob("index*")
    cached.write_bytes(cached.read_bytes()[:-9000])
    open_library(library.root)
    assert len(ranking.similar_faces(Face[ann[0]], 5)) == 5
    forgetting.forget(group_of(*bob))
    assert not cached.exists()


def test_a_few_new_faces_in_a_large_library_meet_only_their_neighbourhood(library, monkeypatch):
    monkeypatch.setattr(grouping, "LARGE_LIBRARY", 10)
    monkeypatch.setattr(grouping, "SMALL_SHARE", 0.1)
    *everyone, (lone,) = crowd(library, *[4] * 30, 1)
    new, second = add_faces(3, 1), add_faces(30, 1)
    assert len(grouping._snapshot().face_ids) < 60
    group(library)
    assert group_of(*everyone[3], *new) and group_of(lone, *second)


def test_a_large_library_is_left_with_its_index_cached_even_by_a_scan_that_finds_nothing(library, monkeypatch):
    monkeypatch.setattr(index, "CACHED_FROM", 1)
    methods.apply(library)
    crowd(library, 5)
    list(scan.catch_up(library))
    monkeypatch.setattr(index.VectorIndex, "build", None)
    open_library(library.root)
    with index.vector_index() as cached:
        assert len(cached.face_ids) == 5


def test_a_faint_likeness_is_asked_about_among_family_but_not_among_strangers(library):
    (ann,) = crowd(library, 60)
    unrelated = look(1) - look(0) * (look(0) @ look(1)) / (look(0) @ look(0))
    person, (baby,) = named(ann), add_faces(0.18 * look(0) + unrelated, 1, noise=0)
    group(library)
    assert 0 < asked().offers[baby][person.id] < 0.5
    for stranger in range(10, 70):
        add_faces(stranger, 1)
    group(library)
    assert baby not in getattr(asked(), "offers", {})


def test_two_groups_are_compared_in_order_of_time(library):
    later = [face for year in (2012, 2008, 2010) for face in add_faces(0, 1, **taken(year))]
    earlier = add_faces(1, 2, **taken(1990))
    group(library)
    sides = ranking.sides_to_compare(group_of(*later), group_of(*earlier))
    assert [[face.photo.taken_at.year for face in faces] for _, faces in sides] == [[1990, 1990], [2008, 2010, 2012]]


def test_the_cover_is_no_guess_once_a_few_faces_are_confirmed(library):
    (ann,) = crowd(library, 12)
    assert people.cover_face(named(ann, seen=ann[-3:])).id in ann[-3:]


def test_forgetting_a_person_forgets_their_birth_date(library):
    ann = named(*crowd(library, 3))
    details.set_born(ann.id, "1983-06-04")
    forgetting.forget(ann.id)
    assert "1983-06-04" not in "".join(db.connection().iterdump())
