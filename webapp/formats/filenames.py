"""What a file is, going by its name, and names that are safe to write."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path

PICASA_NAMES = (".picasa.ini", "Picasa.ini", "picasa.ini")
GALLERY_SCRIPT = "face-album-gallery.js"  # by which a scan knows a gallery, and leaves its small copies alone


class Kind(StrEnum):
    PHOTO = "photo"
    VIDEO = "video"
    RAW = "raw"
    UNSUPPORTED = "unsupported"  # looks like a picture, but is not read
    SIDECAR = "sidecar"
    CLUTTER = "clutter"
    OTHER = "other"


_EXTENSIONS = {
    Kind.PHOTO: "jpg jpeg jpe jfif mpo heic heif hif avif jxl webp png tif tiff gif bmp pgm ppm pbm pnm",
    Kind.VIDEO: "3g2 3gp asf avi flv insv m2t m2ts m4v mkv mod mov mp4 mpeg mpg mts ogv tod vob webm wmv",
    Kind.RAW: "3fr arw cr2 cr3 crw dcr dng erf iiq k25 kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw x3f",
    Kind.UNSUPPORTED: "afphoto bpg cin dds dib djvu dpx exr fpx gpr hdp hdr heics insp j2c j2k jng jp2 jpf jpm jps jpx "
    "jxr kra ora pcd pct pcx pdf pic pict psb psd psp pspimage pxm qoi ras sfw sgi tga wbmp wdp xcf",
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
    "captureone",
    "ipod photo cache",
    "lost+found",
    "system volume information",
}
# Folders that belong to Apple Photos, iPhoto, Aperture, Capture One and Lightroom, and where they keep the originals.
_BUNDLES = (".photoslibrary", ".photolibrary", ".migratedphotolibrary", ".aplibrary", ".cocatalog", ".lrlibrary")
_ORIGINALS = ("originals", "masters")
# A photo's name with something added: by ExifTool, a backup, a download or iCloud, which keeps the photo itself.
_RENAMED_PHOTO = re.compile(r"\.(?:jpe?g|png|heic|tiff?)(?:[-_:~][^.]*|\.(?:bak|old|orig|original|icloud|part|\d+))\Z")
_ENDING = re.compile(r"(\.MP|\.RAW-\d\d\..*|_HEVC)?\.[^.]*\Z")  # with what Pixel phones and iCloud tools add
# What Google Photos adds to an edited copy's name in each language, and what other editors add.
_EDIT_MARK = re.compile(
    r"[-_ ](?:edited|edit|effects|bearbeitet|bewerkt|modifie\u0301|modifié|modificato|ha editado|editado|editat"
    r"|edytowane|redigerad|redigeret|redigert|muokattu|upraveno|szerkesztve|düzenlendi|изменено|編集済み|已修改|수정됨)"
    r"(?=(?:\(\d+\))?\Z)",
    re.IGNORECASE,
)


def kind_of(name: str) -> Kind:
    """The kind of a file from its last name part, in any letter case."""
    name = name.lower()
    if name in PICASA_NAMES:
        return Kind.SIDECAR
    if _RENAMED_PHOTO.search(name) and not name.startswith("._"):
        return Kind.UNSUPPORTED
    if name.startswith((".", "synophoto_thumb", "synofile_thumb")) or name in _CLUTTER_FILES:
        return Kind.CLUTTER
    _, dot, extension = name.rpartition(".")
    return _KINDS.get(extension, Kind.OTHER) if dot else Kind.OTHER


def is_clutter_folder(name: str, parent_name: str = "") -> bool:
    """Whether a folder is hidden, a waste bin, or another program's previews and caches."""
    name = name.lower()
    if is_bundle(parent_name):
        return name not in _ORIGINALS
    return name.startswith(".") or name.endswith(".lrdata") or name in _CLUTTER_FOLDERS


def made_by_immich(names: Iterable[str]) -> set[str]:
    """If these are the names in Immich's own folder, those of them that hold no originals."""
    names = set(names)
    is_immichs = "thumbs" in names and not names.isdisjoint(("upload", "encoded-video"))
    return names & {"thumbs", "encoded-video", "profile", "backups"} if is_immichs else set()


def is_bundle(folder_name: str) -> bool:
    """Whether a folder is another program's library. Only its originals are read, and nothing is written in it."""
    return folder_name.lower().endswith(_BUNDLES) or folder_name.lower() == "iphoto library"


def is_in_bundle(path: Path) -> bool:
    return any(map(is_bundle, (*path.parts, *path.resolve().parts)))


def original_stem(stem: str) -> str:
    """The stem that the original has, if this is an edited copy's such as "IMG_1-edited" or an iPhone's "IMG_E0001"."""
    return _EDIT_MARK.sub("", re.sub(r"^IMG_E(?=\d{4}\Z)", "IMG_", stem))


def shot_of(name: str) -> str:
    """What the names of one shot's files have in common: its JPEG, its RAW file, its clip and their edits."""
    return original_stem(_ENDING.sub("", name))


def is_edit(name: str) -> bool:
    return shot_of(name) != _ENDING.sub("", name)


def sidecar_names(name: str) -> list[str]:
    """What a photo's XMP sidecar may be called, in order of precedence: digiKam's spelling, then Lightroom's."""
    stem = name.rpartition(".")[0] or name
    return [f"{name}.xmp", f"{name}.XMP", f"{stem}.xmp", f"{stem}.XMP"]


def shares_its_stem(photo: Path) -> bool:
    """Whether another photo or RAW file beside this one differs from it only in its extension."""
    others = [other for other, kind in _KINDS.items() if kind in (Kind.PHOTO, Kind.RAW)]
    names = [f"{photo.stem}.{other}" for other in others if f".{other}" != photo.suffix.lower()]
    return bool(first_file_in(photo.parent, names + [f"{photo.stem}{Path(name).suffix.upper()}" for name in names]))


def first_file_in(folder: Path, names: Iterable[str]) -> Path | None:
    # Unlike Path.is_file, this answers False for a name that is too long to exist.
    return next((path for name in names if os.path.isfile(path := folder / name)), None)  # noqa: PTH113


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
