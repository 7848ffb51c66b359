"""One photo or video: looking at it, and marking its faces."""

from functools import partial
from io import BytesIO
from typing import Any

from flask import Blueprint, Response, redirect, render_template, request, send_file, url_for
from werkzeug.wrappers import Response as BaseResponse

from facecore import alignment
from webapp.errors import ConflictError, NotFoundError, UserError
from webapp.formats.labels import as_box, as_points
from webapp.library import search
from webapp.library.annotating import claims, marking, redetection
from webapp.library.catalog import captions, photos, previews, rows, suggestions, visible
from webapp.library.engines import methods
from webapp.library.sources import folders
from webapp.models import Face, Photo
from webapp.views.access import may, requires
from webapp.views.common import as_id, as_number, done, ids, library

blueprint = Blueprint("editor", __name__)

MOST_PATHS = 20
# What a browser may be able to play as it is. It does not play a file that is declared as QuickTime.
BROWSER_TYPES = {".mp4": "video/mp4", ".m4v": "video/mp4", ".mov": "video/mp4", ".webm": "video/webm"}


@blueprint.get("/photos/<int:photo_id>")
def show(photo_id: int) -> str:
    photo, chosen = visible.photo(photo_id), request.args.get("face", type=as_id)
    query = request.args.get("q", "").strip()
    editing = "edit" in request.args and may("annotator") and photo.duration is None
    if editing and not photo.complete:
        claims.claim([photo.id])
    files = photos.files_of(photo, MOST_PATHS)
    folders.notice_changes(files)
    render = partial(render_template, "editor/photo.html") if photo.duration is None else _player
    faces = rows.faces_in(photo, also=chosen if may("annotator") else None, marking=editing)
    found = rows.in_rows([face for face in faces if face.live]) if photo.duration is None else []
    return render(
        photo=photo,
        frame_key=previews.photo_key(photo),
        faces=[face for row in found for face in row] + [face for face in faces if not (found and face.live)],
        row_titles={row[0].id: rows.title(at, len(found)) for at, row in enumerate(found) if len(found) > 1},
        suggested=suggestions.of_faces(face.id for face in faces) if may("annotator") else {},
        caption=captions.shown(photo),
        files=files,
        neighbours=photos.neighbours(photo, search.condition(query), hidden="hidden" in request.args),
        in_list={"q": query or None, "hidden": request.args.get("hidden")},
        search_text=query,
        editing=editing,
        holder=claims.holder(photo.id),
        detectors=methods.usable(library()) if may("annotator") else [],
        sensitivities=redetection.SENSITIVITIES,
        proportions=[alignment.BOX_WIDTH, alignment.BOX_HEIGHT, alignment.BOX_ABOVE_EYES],
        screen_side=previews.SCREEN_SIDE,
    )


@blueprint.get("/photos/unfinished")
@requires("annotator")
def unfinished() -> BaseResponse | str:
    query = request.args.get("q", "").strip()
    after = visible.photos().where(Photo.id == request.args.get("after", 0, type=as_id)).get_or_none()
    photo = marking.next_unfinished(after, search.condition(query))
    if photo is None:
        return render_template("editor/finished.html", search_text=query)
    return redirect(url_for(".show", photo_id=photo.id, edit=1, q=query or None))


def check_frame(photo: Photo) -> None:
    """Coordinates mean nothing once the picture that the page showed has changed."""
    frame = request.form.get("frame")
    if frame and frame != previews.photo_key(photo):
        raise ConflictError("Not saved. This photo was turned or changed meanwhile. It now stands as shown.")


def _geometry(photo: Photo) -> tuple[Any, Any]:
    """The request's box or its three points; the other is None."""
    check_frame(photo)
    try:
        if "points" in request.form:
            return None, as_points(request.form["points"].split(","))
        return as_box(request.form.get("box", "").split(",")), None
    except ValueError as error:
        raise UserError("Give a box as x,y,width,height, or three points as x,y,x,y,x,y.") from error


