"""The grid of people, each person's own pages, and putting names to faces."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import wraps
from typing import Generic, TypeVar
from urllib.parse import urlencode

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from webapp.errors import BirthDatesDifferError, UserError
from webapp.formats.group_captions import doubted
from webapp.library.catalog import births, people, suggestions, visible
from webapp.library.identities import details, forgetting, grouping, merging, naming, ranking
from webapp.library.search import condition, term_for
from webapp.library.search.periods import first_and_last_day
from webapp.models import Face, Person
from webapp.views.access import requires
from webapp.views.common import as_id, done, ids, wants_fragment
from webapp.views.history import stretch_of_history
from webapp.views.photo_lists import photo_page, tiles

blueprint = Blueprint("people", __name__)
blueprint.add_app_template_global(births.age_in)
blueprint.add_app_template_global(births.age_label)
blueprint.add_app_template_global(suggestions.of_groups, "suggestions_of_groups")
blueprint.add_app_template_global(suggestions.own_source)
blueprint.add_app_template_filter(births.born_in_words)

Item = TypeVar("Item")
PER_PAGE = 96
LISTS = {
    "named": people.named,
    "unnamed": people.unnamed,
    "hidden": people.hidden,
    "background": people.in_the_background,
}
COMPANIONS = 8
YEARS_SHOWN = 24  # in a strip of faces


@dataclass(frozen=True)
class Stretch(Generic[Item]):
    """A part of a long list."""

    items: list[Item]
    total: int
    next_url: str | None


def stretch(total: int, take: Callable[[int, int], list[Item]], kind: str = "") -> Stretch[Item]:
    """The items from the request's `start`; `take` gets where to start and end."""
    start = min(request.args.get("start", 0, type=as_id), total) if wants_fragment() else 0
    end = start + PER_PAGE
    rest = f"{request.path}?{urlencode({**request.args, 'kind': kind, 'start': end})}" if end < total else None
    return Stretch(take(start, end), total, rest)


def _listing(kind: str) -> Stretch[tuple[Person, int]]:
    """Each person with the number of their photos."""
    query = LISTS[kind]()
    query = people.arranged(query, request.args.get("order", ""), request.args.get("name", ""))

    def take(start: int, end: int) -> list[tuple[Person, int]]:
        found = list(query.offset(start).limit(end - start))
        counts = people.photo_counts(person.id for person in found)
        return [(person, counts.get(person.id, 0)) for person in found]

    return stretch(query.count(), take, kind=kind)


@blueprint.get("/people")
def index() -> str:
    kind = request.args.get("kind")
    if kind not in (None, *LISTS):
        abort(404)
    if "start" in request.args and kind and wants_fragment():
        return render_template("people/_cards.html", listing=_listing(kind))
    listings = {name: _listing(name) for name in ([kind] if kind else ["named", "unnamed"])}
    counts = {"hidden": people.hidden().count(), "background": people.in_the_background().count()}
    return render_template("people/index.html", listings=listings, kind=kind, **counts)


def of_person(view: Callable[[Person], ResponseReturnValue]) -> Callable[[int], ResponseReturnValue]:
    """Hand a page its person. The address of someone who was merged leads to who they are now."""

    @wraps(view)
    def page(person_id: int) -> ResponseReturnValue:
        person = people.current(person_id)
        return view(person) if person.id == person_id else redirect(url_for(str(request.endpoint), person_id=person.id))

    return page


def _profile(person: Person) -> dict[str, object]:
    companions, years = ranking.companions(person.id, COMPANIONS), people.photos_by_year(person)
    early = person.born and any(year and year <= int(person.born[:4]) for year in years)
    return {
        "person": person,
        "term": term_for(person),
        "photo_count": sum(years.values()),
        "video_count": people.video_count(person),
        "years": {year: count for year, count in years.items() if year},
        "companions": [(other, shared, term_for(other)) for other, shared in companions],
        "too_early": births.confirmed_before_birth(person) if early else 0,
    }


def _faces(face_ids: list[int], kind: str) -> Stretch[Face]:
    return stretch(len(face_ids), lambda start, end: visible.faces_by_id(face_ids[start:end]), kind=kind)


@blueprint.get("/people/<int:person_id>/faces")
@of_person
def faces(person: Person) -> str:
    grouping.hold([person.id])
    guessed, confirmed = ranking.guessed_and_confirmed(person.id)
    if wants_fragment():
        wanted = (guessed, "guessed") if request.args.get("kind") == "guessed" else (confirmed, "confirmed")
        return render_template("people/_faces.html", faces=_faces(*wanted), person=person)
    sections = {"guessed": _faces(guessed, "guessed"), "confirmed": _faces(confirmed, "confirmed")}
    return render_template("people/faces.html", **sections, **_profile(person))


@blueprint.get("/people/<int:person_id>")
@of_person
def photos(person: Person) -> str:
    has_strip = person.born and not wants_fragment()
    growing_up = births.through_the_years(person, YEARS_SHOWN, by_age=True) if has_strip else []
    return _photos(person, term_for(person), growing_up=growing_up)


@blueprint.get("/people/<int:person_id>/best")
@of_person
def best(person: Person) -> str:
    return _photos(person, f"best of {term_for(person)}")


def _photos(person: Person, query: str, **more: object) -> str:
    page = photo_page(condition(query), search=query)
    if wants_fragment():
        return tiles(page)
    return render_template("people/photos.html", page=page, **more, **_profile(person))


@blueprint.get("/people/<int:person_id>/history")
@requires("annotator")
@of_person
def history(person: Person) -> str:
    entries = stretch_of_history(person=person)
    if wants_fragment():
        return render_template("history/_entries.html", person=person, **entries)
    return render_template("people/history.html", **entries, **_profile(person))


