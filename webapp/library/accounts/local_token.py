"""The one token of a library without accounts. It is a file, so whoever can read the library folder can use it."""

import secrets

from webapp.files import replacing
from webapp.library.core.store import Library


def get(library: Library) -> str:
    """The token, which is made on first use."""
    if token := _read(library):
        return token
    if library.read_only:
        return library.state(secrets.token_hex)  # lasts as long as this process
    with library.lock("token"):
        return _read(library) or renew(library)


def renew(library: Library) -> str:
    """Make a new token. The old one stops working at once."""
    token = secrets.token_hex(24)
    with replacing(library.root / "token") as scratch:
        scratch.touch(mode=0o600)
        scratch.write_text(token)
    return token


def matches(library: Library, offered: str) -> bool:
    return secrets.compare_digest(offered.encode(), get(library).encode())


def _read(library: Library) -> str:
    path = library.root / "token"
    return path.read_text().strip() if path.exists() else ""
