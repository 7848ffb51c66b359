import sys

import click

from webapp.cli import common
from webapp.database import db
from webapp.formats.datasets.table import as_cell, as_line
from webapp.library.catalog import doubts
from webapp.library.exchange.selection import Export
from webapp.library.identities import audit
from webapp.models import Face, Person

COLUMNS = ("file", "x", "y", "width", "height", "name", "kind", "suggested", "chance")


@click.command("audit")
@click.option("--again", is_flag=True, help="Check again, though only the last check's doubts were answered since.")
def command(again: bool) -> None:
    """Print the doubts about names as CSV, the likeliest first.

    It checks the names that you or another program gave, and changes none of them. Settle the doubts under People.
    """
    common.library(must_exist=True)
    if again or not audit.is_current():
        common.show_progress(audit.check_names())
    with db.atomic("DEFERRED"):  # one view of the library, whoever is writing
        found = list(doubts.open_doubts())
        faces = {face.id: face for face in Face.select().where(Face.id.in_(doubts.open_doubts().select(Face.id)))}
        names = dict(db.execute(Person.select(Person.id, Person.name)))
        files = Export().names if found else {}
    out = sys.stdout.buffer
    out.write(as_line(COLUMNS).encode())
    for doubt in found:
        face, name, suggested = faces[doubt.face_id], names[doubt.person_id], names.get(doubt.suggested_id, "")
        place = as_cell(files.get(face.photo_id, "")), *(round(value, 2) for value in face.box)
        line = as_line([*place, as_cell(name), doubt.kind, as_cell(suggested), round(doubt.chance, 4)])
        out.write(line.encode(errors="surrogateescape"))
    out.flush()
    click.echo(doubts.summary() or "No name looks doubtful.", err=True)
