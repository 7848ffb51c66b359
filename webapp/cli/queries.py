"""The commands that print what a library holds."""

import json
import os
import sys
from pathlib import Path

import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.library import search
from webapp.library.catalog import doubts
from webapp.library.datasets import report
from webapp.library.exchange import doubt_table
from webapp.library.identities import audit
from webapp.library.search import by_photo


@click.command("search")
@click.argument("words", metavar="QUERY", nargs=-1)
@click.option(
    "--like",
    metavar="PHOTO",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Find the person whose face is the largest in this photo.",
)
@click.option("-0", "--null", is_flag=True, help="End each path with a NUL, for xargs -0.")
def search_photos(words: tuple[str, ...], like: Path | None, null: bool) -> None:
    """Print the paths of the photos that match, newest first, one a line.

    \b
    Ann and not Bob            people, with and, or, not and brackets
    only Ann and Bob           nobody else in the photo
    '"Tom and Jerry" or Ann'   quotation marks keep a name whole
    Ann 2019..2021             also 2019-06, since:2019, before:2020-03-01
    folder:Holidays faces:3+   also faces:0, faces:2..4
    unnamed                    has a face without a name

    With --like, the query is optional, and the most alike come first.
    """
    if not words and not like:
        raise click.UsageError("Give a query, or a photo with --like.")
    library = common.library(must_exist=True)
    query = " ".join(words)
    try:
        where = search.condition(query) if words else True
    except search.QueryError as error:
        pointer = " " * error.start + "^" * max(1, error.end - error.start)
        raise UserError(f"{error}\n  {query}\n  {pointer}") from error
    faces = None
    if like:
        found = by_photo.matches(by_photo.examples_in(library, like)[0])
        faces = found.faces
        for person, chance in found.people:
            click.echo(f"{person.name}, with a chance of {min(chance, 0.99):.0%}", err=True)
    out = sys.stdout.buffer
    for file in search.matching_files(where, faces):
        out.write(os.fsencode(file.path) + (b"\0" if null else b"\n"))
    out.flush()


@click.command("audit")
@click.option("--again", is_flag=True, help="Check again, though only the last check's doubts were answered since.")
def print_doubts(again: bool) -> None:
    """Print the doubts about names as CSV, the likeliest first.

    It checks the names that you or another program gave, and changes none of them. Settle the doubts under People.
    """
    common.library(must_exist=True)
    if again or not audit.is_current():
        common.show_progress(audit.check_names())
    sys.stdout.buffer.writelines(line.encode(errors="surrogateescape") for line in doubt_table.lines())
    sys.stdout.buffer.flush()
    click.echo(doubts.summary() or "No name looks doubtful.", err=True)


@click.command("report")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for a script.")
def print_report(as_json: bool) -> None:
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
