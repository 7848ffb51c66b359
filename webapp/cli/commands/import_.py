from pathlib import Path

import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.formats import readers
from webapp.library.exchange import importing, label_matching
from webapp.library.scanning import scanner
from webapp.words import readable


@click.command("import")
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
@click.option("--complete", is_flag=True, help="The labels list every face: reject other proposals on their photos.")
@click.option("--overwrite", is_flag=True, help="Let the labels replace names, boxes and rejections decided here.")
@click.option("--preview", is_flag=True, help="Say what would change, and change nothing.")
def command(path: Path, complete: bool, overwrite: bool, preview: bool) -> None:
    """Read labels for photos in the library.

    FILE is COCO, XMP, .picasa.ini, facialpoints.txt, CSV, dlib XML, Pascal VOC or YOLO, or a folder or ZIP of such
    files. One Undo in the app takes the whole import back.
    """
    library = common.library()
    matched = label_matching.match(readers.read_path(path), path if path.is_dir() else path.parent)
    common.list_problems(matched.problems)
    if not matched.labels:
        raise UserError(f"Nothing in {path} could be put on a photo in the library. Have you added the photos?")
    if preview:
        report = importing.preview(matched, complete=complete, overwrite=overwrite)
    else:
        report = importing.import_labels(matched, readable(path.name), complete=complete, overwrite=overwrite)
    for words, count in report.lines():
        click.echo(f"{words}: {count:,}")
    if report.counts["kept"] and not overwrite:
        click.echo("To let the file win over those decisions, add --overwrite.")
    if preview or not report.changes_anything:
        click.echo("This was a preview: nothing was changed." if preview else "Nothing changed.")
    else:
        common.show_progress(scanner.run(library))
