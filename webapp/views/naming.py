"""Putting names to faces: "Who is this?", "Same person?", completion, and pages of faces to pick from."""

from flask import Blueprint, Response, render_template, request

from webapp.errors import UserError
from webapp.library.catalog import people, visible
from webapp.library.identities import naming, questions, ranking
from webapp.library.scanning import scan
from webapp.views.access import requires
from webapp.views.common import as_id, done, ids, wants_fragment
from webapp.views.people import PER_PAGE, stretch, who_was_given

blueprint = Blueprint("naming", __name__)


@blueprint.get("/people/who")
@requires("annotator")
def who() -> str:
    waiting = people.unnamed().count()
    skipped = min(request.args.get("skip", 0, type=as_id), waiting)
    group = people.unnamed().offset(skipped).get_or_none()
    likely = ranking.completions("", group=group.id, limit=3) if group else []
    bearers = list(people.bearers(group.suggested_name)) if group and group.suggested_name else []
    return render_template(
        "people/who.html",
        group=group,
        tagged_person=bearers[0] if len(bearers) == 1 else None,
        faces=ranking.faces_to_name_by(group.id) if group else [],
        likely=[completion.person for completion in likely if completion.likely and [completion.person] != bearers],
        waiting=waiting,
        skipped=skipped,
        in_the_background=0 if group else people.in_the_background().count(),
        scanning=scan.has_work(),
    )


@blueprint.get("/people/same")
@requires("annotator")
def same() -> str:
    question = questions.next_question()
    if isinstance(question, questions.Pair):
        pair = people.by_id([question.first, question.second])
        sides = ranking.sides_to_compare(question.first, question.second)
        return render_template(
            "people/same.html", sides=sides, first=pair[question.first], second=pair[question.second]
        )
    suggested = question.suggested if question else {}
    named = people.by_id(suggested.values())
    matches = [(face, named[suggested[face.id]]) for face in visible.faces_by_id(suggested)]
    return render_template("people/same.html", sheet=question, matches=matches, unnamed=people.unnamed().count())


@blueprint.post("/people/<any(different, unsure):answer>")
def tell_apart(answer: str) -> Response:
    if len(pair := ids("person")) != 2:
        raise UserError("Select exactly two people.")
    naming.tell_apart(*pair, sure=answer == "different", seen=ids("seen"))
    return done()


@blueprint.post("/people/suggestions")
def answer_suggestions() -> Response:
    faces, suggested = ids("seen"), ids("suggested")
    if len(faces) != len(suggested):
        raise UserError("Each face needs one suggested person.")
    naming.answer_suggestions(dict(zip(faces, suggested, strict=True)), right=ids("face"))
    return done()


@blueprint.get("/people/complete")
def complete() -> str:
    typed, group = request.args.get("q", "").strip(), request.args.get("group", type=as_id)
    found = ranking.completions(typed, ids("face"), group)
    return render_template("people/_completions.html", completions=found, typed=typed, merging=group is not None)


@blueprint.post("/faces/name")
def name_faces() -> Response:
    if len(faces := ids("face")) == 1 and "moving" not in request.args:
        naming.introduce(faces[0], who_was_given())
    else:
        naming.name_faces(faces, who_was_given())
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
