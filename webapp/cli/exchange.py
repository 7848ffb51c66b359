"""Labels in and out: from files, to files, and between here and Immich."""

import gc
import sys
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from webapp.cli import common
from webapp.errors import UserError
from webapp.formats import output
from webapp.formats.datasets import coco
from webapp.library.core.store import Library
from webapp.library.engines import methods, networks
from webapp.library.engines.registry import DETECTORS, NETWORKS
from webapp.library.exchange.selection import Export, ExportOptions
from webapp.library.exporting import exporting
from webapp.library.handover import named_files
from webapp.library.immich import client, sending, taking
from webapp.library.importing import importing, matching
from webapp.library.importing.importing import Report
from webapp.library.importing.merging import ImportOptions
from webapp.library.scanning import scanner
from webapp.library.scanning.detecting import FolderRun
from webapp.library.sources import folders
from webapp.words import counted, photos_and_videos, readable

LISTED = 20


def _options_of(options: Any) -> Callable[[Any], Any]:
    def decorate(command: Any) -> Any:
        for one in reversed(fields(options)):
            name, kind = one.name.replace("_", "-"), float if one.metadata["parse"] is float else str
            takes = {"is_flag": True} if one.default is False else {"type": kind, "multiple": one.default == ()}
            click.option(f"--{name}", help=one.metadata["help"], metavar=one.metadata["metavar"], **takes)(command)
        return command

    return decorate


@click.command("import")
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
@click.option("--names-from-folders", "by_folder", is_flag=True, help="FILE has a folder of photos for each person.")
@_options_of(ImportOptions)
@click.option("--images", type=click.Path(path_type=Path), help="Labels that list the photos the model ran on.")
@click.option("--category", "categories", metavar="NAME", multiple=True, help="A class whose boxes are faces.")
@click.option("--preview", is_flag=True, help="Say what would change, and change nothing.")
@click.option("--list-all", is_flag=True, help=f"List every entry that was left out, and not just {LISTED}.")
def import_labels(
    path: Path,
    images: Path | None,
    by_folder: bool,
    categories: tuple[str, ...],
    preview: bool,
    list_all: bool,
    **choices: Any,
) -> None:
    """Read labels for photos in the library.

    FILE is COCO, a COCO results list, XMP, .picasa.ini, facialpoints.txt, CSV, dlib XML, Pascal VOC or YOLO, or a
    folder or ZIP of such files. Boxes with scores become a proposal set. One Undo in the app takes the import back.

    A CSV of just file,person names the main face of each photo. So does --names-from-folders, which first adds the
    folder to the library.
    """
    library, options = common.library(), ImportOptions(**choices)
    if by_folder:
        matched = _read_person_folders(library, path, preview)
    else:
        with tqdm(desc="Reading labels", unit=" faces", leave=False, disable=None, delay=1) as bar:
            matched = matching.read(
                [path], images=[images] if images else [], categories=categories, on_faces=bar.update
            )
    gc.freeze()  # or the collector goes through all these labels again and again, while others wait to save
    report = common.show_progress(
        importing.import_labels(matched, readable(path.absolute().name), options, preview=preview)
    )
    if not matched.photos and {reason for _, reason in report.problems} == {matching.NO_IMAGE}:
        raise UserError(f"{readable(path.name)}: {matching.NO_IMAGE}.")
    _say_what_was_left_out(report, list_all)
    if not matched.photos:
        raise UserError(f"Nothing in {path} could be put on a photo in the library. Have you added the photos?")
    _conclude(library, report, preview, may_overwrite=not options.overwrite)


def _conclude(library: Library, report: Report, preview: bool = False, may_overwrite: bool = False) -> None:
    for words, count in report.lines():
        click.echo(f"{words}: {count:,}")
    for name in report.proposal_sets:
        click.echo(f"Proposal set: {name}. Judge its boxes in Review, and score it in the Lab.")
    if report.counts["kept"] and may_overwrite:
        click.echo("To let the file win over those decisions, add --overwrite.")
    if report.counts["echoed"]:
        click.echo("If a person has checked those proposals elsewhere, add --confirm.")
    if preview or not report.changes_anything:
        click.echo("This was a preview: nothing was changed." if preview else "Nothing changed.")
    else:
        common.show_progress(scanner.run(library))
        common.mention_doubts()


def _read_person_folders(library: Library, path: Path, preview: bool) -> matching.Matched:
    matched = matching.read_person_folders(path)  # which refuses a folder of another layout before it is added
    if preview:
        if not matched.photos:
            raise UserError("These photos are not in the library yet. Add them, or run this without --preview.")
        return matched
    folders.add(library, path)
    methods.get_ready(library)
    common.mention_fallback()
    common.show_progress(scanner.run(library))
    return matching.read_person_folders(path)


def _say_what_was_left_out(report: Report, list_all: bool) -> None:
    common.list_problems(listed := report.problems if list_all else report.some_problems(LISTED))
    if more := len(report.problems) - len(listed):
        click.echo(f"{counted(more, 'more entry', 'more entries')} left out. --list-all lists them.", err=True)
    for what, count in report.left_out.most_common():
        click.echo(f"Left out {counted(count, 'time')}: {readable(what)}", err=True)


