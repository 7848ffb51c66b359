"""Keeping other sites away from the library, and carrying the secret that says who is asking."""

import hashlib
import os
from typing import TypeVar

from flask import Flask, Response, abort, current_app, request
from werkzeug.wrappers import Response as BaseResponse

from webapp.library.accounts.credentials import SESSION_LIFETIME
from webapp.library.core.store import Library

Answer = TypeVar("Answer", bound=BaseResponse)
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; object-src 'none'; form-action 'self'; "
    "img-src 'self' data:; "
    "frame-ancestors 'none'; media-src 'self' blob:",  # the video player feeds itself through Media Source
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def offered_secret() -> str:
    """A script's bearer token, or else what the browser's cookie holds."""
    if request.authorization and request.authorization.type == "bearer":
        return request.authorization.token or ""
    return request.cookies.get(current_app.config["SESSION_COOKIE_NAME"], "")


def keep_secret(response: Answer, secret: str) -> Answer:
    """Have the browser offer this secret from now on. An empty one removes the cookie."""
    response.set_cookie(
        current_app.config["SESSION_COOKIE_NAME"],
        secret,
        max_age=SESSION_LIFETIME if secret else 0,
        secure=current_app.config["SESSION_COOKIE_SECURE"],
        httponly=True,
        samesite="Lax",
    )
    return response


def _refuse_cross_site() -> None:
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    if site:
        foreign = site not in ("same-origin", "none")
    else:
        foreign = origin is not None and origin.partition("://")[2] != request.host
    following_a_link = request.method in SAFE_METHODS and request.headers.get("Sec-Fetch-Mode") in ("navigate", None)
    if foreign and not following_a_link:
        abort(403, "Requests from other sites are refused.")


def _add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def install(app: Flask, library: Library) -> None:
    # Browsers share cookies between the ports of a host, so two libraries on one machine need two names.
    app.config["SESSION_COOKIE_NAME"] = f"facealbum-{hashlib.sha256(os.fsencode(library.root)).hexdigest()[:8]}"
    app.before_request(_refuse_cross_site)
    app.after_request(_add_headers)
