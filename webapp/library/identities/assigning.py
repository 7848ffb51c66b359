"""The steps that decisions about who is who are made of."""

from collections.abc import Iterable, Sequence

from webapp.database import db, listed
from webapp.errors import UserError
from webapp.library.catalog import objections, visible
from webapp.library.catalog.people import cover_face
from webapp.library.core.changes import Changes
from webapp.models import Different, Face, NotPerson, Person, Suggestion


def among(face_ids: Iterable[int]) -> object:
    return Face.id.in_(listed(face_ids))


def ids_where(*where: object) -> list[int]:
    return [row[0] for row in db.execute(Face.select(Face.id).where(*where))]


def members(face_ids: Iterable[int], person_id: int) -> list[int]:
    """Those of the faces that are still in the group."""
    return ids_where(among(face_ids), Face.group + 0 == person_id)  # + 0: look up the faces, not the whole group


def existing(face_ids: Iterable[int]) -> list[int]:
    if found := visible.face_ids(face_ids):
        return found
    raise UserError("Select at least one face.")


def place(made: Changes, face_ids: Sequence[int], person_id: int) -> None:
    """Decide that these faces are this person. Naming a face confirms that it is one."""
    made.delete(NotPerson, NotPerson.face.in_(listed(face_ids)) & (NotPerson.person == person_id))
    made.update(Face, among(face_ids), person=person_id, verdict="confirmed", flagged=False, forgotten=False)
    made.update(Face, among(face_ids), guess=None)
    made.update(Suggestion, Suggestion.face.in_(listed(face_ids)) & (Suggestion.person + 0 == person_id), answered=True)


def place_alone(made: Changes, face_ids: Sequence[int], person_id: int) -> None:
    """`place`, and have grouping look again at the same guess on any face that is in view together with them."""
    place(made, face_ids, person_id)
    in_same_photos = Face.photo.in_(Face.select(Face.photo).where(among(face_ids)))
    rivals = in_same_photos & (Face.guess + 0 == person_id) & objections.beside(person_id, confirmed=True)
    made.update(Face, rivals & Face.person.is_null(), guess=None, grouped=False)


def refuse(made: Changes, face_ids: Sequence[int], person_id: int) -> None:
    """Decide that these faces are not this person. The next grouping looks for another place for them."""
    unsaid = ids_where(among(face_ids), ~objections.refused(person_id))
    made.insert_many(NotPerson, [{"face": face_id, "person": person_id} for face_id in unsaid])
    inside = ids_where(among(face_ids), Face.group + 0 == person_id)
    made.update(Face, among(inside), person=None)
    made.update(Face, among(inside), guess=None, grouped=False)


def anchor(made: Changes, person: Person, seen: Iterable[int] = ()) -> None:
    """Confirm the faces that the user saw, or at least the cover: by them the group outlasts a change of model."""
    faces = members(seen, person.id)
    if not faces and not Face.select().where(Face.person == person).exists() and (cover := cover_face(person)):
        faces = [cover.id]
    place(made, faces, person.id)


def anchor_by_one(made: Changes, person: Person, seen: Iterable[int]) -> None:
    """`anchor`, for a decision that says little about single faces: one is enough."""
    if not Face.select().where(Face.person == person).exists():
        anchor(made, person, members(seen, person.id)[:1])


def set_apart(made: Changes, one: int, other: int, sure: bool = True) -> None:
    first, second = sorted((one, other))
    made.delete(Different, (Different.first == first) & (Different.second == second))
    made.insert(Different, first=first, second=second, sure=sure)
