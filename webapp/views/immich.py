"""The page for Immich: its address and key, taking its names, and sending corrections."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, Response, render_template, request

from facecore.work import Finished
from webapp.errors import UserError
from webapp.library.core.slices import Steps, resume
from webapp.library.core.store import Library
from webapp.library.immich import client, sending, taking
from webapp.views.access import requires
from webapp.views.common import done, library

blueprint = requires("admin")(Blueprint("immich", __name__, url_prefix="/settings/immich"))

LISTED = 100
WORK: dict[str, Callable[[Library], Steps[Any]]] = {
    "take": taking.take,
    "plan": sending.plan,
    "send": sending.send,
    "take_back": sending.take_back,
}


def _standing() -> dict[str, Any]:
    """What waits to be sent, and what can be taken back."""
    changes = sending.described(sending.waiting().limit(LISTED))
    return {"changes": changes, "waiting": sending.waiting().count(), "sent": sending.last_sent().count()}


@blueprint.get("")
def index() -> str:
    return render_template("immich/index.html", address=client.address_of(library()), **_standing())


@blueprint.post("/connect")
def connect() -> Response:
    version = client.connect(library(), request.form.get("address", ""), request.form.get("key", ""))
    return done(f"Connected to Immich {version}.")


@blueprint.post("/disconnect")
def disconnect() -> Response:
    client.disconnect(library())
    return done("The address and the key are forgotten.")


@blueprint.post("/<any(take, plan, send, take_back):work>")
def advance(work: str) -> str:
    """One slice of the work. The fragment asks for the next."""
    try:
        outcome = resume(library(), ("immich", work), lambda: WORK[work](library()))
    except UserError as error:
        return render_template("immich/_work.html", problem=error, **_standing())
    if not isinstance(outcome, Finished):
        return render_template("immich/_work.html", progress=outcome)
    return render_template("immich/_work.html", finished=work, result=outcome.result, **_standing())
