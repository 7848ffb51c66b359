import pytest

from facecore.work import finish
from tests.builders import make_photo
from tests.crowd import add_faces, asked, crowd, group, group_of, look, resembling
from webapp.errors import BirthDatesDifferError
from webapp.library.annotating import review
from webapp.library.core import history
from webapp.library.identities import audit, details, merging, naming, questions, ranking
from webapp.library.identities.naming import Who
from webapp.models import Face


def pair():
    return set(asked("pairs").groups)


def apart(faces, count):
    """Put the last faces in a group of their own, as if grouping had failed to join them."""
    other = Face.get_by_id(faces[0]).group.create(name=None).id
    Face.update(guess=other).where(Face.id.in_(faces[-count:])).execute()
    return {group_of(faces[0]), other}


@pytest.mark.parametrize("sure", [True, False])
def test_questions_come_largest_first_and_never_twice(library, sure):
    few, many = crowd(library, 5, 16)
    small, large = apart(few, 2), apart(many, 7)
    assert pair() == large
    merging.tell_apart(*large, sure=sure)
    assert pair() == small
    merging.merge(small)
    assert asked() is None
    history.undo()
    assert pair() == small


def test_one_named_face_makes_the_rest_of_its_group_the_first_question(library):
    ann, other = crowd(library, 9, 8)
    apart(other, 4)
    person = naming.name_faces(ann[:1], Who(name="Ann"))
    assert pair() == {person.id, group_of(*ann[1:])}


def test_people_who_share_photos_or_are_hidden_are_not_asked_about(library):
    twins, stranger = crowd(library, 6, 6)
    apart(twins, 3)
    Face.update(photo=Face.get_by_id(twins[0]).photo).where(Face.id == twins[-1]).execute()
    details.set_hidden([apart(stranger, 3).pop()], True)
    assert asked() is None


def test_naming_a_group_brings_up_the_lone_faces_like_it(library):
    (ann,) = crowd(library, 20)
    right, wrong, no_face = (add_faces(0, 1)[0] for _ in range(3))
    Face.update(grouped=True).execute()
    assert asked() is None
    person = naming.name_group(group_of(*ann), Who(name="Ann"))
    review.reject([no_face])
    offered = {(face, one) for face, offer in asked().offers.items() for one in offer}
    assert offered == {(right, person.id), (wrong, person.id)}
    naming.answer_offers(offered, [(right, person.id)])
    group(library)
    assert (group_of(right), group_of(wrong), asked()) == (person.id, None, None)


def test_completion_ignores_case_and_accents_and_puts_the_lookalike_first(library):
    names = ["Zoë Ann", "Anna", "Joanne", "Ольга", "田中"]
    faces = crowd(library, 3, 5, 7, 2, 2)
    for ids, name in zip(faces, names, strict=True):
        naming.name_group(group_of(*ids), Who(name=name))
    like_zoe = add_faces(0, 1)

    def offered(text, face_ids=()):
        return [found.person.name for found in ranking.completions(text, face_ids)]

    assert [offered(text) for text in ("ZOE", "оль", "田", "%")] == [["Zoë Ann"], ["Ольга"], ["田中"], []]
    assert offered("ann") == ["Anna", "Zoë Ann", "Joanne"]
    assert offered("ann", like_zoe)[0] == offered("", like_zoe)[0] == "Zoë Ann"
    naming.remove_faces(like_zoe, group_of(*faces[0]))
    assert "Zoë Ann" not in offered("", like_zoe)
    assert offered("zoë ann", like_zoe) == ["Zoë Ann"]


def test_a_persons_faces_come_least_alike_first(library):
    (ann,) = crowd(library, 8)
    odd = add_faces(resembling(0, 1, 0.7), 1)
    group(library)
    naming.name_faces(ann[:2], Who(group_of(*ann)))
    guessed, confirmed = ranking.guessed_and_confirmed(group_of(*ann))
    assert (guessed[:1], len(guessed), set(confirmed)) == (odd, 7, set(ann[:2]))


