"""Putting names to faces: completion, and pages of faces to pick from."""

from flask import Blueprint, Response, render_template, request

from webapp.formats.group_captions import doubted
from webapp.library.catalog import people, visible
from webapp.library.identities import naming, ranking
from webapp.views.common import as_id, done, ids, wants_fragment
from webapp.views.people import PER_PAGE, stretch, who_was_given

blueprint = Blueprint("naming", __name__)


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
