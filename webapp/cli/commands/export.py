from pathlib import Path
from typing import Any

import click

from webapp.cli import common
from webapp.formats.datasets.pictures import ALIGNMENTS
from webapp.library.exchange.selection import USUAL_PAIRS, ExportOptions
from webapp.library.exporting import exporting
from webapp.library.handover import named_files
from webapp.words import counted, photos_and_videos, readable


@click.command("export")
@click.argument("name", metavar="FORMAT", type=click.Choice(list(exporting.FORMATS), case_sensitive=False))
@click.argument("out", required=False, type=click.Path(path_type=Path))
@click.option("--search", "query", metavar="QUERY", help="Only the photos that match this search.")
@click.option("--only-searched", is_flag=True, help="Only the faces of the people whom the search names.")
@click.option("--confirmed", is_flag=True, help="Leave out proposed faces and guessed names.")
@click.option("--complete", is_flag=True, help="Only the photos in which every face is marked.")
@click.option("--placed-points", is_flag=True, help="Leave out the points that a model guessed.")
@click.option("--scheme", metavar="NAME", help="The landmark scheme, if not the library's.")
@click.option("--everything", is_flag=True, help="coco: also doubtful boxes, proposal sets, turns and hidden photos.")
@click.option("--pictures", is_flag=True, help="Put upright copies of the photos beside the labels.")
@click.option("--split", metavar="80/10/10", help="Split into train, val and test, with nobody on two sides.")
@click.option("--align", type=click.Choice(list(ALIGNMENTS)), help="crops, pairs: how to cut each face.")
@click.option("--size", metavar="WxH", help="crops, pairs: the size in pixels, such as 224 or 96x112.")
@click.option("--margin", metavar="FRACTION", help="crops, pairs: what to add on each side, such as 0.2.")
@click.option("--pairs", metavar="N", help=f"pairs: how many at most.  [default: {USUAL_PAIRS}]")
@click.option("--keep", metavar="NAME", multiple=True, help="blurred: someone whose face stays uncovered.")
@click.option("--title", metavar="TEXT", help="gallery: its heading, if not the names in the search.")
@click.option("--by-date", is_flag=True, help="photos: name the copies by their date.")
@click.option("--guesses", is_flag=True, help="photos, xmp: also write the names that are only guesses.")
@click.option("--lightroom", is_flag=True, help="Call new sidecars beside photos IMG.xmp, not IMG.jpg.xmp.")
def command(name: str, out: Path | None, query: str | None, lightroom: bool, **choices: Any) -> None:
    """Write the library's faces as labels or pictures, or its photos as a gallery, copies or a numbered key.

    \b
    coco, csv, dlib, facialpoints   OUT is a file, or with --pictures or --split a folder
    key                             OUT ends in .html, or is a new folder
    all other formats               OUT is a new folder, or ends in .zip

    "export xmp" without OUT, or with one of the library's folders, writes the confirmed names into sidecars beside
    the photos.
    """
    common.library(must_exist=True)
    kind, export = exporting.prepare(name, query or "", ExportOptions.parse(choices))
    if name == "xmp" and (out is None or named_files.holds_photos(out)):
        _write_sidecars(export.where, out and out.resolve(), lightroom, export.options.guesses)
        return
    if out is None:
        raise click.UsageError("Say where to write, for example: export coco faces.json")
    common.show_progress(exporting.write(kind, export, out))
    common.list_problems(export.problems)
    faces = "" if kind.videos else f"{counted(export.faces, 'face')} in "
    summary = f"Exported {faces}{photos_and_videos(export.photos, export.videos_written)} to {readable(out)}."
    if export.proposed and "confirmed" in kind.options and name != "xmp":
        export.notes.append(f"Nobody has reviewed {export.proposed:,} of these faces. --confirmed leaves those out.")
    click.echo("\n".join([summary, *export.notes]), err=exporting.is_stream(out))


def _write_sidecars(where: Any, out: Path | None, lightroom: bool, guesses: bool) -> None:
    tally = common.show_progress(named_files.write_sidecars(where, lightroom=lightroom, guesses=guesses, under=out))
    common.list_problems(tally.problems)
    click.echo(f"Wrote {counted(tally.written, 'sidecar')}; {tally.unchanged:,} already up to date.")
    if tally.guesses_left_out:
        click.echo(f"{named_files.guesses_in_words(tally.guesses_left_out)} {named_files.INCLUDING_GUESSES}")
    if tally.videos:
        click.echo(f"The people in {counted(tally.videos, 'video')} are left out, because videos get no sidecar.")
    if tally.problems:
        raise click.ClickException(f"{counted(len(tally.problems), 'sidecar')} could not be written.")
