import json

import click

from webapp.cli import common
from webapp.library.datasets import report


@click.command("report")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for a script.")
def command(as_json: bool) -> None:
    """Count the data set: faces by state, size, person and attribute, photos, doubts, and each account's work."""
    common.library(must_exist=True)
    if as_json:
        click.echo(json.dumps(report.as_json(), indent=2))
        return
    for title, columns, rows in filter(lambda table: table.rows, report.tables().values()):
        widths = [max(len(str(cell)) for cell in column) for column in zip(columns, *rows, strict=True)]
        specs = [f"{'>' if isinstance(cell, int) else '<'}{width}" for cell, width in zip(rows[0], widths, strict=True)]
        lines = ("  ".join(map(format, row, specs)).rstrip() for row in (columns, *rows))
        click.echo("\n  ".join([title, *lines]) + "\n")
