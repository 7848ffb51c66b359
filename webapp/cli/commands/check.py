import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.library.catalog import overview
from webapp.library.upkeep import checkup


@click.command("check")
def command() -> None:
    """Verify the library and rebuild its cache of previews. Exits with 1 if something is damaged."""
    report = checkup.Report()
    common.show_progress(checkup.check(common.library(must_exist=True), report))
    for line in report.mended:
        click.echo(line)
    if report.faults:
        raise UserError("\n".join(report.faults))
    click.echo(f"All is well. {overview.in_a_sentence()}")
