"""One face, close up: its landmarks and attributes."""

from contextlib import suppress

from flask import Blueprint, Response, redirect, render_template, request, url_for
from werkzeug.wrappers import Response as BaseResponse

from facecore.schemes import THREE
from webapp.errors import UserError
from webapp.library.annotating import landmarks, marking
from webapp.library.catalog import previews, rendering, visible
from webapp.library.datasets import attributes, schemes
from webapp.library.learning import landmarks as learning
from webapp.views.access import requires
from webapp.views.common import done, library
from webapp.views.editor import check_frame

blueprint = requires("annotator")(Blueprint("landmarks", __name__))


@blueprint.get("/faces/<int:face_id>/landmarks")
def show(face_id: int) -> str:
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
def first() -> BaseResponse | str:
    scheme = schemes.current()
    if face := landmarks.next_face(None, scheme):
        return redirect(url_for(".show", face_id=face.id))
    return render_template("landmarks/finished.html", scheme=scheme)


@blueprint.post("/faces/<int:face_id>/landmarks")
def place(face_id: int) -> Response:
    face = visible.face(face_id)
    check_frame(face.photo)
    scheme = schemes.named(name) if (name := request.form.get("scheme")) else schemes.current()
    landmarks.place(face, scheme, request.form.get("landmarks", "").split(","))
    return done(refresh=False)
