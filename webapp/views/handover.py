"""Handing photos over."""

from flask import Blueprint, Response, send_file

from webapp.formats.filenames import safe_name
from webapp.library.catalog import photos, visible
from webapp.library.exchange import originals

blueprint = Blueprint("handover", __name__)


@blueprint.get("/photos/<int:photo_id>/download")
def one_photo(photo_id: int) -> Response:
    file = originals.main_file(originals.files_of([visible.photo(photo_id).id])[photo_id])
    if file is None:
        raise photos.OfflineError(originals.OFFLINE)
    return send_file(
        file.path, as_attachment=True, download_name=safe_name(file.path.stem) + file.path.suffix, etag=False
    )
