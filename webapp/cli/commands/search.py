import os
import sys
from pathlib import Path

import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.library import search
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
def command(words: tuple[str, ...], like: Path | None, null: bool) -> None:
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
