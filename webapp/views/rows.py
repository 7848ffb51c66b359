"""Group photos: correcting their rows, pasting a caption on them, and the numbered key."""

from flask import Blueprint, Response, render_template, request

from webapp.errors import UserError
from webapp.library.annotating import captioning
from webapp.library.catalog import rows, visible
from webapp.library.core import history
from webapp.library.handover import key as keys
from webapp.library.identities.naming import Who
from webapp.models import Photo
from webapp.views.access import requires
from webapp.views.common import as_id, done, ids
from webapp.views.photo_lists import selection

blueprint = Blueprint("rows", __name__)

MOST_KEYS = 50  # on one page


def _still(photo_id: int) -> Photo:
    if (photo := visible.photo(photo_id)).duration is not None:
        raise UserError("A video has no rows. This works on photos only.")
    return photo


@blueprint.get("/photos/<int:photo_id>/caption")
@requires("annotator")
def caption(photo_id: int) -> str:
    photo = _still(photo_id)
    return render_template("rows/caption.html", photo=photo, text=photo.caption, preview=_preview(photo, ""))


@blueprint.post("/photos/<int:photo_id>/caption/preview")
def preview(photo_id: int) -> str:
    """It changes nothing, but a caption is too long for an address."""
    return _preview(_still(photo_id), request.form.get("caption", ""))


def _preview(photo: Photo, text: str) -> str:
    clock, faceless = history.clock(), request.form.getlist("faceless")
    corrections = captioning.Corrections(ids("gap"), faceless, ids("flipped"), "upside_down" in request.form)
    laid = captioning.preview(photo, text, corrections)
    found = [faces for row in laid.rows if (faces := [place.face for place in row.places if place.face])]
    key = keys.of(photo, found)
    return render_template("rows/_preview.html", photo=photo, laid=laid, key=key, given=corrections, clock=clock)


@blueprint.post("/photos/<int:photo_id>/caption/names")
def save(photo_id: int) -> Response:
    """Each `sure` or `doubtful` is "FACE PERSON NAME", where the person is 0 for a name alone."""

    def given(field: str) -> dict[int, Who]:
        try:
            parts = (value.split(" ", 2) for value in request.form.getlist(field))
            return {as_id(face): Who(as_id(person) or None, name) for face, person, name in parts}
        except ValueError as error:
            raise UserError(f"“{field}” must be a face, a person and a name.") from error

    captioning.save(_still(photo_id), given("sure"), given("doubtful"), request.form.get("count", type=as_id))
    return done("There was nothing new to save.")


@blueprint.post("/faces/<int:face_id>/row/<any(back, forward):way>")
def move(face_id: int, way: str) -> Response:
    rows.move(visible.face(face_id), -1 if way == "back" else 1, request.values.get("count", type=as_id))
    return done()


@blueprint.post("/photos/<int:photo_id>/rows")
def divide(photo_id: int) -> Response:
    rows.divide(_still(photo_id), request.values.get("count", 1, type=as_id))
    return done()


@blueprint.get("/key")
def key() -> str:
    """For the fields of `photo_lists.selection`."""
    chosen = visible.photos().where(selection(), Photo.duration.is_null(), Photo.face_count > 0)
    found = list(chosen.order_by(*keys.OLDEST_FIRST).limit(MOST_KEYS + 1))
    return render_template("key/index.html", keys=list(map(keys.of, found[:MOST_KEYS])), has_more=found[MOST_KEYS:])
