import os
import sys

import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.library import search


@click.command("search")
@click.argument("words", metavar="QUERY", nargs=-1, required=True)
@click.option("-0", "--null", is_flag=True, help="End each path with a NUL, for xargs -0.")
def command(words: tuple[str, ...], null: bool) -> None:
    """Print the paths of the photos that match, newest first, one a line.

    \b
    Ann and not Bob            people, with and, or, not and brackets
    only Ann and Bob           nobody else in the photo
    '"Tom and Jerry" or Ann'   quotation marks keep a name whole
    Ann 2019..2021             also 2019-06, since:2019, before:2020-03-01
    folder:Holidays faces:3+   also faces:0, faces:2..4
    unnamed                    has a face without a name
    """
    common.library(must_exist=True)
    query = " ".join(words)
    try:
        where = search.condition(query)
    except search.QueryError as error:
        pointer = " " * error.start + "^" * max(1, error.end - error.start)
        raise UserError(f"{error}\n  {query}\n  {pointer}") from error
    out = sys.stdout.buffer
    for file in search.matching_files(where):
        out.write(os.fsencode(file.path) + (b"\0" if null else b"\n"))
    out.flush()
