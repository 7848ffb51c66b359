"""What a file is, going by its name, and names that are safe to write."""

import os
import re
import unicodedata
from collections import Counter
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


def has_twin(photo: Path) -> bool:
    """Whether another photo or RAW file beside this one differs from it only in its extension."""
    others = [other for other, kind in _KINDS.items() if kind in (Kind.PHOTO, Kind.RAW)]
    names = [f"{photo.stem}.{other}" for other in others if f".{other}" != photo.suffix.lower()]
    return bool(_first_beside(photo, names + [f"{photo.stem}{Path(name).suffix.upper()}" for name in names]))


def _first_beside(photo: Path, names: list[str]) -> Path | None:
    # Unlike Path.is_file, this answers False for a name that is too long to exist.
    return next((path for name in names if os.path.isfile(path := photo.with_name(name))), None)  # noqa: PTH113


def fold(name: str) -> str:
    """A name as the file systems see it that ignore letter case and Unicode form."""
    return unicodedata.normalize("NFC", name).casefold()


def without_extension(path: str) -> str:
    return re.sub(r"(?<=[^/])\.[^./]*\Z", "", path)


def safe_name(text: str) -> str:
    """Any text as one part of a path that Windows, macOS and Linux all accept."""
    name = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]', "_", text)
    name = name.encode()[:200].decode(errors="ignore").strip(". ") or "_"
    return f"_{name}" if re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name) else name


class UniqueNames:
    """Hands out safe relative paths, no two of which are the same file on any system."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def take(self, stem: str, extension: str = "") -> str:
        stem = "/".join(map(safe_name, stem.split("/")))
        name = stem + extension
        wanted = fold(name)
        while self._uses[fold(name)]:
            self._uses[wanted] += 1
            name = f"{stem} ({self._uses[wanted]}){extension}"
        self._uses[fold(name)] = 1
        return name
