"""Who is asking, and whether they may. Unless `requires` says otherwise, viewers read and annotators change."""

import re
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from flask import Flask, Response, abort, current_app, g, redirect, request, url_for
from werkzeug.exceptions import Unauthorized
from werkzeug.wrappers import Response as BaseResponse

from webapp.library.accounts import accounts, credentials
from webapp.library.core import history
from webapp.models import Account
from webapp.views import local_access
from webapp.views.common import as_id, wants_json
from webapp.views.security import SAFE_METHODS, offered_secret

Guarded = TypeVar("Guarded")
ANYONE = "anyone"
DOWNLOAD = re.compile(r"(\.zip|/backup|/export|[0-9]/download)$")


def requires(role: str) -> Callable[[Guarded], Guarded]:
    """Set the least role for a view, below its route decorator, or for all the views of a blueprint."""

    def mark(guarded: Guarded) -> Guarded:
        vars(guarded)["role"] = role
        return guarded

    return mark


def role_for(view: object, method: str, blueprint: object = None) -> str:
    usual = getattr(blueprint, "role", "viewer" if method in SAFE_METHODS else "annotator")
    return str(getattr(view, "role", usual))


def account() -> Account | None:
    """Who is signed in; None in a library without accounts."""
    signed_in: Account | None = g.get("account")
    return signed_in


def may(role: str) -> bool:
    if role == ANYONE or not g.has_accounts:
        return True
    signed_in = account()
    return signed_in is not None and accounts.ROLES.index(signed_in.role) >= accounts.ROLES.index(role)


def _admit() -> BaseResponse | None:
    history.act_as(history.Actor())
    if request.endpoint in (None, "static", "health"):  # these say nothing about the library
        return None
    g.has_accounts = accounts.exist()
    if g.has_accounts:
        g.account = credentials.account_for(offered_secret())
    elif detour := local_access.admit():
        return detour
    blueprint = current_app.blueprints.get(request.blueprint or "")
    role = role_for(current_app.view_functions[request.endpoint], request.method, blueprint)
    signed_in = account()
    if may(role):
        header = request.headers.get
        source = header("X-Page"), header("X-Seen", type=as_id), header("X-Request")
        history.act_as(history.Actor(signed_in.id if signed_in else None, *source, sees_hidden=may("annotator")))
        return None
    if signed_in:
        abort(403, f"This needs the {role} role, and you have the {signed_in.role} role.")
    if request.authorization and request.authorization.type == "bearer":
        raise Unauthorized("The token is wrong, or it has been revoked.")
    if wants_json():
        raise Unauthorized("Send a token, in the header “Authorization: Bearer TOKEN”.")
    if request.method in SAFE_METHODS and "HX-Request" not in request.headers:
        # After signing in, a download would leave the form on the screen, so go back to the page that offered it.
        wanted = urlsplit(request.referrer or "/" if DOWNLOAD.search(request.path) else request.full_path)
        return redirect(url_for("accounts.sign_in", next=f"{wanted.path}?{wanted.query}".removesuffix("?")))
    raise Unauthorized("You are signed out. Sign in again in another tab, then retry.")


def install(app: Flask) -> None:
    app.add_url_rule("/health", "health", lambda: Response("ok\n", mimetype="text/plain"))
    app.before_request(_admit)
    app.jinja_env.globals.update(may=may, account=account)
