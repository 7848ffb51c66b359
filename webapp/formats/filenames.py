"""What a file is, going by its name, and names that are safe to write."""

import os
from enum import StrEnum
from pathlib import Path

PICASA_NAMES = (".picasa.ini", "Picasa.ini", "picasa.ini")


class Kind(StrEnum):
    PHOTO = "photo"
    VIDEO = "video"
    RAW = "raw"
    SIDECAR = "sidecar"
    CLUTTER = "clutter"
    OTHER = "other"


_EXTENSIONS = {
    Kind.PHOTO: "jpg jpeg jpe jfif mpo heic heif hif avif webp png tif tiff gif bmp pgm ppm pbm pnm",
    Kind.VIDEO: "3g2 3gp asf avi flv insv m2t m2ts m4v mkv mod mov mp4 mpeg mpg mts ogv tod vob webm wmv",
    Kind.RAW: "3fr arw cr2 cr3 crw dcr dng erf gpr iiq k25 kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf "
    "srw x3f",
    Kind.SIDECAR: "xmp",
    Kind.CLUTTER: "aae lrv thm",
}
_KINDS = {extension: kind for kind, extensions in _EXTENSIONS.items() for extension in extensions.split()}
_CLUTTER_FILES = {"thumbs.db", "ehthumbs.db", "desktop.ini", "zbthumbnail.info", "albumartsmall.jpg"}
_CLUTTER_FOLDERS = {
    "@eadir",
    "@recycle",
    "@recently-snapshot",
    "@__thumb",
    "#recycle",
    "#snapshot",
    "$recycle.bin",
    "__macosx",
    "lost+found",
    "system volume information",
}


def kind_of(name: str) -> Kind:
    """The kind of a file from its last name part, in any letter case."""
    name = name.lower()
    if name in PICASA_NAMES:
        return Kind.SIDECAR
    if name.startswith((".", "synophoto_thumb", "synofile_thumb")) or name in _CLUTTER_FILES:
        return Kind.CLUTTER
    _, dot, extension = name.rpartition(".")
    return _KINDS.get(extension, Kind.OTHER) if dot else Kind.OTHER


def is_clutter_folder(name: str) -> bool:
    """Whether a folder is hidden, a waste bin or a thumbnail cache."""
    name = name.lower()
    return name.startswith(".") or name.endswith(".lrdata") or name in _CLUTTER_FOLDERS


def sidecar_names(name: str) -> list[str]:
    """What a photo's XMP sidecar may be called, in order of precedence: digiKam's spelling, then Lightroom's."""
    stem = name.rpartition(".")[0] or name
    return [f"{name}.xmp", f"{name}.XMP", f"{stem}.xmp", f"{stem}.XMP"]


def sidecar_of(photo: Path) -> Path | None:
    return _first_beside(photo, sidecar_names(photo.name))


def picasa_file_of(photo: Path) -> Path | None:
    return _first_beside(photo, list(PICASA_NAMES))


def _first_beside(photo: Path, names: list[str]) -> Path | None:
    # Unlike Path.is_file, this answers False for a name that is too long to exist.
    return next((path for name in names if os.path.isfile(path := photo.with_name(name))), None)  # noqa: PTH113
