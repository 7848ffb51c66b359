"""Data sets in folders and ZIPs: which files hold labels, which reader each needs, and where their photos lie."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath

from webapp.formats import xmltext
from webapp.formats.datasets import coco, dlib, facialpoints, table, voc, yolo
from webapp.formats.datasets.fields import ReadContext
from webapp.formats.filenames import Kind, is_clutter_folder, kind_of
from webapp.formats.labels import MAIN_FACE, BadLabels, FaceLabel, NotLabels, PhotoLabels
from webapp.formats.metadata import picasa, xmp_people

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
MAX_BYTES = 256_000_000
_TOO_LARGE = f"Label files may hold {MAX_BYTES // 10**6} MB at most."
_YOLO_LINE = re.compile(rb"(\xef\xbb\xbf)?(?:\s*+#.*+)*+\s*+(\d+(\.0*)?[ \t]+[-+\d.]|\Z)")
_SIDE_LIST = re.compile(r"(train|val|valid|test|trainval|default)\.txt", re.IGNORECASE)
_DESCRIPTIONS_ABOVE = ("classes.txt", "obj.names", "data.yaml", yolo.UNREVIEWED)

Files = dict[str, Callable[[], bytes]]  # how to load each file, by its path


def read_path(path: Path, context: ReadContext | None = None) -> list[PhotoLabels]:
    """The labels in a file, a ZIP or a folder. Their `origin` starts at `root_of(path)`."""
    reader = _Reader(context or ReadContext())
    try:
        if path.suffix.lower() == ".zip" and path.is_file():
            return reader.read_zip(path)
        root = root_of(path)
        if path.is_dir() or path.suffix.lower() in DESCRIPTIONS:
            path.stat()
            names = (file.relative_to(root).as_posix() for file in sorted(root.rglob("*")))
            files: Files = {
                name: partial(_load, root / name) for name in names if is_read(name) and (root / name).is_file()
            }
            reader.look_above(root)
            return reader.read_many(files)
        if path.suffix.lower() == ".txt":
            reader.look_above(root, beside=True)
        return reader.read_alone(_load(path), path.name)
    except OSError as error:
        raise BadLabels(f"Cannot read {error.filename}: {error.strerror}.") from error


def root_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def read_person_folders(root: Path, context: ReadContext) -> list[PhotoLabels]:
    """A folder for each person, which may lie in the folders of a split. As in our crops, "Ann (2)" is another Ann."""
    if not root.is_dir():
        raise BadLabels(f"{root} is not a folder. Give the one that holds a folder for each person.")
    tops = [root, *(side for side in sorted(root.iterdir()) if _SIDE.fullmatch(side.name.lower()) and side.is_dir())]
    children = [child for top in tops for child in sorted(top.iterdir()) if child not in tops]
    numbers, photos = {child.name: number for number, child in enumerate(children, 1)}, []
    for child in children:
        name = re.sub(r" \(\d+\)\Z", "", child.name)
        namesake = name in numbers and f"{name} (2)" in numbers
        face = FaceLabel(MAIN_FACE, name, cluster=numbers[child.name]) if namesake else FaceLabel(MAIN_FACE, child.name)
        for path in (each.relative_to(root) for each in (child, *sorted(child.rglob("*")))):
            if kind_of(path.name) not in (Kind.PHOTO, Kind.RAW) or any(map(is_clutter_folder, path.parts[:-1])):
                continue
            if not child.is_dir() or re.fullmatch(r"Unnamed \d+", child.name):
                context.leave_out("a photo that is in no person's folder")
            else:
                photos.append(PhotoLabels(path.as_posix(), faces=[face]))
    if not photos:
        raise BadLabels(f"{root} has no subfolder with photos. Give the one that holds a folder for each person.")
    return photos


def _load(path: Path) -> bytes:
    if path.stat().st_size > MAX_BYTES:
        raise BadLabels(_TOO_LARGE)
    return path.read_bytes()


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with _unzipping(), archive.open(member) as file:
        return file.read(member.file_size)


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise BadLabels("The ZIP file is damaged or locked with a password.") from error


@contextmanager
def _within(name: str) -> Iterator[None]:
    try:
        yield
    except BadLabels as error:
        raise type(error)(f"{name}: {error}") from error


class _Reader:
    """Reads the files of one folder or ZIP, in the light of those that describe the others."""

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._datasets: dict[str, yolo.Dataset] = {}  # by the folder that each describes
        self._unreviewed: yolo.Unreviewed = {}

    def read_zip(self, source: Path) -> list[PhotoLabels]:
        with _unzipping():
            archive = zipfile.ZipFile(source)
        with archive:
            members = [member for member in archive.infolist() if is_read(member.filename)]
            if sum(member.file_size for member in members) > MAX_BYTES:
                raise BadLabels(f"The ZIP file unpacks to too much. {_TOO_LARGE}")
            return self.read_many({member.filename: partial(_unpack, archive, member) for member in members})

    def read_alone(self, data: bytes, name: str) -> list[PhotoLabels]:
        if not data or data.isspace():
            raise BadLabels(f"{name} is empty.")
        return self._checked(self._read(data, name))

    def read_many(self, files: Files) -> list[PhotoLabels]:
        describing = {name for name in files if is_description(name) or name.endswith(yolo.UNREVIEWED)}
        for name in sorted(describing):
            self._take_description(files[name](), name, posixpath.dirname(name))
        # Picasa's contacts come first, since any file may hold the names for another's faces.
        for name in (name for name in files if name.lower().endswith(".ini")):
            with _within(name):
                self._context.contacts |= picasa.contacts_in_ini(files[name]())
        photos, refusals = [], []
        others = (name for name in files if name not in describing)
        for name in sorted(others, key=lambda name: not name.lower().endswith(picasa.CONTACTS_NAME)):
            data = files[name]()
            if _SIDE_LIST.fullmatch(posixpath.basename(name)) and not (data.strip() and _YOLO_LINE.match(data)):
                continue  # it lists the pictures on one side of a split
            try:
                photos += self._read(data, name)
            except NotLabels as error:
                refusals.append(error)
                self._context.leave_out(f"the file {name[-80:]}, which holds no labels of a known kind")
        if not (photos or self._context.unwanted or self._context.contacts):
            raise refusals[0] if refusals else BadLabels("There is no label file here.")
        return self._checked(coco.name_results(photos, photos))

    def look_above(self, root: Path, *, beside: bool = False) -> None:
        """A YOLO data set is described at its top, so also look there when only its labels were chosen."""
        root = root.resolve()
        nearby = [root, *root.parents][:4]
        tops = [folder.parent for folder in nearby if folder.name == "labels" or folder.name.startswith("obj_")][:1]
        # Roboflow has train/labels/ where Ultralytics has labels/train/.
        tops = [top.parent for top in tops if top.name in ("train", "valid", "test")] + tops
        for top in tops + ([root] if beside else []):
            for path in (top / name for name in _DESCRIPTIONS_ABOVE if (top / name).is_file()):
                self._take_description(_load(path), path.name, "", root.relative_to(top).as_posix())

    def _take_description(self, data: bytes, name: str, folder: str, start: str = ".") -> None:
        """`folder` is what the file describes; or else `start` leads from the file down to what is being read."""
        with _within(name):
            if name.endswith(yolo.UNREVIEWED):
                for path, lines in yolo.read_unreviewed(data).items():
                    self._unreviewed[posixpath.relpath(posixpath.join(folder, path), start)] = lines
            elif name.lower().endswith((".yaml", ".yml")):
                if dataset := yolo.read_description(data):
                    self._datasets[folder] = dataset
            else:
                self._datasets.setdefault(folder, yolo.read_classes(data))

    def _checked(self, photos: list[PhotoLabels]) -> list[PhotoLabels]:
        if self._context.other_classes and not any(photo.faces for photo in photos):
            classes = [name for name, _ in self._context.other_classes.most_common(5)]
            raise BadLabels(
                f"These labels hold no face: their boxes are of the {'classes' if classes[1:] else 'class'} "
                f"{', '.join(f'“{name}”' for name in classes)}. If such boxes do mark faces, and not whole bodies or "
                "other things, choose that class as the face class (--category)."
            )
        return photos

    def _read(self, data: bytes, name: str) -> list[PhotoLabels]:
        with _within(name):
            return [replace(photo, origin=name) for photo in self._by_kind(data, name)]

    def _by_kind(self, data: bytes, name: str) -> list[PhotoLabels]:
        match name.lower().rpartition(".")[2]:
            case "json":
                return coco.read(data, self._context)
            case "xmp":
                return list(self._context.in_worker(xmp_people.read, (data, name)))
            case "ini":
                folder, photos = PurePosixPath(name).parent, picasa.read(data, self._context.contacts)
                return [replace(photo, file_name=str(folder / photo.file_name)) for photo in photos]
            case "txt" if _YOLO_LINE.match(data):
                return yolo.read(data, name, self._context, self._dataset_of(name), self._unreviewed.get(name, {}))
            case "txt":
                return facialpoints.read(data)
            case "csv" | "tsv":
                return table.read(data, self._context)
            case "xml" if dlib.is_dlib(data):
                return dlib.read(data, self._context)
            case "xml":
                if (root := xmltext.parse(data)).tag == "annotation":
                    return [self._renamed(photo, name) for photo in voc.read(root, self._context)]
                if root.tag == "contacts":
                    self._context.contacts |= picasa.contacts_in_xml(root)
                    return []
                raise NotLabels("This XML is neither Pascal VOC nor dlib's. From CVAT, export COCO or Pascal VOC.")
        raise NotLabels(f"Not a label file. Its name must end in {', '.join(EXTENSIONS)} or .zip.")

    def _renamed(self, photo: PhotoLabels, name: str) -> PhotoLabels:
        """A VOC file is renamed with its photo, but the name inside it seldom is."""
        stem, wants = PurePosixPath(name).stem, self._context.wants
        return replace(photo, file_name=stem) if not wants(photo.file_name) and wants(stem) else photo

    def _dataset_of(self, name: str) -> yolo.Dataset:
        folders = (str(folder) if folder.parts else "" for folder in PurePosixPath(name).parents)
        return next((self._datasets[folder] for folder in folders if folder in self._datasets), yolo.Dataset())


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
