from typing import Any

from marshmallow import Schema, fields, validate

from webapp.errors import UserError
from webapp.library import search
from webapp.library.annotating import marking, redetection
from webapp.library.catalog import captions, photos, timeline, visible
from webapp.library.engines import methods
from webapp.views.api import describing, schemas
from webapp.views.api.common import Blueprint, Json, page_of
from webapp.views.api.schemas import about
from webapp.views.common import library

blueprint = Blueprint("photos", __name__, description="Finding photos, and deciding about a whole photo.")


class PhotoFilter(Schema):
    q = fields.String(**about("A search, such as `Ann and not Bob`.", load_default=""))
    hidden = fields.Boolean(**about("Take the hidden photos instead.", load_default=False))


class PhotoQuery(PhotoFilter, schemas.Paging):
    after: Any = fields.String(**about("The `next` of the page before, or the id of a photo."))


class Count(Schema):
    count = fields.Integer()


class Hiding(Schema):
    hidden = fields.Boolean(required=True)


class Captioning(Schema):
    caption = fields.String(**about("Null goes back to what the files say.", required=True, allow_none=True))


class Completing(Schema):
    faces = schemas.ids("The proposed faces that you have seen. If the photo has another, the request is refused.")


class Redetecting(Schema):
    optional = True
    detector = fields.String(**about("By default the library's."))
    sensitivity = fields.String(load_default="normal", validate=validate.OneOf(list(redetection.SENSITIVITIES)))


@blueprint.get("/photos", query=PhotoQuery, answer=schemas.page_schema(schemas.Photo, fields.String))
def list_photos(q: str, hidden: bool, limit: int, after: str = "") -> Json:
    """List or search photos, newest first"""
    try:
        last = None if not after else timeline.photo_at(after) if "@" in after else visible.photo(int(after))
    except ValueError as error:
        raise UserError("“after” must be the “next” of the page before.") from error
    query = photos.timeline(search.condition(q), last, hidden=hidden)
    return page_of(query.limit(limit + 1), limit, describing.photos_with_faces, timeline.place_of)


@blueprint.get("/photos/count", query=PhotoFilter, answer=Count)
def count_photos(q: str, hidden: bool) -> Json:
    """Count the photos that a search finds"""
    return {"count": photos.timeline(search.condition(q), hidden=hidden).count()}


@blueprint.get("/photos/<int:photo_id>", answer=schemas.Photo)
def get_photo(photo_id: int) -> Json:
    """Get a photo with its faces"""
    return describing.photo(photo_id)


@blueprint.patch("/photos/<int:photo_id>", body=Hiding, answer=schemas.DecidedPhoto)
def hide_photo(photo_id: int, hidden: bool) -> Json:
    """Hide a photo, or show it again"""
    photos.set_hidden([visible.photo(photo_id).id], hidden)
    return {"photo": describing.photo(photo_id)}


@blueprint.put("/photos/<int:photo_id>/caption", body=Captioning, answer=schemas.DecidedPhoto)
def caption_photo(photo_id: int, caption: str | None) -> Json:
    """Edit a photo's caption"""
    captions.edit(photo_id, caption)
    return {"photo": describing.photo(photo_id)}


@blueprint.post("/photos/<int:photo_id>/complete", body=Completing, answer=schemas.DecidedPhoto)
def complete_photo(photo_id: int, faces: list[int]) -> Json:
    """Say that every face is marked

    The proposed faces are confirmed, and the doubtful boxes among `faces` rejected unless they were left out.
    """
    marking.complete(visible.photo(photo_id), faces)
    return {"photo": describing.photo(photo_id)}


@blueprint.post("/photos/<int:photo_id>/reopen", answer=schemas.DecidedPhoto)
def reopen_photo(photo_id: int) -> Json:
    """Take back that every face is marked"""
    marking.reopen(visible.photo(photo_id))
    return {"photo": describing.photo(photo_id)}


@blueprint.post("/photos/<int:photo_id>/detect", body=Redetecting, answer=schemas.DecidedPhoto)
def redetect_photo(photo_id: int, sensitivity: str, detector: str = "") -> Json:
    """Look for faces in a photo again

    Only the boxes that nobody has judged are replaced.
    """
    photo = visible.photo(photo_id)
    redetection.redetect(library(), photo, detector or methods.current(library()).detector.name, sensitivity)
    return {"photo": describing.photo(photo_id)}
