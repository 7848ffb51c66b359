"""Asking a relative: making and revoking links, and the only pages that such a link reaches."""

from urllib.parse import urlsplit

from flask import Blueprint, Response, redirect, render_template, request, url_for
from werkzeug.wrappers import Response as BaseResponse

from webapp.errors import UserError
from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.annotating import asking
from webapp.library.catalog import previews
from webapp.library.catalog.photos import OfflineError
from webapp.views.access import ANYONE, account, requires
from webapp.views.common import as_id, done, fetch, ids, library
from webapp.views.local_access import is_loopback
from webapp.views.photo_lists import selection, selection_fields

blueprint = Blueprint("asking", __name__)

LARGEST_ANSWER = 8000  # bytes


@blueprint.get("/ask")
@requires("annotator")
def index() -> str:
    """The faces are a `face` list, one of each `person`, those of a selection of photos, or the unnamed groups'."""
    if ids("face"):
        faces = asking.among(ids("face"))
    else:
        faces = asking.in_photos(selection()) if selection_fields() else asking.of_groups(ids("person"))
    return render_template(
        "asking/index.html",
        faces=faces,
        with_hidden=asking.showing_hidden_people(faces),
        most=asking.MOST_FACES,
        lifetimes=asking.LIFETIMES,
        invitations=list(asking.in_force()),
        is_local=is_loopback(urlsplit(request.host_url).hostname),
    )


@blueprint.post("/ask")
def invite() -> str:
    if (maker := account()) is None:
        raise UserError("This library is not shared, so nobody else could open a link. Print the key instead.")
    relative, days = request.form.get("relative", ""), request.form.get("days", 30, type=as_id)
    secret = asking.invite(maker, relative, ids("face"), days)
    link = url_for(".resume", secret=secret, _external=True)
    return render_template("asking/_made.html", link=link, relative=relative, invitations=list(asking.in_force()))


@blueprint.post("/ask/<int:invitation_id>/revoke")
def revoke(invitation_id: int) -> Response:
    fetch(asking.Invitation, invitation_id).delete_instance()
    return done("The link no longer works. Its answers are kept.")


@blueprint.get("/who/<secret>")
@requires(ANYONE)
def resume(secret: str) -> BaseResponse:
    return redirect(url_for(".question", secret=secret, number=asking.opened(secret).reached + 1))


@blueprint.get("/who/<secret>/<int:number>")
@requires(ANYONE)
def question(secret: str, number: int) -> str:
    invitation = asking.opened(secret)
    numbers = list(asking.questions(invitation))
    earlier, left = [one for one in numbers if one < number], [one for one in numbers if one >= number]
    face = asking.face_of(invitation, left[0]) if left else None
    return render_template("asking/question.html", secret=secret, face=face, earlier=earlier, left=left)


@blueprint.post("/who/<secret>/<int:number>")
@requires(ANYONE)
def answer(secret: str, number: int) -> BaseResponse:
    request.max_content_length = LARGEST_ANSWER
    asking.answer(secret, number, "" if "unknown" in request.form else request.form.get("name", ""))
    return redirect(url_for(".question", secret=secret, number=number + 1), 303)


@blueprint.get("/who/<secret>/<int:number>.jpg")
@requires(ANYONE)
def picture(secret: str, number: int) -> Response:
    """Drawn afresh from the pixels, so it has no metadata."""
    face = asking.face_of(asking.opened(secret), number)
    try:
        jpeg = previews.view(face.photo, previews.SCREEN_SIDE, face.moment)
    except (OfflineError, UnreadablePhoto):
        # A video's thumbnail is another frame. The reason is not passed on, since it may name a file.
        if face.moment is not None or not previews.thumbnail_path(library(), face.photo).exists():
            return Response(status=404)
        jpeg = previews.thumbnail(library(), face.photo)
    return Response(jpeg, mimetype="image/jpeg")
