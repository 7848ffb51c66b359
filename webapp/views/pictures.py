"""Pictures, served by id. Each address carries a key to its content, so browsers keep them."""

from collections.abc import Callable

from flask import Blueprint, Response, current_app

from webapp.formats.images import UnreadablePhoto
from webapp.library import previews
from webapp.library.photos import OfflineError
from webapp.models import Face, Person, Photo
from webapp.views.common import fetch, fetch_photo, library

blueprint = Blueprint("pictures", __name__)

VIEW_SIDES = {"screen": previews.SCREEN_SIDE, "full": 16_000}  # browsers refuse larger images


# These are spelled out because a page makes hundreds of them, and url_for would be most of its time.
@blueprint.app_template_global()
def thumbnail_url(photo: Photo) -> str:
    return photo_url(photo, "thumbnail")


@blueprint.app_template_global()
def photo_url(photo: Photo, size: str = "screen") -> str:
    return f"/photos/{photo.id}/{size}.jpg?v={previews.photo_key(photo)}"


@blueprint.app_template_global()
def crop_url(face: Face) -> str:
    return f"/faces/{face.id}.jpg?v={previews.box_key(face.box)}{'f' if face.flagged else ''}"


@blueprint.app_template_global()
def cover_url(person: Person) -> str:
    return f"/people/{person.id}/cover.jpg?v={person.cover_id or 0}-{person.revision}"


def _jpeg(make: Callable[[], bytes], instead: Callable[[], Response] | None = None) -> Response:
    try:
        return Response(
            make(), mimetype="image/jpeg", headers={"Cache-Control": "private, max-age=31536000, immutable"}
        )
    except (OfflineError, UnreadablePhoto):
        response = instead() if instead else current_app.send_static_file("offline.svg")
        response.headers["Cache-Control"] = "no-store"
        return response


@blueprint.get("/photos/<int:photo_id>/thumbnail.jpg")
def thumbnail(photo_id: int) -> Response:
    return _jpeg(lambda: previews.thumbnail(library(), fetch_photo(photo_id)))


@blueprint.get("/photos/<int:photo_id>/<any(screen, full):size>.jpg")
def view(photo_id: int, size: str) -> Response:
    return _jpeg(lambda: previews.view(fetch_photo(photo_id), VIEW_SIDES[size]), instead=lambda: thumbnail(photo_id))


@blueprint.get("/faces/<int:face_id>.jpg")
def crop(face_id: int) -> Response:
    face = fetch(Face, face_id)
    face.photo = fetch_photo(face.photo_id)
    return _jpeg(lambda: previews.crop(library(), face))


@blueprint.get("/people/<int:person_id>/cover.jpg")
def cover(person_id: int) -> Response:
    face = previews.cover_face(fetch(Person, person_id))
    return crop(face.id) if face else current_app.send_static_file("offline.svg")
