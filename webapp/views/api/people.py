from typing import Any

from marshmallow import Schema, ValidationError, fields, validates_schema

from webapp.errors import NameInUseError
from webapp.library.catalog import people
from webapp.library.identities import details, merging, naming
from webapp.models import OtherName, Person
from webapp.views.api import schemas
from webapp.views.api.common import Blueprint, Json, known_faces, page_of
from webapp.views.api.schemas import about
from webapp.views.people import given_birth

blueprint = Blueprint("people", __name__, description="People, and the groups that have no name yet.")


class PersonQuery(schemas.Paging):
    name = fields.String(**about("Only those with this name, whatever its case."))
    named = fields.Boolean(**about("True for only those with a name, false for only the unnamed groups."))
    hidden = fields.Boolean(**about("Take the hidden people instead.", load_default=False))


class Who(Schema):
    """Either a name or a person."""

    name = fields.String(**about("The person who has this name, or a new one if nobody has."))
    person = schemas.an_id(**about("A person's id, in place of a name."))
    namesake = fields.Boolean(**about("Make a new person even if the name is in use."))

    @validates_schema
    def one_of_the_two(self, given: Json, **_: Any) -> None:
        if ("name" in given) == ("person" in given):
            raise ValidationError("Give either a name or a person.")


def who_from(given: Json) -> naming.Who:
    person_id = people.current(given["person"]).id if "person" in given else None
    return naming.Who(person_id, given.get("name", ""), given.get("namesake", False))


class NamingGroup(Schema):
    name = fields.String(required=True)
    namesake = fields.Boolean(**about("Keep them apart from whoever already has this name.", load_default=False))
    confirm = schemas.ids("Faces of theirs that you have checked. By default only the cover is confirmed.")


class Merging(Schema):
    people = schemas.ids("The people and groups that are one person.", at_least=1)
    into = schemas.an_id(**about("Whose name and id to keep. By default the largest that has a name."))
    born = fields.String(**about("The birth date that holds. It is needed if theirs disagree."))


class Splitting(Schema):
    faces = schemas.ids("The faces that make up the new group.", at_least=1)


class OtherNames(Schema):
    names = fields.List(fields.String(), **about("A maiden name, nicknames or other spellings.", required=True))


class Birth(Schema):
    born = fields.String(**about("1983, 1983-06 or 1983-06-04. Null removes it.", required=True, allow_none=True))


@blueprint.get("/people", query=PersonQuery, answer=schemas.page_schema(schemas.Person))
def list_people(limit: int, hidden: bool, after: int = 0, name: str | None = None, named: bool | None = None) -> Json:
    """List people and groups, by rising id"""
    query = Person.select() if name is None else people.bearers(name)
    query = query.where(people.is_listed(), Person.hidden == hidden, Person.id > after)
    query = query if named is None else query.where(Person.name.is_null(not named))
    return page_of(query.order_by(Person.id).limit(limit + 1).prefetch(OtherName), limit)


@blueprint.get("/people/<int:person_id>", answer=schemas.Person)
def get_person(person_id: int) -> Person:
    """Get a person

    The id of someone who was merged leads to who they are now.
    """
    return people.current(person_id)


@blueprint.post("/people/<int:person_id>/name", body=NamingGroup, answer=schemas.DecidedPerson)
def name_person(person_id: int, name: str, namesake: bool, confirm: list[int]) -> Json:
    """Name a group, or rename a person

    If someone else has the name, the request is refused: merge the two, or say that this is a namesake.
    """
    person, who = people.as_shown(person_id), naming.Who(name=name, namesake=namesake)
    if (bearers := who.bearers()) and person not in bearers:
        raise NameInUseError(f"The person {bearers[0].id} is already called {bearers[0].name}.")
    return {"person": people.current(naming.name_group(person_id, who, known_faces(confirm)).id)}


@blueprint.post("/people/<int:person_id>/born", body=Birth, answer=schemas.DecidedPerson)
def set_birth_date(person_id: int, born: str | None) -> Json:
    """Set a person's birth date

    They are then never guessed in a photo from before it.
    """
    details.set_born(person_id, given_birth(born) or None)
    return {"person": people.current(person_id)}


@blueprint.post("/people/<int:person_id>/other-names", body=OtherNames, answer=schemas.DecidedPerson)
def set_other_names(person_id: int, names: list[str]) -> Json:
    """Replace a person's other names"""
    details.set_other_names(person_id, names)
    return {"person": people.current(person_id)}


@blueprint.post("/people/merge", body=Merging, answer=schemas.DecidedPerson)
def merge_people(**given: Any) -> Json:
    """Make one person of several"""
    return {"person": merging.merge(given["people"], given.get("into"), born=given_birth(given.get("born")))}


@blueprint.post("/people/<int:person_id>/split", body=Splitting, answer=schemas.DecidedPerson)
def split_person(person_id: int, faces: list[int]) -> Json:
    """Make a new group of some of a person's faces"""
    return {"person": merging.split_off(person_id, known_faces(faces))}
