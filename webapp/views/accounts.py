"""Signing in and out, managing accounts, and the tokens that scripts use."""

import re

from flask import Blueprint, Response, current_app, g, redirect, render_template, request, url_for
from werkzeug.exceptions import TooManyRequests
from werkzeug.wrappers import Response as BaseResponse

from webapp.errors import UserError
from webapp.library.accounts import accounts, credentials, local_token
from webapp.library.accounts.accounts import Throttle
from webapp.library.core.names import LONGEST_NAME, name_key
from webapp.models import Account
from webapp.views.access import ANYONE, account, may, requires
from webapp.views.common import done, fetch, library
from webapp.views.security import Answer, keep_secret, offered_secret
from webapp.words import duration

blueprint = Blueprint("accounts", __name__)


blueprint.record_once(lambda state: state.app.extensions.update(throttles=(Throttle(free=20), Throttle())))


def _verify(name: str, password: str) -> Account | None:
    by_address, by_name = current_app.extensions["throttles"]
    address, key = request.remote_addr, name_key(name[:LONGEST_NAME])
    if wait := by_address.attempt(address) or by_name.attempt(key):
        raise TooManyRequests(f"Too many wrong passwords. Try again in {duration(wait)}.")
    if found := accounts.verify(name[:LONGEST_NAME], password):
        by_address.succeeded(address)
        by_name.succeeded(key)
    return found


def _with_new_session(response: Answer, signed_in: Account) -> Answer:
    credentials.end_session(offered_secret())
    return keep_secret(response, credentials.start_session(signed_in))


@blueprint.route("/sign-in", methods=["GET", "POST"])
@requires(ANYONE)
def sign_in() -> BaseResponse:
    onward = request.args.get("next", "")
    onward = onward if re.fullmatch(r"/(?![/\\])[!-~]*", onward) else "/"  # only ever a page of this site
    if not g.has_accounts:
        return redirect(onward)
    problem, status = None, 200
    if request.method == "POST":
        try:
            if found := _verify(request.form.get("name", ""), request.form.get("password", "")):
                return _with_new_session(redirect(onward, 303), found)
            problem, status = "The name or the password is wrong.", 401
        except TooManyRequests as error:
            problem, status = error.description, 429
    return Response(render_template("accounts/sign_in.html", problem=problem), status)


@blueprint.post("/sign-out")
@requires(ANYONE)  # the session may have ended already
def sign_out() -> Response:
    credentials.end_session(offered_secret())
    response = keep_secret(done(go=url_for(".sign_in")), "")
    response.headers["Clear-Site-Data"] = '"cache"'  # faces stay in the browser's cache otherwise
    return response


@blueprint.post("/password")
@requires("viewer")
def change_password() -> Response:
    own = account()
    if own is None or not _verify(own.name, request.form.get("current", "")):
        raise UserError("The current password is wrong.")
    accounts.set_password(own, request.form.get("password", ""))
    message = "Password changed. Your other devices are signed out, and your tokens are revoked."
    return _with_new_session(done(message, go=url_for("settings.index")), own)


@blueprint.post("/accounts")
@requires("admin")
def create() -> Response:
    made = accounts.create(*(request.form.get(field, "") for field in ("name", "password", "role")))
    response = done(f"Added the account {made.name}.", go=url_for("settings.index"))
    return response if g.has_accounts else _with_new_session(response, made)


@blueprint.post("/accounts/<int:account_id>/role")
@requires("admin")
def set_role(account_id: int) -> Response:
    accounts.set_role(fetch(Account, account_id), request.form.get("role", ""))
    return done("Role changed.")


@blueprint.post("/accounts/<int:account_id>/password")
@requires("admin")
def set_password(account_id: int) -> Response:
    accounts.set_password(fetch(Account, account_id), request.form.get("password", ""))
    return done("Password changed.", go=url_for("settings.index"))


@blueprint.post("/accounts/<int:account_id>/remove")
@requires("admin")
def remove(account_id: int) -> Response:
    accounts.remove(fetch(Account, account_id))
    return done("Account removed. Its decisions stay.")


def _owner() -> Account | None:
    """Whose tokens may be listed and revoked: one's own, or for an admin everyone's."""
    return None if may("admin") else account()


@blueprint.app_template_global()
def listed_tokens() -> list[credentials.Credential]:
    return credentials.tokens(_owner())


@blueprint.post("/tokens")
@requires("viewer")
def add_token() -> str:
    own = account()
    token = credentials.add_token(own, request.form.get("label", "")) if own else local_token.get(library())
    return render_template("accounts/_tokens.html", token=token)


@blueprint.post("/tokens/<int:token_id>/revoke")
@requires("viewer")
def revoke_token(token_id: int) -> Response:
    credentials.revoke_token(token_id, _owner())
    return done("Token revoked.")


@blueprint.post("/tokens/renew")
@requires("viewer")
def renew_token() -> Response:
    if account():
        raise UserError("This library has accounts, so each token belongs to one of them.")
    token = local_token.renew(library())
    return keep_secret(Response(render_template("accounts/_tokens.html", token=token)), token)
