"""The JSON API at /api/v1: the pages' use cases, for scripts. Each module is one noun."""

from functools import cache
from typing import Any

from flask import Blueprint, Flask
from flask_smorest import Api

from webapp.views.api import datasets, doubts, faces, history, labels, people, photos, scanning
from webapp.views.api.schemas import ErrorAnswer
from webapp.views.common import API_PREFIX

PARTS = [module.blueprint for module in (photos, scanning, faces, people, doubts, datasets, labels, history)]

blueprint = Blueprint("api", __name__, url_prefix=API_PREFIX)
for part in PARTS:
    blueprint.register_blueprint(part)


class _Description(Api):
    ERROR_SCHEMA = ErrorAnswer


@blueprint.get("/openapi.json")
@cache
def openapi() -> dict[str, Any]:
    # On an app of its own, since `Api` takes over an app's errors, and on first use, so that the server starts quickly.
    about = {
        "title": "Face Album",
        "version": "1",
        "openapi_version": "3.1.0",
        "info": {"description": "Coordinates are pixels of the upright, full-size photo."},
        "security": [{"token": []}],
    }
    api = _Description(Flask(__name__), spec_kwargs=about)
    api.spec.components.security_scheme("token", {"type": "http", "scheme": "bearer"})
    for part in PARTS:
        api.register_blueprint(part, url_prefix=API_PREFIX)
    description: dict[str, Any] = api.spec.to_dict()
    return description
