import gc
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from webapp.cli import common
from webapp.errors import UserError
from webapp.library.core.store import Library
from webapp.library.engines import methods
from webapp.library.importing import importing, matching
from webapp.library.importing.importing import Report
from webapp.library.importing.merging import ImportOptions
from webapp.library.scanning import scanner
from webapp.library.sources import folders
from webapp.words import counted, readable

LISTED = 20


@click.command("import")
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
@click.option("--names-from-folders", "by_folder", is_flag=True, help="FILE has a folder of photos for each person.")
@click.option("--complete", is_flag=True, help="The labels list every face: reject other proposals on their photos.")
@click.option("--overwrite", is_flag=True, help="Let the labels replace names, boxes and rejections decided here.")
@click.option("--confirm", is_flag=True, help="A person has checked the boxes: confirm those with scores too.")
@click.option("--proposals", metavar="NAME", help="Put all the boxes into this proposal set, and confirm none.")
@click.option("--threshold", type=float, help="The score below which the set's boxes are doubtful.")
@click.option("--images", type=click.Path(path_type=Path), help="Labels that list the photos the model ran on.")
@click.option("--category", "categories", metavar="NAME", multiple=True, help="A class whose boxes are faces.")
@click.option("--preview", is_flag=True, help="Say what would change, and change nothing.")
@click.option("--list-all", is_flag=True, help=f"List every entry that was left out, and not just {LISTED}.")
def command(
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
    say_what_was_left_out(report, list_all)
    if not matched.photos:
        raise UserError(f"Nothing in {path} could be put on a photo in the library. Have you added the photos?")
    for words, count in report.lines():
        click.echo(f"{words}: {count:,}")
    for name in report.proposal_sets:
        click.echo(f"Proposal set: {name}. Judge its boxes in Review, and score it in the Lab.")
    if report.counts["kept"] and not options.overwrite:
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


def say_what_was_left_out(report: Report, list_all: bool) -> None:
    common.list_problems(listed := report.problems if list_all else report.some_problems(LISTED))
    if more := len(report.problems) - len(listed):
        click.echo(f"{counted(more, 'more entry', 'more entries')} left out. --list-all lists them.", err=True)
    for what, count in report.left_out.most_common():
        click.echo(f"Left out {counted(count, 'time')}: {readable(what)}", err=True)
