"""Review: pages of boxes to confirm or reject."""

from dataclasses import asdict
from typing import Any

from flask import Blueprint, Response, abort, jsonify, render_template, request, url_for

from webapp.library.annotating import review
from webapp.library.annotating.review import CONFIRMED, DECIDED, PAGE_SIZE, WAITING, Filters
from webapp.library.catalog import previews, visible
from webapp.library.datasets import attributes, proposals
from webapp.library.engines.registry import DETECTORS
from webapp.models import Face
from webapp.views.access import requires
from webapp.views.common import as_id, as_number, done, ids, library

blueprint = requires("annotator")(Blueprint("review", __name__))
blueprint.add_app_template_global(review.tiny_left_out)


# For each section of a page, the verdicts that its tiles get if left as they are and if marked. "" is none.
VERDICTS = {
    "doubtful": ("leave_out", "confirm"),
    "proposed": ("confirm", "reject"),
    "confirmed": ("", "reject"),
    "left_out": ("", "confirm"),
    "rejected": ("", "confirm"),
    "same": ("reject", ""),
    "similar": ("", "reject"),
}


def _filters() -> Filters:
    ranges: dict[str, Any] = {
        name: request.args.get(name, type=as_number) for name in ("min_score", "max_score", "min_size", "max_size")
    }
    names: dict[str, Any] = {
        name: request.args.get(name) or None for name in ("detector", "set", "against", "attribute")
    }
    return Filters(
        request.args.get("folder", type=as_id), **names, **ranges, tiny=1 if request.args.get("tiny") else None
    )


@blueprint.app_template_global()
def can_be_seen(face: Face) -> bool:
    crop = previews.crop_path(library(), face.photo, face.box, face.moment)
    return bool(face.photo.availability == "online" or crop.exists())


@blueprint.app_template_global()
def attributes_of(face: Face) -> dict[str, Any]:
    return {"texts": attributes.as_texts(face.attributes), "words": attributes.in_words(face.attributes)}


def _render(template: str, sections: dict[str, list[Face]], **context: Any) -> str:
    filled = [(kind, faces, *VERDICTS[kind]) for kind, faces in sections.items() if faces]
    set_scores = proposals.of_faces(face.id for faces in sections.values() for face in faces)
    return render_template(template, sections=filled, set_scores=set_scores, **context)


@blueprint.get("/review")
def index() -> str:
    state, filters, next_url = request.args.get("state") or None, _filters(), None
    chosen = {name: value for name, value in asdict(filters).items() if value is not None}
    if state in DECIDED:
        after = visible.faces().where(Face.id == request.args.get("after", 0, type=as_id)).get_or_none()
        faces = review.decided_page(state, filters, after)
        sections = {state: faces}
        if len(faces) == PAGE_SIZE:
            next_url = url_for(".index", state=state, after=faces[-1].id, **chosen)
    elif state in (None, *WAITING):
        faces = review.next_page([state] if state else WAITING, filters, skip=ids("skip"))
        doubtful, proposed = [face for face in faces if not face.live], [face for face in faces if face.live]
        sections = {"doubtful": doubtful, "proposed": proposed}
    else:
        abort(404, f"Review has these states: {', '.join(WAITING + DECIDED)}.")
    sets = (filters.set, filters.against) if filters.set else ()
    return _render(
        "review/index.html",
        sections,
        state=state,
        browsing=state in DECIDED,
        next_url=next_url,
        chosen=chosen,
        counts=review.counts(filters),
        most_counted=filters.most_counted,
        folders=review.folder_choices(),
        sources=(*DETECTORS, "drawn", "imported"),
        sets=proposals.listing(),
        compared=[proposals.named(name).name for name in sets if name and name != CONFIRMED],
        options=attributes.options(),
    )


@blueprint.get("/review/offer")
def offer() -> str:
    """What to show once the boxes in `face` have been rejected; empty if nothing looks like them."""
    found = review.lookalikes(library(), ids("face"))
    fields: dict[str, Any] = {kind: ",".join(str(face.id) for face in faces) for kind, faces in vars(found).items()}
    return render_template("review/_offer.html", faces=found.same + found.similar, url=url_for(".alike", **fields))


@blueprint.get("/review/alike")
def alike() -> str:
    """Those of an earlier offer that nobody has judged since."""
    undecided = {kind: visible.faces_by_id(ids(kind), Face.verdict.is_null()) for kind in ("same", "similar")}
    return _render("review/alike.html", {kind: faces[:PAGE_SIZE] for kind, faces in undecided.items()})


@blueprint.post("/review")
def judge() -> Response:
    review.judge(ids("confirm"), ids("reject"), ids("leave_out"))
    return done(refresh=False)


@blueprint.post("/review/attributes")
def set_attribute() -> Response:
    """Answers with what each face's tile should now say."""
    attributes.assign(ids("face"), *attributes.parse(request.form.get("set", "")))
    return jsonify({face.id: attributes_of(face) for face in visible.faces_by_id(ids("face"))})


@blueprint.post("/faces/confirm")
def confirm() -> Response:
    review.confirm(ids("face"))
    return done()


@blueprint.post("/faces/reject")
def reject() -> Response:
    review.reject(ids("face"))
    return done()
