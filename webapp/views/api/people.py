from typing import Annotated

from webapp.errors import BirthDatesDifferError, NameInUseError
from webapp.library.catalog import people
from webapp.library.identities import details, merging, naming
from webapp.models import OtherName, Person
from webapp.views.api import schemas
from webapp.views.api.common import Blueprint, Json, known_faces, page_of
from webapp.views.api.parameters import After, Id, Ids, Limit, SomeIds
from webapp.views.people import given_birth

blueprint = Blueprint("people", __name__, description="People, and the groups that have no name yet.")


@blueprint.get("/people", answer=schemas.page_schema(schemas.Person))
def list_people(
    limit: Limit = 100,
    after: After = 0,
    name: Annotated[str | None, "Only those with this name, whatever its case."] = None,
    named: Annotated[bool | None, "True for only those with a name, false for only the unnamed groups."] = None,
    hidden: Annotated[bool, "Take the hidden people instead."] = False,
) -> Json:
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


@blueprint.post("/people/<int:person_id>/name", answer=schemas.DecidedPerson)
def name_person(
    person_id: int,
    name: str,
    namesake: Annotated[bool, "Keep them apart from whoever already has this name."] = False,
    confirm: Annotated[Ids, "Faces of theirs that you have checked. By default only the cover is confirmed."] = (),
) -> Json:
    """Name a group, or rename a person

    If someone else has the name, the request is refused: merge the two, or say that this is a namesake.
    """
    person, who = people.as_shown(person_id), naming.Who(name=name, namesake=namesake)
    if (bearers := who.bearers()) and person not in bearers:
        raise NameInUseError(f"The person {bearers[0].id} is already called {bearers[0].name}.")
    return {"person": people.current(naming.name_group(person_id, who, known_faces(confirm)).id)}


@blueprint.post("/people/<int:person_id>/born", answer=schemas.DecidedPerson)
def set_birth_date(
    person_id: int, born: Annotated[str | None, "1983, 1983-06 or 1983-06-04. Null removes it."]
) -> Json:
    """Set a person's birth date

    They are then never guessed in a photo from before it.
    """
    details.set_born(person_id, given_birth(born) or None)
    return {"person": people.current(person_id)}


@blueprint.post("/people/<int:person_id>/other-names", answer=schemas.DecidedPerson)
def set_other_names(
    person_id: int, names: Annotated[list[str], "A maiden name, nicknames or other spellings."]
) -> Json:
    """Replace a person's other names"""
    details.set_other_names(person_id, names)
    return {"person": people.current(person_id)}


@blueprint.post("/people/merge", answer=schemas.DecidedPerson)
def merge_people(
    people: Annotated[SomeIds, "The people and groups that are one person."],
    into: Annotated[Id | None, "Whose name and id to keep. By default the largest that has a name."] = None,
    born: Annotated[str | None, "The birth date that holds if theirs disagree. By default that of who is kept."] = None,
) -> Json:
    """Make one person of several"""
    try:
        return {"person": merging.merge(people, into, born=given_birth(born))}
    except BirthDatesDifferError as error:  # a program cannot be asked
        return {"person": merging.merge(people, into, born=next(iter(error.names_by_date)))}


@blueprint.post("/people/<int:person_id>/split", answer=schemas.DecidedPerson)
def split_person(person_id: int, faces: Annotated[SomeIds, "The faces that make up the new group."]) -> Json:
    """Make a new group of some of a person's faces"""
    return {"person": merging.split_off(person_id, known_faces(faces))}