@blueprint.post("/photos/<int:photo_id>/faces")
def add_face(photo_id: int) -> Response:
    photo = visible.photo(photo_id)
    face_id = marking.add(photo, *_geometry(photo), request.form.get("moment", type=as_number))
    response = done()
    response.headers["X-Face"] = str(face_id)
    return response


@blueprint.post("/faces/<int:face_id>/move")
def move_face(face_id: int) -> Response:
    face = visible.face(face_id)
    box, points = _geometry(face.photo)
    if points:
        marking.move_points(face, points, continuing="continuing" in request.form)
    else:
        marking.move_box(face, box, continuing="continuing" in request.form)
    return done()


@blueprint.post("/faces/<int:face_id>/delete")
def delete_face(face_id: int) -> Response:
    marking.delete(visible.face(face_id))
    return done()


@blueprint.post("/photos/<int:photo_id>/points")
def propose_points(photo_id: int) -> Response:
    marking.propose_points(library(), visible.photo(photo_id))
    return done()


@blueprint.post("/photos/<int:photo_id>/complete")
def complete(photo_id: int) -> Response:
    marking.complete(visible.photo(photo_id), ids("face"))
    return done()


@blueprint.post("/photos/<int:photo_id>/caption")
def set_caption(photo_id: int) -> Response:
    captions.edit(photo_id, None if "restore" in request.form else request.form.get("caption", ""))
    return done()


@blueprint.post("/photos/<int:photo_id>/reopen")
def reopen(photo_id: int) -> Response:
    marking.reopen(visible.photo(photo_id))
    return done()


@blueprint.post("/photos/<int:photo_id>/redetect")
def redetect(photo_id: int) -> Response:
    detector, sensitivity = request.form.get("detector", ""), request.form.get("sensitivity", "normal")
    redetection.redetect(library(), visible.photo(photo_id), detector, sensitivity)
    return done("Nothing new was found.")


def _player(photo: Photo, faces: list[Face], search_text: str, **context: Any) -> str:
    """It opens at `t`, at the best frame of `face`, or where the people who were searched for first appear."""
    faces.sort(key=lambda face: (face.since, face.x))
    wanted, asked_for = request.args.get("face", type=as_id), search.understand(search_text).people
    chosen = next((face for face in faces if face.id == wanted), None)
    found = next((face for face in faces if face.group_id in asked_for), None)
    start = chosen.moment if chosen else found.since if found else 0
    start = min(max(request.args.get("t", start or 0, type=as_number), 0), photo.duration or 0)
    file = photos.best_files([photo.id]).get(photo.id)
    is_plain = file and file.path.suffix.lower() in BROWSER_TYPES and not photo.damaged  # browsers stop at the damage
    return render_template(
        "videos/player.html",
        photo=photo,
        faces=faces,
        search_text=search_text,
        selected=chosen or found,
        start=start,
        as_it_is=bool(is_plain and "converted" not in request.args),
        segment_seconds=previews.SEGMENT_SECONDS,
        **context,
    )


def _video(photo_id: int) -> Photo:
    photo = visible.photo(photo_id)
    if photo.duration is None:
        raise NotFoundError("This is a photo, not a video.")
    return photo


def _private(response: Response) -> Response:
    response.headers["Cache-Control"] = "private, no-cache"
    return response


@blueprint.get("/videos/<int:photo_id>/file")
def video_file(photo_id: int) -> Response:
    """The file itself, or the range of its bytes that the request asks for."""
    video = _video(photo_id)
    path = photos.main_file(video).path
    mimetype = BROWSER_TYPES.get(path.suffix.lower(), "application/octet-stream")
    return _private(send_file(path, mimetype, download_name=f"video{path.suffix.lower()}", etag=video.digest))


@blueprint.get("/videos/<int:photo_id>/segment.mp4")
def video_segment(photo_id: int) -> Response:
    video, number = _video(photo_id), request.args.get("number", 0, type=as_id)
    content = BytesIO(previews.segment(library(), video, number))
    return _private(send_file(content, "video/mp4", etag=f"{previews.photo_key(video)}-{number}"))
