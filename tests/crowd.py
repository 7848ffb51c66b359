"""Libraries of made-up people, whose faces are vectors and no pixels."""

import numpy as np

from tests.builders import embedding_length, make_face, make_photo
from webapp.database import db
from webapp.library.identities import grouping, questions
from webapp.models import Face


def look(number):
    return np.random.default_rng([1, number]).normal(size=embedding_length())


def resembling(base, other, cosine):
    """A look with about this cosine to `base`."""
    return cosine * look(base) + np.sqrt(1 - cosine**2) * look(other)


def add_faces(centre, count, photo=None, noise=0.5, **photo_columns):
    """Faces that await grouping, each in a photo of its own unless one is given. Returns their ids."""
    centre = look(centre) if isinstance(centre, int) else centre
    random = np.random.default_rng([2, Face.select().count()])
    with db.atomic():
        vectors = centre + noise * random.normal(size=(count, embedding_length()))
        return [make_face(photo or make_photo(**photo_columns), vector=v, grouped=False).id for v in vectors]


def group(library):
    list(grouping.group_new_faces(library))


def group_of(*face_ids):
    """The one group that these faces are in."""
    (found,) = {Face.get_by_id(face_id).group_id for face_id in face_ids}
    return found


def asked(*kinds):
    """The next question of these kinds; by default, the next "Same person?"."""
    return questions.next_question(dict.fromkeys(kinds or ("pairs", "matches"), 0))


def crowd(library, *sizes):
    """Grouped people of these sizes: each one's face ids."""
    faces = [add_faces(number, size) for number, size in enumerate(sizes)]
    group(library)
    return faces
