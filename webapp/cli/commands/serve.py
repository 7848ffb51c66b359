import errno
import logging
import os
import signal
import sys
import webbrowser
from pathlib import Path
from typing import Any

import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.library import folders
from webapp.library.upkeep import accounts

THREADS = 16  # a scan slice or a training run holds one each, while pages go on


@click.command("serve")
@click.argument("paths", metavar="[FOLDER]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs accounts.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one.")
@click.option("--proxy", metavar="ADDRESS", help="The IP address of an HTTPS proxy in front. Needs accounts.")
@click.option(
    "--open/--no-open", "open_browser", default=None, help="Open a browser. [default: from a desktop terminal]"
)
def command(paths: tuple[Path, ...], host: str, port: int, proxy: str | None, open_browser: bool | None) -> None:
    """Run the web app, adding any folders named.

    While a page is open, it catches up with new files in all of the library's folders.
    """
    from waitress.server import create_server

    from webapp.app import create_app
    from webapp.views.security import is_loopback
    from webapp.views.settings import LARGEST_BACKUP

    library = common.library()
    if (proxy or not is_loopback(host)) and not accounts.exist():
        raise UserError(
            "This library has no accounts, so it is served only to this machine, on loopback. "
            "To share it, first run: facealbum user add NAME --role admin"
        )
    for path in paths:
        folders.add(library, path)
    folders.look_again()
    # Without a proxy its headers are left in place, so that the app can notice one that it was not told of.
    options: dict[str, Any] = {"clear_untrusted_proxy_headers": bool(proxy)}
    if proxy:
        options |= {"trusted_proxy": proxy, "trusted_proxy_headers": "x-forwarded-for x-forwarded-proto"}
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server: Any = create_server(
            create_app(library, https=bool(proxy)),
            host=host,
            port=port,
            threads=THREADS,
            max_request_body_size=LARGEST_BACKUP,  # each view has its own, lower limit
            ident="facealbum",
            **options,
        )
    except (OSError, ValueError) as error:
        busy = getattr(error, "errno", None) == errno.EADDRINUSE
        raise UserError(
            f"Port {port} is in use. Choose another with --port." if busy else f"Cannot listen on {host}: {error}"
        ) from error
    port = server.effective_listen[0][1] if hasattr(server, "effective_listen") else server.effective_port
    address = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    click.echo(f"Face Album is at {address} (library: {click.format_filename(library.root)}). Ctrl+C stops it.")
    if open_browser or (open_browser is None and _on_a_desktop()):
        webbrowser.open(address)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as tidily as on Ctrl+C, workers included
    server.run()


def _on_a_desktop() -> bool:
    # Without a display, Python would start a text browser in this very terminal and wait for it.
    has_display = sys.platform in ("darwin", "win32") or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    return has_display and sys.stdout.isatty()
