"""Running the app on waitress, so that no slow or idle visitor holds up another."""

import errno
import socket
import sys
import threading
from contextlib import suppress
from typing import Any

from flask import Flask
from waitress import wasyncore
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ThreadedTaskDispatcher
from werkzeug.wrappers import Request

from webapp.errors import UserError
from webapp.library.core.store import Library
from webapp.views.local_access import Door, address_of
from webapp.views.settings import LARGEST_BACKUP

FEWEST_THREADS = 8  # kept between requests, with their database connections
MOST_CONNECTIONS = 400  # Windows can watch 512 sockets
OPEN_FILES = 4096  # each request may also hold the database, its log and a photo; macOS starts with 256
SEND_BUFFER = 2**20  # bytes; a download is made no further ahead of its reader than this


class _ThreadPerRequest(ThreadedTaskDispatcher):
    """A pool that grows and shrinks, since a request may wait for minutes on its reader or on the write lock."""

    def __init__(self) -> None:
        super().__init__()
        self._resizing = threading.Lock()

    def add_task(self, task: Any) -> None:
        with self._resizing:
            with self.lock:
                unfinished = self.active_count + len(self.queue)
            self.set_thread_count(max(FEWEST_THREADS, unfinished + 1))
            with self.lock:
                self.queue.append(task)
                self.queue_cv.notify()


class Server:
    """Listens as soon as it is made, and answers while `run` runs."""

    def __init__(self, app: Flask, host: str, port: int, proxy: str | None = None) -> None:
        self._app = app
        self._channels: dict[int, Any] = {}
        self._stopping = threading.Event()
        self._threads = _ThreadPerRequest()
        _allow_open_files()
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
                wasyncore.loop(timeout=1, use_poll=True, map=self._channels, count=1)
                self._make_room()
        except KeyboardInterrupt:
            pass
        finally:
            for connection in self._with_unread_answers():
                connection.handle_close()  # or its thread would be waited for
            self._threads.shutdown()
            wasyncore.close_all(self._channels)

    def stop(self) -> None:
        self._stopping.set()
        with suppress(OSError):  # the loop may have woken by itself, and closed the socket
            socket.create_connection(self._sockets[0].getsockname()[:2]).close()  # wakes the loop

    def _make_room(self) -> None:
        """When connections run out, close the one that has been silent longest, so that a newcomer never waits."""
        if len(self._channels) > MOST_CONNECTIONS:
            idle = [one for one in self._connections() if not one.requests and not one.total_outbufs_len]
            if commonest := max(idle, self._with_unread_answers(), key=len):
                min(commonest, key=lambda connection: connection.last_activity).handle_close()

    def _connections(self) -> list[HTTPChannel]:
        return [channel for channel in list(self._channels.values()) if isinstance(channel, HTTPChannel)]

    def _with_unread_answers(self) -> list[HTTPChannel]:
        return [connection for connection in self._connections() if connection.total_outbufs_len]

    def _serve(self, app: Any, sockets: list[socket.socket], **options: Any) -> None:
        create_server(
            app,
            map=self._channels,
            _dispatcher=self._threads,
            sockets=sockets,
            max_request_body_size=LARGEST_BACKUP,  # each view has its own, lower limit
            connection_limit=MOST_CONNECTIONS + 50,  # reached only if all of them are being worked for
            outbuf_high_watermark=SEND_BUFFER,
            outbuf_overflow=4 * SEND_BUFFER,  # beyond this, an answer would go through a temporary file
            ident="facealbum",
            **options,
        )


def _allow_open_files() -> None:
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < OPEN_FILES:  # a negative number means no limit
            resource.setrlimit(resource.RLIMIT_NOFILE, (most if 0 <= most < OPEN_FILES else OPEN_FILES, most))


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
