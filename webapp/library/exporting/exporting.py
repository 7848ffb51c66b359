"""Labels and pictures out: the formats, and writing one to a file, a folder or a stream."""

import os
import shutil
from collections.abc import Callable, Generator, Iterator, Set
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from facecore.schemes import THREE
from facecore.work import Progress
from webapp.database import db
from webapp.errors import UserError
from webapp.files import atomically
from webapp.formats import output
from webapp.formats.datasets import coco, dlib, facialpoints, table
from webapp.formats.filenames import Kind, kind_of
from webapp.formats.labels import Frame
from webapp.library.core.connections import Connections
from webapp.library.core.slices import Steps
from webapp.library.datasets import schemes
from webapp.library.exchange.selection import Export, ExportOptions, Files
from webapp.library.exporting import layouts, pictures
from webapp.library.exporting.layouts import OneFile
from webapp.library.handover import gallery, key, named_files, originals
from webapp.models import Face, Photo
from webapp.words import counted, readable

# The options that formats share, as fields of `ExportOptions`.
LABELS = {"confirmed", "complete", "only_searched", "pictures", "split"}
POINTS = LABELS | {"placed_points", "scheme"}
CROPS = {"complete", "only_searched", "split", "align", "size", "margin"}


class Format(NamedTuple):
    file_name: str  # of a download
    files: Callable[[Export], Files]  # what goes into a folder or a ZIP
    options: Set[str] = frozenset()
    videos: bool = False  # it holds videos too


FORMATS = {
    "coco": Format("faces.json", OneFile(coco.write, "annotations/instances_{}.json"), POINTS | {"everything"}),
    "csv": Format("faces.csv", OneFile(table.write, "faces-{}.csv"), POINTS),
    "yolo": Format("faces-yolo.zip", layouts.yolo_folder, LABELS),
    "yolo-pose": Format("faces-yolo-pose.zip", partial(layouts.yolo_folder, pose=True), POINTS),
    "voc": Format("faces-voc.zip", layouts.voc_folder, LABELS),
    "dlib": Format("faces-dlib.xml", OneFile(dlib.write, "faces-{}.xml", Frame.STORED_PIXELS), POINTS),
    "facialpoints": Format("facialpoints.txt", OneFile(facialpoints.write, "faces-{}.txt"), POINTS - {"scheme"}),
    "crops": Format("face-crops.zip", pictures.crops, CROPS | {"confirmed"}),
    "pairs": Format("face-pairs.zip", pictures.pairs, CROPS | {"pairs"}),
    "masks": Format("face-masks.zip", layouts.masks, LABELS),
    "blurred": Format("blurred-photos.zip", pictures.blurred, {"complete", "keep"}),
    "xmp": Format("faces-xmp.zip", named_files.sidecars, {"confirmed", "guesses"}),
    "gallery": Format("gallery.zip", gallery.files, {"confirmed", "title"}, videos=True),
    "key": Format("key.zip", key.files, {"confirmed"}),
    "photos": Format("photos-with-names.zip", named_files.copies, {"guesses", "by_date"}, videos=True),
    "originals": Format("photos.zip", originals.files, videos=True),
}


def prepare(name: str, query: str, options: ExportOptions) -> tuple[Format, Export]:
    """Whatever can be refused is refused here, before a download has begun."""
    if (kind := FORMATS.get(name)) is None:
        raise UserError(f"Choose a format: {', '.join(FORMATS)}.")
    if unfit := sorted(options.chosen() - kind.options):
        raise UserError(f"The format {name} has no option “{unfit[0].replace('_', '-')}”.")
    export = Export(query, options, is_coco=name == "coco")
    export.scheme, export.search  # noqa: B018
    pictures.kept_people(export)
    if "scheme" in kind.options and not (options.scheme or options.everything):
        _note_other_schemes(export)
    if name == "key":
        key.chosen(export)
    if "pictures" in kind.options and not options.pictures and export.chosen().where(Photo.page > 0).exists():
        export.notes.append(
            "A TIFF's later pages are called like scan.tif#2. Other programs need the pictures for them."
        )
    if not kind.videos and (videos := export.chosen(videos=True).count()):
        export.notes.append(f"{counted(videos, 'video was', 'videos were')} left out: this export holds photos only.")
    return kind, export


