from pathlib import Path

import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.library.upkeep import backups
from webapp.words import readable


@click.command("backup")
@click.argument("out", required=False, type=click.Path(path_type=Path))
def command(out: Path | None) -> None:
    """Write the library to one ZIP file, and print its path. Safe while the server runs.

    It holds all decisions, accounts, trained models and uploaded photos, but not the photos in your own folders.
    OUT is a file or a folder; the default is the library's `backups` folder.
    """
    library = common.library(must_exist=True)
    if out is None:
        out = library.backups
        out.mkdir(exist_ok=True)
    target = out / backups.suggested_name() if out.is_dir() else out
    if not target.parent.is_dir():
        raise UserError(f"There is no folder {target.parent}.")
    if target.exists() and not backups.is_backup(target):
        raise UserError(f"{target} exists and is not a backup, so it is left alone.")
    backups.write(library, target)
    click.echo(readable(target))