@click.command()
@click.argument("name", metavar="FORMAT", type=click.Choice(list(exporting.FORMATS), case_sensitive=False))
@click.argument("out", required=False, type=click.Path(path_type=Path))
@click.option("--search", "query", metavar="QUERY", help="Only the photos that match this search.")
@_options_of(ExportOptions)
@click.option("--lightroom", is_flag=True, help="Call new sidecars beside photos IMG.xmp, not IMG.jpg.xmp.")
def export(name: str, out: Path | None, query: str | None, lightroom: bool, **choices: Any) -> None:
    """Write the library's faces as labels or pictures, or its photos as a gallery, copies or a numbered key.

    \b
    coco, csv, dlib, facialpoints   OUT is a file, or with --pictures or --split a folder
    key                             OUT ends in .html, or is a new folder
    all other formats               OUT is a new folder, or ends in .zip

    "export xmp" without OUT, or with one of the library's folders, writes the confirmed names into sidecars beside
    the photos.
    """
    common.library(must_exist=True)
    kind, chosen = exporting.prepare(name, query or "", ExportOptions.parse(choices))
    if name == "xmp" and (out is None or named_files.holds_photos(out)):
        _write_sidecars(chosen.where, out and out.resolve(), lightroom, chosen.options.guesses)
        return
    if out is None:
        raise click.UsageError("Say where to write, for example: export coco faces.json")
    common.show_progress(exporting.write(kind, chosen, out))
    common.list_problems(chosen.problems)
    faces = "" if kind.videos else f"{counted(chosen.faces, 'face')} in "
    summary = f"Exported {faces}{photos_and_videos(chosen.photos, chosen.videos_written)} to {readable(out)}."
    if chosen.proposed and "confirmed" in kind.options and name != "xmp":
        chosen.notes.append(f"Nobody has reviewed {chosen.proposed:,} of these faces. --confirmed leaves those out.")
    click.echo("\n".join([summary, *chosen.notes]), err=exporting.is_stream(out))


def _write_sidecars(where: Any, out: Path | None, lightroom: bool, guesses: bool) -> None:
    tally = common.show_progress(named_files.write_sidecars(where, lightroom=lightroom, guesses=guesses, under=out))
    common.list_problems(tally.problems)
    click.echo(f"Wrote {counted(tally.written, 'sidecar')}; {tally.unchanged:,} already up to date.")
    if tally.guesses_left_out:
        click.echo(f"{named_files.guesses_in_words(tally.guesses_left_out)} {named_files.INCLUDING_GUESSES}")
    if tally.problems:
        raise click.ClickException(f"{counted(len(tally.problems), 'sidecar')} could not be written.")


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--detector", type=click.Choice(DETECTORS), help="Find faces with this, not with the library's.")
@click.option("--coco", "out", required=True, type=click.Path(path_type=Path), help="The COCO file to write.")
def detect(folder: Path, detector: str | None, out: Path) -> None:
    """Find the faces in a folder's photos without adding them to the library."""
    library = common.library()
    exporting.check_target(out)
    if detector in (None, *NETWORKS) and methods.wants_networks(detector, None):
        networks.fetch(library)
    if not detector:
        common.mention_fallback()
    method = methods.method(library, detector) if detector else methods.current(library).detector
    detection = FolderRun(library, folder, method)
    common.show_progress(detection.run())
    with exporting.opened(out) as file:
        file.writelines(output.encoded(coco.write(detection.photos)))
    common.list_problems(detection.problems)
    faces = sum(len(photo.faces) for photo in detection.photos)
    click.echo(
        f"Wrote {counted(faces, 'face')} in {counted(len(detection.photos), 'photo')} to {readable(out)}.",
        err=exporting.is_stream(out),
    )
    if detection.videos:
        click.echo(f"Left out {counted(detection.videos, 'video')}: a COCO file holds photos only.", err=True)


@click.group()
def immich() -> None:
    """Take names from an Immich server, and send corrections back."""


@immich.command()
@click.argument("address")
def connect(address: str) -> None:
    """Keep Immich's address and an API key. The key is asked for, or read from standard input."""
    library = common.library(must_exist=True)
    key = click.prompt("API key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    click.echo(f"Connected to Immich {client.connect(library, address, key)}.")


@immich.command()
def disconnect() -> None:
    """Forget the address and the key. The names that were taken stay."""
    client.disconnect(common.library(must_exist=True))


@immich.command()
@click.option("--list-all", is_flag=True, help="List every photo that was left out.")
def take(list_all: bool) -> None:
    """Take the names and birth dates that are new or have changed in Immich."""
    library = common.library(must_exist=True)
    report = common.show_progress(taking.take(library))
    _say_what_was_left_out(report, list_all)
    _conclude(library, report)


@immich.command()
@click.option("--write", is_flag=True, help="Make the changes that were shown last, or go on with them.")
def send(write: bool) -> None:
    """Show the corrections that would be made in Immich, and with --write make them."""
    library = common.library(must_exist=True)
    if not (write and sending.waiting().exists()):
        common.list_problems(common.show_progress(sending.plan(library)))
        files = Export().names
        for face, words in sending.described(sending.waiting()):
            click.echo(f"{readable(files.get(face.photo_id, ''))}: {words}")
    if not (count := sending.waiting().count()):
        click.echo("There is nothing to send.")
    elif write:
        click.echo(common.show_progress(sending.send(library)))
    else:
        click.echo(f"Nothing was sent. To make {counted(count, 'change')} in Immich, add --write.")


@immich.command("take-back")
def take_back() -> None:
    """Give the faces of the last sending their earlier names in Immich."""
    click.echo(common.show_progress(sending.take_back(common.library(must_exist=True))))
