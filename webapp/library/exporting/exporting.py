"""Labels and pictures out: the formats, and writing one to a file, a folder or a stream."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from facecore.work import Progress
from webapp.database import db
from webapp.errors import UserError
from webapp.files import atomically
from webapp.formats import output
from webapp.formats.datasets import coco, facialpoints, table
from webapp.formats.filenames import Kind, kind_of
from webapp.library.core.slices import Steps
from webapp.library.exchange import frames
from webapp.library.exchange.export_options import ExportOptions
from webapp.library.exchange.selection import Export, Files
from webapp.library.exporting import export_layouts as layouts
from webapp.library.exporting import export_pictures
from webapp.library.handover import gallery, named_copies, originals, sidecars
from webapp.words import readable

# The options that formats share, as fields of `ExportOptions`.
FACES = frozenset({"confirmed", "complete", "only_searched"})
LABELS = FACES | {"pictures", "split"}
POINTS = LABELS | {"placed_points", "scheme"}
CROPS = frozenset({"complete", "only_searched", "split", "align", "size", "margin"})


@dataclass(frozen=True)
class Format:
    """`files` makes a folder or a ZIP. With `text`, the format is one file unless it is split or has pictures."""

    title: str
    about: str
    file_name: str
    files: Callable[[Export], Files]
    text: Callable[[Export], Iterator[str]] | None = None
    options: frozenset[str] = frozenset()
    purpose: str = "To share"  # its heading on the page
    videos: bool = False  # it holds videos too
    lists_problems: bool = True  # in a file of the export; not for one that may be published as it is
    rejections: bool = False  # it has a place for rejected boxes
    stacked: bool = False  # it holds every photo of a stack, since each file needs labels of its own


def _one_file(title: str, about: str, file_name: str, write: Callable[[Export], layouts.Writer], **more: Any) -> Format:
    frame = more.pop("frame", frames.from_file)

    def text(export: Export) -> Iterator[str]:
        return write(export)((photo for _, photo in export.labels(frame=frame)), export.vocabulary)

    def files(export: Export) -> Files:
        return layouts.file_per_side(export, write(export), Path(file_name).suffix, frame)

    return Format(
        title, about, file_name, **{"files": files, "text": text, "purpose": "Labels", "stacked": True, **more}
    )


FORMATS = {
    "coco": _one_file(
        "COCO",
        "Boxes, points, names and attributes in JSON.",
        "faces.json",
        lambda export: coco.write,
        files=layouts.coco_folder,
        options=POINTS | {"everything"},
        rejections=True,
    ),
    "csv": _one_file(
        "CSV", "A row for each face, for spreadsheets.", "faces.csv", lambda export: table.write, options=POINTS
    ),
    "yolo": Format(
        "YOLO",
        "Boxes, split for training.",
        "faces-yolo.zip",
        layouts.yolo_folder,
        options=LABELS,
        purpose="Labels",
        stacked=True,
    ),
    "yolo-pose": Format(
        "YOLO pose",
        "Boxes and points, split for training.",
        "faces-yolo-pose.zip",
        partial(layouts.yolo_folder, pose=True),
        options=POINTS,
        purpose="Labels",
        stacked=True,
    ),
    "voc": Format(
        "Pascal VOC",
        "Boxes, names and attributes, in a file for each photo.",
        "faces-voc.zip",
        layouts.voc_folder,
        options=LABELS,
        purpose="Labels",
        stacked=True,
    ),
    "dlib": _one_file(
        "dlib XML",
        "Boxes, points and names, for imglab.",
        "faces-dlib.xml",
        lambda export: partial(layouts.for_dlib, export),
        frame=frames.from_stored,
        options=POINTS,
    ),
    "facialpoints": _one_file(
        "facialpoints.txt",
        "Three points for each face.",
        "facialpoints.txt",
        lambda export: lambda photos, vocabulary: facialpoints.write(photos),
        options=POINTS - {"scheme"},
    ),
    "crops": Format(
        "Face crops",
        "Aligned faces, in a folder for each person.",
        "face-crops.zip",
        export_pictures.crops,
        options=CROPS | {"confirmed"},
        purpose="Pictures to train on",
    ),
    "pairs": Format(
        "Verification pairs",
        "Crops of named faces, with pairs of the same and of different people.",
        "face-pairs.zip",
        export_pictures.pairs,
        options=CROPS | {"pairs"},
        purpose="Pictures to train on",
    ),
    "masks": Format(
        "Face masks",
        "A picture for each photo, white where the faces are.",
        "face-masks.zip",
        layouts.masks,
        options=LABELS,
        purpose="Pictures to train on",
        stacked=True,
    ),
    "blurred": Format(
        "Anonymised copies",
        "The photos with faces covered and no metadata.",
        "blurred-photos.zip",
        export_pictures.blurred,
        options=frozenset({"complete", "keep"}),
    ),
    "xmp": Format(
        "XMP sidecars",
        "Names, for digiKam and Immich.",
        "faces-xmp.zip",
        sidecars.files,
        options=frozenset({"confirmed", "guesses"}),
        stacked=True,
    ),
    "gallery": Format(
        "Gallery",
        "A small website that needs no server.",
        "gallery.zip",
        gallery.files,
        options=frozenset({"confirmed", "title"}),
        videos=True,
        lists_problems=False,
    ),
    "photos": Format(
        "Copies with names",
        "The photos with their names, date and turn inside.",
        "photos-with-names.zip",
        named_copies.files,
        options=frozenset({"guesses", "by_date"}),
        videos=True,
    ),
    "originals": Format(
        "Original files", "Exactly as they are in your folders.", "photos.zip", originals.files, videos=True
    ),
}


def prepare(name: str, query: str, options: ExportOptions) -> tuple[Format, Export]:
    """Whatever can be refused is refused here, before a download has begun."""
    if (kind := FORMATS.get(name)) is None:
        raise UserError(f"Choose a format: {', '.join(FORMATS)}.")
    if unfit := sorted(options.chosen() - kind.options):
        raise UserError(f"The format {name} has no option “{unfit[0].replace('_', '-')}”.")
    export = Export(query, options, with_rejections=kind.rejections, with_copies=kind.stacked)
    export.scheme, export.search  # noqa: B018
    export_pictures.kept_people(export)
    if "scheme" in kind.options and not (options.scheme or options.everything):
        export.note_other_schemes()
    if not kind.videos:
        export.note_left_out()
    return kind, export


def is_one_file(kind: Format, export: Export) -> bool:
    return bool(kind.text) and not (export.options.pictures or export.options.split)


def file_name(kind: Format, export: Export) -> str:
    """What to call the `stream`."""
    return kind.file_name if is_one_file(kind, export) else f"{Path(kind.file_name).stem}.zip"


def stream(kind: Format, export: Export, *, with_notes: bool = False) -> Iterator[bytes]:
    """The export as one file, which is a ZIP where it has many. A download has no other place for the notes."""
    if kind.text and is_one_file(kind, export):
        return output.encoded(kind.text(export))
    return output.zipped(_files(kind, export, with_notes))


def _files(kind: Format, export: Export, with_notes: bool = False) -> Files:
    yield from kind.files(export)
    if export.problems and kind.lists_problems:
        listing = "".join(f"{readable(name)}: {problem}\n" for name, problem in export.problems)
        yield "README-left-out.txt", listing.encode()
    if with_notes and export.notes:
        yield "README.txt", "".join(f"{note}\n" for note in export.notes).encode()


def write(kind: Format, export: Export, out: Path) -> Steps[None]:
    """Write to a file, or fill a folder. No photo can be overwritten either way."""
    total = export.chosen().count() + (export.videos() if kind.videos else 0)
    if kind.videos and not total:  # an empty set of labels still has its uses, but an empty gallery has none
        raise UserError("No photo matches, so there is nothing to export.")
    with closing(_write(kind, export, out)) as pieces:
        yield from (Progress("Exporting", export.photos, total) for _ in pieces)


def _write(kind: Format, export: Export, out: Path) -> Generator[object, None, None]:
    if is_one_file(kind, export) or out.suffix.lower() == ".zip":
        with opened(out / file_name(kind, export) if out.is_dir() else out) as file:
            yield from map(file.write, stream(kind, export))
        return
    if kind.text and out.suffix.lower() == Path(kind.file_name).suffix:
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
    if kind_of(real.name) in (Kind.PHOTO, Kind.RAW, Kind.VIDEO, Kind.SIDECAR) or real == Path(db.database):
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
