"""The welcome page, uploads, and looking after folders."""

import os
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from flask import Blueprint, Response, render_template, request, url_for
from platformdirs import user_pictures_path

from webapp.errors import UserError
from webapp.formats.stills.images import MAX_BYTES
from webapp.library import search
from webapp.library.sources import folders, removal, subtrees, uploads
from webapp.models import Directory, File, Folder
from webapp.views.access import requires
from webapp.views.common import as_id, as_number, done, fetch, library, wants_fragment

blueprint = requires("admin")(Blueprint("folders", __name__, url_prefix="/folders"))
blueprint.add_app_template_global(subtrees.offline_subfolders)

ROWS_PER_PAGE = 200


@blueprint.app_template_global()
def photos_url(directory: Directory) -> str:
    """The list of the photos in a folder and beneath it."""
    return url_for("search.results", q=search.term_for_folder(directory.place))


@blueprint.app_template_filter()
def path_token(path: Path) -> str:
    """A path that survives a form, whatever bytes it holds."""
    return quote(os.fsencode(path))


def given_path(default: Path | None = None) -> Path:
    if "token" in request.values:
        return Path(os.fsdecode(unquote_to_bytes(request.values["token"])))
    # File managers put quotation marks around a copied path.
    if not (path := request.values.get("path", "").strip().strip('"') or default):
        raise UserError("Type the folder's path.")
    return Path(path)


@blueprint.get("")
def index() -> str:
    after = request.args.get("after", 0, type=as_id)
    unreadable = list(folders.unreadable_files().where(File.id > after).limit(ROWS_PER_PAGE))
    next_url = url_for(".index", after=unreadable[-1].id) if len(unreadable) == ROWS_PER_PAGE else None
    if wants_fragment():
        return render_template("folders/_unreadable.html", unreadable=unreadable, next_url=next_url)
    return render_template(
        "folders/index.html",
        summaries=folders.summaries(),
        unreadable=unreadable,
        next_url=next_url,
        closed=folders.closed_directories(),
    )


@blueprint.get("/add")
def picker() -> str:
    pictures = user_pictures_path()
    place = folders.checked_folder(given_path(pictures if pictures.is_dir() else Path.home()))
    children, photos = folders.contents_on_disk(place)
    return render_template(
        "folders/_picker.html" if wants_fragment() else "folders/add.html",
        place=place,
        children=children[:ROWS_PER_PAGE],
        subfolders=len(children),
        photos=photos,
        welcome=not folders.any_added(),
    )


@blueprint.post("")
def add() -> Response:
    folders.add(library(), given_path())
    return done(go=url_for("photos.timeline"))


@blueprint.post("/uploads")
def upload() -> Response:
    request.max_content_length = MAX_BYTES
    modified = request.args.get("modified", type=as_number)
    uploads.save(library(), request.args.get("name", ""), request.get_data(), modified)
    return done(refresh=False)


@blueprint.post("/rescan")
def rescan() -> Response:
    folders.queue_rescan()
    return done("Looking for new and changed photos.", refresh=False)


@blueprint.get("/subfolders/<int:directory_id>")
def subfolders(directory_id: int) -> str:
    directory, after = fetch(Directory, directory_id), request.args.get("after", type=as_id)
    children = list(folders.subfolders(directory, fetch(Directory, after) if after else None).limit(ROWS_PER_PAGE))
    more = len(children) == ROWS_PER_PAGE
    return render_template(
        "folders/_subfolders.html" if wants_fragment() else "folders/subfolders.html",
        directory=directory,
        children=children,
        contents=subtrees.contents_beneath(directory),
        next_url=url_for(".subfolders", directory_id=directory_id, after=children[-1].id) if more else None,
    )


@blueprint.post("/subfolders/<int:directory_id>/<any(exclude, include):action>")
def set_excluded(directory_id: int, action: str) -> Response:
    folders.set_excluded(fetch(Directory, directory_id), action == "exclude")
    return done("Excluded. Its faces and names are kept for when you include it." if action == "exclude" else "")


@blueprint.post("/<int:folder_id>/relocate")
def relocate(folder_id: int) -> Response:
    folder, path = fetch(Folder, folder_id), given_path()
    if "anyway" not in request.form:
        folders.question_new_path(library(), folder, path)
    folders.relocate(folder, path)
    return done("Looking in the new place.")


@blueprint.post("/<int:folder_id>/hide-offline")
def hide_offline(folder_id: int) -> Response:
    folders.hide_offline(fetch(Folder, folder_id))
    return done("They are hidden already.")


@blueprint.get("/<int:folder_id>/remove")
def ask_to_remove(folder_id: int) -> str:
    folder = fetch(Folder, folder_id)
    return render_template(
        "folders/remove.html",
        folder=folder,
        loss=removal.loss_from_removing(folder),
        outer=removal.covering(library(), folder),
        is_uploads=Path(folder.path) == library().uploads,
    )


@blueprint.post("/<int:folder_id>/remove")
def remove(folder_id: int) -> Response:
    removal.remove(library(), fetch(Folder, folder_id))
    return done("The folder is removed. No file was changed or deleted.", go=url_for(".index"))
