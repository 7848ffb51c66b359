"""Running the app on waitress, so that no slow or idle visitor holds up another."""

import errno
import logging
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from flask import Flask
from waitress.server import create_server
from werkzeug.wrappers import Request
from werkzeug.wsgi import ClosingIterator

from webapp.errors import UserError
from webapp.library.core.store import Library
from webapp.views.local_access import Door, address_of
from webapp.views.settings import LARGEST_BACKUP

# Windows can watch 512 sockets. Each has a thread, since a request may wait for minutes on its reader or on a lock.
MOST_CONNECTIONS = 400
SPARE_CONNECTIONS = 50  # for newcomers, while those that made way for them are closing
OPEN_FILES = 4096  # each request may also hold the database, its log and a photo; macOS starts with 256
SEND_BUFFER = 2**20  # bytes; a download is made no further ahead of its reader than this


class _Connection(socket.socket):
    """Notes when it last carried anything, and whether it has been sent an answer."""

    active_at, answered = 0.0, False

    def recv(self, size: int, flags: int = 0) -> bytes:
        self.active_at = time.monotonic()
        return super().recv(size, flags)

    def send(self, data: Any, flags: int = 0) -> int:
        sent = super().send(data, flags)
        self.active_at, self.answered = time.monotonic(), True
        return sent

    def hang_up(self) -> None:
        """waitress takes this for the visitor's leaving, and closes the connection."""
        with suppress(OSError):
            self.shutdown(socket.SHUT_RDWR)


class _Listener(socket.socket):
    """When connections run out, it hangs up on one that has long been silent, so that a newcomer never waits."""

    stopping = False
    connections: set[_Connection]  # shared with the server's other listeners

    def accept(self) -> tuple[socket.socket, Any]:
        if self.stopping:
            raise SystemExit  # on which waitress ends its threads and returns, as on Ctrl+C
        accepted, address = super().accept()
        self.connections -= {one for one in self.connections if one.fileno() < 0}
        if len(self.connections) >= MOST_CONNECTIONS:
            answered = {one for one in self.connections if one.answered}
            commoner = max(self.connections - answered, answered, key=len)
            silent = min(commoner, key=lambda one: one.active_at)
            self.connections.remove(silent)
            silent.hang_up()
        self.connections.add(connection := _Connection(fileno=accepted.detach()))
        connection.active_at = time.monotonic()
        return connection, address


class Server:
    """Listens as soon as it is made, and answers while `run` runs."""

    def __init__(self, app: Flask, host: str, port: int, proxy: str | None = None) -> None:
        self._app, self._proxy = app, proxy
        self._stopping = threading.Event()
        _allow_open_files()
        self._sockets = _bind(host, port)
        self.port: int = self._sockets[0].getsockname()[1]
        self.address = address_of(host, self.port)

    def open_door(self, library: Library) -> None:
        """Let browsers on this machine into a library without accounts. The server must be on loopback."""
        host = self._sockets[0].getsockname()[0]
        self._sockets += _bind(host, 0)
        self._app.extensions["door"] = Door(library, address_of(host, self._sockets[-1].getsockname()[1]), self.port)

    def run(self) -> None:
        """Until `stop` is called from another thread, or Ctrl+C is pressed."""
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it takes threads that are starting for busy
        trust = {"trusted_proxy": self._proxy, "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto"}
        options: dict[str, Any] = trust if self._proxy else {}
        server = create_server(
            self._answer,
            sockets=self._sockets,
            threads=MOST_CONNECTIONS + SPARE_CONNECTIONS,
            connection_limit=MOST_CONNECTIONS + SPARE_CONNECTIONS,
            asyncore_use_poll=True,
            max_request_body_size=LARGEST_BACKUP,  # each view has its own, lower limit
            outbuf_high_watermark=SEND_BUFFER,
            outbuf_overflow=4 * SEND_BUFFER,  # beyond this, an answer would go through a temporary file
            # Without a proxy its headers are left in place, so that the app can explain why it refuses one.
            clear_untrusted_proxy_headers=bool(self._proxy),
            ident="facealbum",
            **options,
        )
        (loop := threading.Thread(target=server.run, daemon=True)).start()
        with suppress(KeyboardInterrupt):
            while not self._stopping.wait(1):  # on Windows, an endless wait is deaf to Ctrl+C
                pass
        for connection in list(self._sockets[0].connections):
            connection.hang_up()  # or the thread of a paused download would be waited for
        loop.join(0.1)
        self._sockets[0].stopping = True
        with suppress(OSError):  # another visitor may have woken the loop first
            socket.create_connection(self._sockets[0].getsockname()[:2]).close()
        loop.join()

    def stop(self) -> None:
        self._stopping.set()

    def _answer(self, environ: dict[str, Any], start_response: Any) -> Any:
        if (door := self._app.extensions.get("door")) and int(environ["SERVER_PORT"]) != self.port:
            return Request.application(door.answer)(environ, start_response)
        # Or every thread would keep a database connection, and its cache.
        return ClosingIterator(self._app(environ, start_response), self._app.extensions["library"].release)


def _allow_open_files() -> None:
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < OPEN_FILES:  # a negative number means no limit
            resource.setrlimit(resource.RLIMIT_NOFILE, (most if 0 <= most < OPEN_FILES else OPEN_FILES, most))


def _bind(host: str, port: int) -> list[_Listener]:
    """A socket for each address of the host, all on one port.

    waitress would bind with SO_REUSEADDR, which on Windows lets a second server take a port that is in use.
    `socket.create_server` sets that option only where it is harmless.
    """
    sockets: list[_Listener] = []
    connections: set[_Connection] = set()
    try:
        found = socket.getaddrinfo(
            None if host == "*" else host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        for family, address in dict.fromkeys((family, address[0]) for family, *_, address in found):
            sockets.append(_Listener(fileno=socket.create_server((address, port), family=family).detach()))
            sockets[-1].connections = connections
            port = sockets[0].getsockname()[1]
    except (OSError, UnicodeError) as error:
        for bound in sockets:
            bound.close()
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UserError(f"Port {port} is in use. Choose another with --port.") from error
        raise UserError(f"Cannot listen on {host}: {error}") from error
    return sockets
