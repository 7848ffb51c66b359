"""The commands that take photos in: `serve` and `add`."""

import os
import sys
import time
import webbrowser
from contextlib import nullcontext, suppress
from pathlib import Path

import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.library.accounts import accounts, local_token
from webapp.library.catalog import additions
from webapp.library.core.processes import LOCAL, Workers
from webapp.library.core.store import Library
from webapp.library.engines import methods
from webapp.library.engines.registry import ROLES
from webapp.library.scanning import cluster, scan, scanner
from webapp.library.sources import folders
from webapp.library.sources.walk import Poller
from webapp.words import readable


@click.command()
@click.argument("paths", metavar="[FOLDER]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--host", default="127.0.0.1", show_default=True, help="Any address but loopback needs accounts.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535), help="0 picks a free one.")
@click.option("--proxy", metavar="ADDRESS", help="The IP address of an HTTPS proxy in front. Needs accounts.")
@click.option(
    "--open/--no-open", "open_browser", default=None, help="Open a browser. [default: from a desktop terminal]"
)
@click.option("--wait-for-admin", is_flag=True, help="While there is no account, wait for one before listening.")
def serve(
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


@click.command()
@click.argument("paths", metavar="FOLDER...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--detector", type=click.Choice(["auto", *ROLES["detector"]]), help="Find faces with this from now on.")
@click.option(
    "--embedder",
    metavar=f"[auto|{'|'.join(ROLES['embedder'])}|NAME]",
    help="Compare faces with this from now on. NAME is one of your own networks.",
)
@click.option("--cluster", "scheduler", metavar="ADDRESS", help="Hand the work to the Dask scheduler at this address.")
@click.option("--quick", is_flag=True, help="Stop after the first pass. The next scan makes the closer pass.")
@click.option("--watch", is_flag=True, help="Keep running, and take in changes to the folders until Ctrl+C.")
def add(
    paths: tuple[Path, ...], detector: str | None, embedder: str | None, scheduler: str | None, quick: bool, watch: bool
) -> None:
    """Add folders of photos, find their faces and group them.

    A first pass makes the album usable. A closer pass then finds small faces and turns sideways scans upright.
    Run it again to catch up with new, moved and changed files; with no folder, it catches up with all of them.
    It can be stopped at any point and resumes where it was. Your files are never changed.
    """
    library = common.library()
    if not paths and not folders.any_added():
        raise click.UsageError("Name a folder of photos.")
    if embedder not in (None, "auto", *methods.choices("embedder")):
        raise click.BadParameter(f"there is none called {embedder}.", param_hint="--embedder")
    for path in paths:
        folders.add(library, path)
    if not paths:
        folders.queue_rescan()
    methods.get_ready(library, detector, embedder)
    common.mention_fallback()
    earlier = additions.latest()
    with cluster.connected(library, scheduler) if scheduler else nullcontext(LOCAL) as workers:
        common.show_progress(scanner.run(library, workers, quick=quick))
        _report(added if (added := additions.latest()) != earlier else None)
        if watch:
            with suppress(KeyboardInterrupt):
                _watch(library, workers, quick)


def _watch(library: Library, workers: Workers, quick: bool) -> None:
    click.echo("Watching for changes. Press Ctrl+C to stop.")
    poller, said = Poller(library), additions.total_in_words()
    while True:
        library.activate()  # which notices a restored backup
        poller.queue_changes()
        if scan.has_work(quick=quick):
            earlier = additions.latest()
            common.show_progress(scanner.run(library, workers, quick=quick))
            if (added := additions.latest()) and added != earlier:
                click.echo(f"{time.strftime('%H:%M')} {' '.join(added.lines())}")
            if (now := additions.total_in_words()) != said:
                click.echo(f"{time.strftime('%H:%M')} {(said := now)}")
        time.sleep(poller.pause)


def _report(added: additions.Additions | None) -> None:
    common.list_problems((str(file.path), f"{file.problem}") for file in folders.unreadable_files())
    common.list_problems((f"{one.folder.path}/{one.path}", f"{one.problem}.") for one in folders.closed_directories())
    for summary in folders.summaries():
        click.echo(f"{readable(summary.folder.path)}: {summary.in_words()}")
    for line in added.lines() if added else ():
        click.echo(line)
    common.mention_doubts()
    click.echo(additions.total_in_words())
