import pytest

from tests.builders import make_face, make_person, make_photo
from tests.crowd import add_faces, asked, crowd, group, group_of
from webapp.library.catalog import objections
from webapp.library.catalog.people import cover_face
from webapp.library.identities import merging, naming, ranking
from webapp.library.identities.naming import Who
from webapp.models import Embedding, Face, NotPerson, Person


def test_refusals_births_and_company_speak_against_a_name(library):
    ann, photo = make_person("Ann"), make_photo()
    Person.update(born="2000").execute()
    make_face(photo, person=ann)
    free, refused, early, beside = (
        make_face(one).id for one in (make_photo(), make_photo(), make_photo(taken_at="1999-12-31 12:00:00"), photo)
    )
    NotPerson.create(face=refused, person=ann)
    against = objections.among((face, ann.id) for face in (free, refused, early, beside))
    assert against == {(refused, ann.id), (early, ann.id), (beside, ann.id)}
    assert set(Face.select(Face.id).where(objections.ruled_out(ann.id)).scalars()) == {refused, early}


@pytest.mark.parametrize(("span", "offered"), [([4, 8], False), ([6, 8], True)])
def test_in_a_video_nobody_is_offered_for_a_face_that_is_on_screen_beside_them(library, span, offered):
    (ann,) = crowd(library, 12)
    own, lookalike = add_faces(0, 2, photo=make_photo(duration=10))
    for face, spans in ((own, [[0, 1], [3, 5]]), (lookalike, [span])):
        Face.update(spans=spans, moment=spans[0][0], grouped=True).where(Face.id == face).execute()
    naming.name_faces([own], Who(naming.name_group(group_of(*ann), Who(name="Ann")).id))
    assert bool(ranking.completions("", [lookalike])) == offered
    assert bool(asked()) == offered


def test_a_split_that_takes_the_only_confirmed_face_outlasts_new_embeddings(library):
    ann, bea = crowd(library, 5, 5)
    Face.update(guess=group_of(*ann)).execute()
    person = naming.name_group(group_of(*ann), Who(name="Ann"))
    leaving, staying = (ann, bea) if cover_face(person).id in ann else (bea, ann)
    new = merging.split_off(person.id, leaving)
    rows = list(Embedding.select(Embedding.face, Embedding.model, Embedding.quality, Embedding.vector).dicts())
    Embedding.delete().execute()
    Face.update(guess=None).execute()
    Embedding.insert_many(rows).execute()
    group(library)
    assert (group_of(*staying), group_of(*leaving)) == (person.id, new.id)