def test_similar_faces_leave_out_the_face_itself_and_rejected_boxes(library):
    ann, _ = crowd(library, 5, 5)
    review.reject(ann[1:2])
    assert {face.id for face in ranking.similar_faces(Face.get_by_id(ann[0]), 3)} == set(ann[2:])


def test_the_queue_takes_what_settles_most_and_says_when_little_is_left(library, client):
    ann, large, small = crowd(library, 30, 12, 2)
    apart(ann, 8)
    naming.name_group(group_of(ann[0]), Who(name="Ann"), seen=ann[:22])
    kinds = list(questions.SOURCES)
    assert asked(*kinds).kind == "pairs"
    merging.merge(asked(*kinds).groups, seen=ann)
    assert asked(*kinds).groups == [group_of(*large)]
    assert "good place to stop" not in client.get("/people/questions").text
    naming.name_group(group_of(*large), Who(name="Bea"), seen=large)
    assert asked(*kinds).groups == [group_of(*small)]
    assert "good place to stop" in client.get("/people/questions").text
    assert 'id="who"' not in client.get("/people/questions?who=1").text


def test_a_named_class_photo_raises_no_question_about_a_stranger(library):
    photo = make_photo()
    for number in range(57):
        naming.name_faces(add_faces(number, 1, photo=photo), Who(name=f"Pupil {number}"))
    add_faces(resembling(0, 99, 0.15), 1)
    group(library)
    assert asked() is None


def test_a_few_misfiled_faces_are_no_reason_to_merge_two_names(library):
    ann, bea = crowd(library, 20, 20)
    naming.name_faces(ann + bea[:7], Who(name="Ann"))
    naming.name_faces(bea[7:], Who(name="Bea"))
    finish(audit.check_names())
    assert {doubt.face_id for doubt in asked(*questions.SOURCES).rows} == set(bea[:7])
    assert asked() is None


def test_birth_dates_that_agree_need_no_question_and_no_year_is_too_early(library, client):
    one, other = (group_of(*faces) for faces in crowd(library, 2, 2))
    assert client.post(f"/people/{one}/born", data={"born": "0083"}).status_code == 422
    details.set_born(one, "1983")
    details.set_born(other, "1984-06-04")
    with pytest.raises(BirthDatesDifferError):
        merging.merge([one, other])
    details.set_born(other, "1983-06-04")
    assert merging.merge([one, other]).born == "1983-06-04"


def test_of_two_lookalikes_a_face_is_offered_to_the_one_whose_company_it_keeps(library):
    def together(*looks):
        photo = make_photo()
        return [add_faces(one, 1, photo=photo)[0] for one in looks]

    ann_looks, bea_looks = resembling(0, 1, 0.7), resembling(0, 2, 0.7)
    named = {}
    for names, looks in ((("Ann", "Al"), (ann_looks, 3)), (("Bea", "Bob"), (bea_looks, 4))):
        for name, faces in zip(names, zip(*(together(*looks) for _ in range(8)), strict=True), strict=True):
            named[name] = naming.name_faces(faces, Who(name=name)).id
    for friend, looks, likelier in (("Al", 3, "Ann"), ("Bob", 4, "Bea")):
        face, beside = together(0.3 * (ann_looks + bea_looks) + 0.7 * look(9), looks)
        naming.name_faces([beside], Who(named[friend]))
        Face.update(grouped=True).execute()
        assert next(iter(asked().offers[face])) == named[likelier]


def test_a_program_that_merges_without_a_birth_date_keeps_that_of_who_remains(library, client):
    one, other = (naming.name_faces(faces, Who(name=f"Ann {len(faces)}")).id for faces in crowd(library, 2, 3))
    details.set_born(one, "1983")
    details.set_born(other, "1984")
    assert client.post("/api/v1/people/merge", json={"people": [one, other]}).json["person"]["born"] == "1984"
