"""Keeping other sites, other machines and proxies away from the library."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

from webapp.files import replacing
from webapp.library.store import Library

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
PROXY_HEADERS = ("Forwarded", "Via", "X-Forwarded-", "X-Real-Ip", "X-Original-", "Cf-Connecting-Ip", "Tailscale-")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; object-src 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _host_name(address: str) -> str | None:
    try:
        return urlsplit(address).hostname
    except ValueError:
        return None


def refuse_outsiders() -> None:
    """A library without accounts answers only a browser on this machine that speaks to it directly."""
    if not is_loopback(_host_name(f"//{request.host}")):  # another name would be DNS rebinding, or a proxy
        abort(400, "This library has no accounts, so it answers only at localhost.")
    # nginx, left to its defaults, adds no header but speaks HTTP/1.0, which no browser does.
    proxied = request.environ.get("SERVER_PROTOCOL") == "HTTP/1.0" or any(
        name.startswith(PROXY_HEADERS) for name, _ in request.headers
    )
    if proxied or not is_loopback(request.remote_addr):
        abort(403, "This library has no accounts, so it cannot be used through a proxy or from another machine.")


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


def _secret(library: Library) -> str:
    path = library.root / "secret"
    if not path.exists() or not path.stat().st_size:
        with replacing(path) as scratch:
            scratch.touch(mode=0o600)
            scratch.write_text(secrets.token_hex(32))
    return path.read_text()


def install(app: Flask, library: Library) -> None:
    app.secret_key = _secret(library)
    app.before_request(_refuse_cross_site)
    app.after_request(_add_headers)
