from typing import Annotated

from marshmallow import Schema, fields, validate

from webapp.errors import UserError
from webapp.library import search
from webapp.library.annotating import marking, redetection
from webapp.library.catalog import captions, photos, timeline, visible
from webapp.library.engines import methods
from webapp.views.api import describing, schemas
from webapp.views.api.common import Blueprint, Json, page_of
from webapp.views.api.parameters import Ids, Limit
from webapp.views.common import library

blueprint = Blueprint("photos", __name__, description="Finding photos, and deciding about a whole photo.")
Search = Annotated[str, "A search, such as `Ann and not Bob`."]
Hidden = Annotated[bool, "Take the hidden photos instead."]


class Count(Schema):
    count = fields.Integer()


@blueprint.get("/photos", answer=schemas.page_schema(schemas.Photo, fields.String))
def list_photos(
    q: Search = "",
    hidden: Hidden = False,
    limit: Limit = 100,
    after: Annotated[str, "The `next` of the page before, or the id of a photo."] = "",
) -> Json:
    """List or search photos, newest first"""
    try:
        last = None if not after else timeline.photo_at(after) if "@" in after else visible.photo(int(after))
    except ValueError as error:
        raise UserError("“after” must be the “next” of the page before.") from error
    query = photos.timeline(search.condition(q), last, hidden=hidden)
    return page_of(query.limit(limit + 1), limit, describing.photos_with_faces, timeline.place_of)


@blueprint.get("/photos/count", answer=Count)
def count_photos(q: Search = "", hidden: Hidden = False) -> Json:
    """Count the photos that a search finds"""
    return {"count": photos.timeline(search.condition(q), hidden=hidden).count()}


@blueprint.get("/photos/<int:photo_id>", answer=schemas.Photo)
def get_photo(photo_id: int) -> Json:
    """Get a photo with its faces"""
    return describing.photo(photo_id)


@blueprint.patch("/photos/<int:photo_id>", answer=schemas.DecidedPhoto)
def hide_photo(photo_id: int, hidden: bool) -> Json:
    """Hide a photo, or show it again"""
    photos.set_hidden([visible.photo(photo_id).id], hidden)
    return {"photo": describing.photo(photo_id)}


@blueprint.put("/photos/<int:photo_id>/caption", answer=schemas.DecidedPhoto)
def caption_photo(photo_id: int, caption: Annotated[str | None, "Null goes back to what the files say."]) -> Json:
    """Edit a photo's caption"""
    captions.edit(photo_id, caption)
    return {"photo": describing.photo(photo_id)}


@blueprint.post("/photos/<int:photo_id>/complete", answer=schemas.DecidedPhoto)
def complete_photo(
    photo_id: int,
    faces: Annotated[
        Ids, "The proposed faces that you have seen. If the photo has another, the request is refused."
    ] = (),
) -> Json:
    """Say that every face is marked

    The proposed faces are confirmed, and the doubtful boxes among `faces` rejected unless they were left out.
    """
    marking.complete(visible.photo(photo_id), list(faces))
    return {"photo": describing.photo(photo_id)}


@blueprint.post("/photos/<int:photo_id>/reopen", answer=schemas.DecidedPhoto)
def reopen_photo(photo_id: int) -> Json:
    """Take back that every face is marked"""
    marking.reopen(visible.photo(photo_id))
    return {"photo": describing.photo(photo_id)}


@blueprint.post("/photos/<int:photo_id>/detect", answer=schemas.DecidedPhoto)
def redetect_photo(
    photo_id: int,
    sensitivity: Annotated[str, validate.OneOf(list(redetection.SENSITIVITIES))] = "normal",
    detector: Annotated[str, "By default the library's."] = "",
) -> Json:
    """Look for faces in a photo again

    Only the boxes that nobody has judged are replaced.
    """
    photo = visible.photo(photo_id)
    redetection.redetect(library(), photo, detector or methods.current(library()).detector.name, sensitivity)
    return {"photo": describing.photo(photo_id)}
