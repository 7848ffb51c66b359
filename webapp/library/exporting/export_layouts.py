"""Label exports as folders, each laid out as the usual loader of its format expects.

With pictures, the labels fit those pictures. Without them, they fit the original files.
"""

import json
import posixpath
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace

from webapp.formats import output
from webapp.formats.datasets import coco, cutouts, dlib, voc, yolo
from webapp.formats.filenames import UniqueNames, fold, without_extension
from webapp.formats.labels import PhotoLabels, Vocabulary
from webapp.library.exchange import frames
from webapp.library.exchange.export_options import USUAL_SHARES
from webapp.library.exchange.selection import Export, Files, Orientations
from webapp.library.exporting import export_pictures, splits

Writer = Callable[[Iterable[PhotoLabels], Vocabulary], Iterator[str]]
UNSPLIT = "all"


def _sides(export: Export) -> dict[str, list[int]]:
    return splits.sides_of(export, export.options.split) if export.options.split else {UNSPLIT: export.ids()}


def _photos(
    export: Export, photo_ids: list[int], folder: str, frame: Orientations = frames.from_file
) -> Generator[tuple[str, bytes], None, Iterable[PhotoLabels]]:
    """Yields the pictures, if they were asked for, as files in `folder`. Returns the labels."""
    if not export.options.pictures:
        return (photo for _, photo in export.labels(photo_ids, frame))
    photos = []
    for photo, data in export_pictures.copies(export, photo_ids):
        photos.append(photo)
        yield f"{folder}/{photo.file_name}", data
    return photos


def coco_folder(export: Export) -> Files:
    for side, photo_ids in _sides(export).items():
        photos = yield from _photos(export, photo_ids, f"images/{side}")
        yield f"annotations/instances_{side}.json", b"".join(output.encoded(coco.write(photos, export.vocabulary)))


def file_per_side(export: Export, write: Writer, extension: str, frame: Orientations = frames.from_file) -> Files:
    """For the formats that name a picture by its path from the label file."""
    for side, photo_ids in _sides(export).items():
        photos = yield from _photos(export, photo_ids, f"images/{side}", frame)
        if export.options.pictures:
            photos = [replace(photo, file_name=f"images/{side}/{photo.file_name}") for photo in photos]
        yield f"faces-{side}{extension}", b"".join(output.encoded(write(photos, export.vocabulary)))


def for_dlib(export: Export, photos: Iterable[PhotoLabels], vocabulary: Vocabulary) -> Iterator[str]:
    """One name that dlib cannot read would make it refuse the whole file."""

    def readable() -> Iterator[PhotoLabels]:
        for photo in photos:
            if dlib.can_name(photo.file_name):
                yield photo
            else:
                export.problems.append((photo.file_name, "dlib cannot read this name. Export with the pictures."))

    return dlib.write(readable(), vocabulary)


def _namer(export: Export) -> Callable[[PhotoLabels, str], str]:
    """Names a file after its photo. The photo's extension stays only where IMG.jpg and IMG.png would meet."""
    names, stems = UniqueNames(), Counter(fold(without_extension(name)) for name in export.names.values())

    def name(photo: PhotoLabels, extension: str) -> str:
        stem = without_extension(photo.file_name)
        return names.take(photo.file_name if stems[fold(stem)] > 1 else stem, extension)

    return name


def voc_folder(export: Export) -> Files:
    """Plain XML files, to lie beside the photos; or with pictures or a split, the layout of the VOC challenge."""
    name = _namer(export)
    if not (export.options.pictures or export.options.split):
        yield from ((name(photo, ".xml"), voc.write(photo).encode()) for _, photo in export.labels())
        return
    yield "labelmap.txt", voc.LABEL_MAP.encode()
    for side, photo_ids in _sides(export).items():
        listing = []
        for photo in (yield from _photos(export, photo_ids, "JPEGImages")):
            listing.append(name(photo, ".xml").removesuffix(".xml"))
            yield f"Annotations/{listing[-1]}.xml", voc.write(photo).encode()
        yield f"ImageSets/Main/{side}.txt", _lines(listing)


def masks(export: Export) -> Files:
    name, plain = _namer(export), not (export.options.pictures or export.options.split)
    for side, photo_ids in _sides(export).items():
        for photo in (yield from _photos(export, photo_ids, f"images/{side}")):
            yield posixpath.join("" if plain else f"masks/{side}", name(photo, ".png")), cutouts.mask(photo)


def yolo_folder(export: Export, *, pose: bool = False) -> Files:
    """Always split, as Ultralytics needs it. Without pictures, each side is a list of paths under images/."""
    sides = splits.sides_of(export, export.options.split or USUAL_SHARES)
    name, unreviewed = _namer(export), {}
    point_names = export.scheme.point_names if pose else ()

    def label_file(photo: PhotoLabels, folder: str) -> tuple[str, bytes]:
        path = f"{folder}/{name(photo, '.txt')}"
        if guesses := yolo.unreviewed(photo, pose):
            unreviewed[path] = guesses
        return path, yolo.write(photo, point_names).encode()

    if export.options.pictures:
        yield "data.yaml", yolo.describe({side: f"images/{side}" for side in sides}, point_names).encode()
        for side, photo_ids in sides.items():
            for photo in (yield from _photos(export, photo_ids, f"images/{side}")):
                yield label_file(photo, f"labels/{side}")
    else:
        yield "data.yaml", yolo.describe({side: f"{side}.txt" for side in sides}, point_names).encode()
        paths = {}
        for photo_id, photo in export.labels():
            path, data = label_file(photo, "labels")
            yield path, data
            if path == yolo.label_path(picture := f"images/{photo.file_name}"):
                paths[photo_id] = f"./{picture}"
            else:  # it would be trained on as a picture without faces
                export.problems.append((photo.file_name, "YOLO would not find its labels. Export with the pictures."))
        for side, photo_ids in sides.items():
            yield f"{side}.txt", _lines(paths[photo_id] for photo_id in photo_ids if photo_id in paths)
    if unreviewed:
        yield yolo.UNREVIEWED, json.dumps(unreviewed).encode()


def _lines(lines: Iterable[str]) -> bytes:
    return b"".join(output.encoded(f"{line}\n" for line in lines))
