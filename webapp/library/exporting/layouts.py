"""Label exports, each laid out as the usual loader of its format expects.

With pictures, the labels fit those pictures. Without them, they fit the original files.
"""

import json
import posixpath
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace

from webapp.formats import output
from webapp.formats.datasets import dlib, voc, yolo
from webapp.formats.datasets.fields import Vocabulary
from webapp.formats.datasets.pictures import mask
from webapp.formats.filenames import UniqueNames, fold
from webapp.formats.labels import Frame, PhotoLabels
from webapp.library.exchange.files import stem_of
from webapp.library.exchange.selection import Export, Files
from webapp.library.exporting import labels, pictures
from webapp.library.exporting.splits import sides_of

YOLO_SHARES = (80, 10, 10)


def _photos(
    export: Export, photo_ids: list[int], folder: str, frame: Frame = Frame.PIXELS
) -> Generator[tuple[str, bytes], None, Iterable[PhotoLabels]]:
    """Yields the pictures, if they were asked for, as files in `folder`. Returns the labels."""
    if not export.options.pictures:
        return labels.for_files(export, photo_ids, frame)
    photos = []
    for photo, data in pictures.upright_photos(export, photo_ids):
        photos.append(photo)
        yield f"{folder}/{photo.file_name}", data
    return photos


@dataclass(frozen=True)
class OneFile:
    """A format that holds all the labels in one file, or with pictures or a split in one for each side."""

    write: Callable[[Iterable[PhotoLabels], Vocabulary], Iterator[str]]
    side_file: str  # with {} for the side
    frame: Frame = Frame.PIXELS

    def text(self, export: Export, photos: Iterable[PhotoLabels] | None = None) -> Iterator[bytes]:
        photos = labels.for_files(export, sides_of(export)["all"], self.frame) if photos is None else photos
        readable = (photo for photo in photos if self.write is not dlib.write or _dlib_can_name(export, photo))
        return output.encoded(self.write(readable, labels.vocabulary(export)))

    def __call__(self, export: Export) -> Files:
        for side, photo_ids in sides_of(export).items():
            photos = yield from _photos(export, photo_ids, f"images/{side}", self.frame)
            if export.options.pictures and "/" not in self.side_file:  # such a file gives the path from itself
                photos = [replace(photo, file_name=f"images/{side}/{photo.file_name}") for photo in photos]
            yield self.side_file.format(side), b"".join(self.text(export, photos))


def _dlib_can_name(export: Export, photo: PhotoLabels) -> bool:
    """One name that dlib cannot read would make it refuse the whole file."""
    if not (can := dlib.can_name(photo.file_name)):
        export.problems.append((photo.file_name, "dlib cannot read this name. Export with the pictures."))
    return can


def _namer(export: Export) -> Callable[[PhotoLabels, str], str]:
    """Names a file after its photo. The photo's extension stays only where IMG.jpg and IMG.png would meet."""
    names, stems = UniqueNames(), Counter(fold(stem_of(name)) for own in export.files.values() for name in own.values())

    def name(photo: PhotoLabels, extension: str) -> str:
        stem = stem_of(photo.file_name)
        return names.take(photo.file_name if stems[fold(stem)] > 1 else stem, extension)

    return name


def voc_folder(export: Export) -> Files:
    """Plain XML files; or with pictures or a split, the layout of the VOC challenge."""
    name, plain = _namer(export), not (export.options.pictures or export.options.split)
    yield from [] if plain else [("labelmap.txt", voc.LABEL_MAP.encode())]
    for side, photo_ids in sides_of(export).items():
        listing = []
        for photo in (yield from _photos(export, photo_ids, "JPEGImages")):
            listing.append(name(photo, ".xml").removesuffix(".xml"))
            yield f"{'' if plain else 'Annotations/'}{listing[-1]}.xml", voc.write(photo).encode()
        yield from [] if plain else [(f"ImageSets/Main/{side}.txt", _lines(listing))]


def masks(export: Export) -> Files:
    name, plain = _namer(export), not (export.options.pictures or export.options.split)
    for side, photo_ids in sides_of(export).items():
        for photo in (yield from _photos(export, photo_ids, f"images/{side}")):
            yield posixpath.join("" if plain else f"masks/{side}", name(photo, ".png")), mask(photo)


def yolo_folder(export: Export, *, pose: bool = False) -> Files:
    """Always split, as Ultralytics needs it.

    Ultralytics rewrites pictures that it takes for damaged, such as motion photos. So data.yaml leads only to the
    export's own copies, and without those to nothing.
    """
    sides, name, unreviewed = sides_of(export, YOLO_SHARES), _namer(export), yolo.Unreviewed()
    point_names, copied = export.scheme.point_names if pose else (), export.options.pictures
    yield "data.yaml", yolo.describe({side: f"images/{side}" for side in sides if copied}, point_names).encode()
    for side, photo_ids in sides.items() if copied else [("", export.ids())]:
        for photo in (yield from _photos(export, photo_ids, f"images/{side}")):
            yield (path := posixpath.join("labels", side, name(photo, ".txt"))), yolo.write(photo, point_names).encode()
            unreviewed |= {path: guesses} if (guesses := yolo.unreviewed(photo, pose)) else {}
    if unreviewed:
        yield yolo.UNREVIEWED, json.dumps(unreviewed).encode()
    if not copied:
        for side, photo_ids in sides.items():
            yield f"{side}.txt", _lines(name for photo_id in photo_ids for name in export.files_of(photo_id).values())
        export.notes.append("To train on these labels, export them with the pictures. A trainer may rewrite its files.")


def _lines(lines: Iterable[str]) -> bytes:
    return b"".join(output.encoded(f"{line}\n" for line in lines))
