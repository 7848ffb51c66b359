from pathlib import Path
from typing import Any

import click

from webapp.cli import common
from webapp.library import search
from webapp.library.exchange import exporting, sidecars
from webapp.words import counted, readable


@click.command("export")
@click.argument("name", metavar="FORMAT", type=click.Choice(list(exporting.FORMATS), case_sensitive=False))
@click.argument("out", required=False, type=click.Path(path_type=Path))
@click.option("--confirmed", is_flag=True, help="Leave out proposed faces and guessed names.")
@click.option("--search", "query", metavar="QUERY", help="Only the photos that match this search.")
@click.option("--lightroom", is_flag=True, help="Call new sidecars beside photos IMG.xmp, not IMG.jpg.xmp.")
def command(name: str, out: Path | None, confirmed: bool, query: str | None, lightroom: bool) -> None:
    """Write the library's proposed and confirmed faces.

    \b
    coco, csv, dlib, facialpoints   OUT is a file
    yolo, voc, crops, masks, xmp    OUT is a new folder, or ends in .zip

    "export xmp" without OUT, or with one of the library's folders, writes the confirmed names into sidecars beside
    the photos.
    """
    common.library(must_exist=True)
    where = search.condition(query or "")
    if name == "xmp" and (out is None or sidecars.holds_photos(out)):
        _write_sidecars(where, out and out.resolve(), lightroom)
    elif out is None:
        raise click.UsageError("Say where to write, for example: export coco faces.json")
    else:
        _export(exporting.FORMATS[name], exporting.Export(where, confirmed), out)


def _export(kind: exporting.Format, export: exporting.Export, out: Path) -> None:
    common.show_progress(exporting.write(kind, export, out))
    common.list_problems(export.problems)
    summary = f"Exported {counted(export.faces, 'face')} in {counted(export.photos, 'photo')} to {readable(out)}."
    click.echo(summary, err=exporting.is_stream(out))


def _write_sidecars(where: Any, out: Path | None, lightroom: bool) -> None:
    tally = common.show_progress(sidecars.write_all(where, lightroom=lightroom, under=out))
    common.list_problems(tally.problems)
    click.echo(f"Wrote {counted(tally.written, 'sidecar')}; {tally.unchanged:,} already up to date.")
    if tally.problems:
        raise click.ClickException(f"{counted(len(tally.problems), 'sidecar')} could not be written.")
