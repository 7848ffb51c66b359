from pathlib import Path

import click

from webapp.cli import common
from webapp.formats import output
from webapp.formats.datasets import coco
from webapp.library.engines import methods, networks
from webapp.library.engines.registry import DETECTORS, NETWORKS
from webapp.library.exporting import exporting
from webapp.library.scanning.detecting import FolderRun
from webapp.words import counted, readable


@click.command("detect")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--detector", type=click.Choice(DETECTORS), help="Find faces with this, not with the library's.")
@click.option("--coco", "out", required=True, type=click.Path(path_type=Path), help="The COCO file to write.")
def command(folder: Path, detector: str | None, out: Path) -> None:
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
