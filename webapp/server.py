"""Running the app on waitress."""

import errno
import logging
import socket
import threading
from typing import Any

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server
from waitress.task import ThreadedTaskDispatcher
from werkzeug.wrappers import Request

from webapp.errors import UserError
from webapp.library.store import Library
from webapp.views.local_access import Door, address_of
from webapp.views.settings import LARGEST_BACKUP

THREADS = 16  # a scan slice or a training run holds one each, while pages go on


class Server:
    """Listens as soon as it is made, and answers while `run` runs."""

    def __init__(self, app: Flask, host: str, port: int, proxy: str | None = None) -> None:
        self._app = app
        self._channels: dict[int, Any] = {}
        self._stopping = threading.Event()
        self._threads = ThreadedTaskDispatcher()
        self._threads.set_thread_count(THREADS)
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._sockets = _bind(host, port)
        self.port: int = self._sockets[0].getsockname()[1]
        self.address = address_of(host, self.port)
        # Without a proxy its headers are left in place, so that the app can explain why it refuses one.
        options: dict[str, Any] = {"clear_untrusted_proxy_headers": bool(proxy)}
        if proxy:
            options |= {"trusted_proxy": proxy, "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto"}
        self._serve(app, self._sockets, **options)

    def open_door(self, library: Library) -> None:
        """Let browsers on this machine into a library without accounts. The server must be on loopback."""
        host = self._sockets[0].getsockname()[0]
        sockets = _bind(host, 0)
        door = self._app.extensions["door"] = Door(library, address_of(host, sockets[0].getsockname()[1]), self.port)
        self._serve(Request.application(door.answer), sockets)

    def run(self) -> None:
        """Until `stop` is called from another thread, or Ctrl+C is pressed."""
        try:
            while not self._stopping.is_set():
                wasyncore.loop(timeout=1, map=self._channels, count=1)
        except KeyboardInterrupt:
            pass
        finally:
            self._threads.shutdown()
            wasyncore.close_all(self._channels)

    def stop(self) -> None:
        self._stopping.set()
        socket.create_connection(self._sockets[0].getsockname()[:2]).close()  # wakes the loop

    def _serve(self, app: Any, sockets: list[socket.socket], **options: Any) -> None:
        create_server(
            app,
            map=self._channels,
            _dispatcher=self._threads,
            sockets=sockets,
            max_request_body_size=LARGEST_BACKUP,  # each view has its own, lower limit
            ident="facealbum",
            **options,
        )


def _bind(host: str, port: int) -> list[socket.socket]:
    """A socket for each address of the host, all on one port.

    waitress would bind with SO_REUSEADDR, which on Windows lets a second server take a port that is in use.
    `socket.create_server` sets that option only where it is harmless.
    """
    sockets = []
    try:
        found = socket.getaddrinfo(
            None if host == "*" else host, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        for family, address in dict.fromkeys((family, address[0]) for family, *_, address in found):
            sockets.append(socket.create_server((address, port), family=family))
            port = sockets[0].getsockname()[1]
    except (OSError, UnicodeError) as error:
        for bound in sockets:
            bound.close()
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UserError(f"Port {port} is in use. Choose another with --port.") from error
        raise UserError(f"Cannot listen on {host}: {error}") from error
    return sockets
