"""Looking after a library."""

from pathlib import Path

import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.library.catalog import overview
from webapp.library.upkeep import backups, checkup
from webapp.words import readable


@click.command()
@click.argument("out", required=False, type=click.Path(path_type=Path))
def backup(out: Path | None) -> None:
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


@click.command()
@click.argument("backup", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(backup: Path) -> None:
    """Make the library what a backup holds. Safe while the server runs.

    The library as it stands is backed up first, and its accounts stay as they are.
    """
    click.echo(" ".join(backups.restore(common.unopened_library(), backup)))


@click.command()
def check() -> None:
    """Verify the library and rebuild its cache of previews. Exits with 1 if something is damaged."""
    report = checkup.Report()
    common.show_progress(checkup.check(common.library(must_exist=True), report))
    for line in report.mended:
        click.echo(line)
    if report.faults:
        raise UserError("\n".join(report.faults))
    click.echo(f"All is well. {overview.in_a_sentence()}")
