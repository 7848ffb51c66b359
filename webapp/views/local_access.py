"""Admitting this machine, and nobody else, to a library that has no accounts.

A request that came through a proxy can look exactly like a local one, so only the library's token admits it. A client
without the token is redirected to the door: a second port on loopback, which sends it back with the token. A visitor
who can reach only the served port cannot follow that redirect.
"""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import quote, urlencode, urlsplit

from flask import Response, abort, after_this_request, current_app, redirect, request
from werkzeug.exceptions import Unauthorized
from werkzeug.wrappers import Request
from werkzeug.wrappers import Response as BaseResponse

from webapp.library.accounts import local_token
from webapp.library.core.store import Library
from webapp.views import security
from webapp.views.common import library

TOKEN_PARAMETER = "access_token"
PROXY_HEADERS = ("Forwarded", "Via", "X-Forwarded-For", "X-Real-Ip")
NEEDS_TOKEN = (
    "This library has no accounts, so it needs its token. Open the link that “facealbum serve” printed. "
    "A script sends what “facealbum token show” prints, in the header “Authorization: Bearer TOKEN”."
)


@dataclass(frozen=True)
class Door:
    """The WSGI app on the second port."""

    library: Library
    address: str  # its own
    served_port: int

    def answer(self, visit: Request) -> BaseResponse:
        host, path = visit.args.get("host", ""), visit.args.get("path", "")
        # The token is only ever sent to the served port. Another name for this port would be DNS rebinding.
        if not (is_loopback(host) and is_loopback(_host_name(visit)) and re.fullmatch(r"/[!-~]*", path)):
            return BaseResponse("This port only lets browsers on this machine into Face Album.", 404)
        token = f"{'&' if '?' in path else '?'}{TOKEN_PARAMETER}={local_token.get(self.library)}"
        onward = f"{address_of(host, self.served_port)}{path}{token}"
        return BaseResponse(status=307, headers={"Location": onward, "Cache-Control": "no-store"})


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ("%" not in (host or "") and ipaddress.ip_address(host or "").is_loopback)
    except ValueError:
        return False


def address_of(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def admit() -> BaseResponse | None:
    """Nothing if the request may go on; otherwise a redirect or an error."""
    _refuse_evident_outsiders()
    in_link = request.args.get(TOKEN_PARAMETER)
    if in_link and local_token.matches(library(), in_link):
        after_this_request(lambda response: security.keep_secret(response, in_link))
        # A browser now has the cookie, and should not show the token. A script may keep no cookies.
        is_page_load = request.method == "GET" and request.headers.get("Sec-Fetch-Mode") == "navigate"
        return redirect(f"//{request.host}{_path_without_token()}") if is_page_load else None
    if local_token.matches(library(), security.offered_secret()):
        return None
    if "HX-Request" in request.headers:
        raise Unauthorized("The library's token has changed. Open the app in another tab, then retry.")
    door: Door | None = current_app.extensions.get("door")
    # Under another port the client is in a tunnel, and a wrong token in a header needs an error, not a way round.
    if door is None or _port() != door.served_port or request.authorization:
        raise Unauthorized(NEEDS_TOKEN)
    onward = urlencode({"host": _host_name(request), "path": _path_without_token()})
    return Response(f"{NEEDS_TOKEN}\n", 307, {"Location": f"{door.address}/?{onward}"}, mimetype="text/plain")


def _refuse_evident_outsiders() -> None:
    """Tell those who cannot be local why they are refused. It is the token that keeps the rest out."""
    if not is_loopback(_host_name(request)):
        abort(400, "This library has no accounts, so it answers only at localhost.")
    if not is_loopback(request.remote_addr) or any(name in request.headers for name in PROXY_HEADERS):
        abort(403, "This library has no accounts, so it cannot be used through a proxy or from another machine.")


def _host_name(visit: Request) -> str | None:
    try:
        return urlsplit(f"//{visit.host}").hostname
    except ValueError:
        return None


def _port() -> int:
    found = re.search(r":(\d{1,5})$", request.host)
    return int(found[1]) if found else 80


def _path_without_token() -> str:
    query = urlencode([(name, value) for name, value in request.args.items(multi=True) if name != TOKEN_PARAMETER])
    return quote(request.path) + (f"?{query}" if query else "")
