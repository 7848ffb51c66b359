"""The Data set page, with its report, proposal sets, scheme and attributes, and the page of one face's landmarks."""

from contextlib import suppress

from flask import Blueprint, Response, redirect, render_template, request, url_for
from werkzeug.wrappers import Response as BaseResponse

from facecore.schemes import THREE
from facecore.work import finish
from webapp.errors import UserError
from webapp.library.annotating import landmarks, marking
from webapp.library.catalog import previews, rendering, visible
from webapp.library.datasets import attributes, proposals, report, schemes
from webapp.library.learning import landmarks as learning
from webapp.views.access import requires
from webapp.views.common import as_number, done, ids, library
from webapp.views.editor import check_frame

blueprint = requires("annotator")(Blueprint("datasets", __name__))

FEW_ROWS, MOST_ROWS = 10, 1_000_000


def _field(name: str) -> str:
    return request.form.get(name, "")


@blueprint.get("/dataset")
def index() -> str:
    scheme = schemes.current()
    return render_template(
        "datasets/index.html",
        sets={one: proposals.size_in_words(one) for one in proposals.listing()},
        schemes=schemes.by_name().values(),
        scheme=scheme,
        only_three=scheme == THREE,
        placed=learning.placed(scheme).count(),
        version=learning.version_for(scheme),
        options=attributes.options(),
    )


@blueprint.get("/dataset/report", endpoint="report")
def show_report() -> str:
    most = MOST_ROWS if "all" in request.args else FEW_ROWS
    return render_template("datasets/_report.html", tables=report.tables(), most=most)


@blueprint.post("/dataset/sets/threshold")
def set_threshold() -> Response:
    threshold = request.form.get("threshold", type=as_number)
    if threshold is None:
        raise UserError("The threshold must be a number, such as 0.5.")
    proposals.set_threshold(proposals.named(_field("name")), threshold)
    return done()


@blueprint.post("/dataset/sets/remove")
@requires("admin")
def remove_set() -> Response:
    proposals.remove(proposals.named(_field("name")))
    return done()


@blueprint.post("/dataset/schemes/use")
@requires("admin")
def use_scheme() -> Response:
    schemes.use(schemes.named(_field("name")))
    return done()


@blueprint.post("/dataset/schemes")
@requires("admin")
def define_scheme() -> Response:
    schemes.define(_field("name"), _field("points").split(","))
    return done()


@blueprint.post("/dataset/landmarks/train")
@requires("admin")
def train_landmarks() -> Response:
    return done(finish(learning.train(library())).in_words())


@blueprint.post("/dataset/attributes")
@requires("admin")
def define_attribute() -> Response:
    attributes.define(_field("name"), _field("choices").split(","))
    return done()


@blueprint.post("/dataset/attributes/remove")
@requires("admin")
def remove_attribute() -> Response:
    attributes.remove(attributes.named(_field("name")))
    return done()


@blueprint.post("/faces/attributes")
def assign() -> Response:
    """`set` is "name=value", or "name=" to clear it."""
    attributes.assign(ids("face"), *attributes.parse(_field("set")))
    return done()


@blueprint.get("/faces/<int:face_id>/landmarks")
def face_landmarks(face_id: int) -> str:
    face, scheme = visible.face(face_id), schemes.current()
    if face.live and not face.points:
        with suppress(UserError):  # the photo is offline, and the page says so
            marking.propose_points(library(), face.photo)
        face = visible.face(face_id)
    return render_template(
        "landmarks/face.html",
        face=face,
        scheme=scheme,
        only_three=scheme == THREE,
        shown=landmarks.shown(library(), face, scheme),
        region=rendering.close_up_region(face.box),
        frame_key=previews.photo_key(face.photo),
        options=attributes.options(),
        previous=landmarks.next_face(face, scheme, backwards=True),
        following=landmarks.next_face(face, scheme),
        placed=learning.placed(scheme).count(),
        version=learning.version_for(scheme),
    )


@blueprint.get("/faces/landmarks")
def first_without_landmarks() -> BaseResponse | str:
    scheme = schemes.current()
    if face := landmarks.next_face(None, scheme):
        return redirect(url_for(".face_landmarks", face_id=face.id))
    return render_template("landmarks/finished.html", scheme=scheme)


@blueprint.post("/faces/<int:face_id>/landmarks")
def place_landmarks(face_id: int) -> Response:
    face = visible.face(face_id)
    check_frame(face.photo)
    scheme = schemes.named(name) if (name := request.form.get("scheme")) else schemes.current()
    landmarks.place(face, scheme, request.form.get("landmarks", "").split(","))
    return done(refresh=False)
