"""Settings: the methods in use, the networks, accounts and backups."""

from flask import Blueprint, Response, render_template, request, url_for

from facecore.embedders.arcface import PIXEL_RANGES
from webapp.errors import ConflictError, UserError
from webapp.library.accounts import accounts
from webapp.library.core import settings
from webapp.library.engines import methods, networks
from webapp.library.engines.registry import NETWORKS, NO_DETECTOR, ROLES, models
from webapp.library.upkeep import backups
from webapp.views.access import requires
from webapp.views.common import done, download, library

blueprint = requires("admin")(Blueprint("settings", __name__, url_prefix="/settings"))

LARGEST_NETWORKS = 50_000_000
LARGEST_BACKUP = 4_000_000_000


@blueprint.get("")
@requires("viewer")
def index() -> str:
    missing = networks.missing(library())
    choices = {role: methods.usable(library(), role) for role in ROLES}
    choices["detector"].append(NO_DETECTOR)
    return render_template(
        "settings/index.html",
        library=library(),
        models=models(),
        networks=NETWORKS,
        optional=networks.optional(library()),
        offered=networks.OFFERED,
        pixel_ranges=PIXEL_RANGES,
        missing=missing,
        problem=networks.problem(),
        choices=choices,
        chosen={role: settings.get(f"chosen_{role}") for role in choices},
        accounts=accounts.active(),
        roles=accounts.ROLES,
    )


@blueprint.post("/purpose")
def set_purpose() -> Response:
    if request.values.get("purpose") not in settings.PURPOSES:
        raise UserError(f"The purpose is one of: {', '.join(settings.PURPOSES)}.")
    settings.put("purpose", request.values["purpose"])
    return done("Saved. You can change this in Settings.")


@blueprint.post("/methods")
def choose_methods() -> Response:
    methods.get_ready(library(), request.form.get("detector"), request.form.get("embedder"))
    return done("Saved. Your decisions stay as they are.")


@blueprint.post("/networks/fetch")
def fetch_networks() -> Response:
    networks.fetch(library())
    if problem := networks.problem():
        raise UserError(problem)
    methods.apply(library())
    return done("The networks are in place.")


@blueprint.post("/networks")
def take_networks() -> Response:
    request.max_content_length = LARGEST_NETWORKS
    if not (files := [file for file in request.files.getlist("network") if file.filename]):
        raise UserError("Choose the files first.")
    taken, refusals = [], []
    for file in files:
        try:
            networks.take(library(), file.stream)
            taken.append(f"{file.filename} was taken.")
        except UserError as error:
            refusals.append(f"{file.filename} was not taken. {error}")
    missing = [f"{NETWORKS[name].file_name} is still missing." for name in networks.missing(library())]
    if taken and not missing:
        methods.apply(library())
    if refusals:
        # As a conflict, so that the page is drawn again with the file that was taken.
        raise (ConflictError if taken else UserError)(" ".join(refusals + taken))
    return done(" ".join(taken + missing) if missing else "The networks are in place.")


@blueprint.post("/own-networks")
def add_own_network() -> Response:
    request.max_content_length = networks.LARGEST_FILE
    form, file = request.form, request.files.get("network")
    choices = networks.Choices(form.get("name") or None, form.get("pixels") or None, form.get("channels") == "bgr")
    if bool(file) == bool(form.get("hub_name")):
        raise UserError("Give either a file or a name on Hugging Face.")
    if file:
        added = networks.add(library(), file.stream, str(file.filename), choices)
    else:
        added = networks.add_from_hub(library(), form["hub_name"], choices)
    methods.get_ready(library(), embedder=added.name)
    return done(f"{added.name} is in use. Your faces will be described and grouped again, and your decisions stay.")


@blueprint.post("/own-networks/remove")
def remove_own_network() -> Response:
    networks.remove(library(), request.form.get("name", ""))
    return done("Removed.")


@blueprint.post("/networks/dismiss")
def dismiss_notice() -> Response:
    methods.acknowledge_fallback("browser")
    return done()


@blueprint.get("/backup")
def backup() -> Response:
    return download(backups.stream(library()), backups.suggested_name())


@blueprint.post("/restore")
def restore() -> Response:
    request.max_content_length = LARGEST_BACKUP
    if not (file := request.files.get("backup")):
        raise UserError("Choose a backup first.")
    with library().scratch() as scratch:
        file.save(scratch / "backup")
        return done(" ".join(backups.restore(library(), scratch / "backup")), go=url_for("frame.home"))
