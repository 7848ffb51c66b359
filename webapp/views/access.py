"""Who is asking, and whether they may. Unless a view says otherwise, viewers read and annotators change."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import Flask, Response, abort, current_app, g, redirect, request, url_for
from flask_login import LoginManager, UserMixin, current_user
from werkzeug.exceptions import Unauthorized
from werkzeug.wrappers import Response as BaseResponse

from webapp.library import history
from webapp.library.upkeep import accounts
from webapp.models import Account
from webapp.views.common import as_id, done
from webapp.views.security import SAFE_METHODS, refuse_outsiders

View = TypeVar("View", bound=Callable[..., Any])
ANYONE = "anyone"


class SignedIn(UserMixin):  # type: ignore[misc]
    """An account as Flask-Login wants it."""

    def __init__(self, account: Account) -> None:
        self.account = account

    def get_id(self) -> str:
        return self.account.token


def requires(role: str) -> Callable[[View], View]:
    """Set the least role for a view. Goes below the route decorator."""

    def mark(view: View) -> View:
        view.__dict__["role"] = role
        return view

    return mark


def role_for(view: Callable[..., Any], method: str) -> str:
    return str(getattr(view, "role", "viewer" if method in SAFE_METHODS else "annotator"))


def account() -> Account | None:
    """Who is signed in; None in a library without accounts."""
    return current_user.account if g.has_accounts and current_user.is_authenticated else None


def may(role: str) -> bool:
    if role == ANYONE or not g.has_accounts:
        return True
    signed_in = account()
    return signed_in is not None and accounts.ROLES.index(signed_in.role) >= accounts.ROLES.index(role)


def _admit() -> BaseResponse | None:
    g.has_accounts = accounts.exist()
    if not g.has_accounts:
        refuse_outsiders()
    history.act_as(history.Actor())
    if request.endpoint in (None, "static"):
        return None
    role = role_for(current_app.view_functions[request.endpoint], request.method)
    signed_in = account()
    if may(role):
        return _act(signed_in)
    if signed_in:
        abort(403, f"This needs the {role} role, and you have the {signed_in.role} role.")
    if request.method in SAFE_METHODS and "HX-Request" not in request.headers:
        return redirect(url_for("accounts.sign_in", next=request.full_path.removesuffix("?")))
    raise Unauthorized("You are signed out. Sign in again in another tab, then retry.")


def _act(signed_in: Account | None) -> Response | None:
    header = request.headers.get
    token = header("X-Request")
    history.act_as(
        history.Actor(signed_in.id if signed_in else None, header("X-Page"), header("X-Seen", type=as_id), token)
    )
    if token and history.was_applied(token):
        return done()  # a retry of a request whose answer got lost
    return None


def install(app: Flask) -> None:
    LoginManager(app).user_loader(lambda token: (found := accounts.by_token(token)) and SignedIn(found))
    app.before_request(_admit)
    app.jinja_env.globals.update(may=may, account=account)
