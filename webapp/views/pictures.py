"""Pictures, served by id. Each address carries a key to its content, so browsers keep them."""

from collections.abc import Callable

from flask import Blueprint, Response, current_app, request, url_for

from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.catalog import people, previews, rendering, visible
from webapp.library.catalog.photos import OfflineError
from webapp.models import Face, Person, Photo
from webapp.views.common import as_number, library

blueprint = Blueprint("pictures", __name__)

VIEW_SIDES = {"screen": previews.SCREEN_SIDE, "full": 16_000}  # browsers refuse larger images
KEPT_FOR_GOOD = {"Cache-Control": "private, max-age=31536000, immutable"}


@blueprint.app_template_global()
def thumbnail_url(photo: Photo) -> str:
    return url_for("pictures.thumbnail", photo_id=photo.id, v=previews.photo_key(photo))


@blueprint.app_template_global()
def photo_url(photo: Photo, size: str = "screen", moment: float | None = None) -> str:
    return url_for("pictures.view", photo_id=photo.id, size=size, t=moment, v=previews.photo_key(photo))


@blueprint.app_template_global()
def crop_url(face: Face) -> str:
    return url_for("pictures.crop", face_id=face.id, v=previews.box_key(face.box) + "f" * face.flagged)


@blueprint.app_template_global()
def cover_url(person: Person) -> str:
    return url_for("pictures.cover", person_id=person.id, v=f"{person.cover_id or 0}-{person.revision}")


def _jpeg(make: Callable[[], bytes], instead: Callable[[], Response] | None = None) -> Response:
    try:
        return Response(make(), mimetype="image/jpeg", headers=KEPT_FOR_GOOD)
    except (OfflineError, UnreadablePhoto):
        response = instead() if instead else current_app.send_static_file("offline.svg")
        response.headers["Cache-Control"] = "no-store"
        return response


@blueprint.get("/photos/<int:photo_id>/thumbnail.jpg")
def thumbnail(photo_id: int) -> Response:
    return _jpeg(lambda: previews.thumbnail(library(), visible.photo(photo_id)))


@blueprint.get("/photos/<int:photo_id>/<any(screen, full):size>.jpg")
def view(photo_id: int, size: str) -> Response:
    photo, moment = visible.photo(photo_id), request.args.get("t", type=as_number)
    return _jpeg(lambda: previews.view(photo, VIEW_SIDES[size], moment), instead=lambda: thumbnail(photo_id))


@blueprint.get("/faces/<int:face_id>.jpg")
def crop(face_id: int) -> Response:
    return _jpeg(lambda: previews.crop(library(), visible.face(face_id)))


@blueprint.get("/faces/<int:face_id>/close-up.jpg")
def close_up(face_id: int) -> Response:
    face = visible.face(face_id)
    return _jpeg(lambda: rendering.close_up(previews.picture_of(face.photo, face.moment), face.box))


@blueprint.get("/people/<int:person_id>/cover.jpg")
def cover(person_id: int) -> Response:
    face = people.cover_face(people.current(person_id))
    return crop(face.id) if face else current_app.send_static_file("offline.svg")
