"""How data sets are laid out in folders: which files hold labels, and where the photo of a label is."""

import posixpath
import re
from functools import lru_cache
from pathlib import PurePosixPath

EXTENSIONS = (".json", ".xmp", ".ini", ".txt", ".xml", ".csv", ".tsv")
DESCRIPTIONS = (".yaml", ".yml", ".names")  # of YOLO's classes

_SIDE = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])")
_NOT_LABELS = re.compile(
    r"""(^|/)(imagesets|__macosx)/
    | (^|/)(\._|readme|license|desktop\.|labelmap\.|dataset_meta\.|notes\.json)[^/]*\Z
    | (^|/)(captions|labels|panoptic|stuff|image_info)_[^/]*\.json\Z  # COCO's files for other tasks
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_read(path: str) -> bool:
    """Whether a file in a folder or ZIP may hold labels, or describe them."""
    return path.lower().endswith(EXTENSIONS + DESCRIPTIONS) and not _NOT_LABELS.search(path)


def is_description(path: str) -> bool:
    name = posixpath.basename(path).lower()
    return name.endswith(DESCRIPTIONS) or name == "classes.txt"


def side_of(path: str) -> str | None:
    """The side of a split that a path names, as in valid/1.jpg or instances_val2017.json."""
    sides = _SIDE.findall(path.lower())
    return sides[-1] if sides else None


def photo_folders(label_file: str) -> tuple[str, ...]:
    """Where a data set would keep the photos of this label file, the most likely place first."""
    folder, name = posixpath.split(label_file)
    # annotations/instances_val.json is about images/val or val.
    return _photo_folders(folder, name[: -len(".json")].rpartition("_")[2] if name.endswith(".json") else "")


@lru_cache(maxsize=64)
def _photo_folders(folder: str, side: str) -> tuple[str, ...]:
    parts = PurePosixPath(folder).parts
    folders, lowered = [parts], [part.lower() for part in parts]
    for own, others in (("labels", ["images"]), ("annotations", ["JPEGImages", "images", ""])):
        if own in lowered:
            last = len(parts) - 1 - lowered[::-1].index(own)
            before, after = parts[:last], parts[last + 1 :]
            folders += [(*before, "images", side), (*before, side)] if side else []
            folders += [(*before, other, *after) for other in others]
    return tuple(posixpath.join("", *each) for each in folders)