def _note_other_schemes(export: Export) -> None:
    lacking = Face.select().where(~schemes.is_placed(export.scheme), Face.photo.in_(export.chosen()))
    for scheme in schemes.by_name().values():
        if scheme not in (export.scheme, THREE) and (faces := lacking.where(schemes.is_placed(scheme)).count()):
            export.notes.append(
                f"Left out: the landmarks of {counted(faces, 'face')} in the scheme {scheme.name}. "
                "Choose that scheme to export them."
            )


def _one_file(kind: Format, export: Export) -> OneFile | None:
    in_parts = export.options.pictures or export.options.split
    return kind.files if isinstance(kind.files, OneFile) and not in_parts else None


def file_name(kind: Format, export: Export) -> str:
    """What to call the `stream`."""
    return kind.file_name if _one_file(kind, export) else f"{Path(kind.file_name).stem}.zip"


def stream(kind: Format, export: Export, *, with_notes: bool = False) -> Iterator[bytes]:
    """The export as one file, which is a ZIP where it has many. A download has no other place for the notes."""
    return one.text(export) if (one := _one_file(kind, export)) else output.zipped(_files(kind, export, with_notes))


def _files(kind: Format, export: Export, with_notes: bool = False) -> Files:
    yield from kind.files(export)
    if export.problems and kind.files is not gallery.files:  # which may be published as it is
        listing = "".join(f"{readable(name)}: {problem}\n" for name, problem in export.problems)
        yield "README-left-out.txt", listing.encode()
    if with_notes and export.notes:
        yield "README.txt", "".join(f"{note}\n" for note in export.notes).encode()


def write(kind: Format, export: Export, out: Path) -> Steps[None]:
    """Write to a file, or fill a folder. No photo can be overwritten either way."""
    total = export.chosen().count() + (export.chosen(videos=True).count() if kind.videos else 0)
    if kind.videos and not total:  # an empty set of labels still has its uses, but an empty gallery has none
        raise UserError("No photo matches, so there is nothing to export.")
    with closing(_write(kind, export, out)) as pieces:
        yield from (Progress("Exporting", export.photos, total) for _ in pieces)


def _write(kind: Format, export: Export, out: Path) -> Generator[object, None, None]:
    if kind.files is key.files and out.suffix.lower() in (".pdf", ".jpg", ".png"):
        raise UserError("A key is a web page: give a folder, or a name in .html. A browser can print it as a PDF.")
    if kind.files is key.files and out.suffix.lower() in (".html", ".htm"):
        with opened(out) as file:
            yield from map(file.write, key.page(export))
        return
    if _one_file(kind, export) or out.suffix.lower() == ".zip":
        with opened(out / file_name(kind, export) if out.is_dir() else out) as file:
            yield from map(file.write, stream(kind, export))
        return
    if isinstance(kind.files, OneFile) and out.suffix.lower() == Path(kind.file_name).suffix:
        raise UserError("With pictures or a split, this export has several files. Give a folder, or a name in .zip.")
    if not output.is_free(out):
        raise UserError(f"{readable(out)} is in use. Choose a new or empty folder, or a name that ends in .zip.")
    with output.filling(out) as folder:
        for name, data in _files(kind, export):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            yield shutil.copy2(data, folder / name) if isinstance(data, Path) else (folder / name).write_bytes(data)


def check_target(out: Path) -> None:
    real = Path(os.path.realpath(out))
    if real.is_dir():
        raise UserError(f"{readable(out)} is a folder. Give the name of a file.")
    is_library = str(real).removesuffix("-wal").removesuffix("-shm") == os.path.realpath(cast(Connections, db).path)
    if is_library or kind_of(real.name) in (Kind.PHOTO, Kind.RAW, Kind.VIDEO, Kind.SIDECAR):
        raise UserError(f"Labels are never written over a photo, a sidecar or the library: {readable(out)}.")


def is_stream(out: Path) -> bool:
    """A pipe or device, which must be written to and not replaced. /dev/stdout may lead to an ordinary file."""
    return out.as_posix().startswith(("/dev/std", "/dev/fd/")) or out.is_fifo() or out.is_char_device()


@contextmanager
def opened(out: Path) -> Iterator[BinaryIO]:
    check_target(out)
    if not is_stream(out):
        out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("ab") if is_stream(out) else atomically(out) as file:
        yield file
