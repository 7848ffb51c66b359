from pathlib import Path

import click

from webapp.cli import common
from webapp.library.upkeep import backups


@click.command("restore")
@click.argument("backup", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(backup: Path) -> None:
    """Make the library what a backup holds. Safe while the server runs.

    The library as it stands is backed up first, and its accounts stay as they are.
    """
    click.echo(" ".join(backups.restore(common.unopened_library(), backup)))
