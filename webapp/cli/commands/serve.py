import os
import sys
import time
import webbrowser
from pathlib import Path

import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.library.accounts import accounts, local_token
from webapp.library.sources import folders


@click.command("serve")
@click.argument("paths", metavar="[FOLDER]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs accounts.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one.")
@click.option("--proxy", metavar="ADDRESS", help="The IP address of an HTTPS proxy in front. Needs accounts.")
@click.option(
    "--open/--no-open", "open_browser", default=None, help="Open a browser. [default: from a desktop terminal]"
)
@click.option("--wait-for-admin", is_flag=True, help="While there is no account, wait for one before listening.")
def command(
    paths: tuple[Path, ...], host: str, port: int, proxy: str | None, open_browser: bool | None, wait_for_admin: bool
) -> None:
    """Run the web app, adding any folders named.

    While a page is open, it catches up with new files in all of the library's folders.
    """
    from webapp.app import create_app
    from webapp.server import Server
    from webapp.views.local_access import TOKEN_PARAMETER, is_loopback

    library = common.library()
    if wait_for_admin and not accounts.exist():
        click.echo("Nothing is served until there is an admin. Make one with: facealbum user add NAME")
        while not accounts.exist():
            time.sleep(1)
            library.activate()  # the accounts may come with a restored backup
    has_accounts = accounts.exist()
    if (proxy or not is_loopback(host)) and not has_accounts:
        raise UserError(
            "This library has no accounts, so it is served only to this machine, on loopback. "
            "To share it, first run: facealbum user add NAME --role admin"
        )
    if library.read_only:
        click.echo("The library's disk is full or read-only, so it can be looked at but not changed.", err=True)
    else:
        for path in paths:
            folders.add(library, path)
        folders.queue_rescan()
    server = Server(create_app(library, https=bool(proxy)), host, port, proxy)
    greeting = f"Face Album is at {server.address} (library: {click.format_filename(library.root)}). Ctrl+C stops it."
    if not has_accounts:
        server.open_door(library)
        link = f"{server.address}/?{TOKEN_PARAMETER}={local_token.get(library)}"
        greeting += f"\nThrough a tunnel such as ssh -L, use this private link: {link}"
    click.echo(greeting)
    if open_browser or (open_browser is None and _on_a_desktop()):
        webbrowser.open(server.address)
    server.run()


def _on_a_desktop() -> bool:
    # Without a display, Python would start a text browser in this very terminal and wait for it.
    has_display = sys.platform in ("darwin", "win32") or "DISPLAY" in os.environ or "WAYLAND_DISPLAY" in os.environ
    return has_display and sys.stdout.isatty()
