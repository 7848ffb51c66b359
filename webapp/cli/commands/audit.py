import sys

import click

from webapp.cli import common
from webapp.library.catalog import doubts
from webapp.library.exchange import doubt_table
from webapp.library.identities import audit


@click.command("audit")
@click.option("--again", is_flag=True, help="Check again, though only the last check's doubts were answered since.")
def command(again: bool) -> None:
    """Print the doubts about names as CSV, the likeliest first.

    It checks the names that you or another program gave, and changes none of them. Settle the doubts under People.
    """
    common.library(must_exist=True)
    if again or not audit.is_current():
        common.show_progress(audit.check_names())
    sys.stdout.buffer.writelines(line.encode(errors="surrogateescape") for line in doubt_table.lines())
    sys.stdout.buffer.flush()
    click.echo(doubts.summary() or "No name looks doubtful.", err=True)
