from pathlib import Path

import click

from webapp.cli import common
from webapp.library.store import Library
from webapp.library.upkeep import backups
from webapp.words import readable


@click.command("restore")
@click.argument("backup", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.pass_context
def command(context: click.Context, backup: Path) -> None:
    """Make the library what a backup holds. Safe while the server runs.

    The library as it stands is backed up first, and its accounts stay as they are.
    """
    backups.set_aside_if_damaged(Library(context.find_root().params["library"].expanduser()))
    before = backups.restore(common.library(), backup)
    click.echo(f"Restored. The library as it was is kept in {readable(before)}.")
