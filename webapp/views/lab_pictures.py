"""The pictures on the Lab's pages."""

import math

from flask import Blueprint, Response, abort, current_app, request

from facecore.arrays import Pixels
from facecore.work import finish
from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.catalog import photos, rendering, visible
from webapp.library.lab import contenders, drawing, groups, models
from webapp.library.lab import photo as one_photo
from webapp.library.lab import window as window_stages
from webapp.library.lab.contenders import Contender
from webapp.library.lab.memory import Experiment
from webapp.views.access import requires
from webapp.views.common import as_id, as_number, library
from webapp.views.lab import grouping_choice

blueprint = Blueprint("lab_pictures", __name__, url_prefix="/lab")

FACE_HEIGHT = 144  # pixels; windows are tiny, and browsers enlarge them poorly


def _png(pixels: Pixels, height: int | None = None) -> Response:
    return Response(drawing.png(pixels, height), mimetype="image/png")


@blueprint.errorhandler(photos.OfflineError)
@blueprint.errorhandler(UnreadablePhoto)
def offline(error: Exception) -> Response:
    """A drive may be unplugged between a page and its pictures."""
    response = current_app.send_static_file("offline.svg")
    response.headers["Cache-Control"] = "no-store"
    return response


def _contender(family: str, key: str) -> Contender:
    return contenders.pick(contenders.available(library(), family), key)


@blueprint.get("/photos/<int:photo_id>/mask.png")
@requires("annotator")
def mask(photo_id: int) -> Response:
    return _png(one_photo.mask(visible.photo(photo_id)))


@blueprint.get("/photos/<int:photo_id>/<key>/<any(colour, eigenface, combined, components):name>.png")
@requires("annotator")
def photo_map(photo_id: int, key: str, name: str) -> Response:
    photo, threshold = visible.photo(photo_id), request.args.get("threshold", type=as_number)
    return _png(one_photo.map_picture(library(), photo, _contender("faceness", key), name, threshold))


@blueprint.get("/photos/<int:photo_id>/cut.jpg")
@requires("annotator")
def cut(photo_id: int) -> Response:
    photo = visible.photo(photo_id)
    x, y, width, height = (request.args.get(name, math.inf, type=as_number) for name in "xywh")
    if min(width, height) < 1 or max(abs(x), abs(y), width, height) > 2 * max(photo.width, photo.height):
        abort(404, "That box is not in the photo.")
    picture = photos.open_original(photo).picture
    return Response(rendering.face_crop(picture, (x, y, width, height)), mimetype="image/jpeg")


@blueprint.get("/faceness/<key>/eigenfaces/<int:number>.png")
@requires("annotator")
def eigenface(key: str, number: int) -> Response:
    detector = models.faceness_of(library(), _contender("faceness", key))
    if number > len(detector.fit.basis.eigenfaces):
        abort(404, "The model has fewer eigenfaces.")
    return _png(models.eigenface(detector, number), FACE_HEIGHT)


@blueprint.get("/faceness/<key>/faces/<int:face_id>.png")
@requires("annotator")
def rebuilt(key: str, face_id: int) -> Response:
    detector, count = models.faceness_of(library(), _contender("faceness", key)), request.args.get("n", type=as_id)
    return _png(models.rebuilt(detector, visible.face(face_id), count), FACE_HEIGHT)


@blueprint.get("/faceness/<key>/<any(colour, fit):model>/<any(face, other, table, smooth):name>.png")
@requires("annotator")
def table(key: str, model: str, name: str) -> Response:
    return _png(models.table(models.faceness_of(library(), _contender("faceness", key)), model, name))


@blueprint.get("/window/<key>/mask.png")
@requires("annotator")
def window_mask(key: str) -> Response:
    return _png(models.window_mask(models.window_of(library(), _contender("window", key))))


@blueprint.get("/window/<key>/<any(plain, corrected):stage>/<int:face_id>.png")
@requires("annotator")
def window(key: str, stage: str, face_id: int) -> Response:
    detector = models.window_of(library(), _contender("window", key))
    return _png(models.window(detector, visible.face(face_id), correct=stage == "corrected"), FACE_HEIGHT)


@blueprint.get("/window/<key>/photos/<int:photo_id>/levels/<int:index>.png")
@requires("annotator")
def level(key: str, photo_id: int, index: int) -> Response:
    levels = window_stages.stages(library(), visible.photo(photo_id), _contender("window", key)).levels
    if index >= len(levels):
        abort(404, "The pyramid has fewer levels.")
    return _png(window_stages.level_picture(levels[index]))


@blueprint.get("/window/<key>/hardest/<int:index>.png")
@requires("annotator")
def hardest(key: str, index: int) -> Response:
    windows = models.window_of(library(), _contender("window", key)).hardest
    if index >= len(windows):
        abort(404, "The model kept fewer non-faces.")
    return _png(windows[index], FACE_HEIGHT)


def _attempt(method: str) -> groups.Attempt:
    sample = finish(groups.sample(Experiment(library()), *grouping_choice()))
    if not sample:
        abort(404, "The library has fewer than two groups.")
    return groups.attempt(sample, method)


@blueprint.get(f"/grouping/<any({', '.join(groups.METHODS)}):method>/matrix.png")
@requires("annotator")
def matrix(method: str) -> Response:
    return _png(_attempt(method).matrix())


@blueprint.get(f"/grouping/<any({', '.join(groups.METHODS)}):method>/centres/<int:number>.png")
@requires("annotator")
def centre(method: str, number: int) -> Response:
    attempt = _attempt(method)
    if number not in attempt.labels.tolist():
        abort(404, "There are fewer groups.")
    return _png(attempt.centre(number), FACE_HEIGHT)
