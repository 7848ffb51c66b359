"""Making and revoking the tokens that scripts use. They are shown in Settings."""

from flask import Blueprint, Response, render_template, request

from webapp.errors import UserError
from webapp.library.accounts import credentials, local_token
from webapp.models import Account
from webapp.views.access import account, may, requires
from webapp.views.common import done, library
from webapp.views.security import keep_secret

blueprint = Blueprint("tokens", __name__, url_prefix="/tokens")


def _owner() -> Account | None:
    """Whose tokens may be listed and revoked: one's own, or for an admin everyone's."""
    return None if may("admin") else account()


@blueprint.app_template_global()
def listed_tokens() -> list[credentials.Credential]:
    return credentials.tokens(_owner())


@blueprint.post("")
@requires("viewer")
def add() -> str:
    own = account()
    token = credentials.add_token(own, request.form.get("label", "")) if own else local_token.get(library())
    return render_template("tokens/_manage.html", token=token)


@blueprint.post("/<int:token_id>/revoke")
@requires("viewer")
def revoke(token_id: int) -> Response:
    credentials.revoke_token(token_id, _owner())
    return done("Token revoked.")


@blueprint.post("/renew")
@requires("viewer")
def renew() -> Response:
    if account():
        raise UserError("This library has accounts, so each token belongs to one of them.")
    token = local_token.renew(library())
    return keep_secret(Response(render_template("tokens/_manage.html", token=token)), token)
