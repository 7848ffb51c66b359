"""A video's page, its file for the player, and marking a face on a paused frame."""

from typing import Any

from flask import Blueprint, Response, render_template, request, send_file

from webapp.errors import NotFoundError
from webapp.library import search
from webapp.library.catalog import photos, previews, videos, visible
from webapp.models import Face, Photo
from webapp.views.common import as_id, as_number, library

blueprint = Blueprint("videos", __name__)

# What a browser may be able to play as it is. It does not play a file that is declared as QuickTime.
BROWSER_TYPES = {".mp4": "video/mp4", ".m4v": "video/mp4", ".mov": "video/mp4", ".webm": "video/webm"}


def player(photo: Photo, faces: list[Face], search_text: str, **context: Any) -> str:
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
        segment_seconds=videos.SEGMENT_SECONDS,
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
def file(photo_id: int) -> Response:
    """The file itself, or the range of its bytes that the request asks for."""
    video = _video(photo_id)
    path = photos.main_file(video).path
    mimetype = BROWSER_TYPES.get(path.suffix.lower(), "application/octet-stream")
    return _private(send_file(path, mimetype, download_name=f"video{path.suffix.lower()}", etag=video.digest))


@blueprint.get("/videos/<int:photo_id>/segment.mp4")
def segment(photo_id: int) -> Response:
    path = previews.segment(library(), _video(photo_id), request.args.get("number", 0, type=as_id))
    return _private(send_file(path, "video/mp4", etag=path.stem))
