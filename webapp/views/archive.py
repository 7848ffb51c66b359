"""What an archive brings along with a photo: copies of it, and names that are on no face."""

from flask import Blueprint, Response

from webapp.library.catalog import renditions, tags
from webapp.views.access import requires
from webapp.views.common import done

blueprint = Blueprint("archive", __name__)
blueprint.add_app_template_global(tags.without_a_face, "tags_without_a_face")
blueprint.add_app_template_global(renditions.others_of, "stacked_with")


@blueprint.post("/photos/<int:photo_id>/renditions/<int:rendition_id>/unstack")
@requires("annotator")
def unstack(photo_id: int, rendition_id: int) -> Response:
    renditions.unstack(photo_id, rendition_id)
    return done()


@blueprint.post("/tags/<int:tag_id>/remove")
@requires("annotator")
def remove_tag(tag_id: int) -> Response:
    tags.remove(tag_id)
    return done()
