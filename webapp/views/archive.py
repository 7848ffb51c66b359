"""What an archive brings along with a photo: copies of it, and names that are on no face."""

from flask import Blueprint, Response

from webapp.library.catalog import photos, stacks, tags
from webapp.models import File, Photo
from webapp.views.access import requires
from webapp.views.common import done

blueprint = Blueprint("archive", __name__)
blueprint.add_app_template_global(tags.without_a_face, "tags_without_a_face")

MOST_COPIES = 20


@blueprint.app_template_global()
def stacked_with(photo: Photo) -> list[tuple[Photo, File | None]]:
    others = list(stacks.others_in_stack(photo).limit(MOST_COPIES))
    files = photos.best_files(other.id for other in others) if others else {}
    return [(other, files.get(other.id)) for other in others]


@blueprint.post("/photos/<int:photo_id>/unstack")
@requires("annotator")
def unstack(photo_id: int) -> Response:
    stacks.unstack(photo_id)
    return done()


@blueprint.post("/tags/<int:tag_id>/remove")
@requires("annotator")
def remove_tag(tag_id: int) -> Response:
    tags.remove(tag_id)
    return done()