@blueprint.get("/people/<int:person_id>/split")
@requires("annotator")
@of_person
def proposed_split(person: Person) -> str:
    grouping.hold([person.id])
    drawn, years = ranking.map_of(person.id), people.photos_by_year(person)
    return render_template(
        "people/split.html",
        person=person,
        drawn=drawn,
        faces={face.id: face for face in visible.faces_by_id(drawn[0] if drawn else [])},
        years={year: count for year, count in years.items() if year},
        by_year=births.through_the_years(person, YEARS_SHOWN, by_age=False),
    )


@blueprint.post("/people/<int:person_id>/split")
def split(person_id: int) -> Response:
    staying = sorted(set(ids("seen")) - set(ids("face"))) if request.form.get("follow") else None
    return done(go=url_for(".faces", person_id=merging.split_off(person_id, ids("face"), staying, ids("seen")).id))


def given_period(text: str) -> tuple[date, date]:
    """The first and last day of a year, month or day as somebody typed it."""
    try:
        return first_and_last_day(text[:100])
    except ValueError as error:
        raise UserError(str(error)) from error


def given_birth(text: str | None) -> str:
    return births.stored_form(*given_period(text.strip())) if text and text.strip() else ""


@blueprint.errorhandler(BirthDatesDifferError)
def ask_which_birth(error: BirthDatesDifferError) -> str:
    return render_template("people/_which_birth.html", names_by_date=error.names_by_date)


@blueprint.post("/people/<int:person_id>/other-names")
def set_other_names(person_id: int) -> Response:
    details.set_other_names(person_id, filter(str.strip, request.form.get("names", "").split(";")))
    return done()


@blueprint.post("/people/<int:person_id>/born")
def set_born(person_id: int) -> Response:
    details.set_born(person_id, given_birth(request.form.get("born")) or None)
    return done()


@blueprint.post("/people/<int:person_id>/split-at")
def split_at_date(person_id: int) -> Response:
    day, earlier = given_period(request.form.get("since", ""))[0], request.form.get("leaving") == "earlier"
    new = merging.split_at(person_id, day, ids("seen"), earlier=earlier)
    return done(go=url_for(".faces", person_id=new.id))


def who_was_given() -> naming.Who:
    picked, name = ids("person"), request.form.get("tagged_name") or request.form.get("name", "")
    return naming.Who(picked[0] if picked else None, name, any(request.form.getlist("namesake")))


@blueprint.post("/people/<int:person_id>/name")
def name(person_id: int) -> ResponseReturnValue:
    group, who = people.as_shown(person_id), who_was_given()
    if (mention := doubted(who.name)).doubtful and not who.person_id and who.name != group.name:
        shown = [face for face in ids("seen") if face not in ids("face")]
        naming.suggest(shown[:1] or [face.id for face in ranking.faces_to_name_by(group.id)[:1]], mention.name)
    elif (bearers := who.bearers()) and group not in bearers:
        return render_template("people/_name_in_use.html", bearers=bearers)
    else:
        naming.name_group(group.id, who, ids("seen"), ids("face"), given_birth(request.form.get("born")))
    return done()


@blueprint.post("/people/<int:person_id>/unname")
def remove_name(person_id: int) -> Response:
    details.remove_name(person_id)
    return done()


@blueprint.post("/people/<int:person_id>/cover")
def set_cover(person_id: int) -> Response:
    details.set_cover(person_id, next(iter(ids("face")), 0))
    return done()


@blueprint.post("/people/<int:person_id>/forget")
@requires("admin")
def forget(person_id: int) -> Response:
    forgetting.forget(person_id, request.args.get("revision", type=as_id))
    return done("Forgotten for good.", go=url_for(".index"))


@blueprint.post("/people/<any(hide, show):action>")
def set_hidden(action: str) -> Response:
    details.set_hidden(ids("person"), action == "hide", seen=sorted(set(ids("seen")) - set(ids("face"))))
    return done()


@blueprint.post("/people/merge")
def merge() -> Response:
    merging.merge(
        ids("person"), next(iter(ids("into")), None), ids("seen"), ids("face"), given_birth(request.form.get("born"))
    )
    return done()


@blueprint.get("/people/complete")
def complete() -> str:
    typed, group = request.args.get("q", "").strip(), request.args.get("group", type=as_id)
    mention = doubted(typed)
    found = ranking.completions(mention.name, ids("face"), group)
    return render_template("people/_completions.html", completions=found, typed=mention, merging=group is not None)


@blueprint.post("/faces/name")
def name_faces() -> Response:
    faces, who = ids("face"), who_was_given()
    if (mention := doubted(who.name)).doubtful and not who.person_id:
        naming.suggest(faces, mention.name)
    elif len(faces) == 1 and "moving" not in request.args:
        naming.introduce(faces[0], who)
    else:
        naming.name_faces(faces, who)
    return done()


@blueprint.post("/faces/remove")
def remove_faces() -> Response:
    naming.remove_faces(ids("face"), next(iter(ids("person")), None))
    return done()


@blueprint.get("/people/alone")
def alone() -> str:
    query = people.lone_faces()
    faces = stretch(query.count(), lambda start, end: list(query.offset(start).limit(end - start)))
    return render_template("people/_faces.html" if wants_fragment() else "people/alone.html", faces=faces)


@blueprint.get("/faces/<int:face_id>/similar")
def similar(face_id: int) -> str:
    face = visible.face(face_id)
    found = ranking.similar_faces(face, PER_PAGE)
    groups = people.by_id(other.group_id for other in [face, *found] if other.group_id)
    return render_template("people/similar.html", face=face, found=found, groups=groups)
