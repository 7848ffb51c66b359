"""Which reader a label file needs, alone or among the other files of a data set."""

import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath

from webapp.formats import xmltext
from webapp.formats.datasets import coco, dlib, facialpoints, layouts, table, voc, yolo
from webapp.formats.datasets.context import ReadContext
from webapp.formats.labels import BadLabels, NotLabels, PhotoLabels
from webapp.formats.metadata import picasa, xmp_people

MAX_BYTES = 256_000_000
EXTENSIONS = layouts.EXTENSIONS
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
        if path.is_dir() or path.suffix.lower() in layouts.DESCRIPTIONS:
            path.stat()
            names = (file.relative_to(root).as_posix() for file in sorted(root.rglob("*")))
            files: Files = {
                name: partial(_load, root / name) for name in names if layouts.is_read(name) and (root / name).is_file()
            }
            reader.look_above(root)
            return reader.read_all(files)
        if path.suffix.lower() == ".txt":
            reader.look_above(root, beside=True)
        return reader.read_alone(_load(path), path.name)
    except OSError as error:
        raise BadLabels(f"Cannot read {error.filename}: {error.strerror}.") from error


def root_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def read(data: bytes, name: str, context: ReadContext | None = None) -> list[PhotoLabels]:
    """The labels in a file or a ZIP called `name`."""
    if len(data) > MAX_BYTES:
        raise BadLabels(_TOO_LARGE)
    reader = _Reader(context or ReadContext())
    return reader.read_zip(BytesIO(data)) if name.lower().endswith(".zip") else reader.read_alone(data, name)


def read_files(paths: list[Path], context: ReadContext) -> list[PhotoLabels]:
    """The labels in files and ZIPs that were chosen together. The loose files count as one folder."""
    loose = [path for path in paths if path.suffix.lower() != ".zip"]
    photos = [photo for path in paths if path not in loose for photo in _Reader(context).read_zip(path)]
    if len(loose) == 1:
        return photos + _Reader(context).read_alone(_load(loose[0]), loose[0].name)
    files: Files = {path.name: partial(_load, path) for path in loose}
    if len(files) < len(loose):
        raise BadLabels("Two of these files have the same name. Put their folders into one ZIP file.")
    return photos + (_Reader(context).read_all(files) if files else [])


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

    def read_zip(self, source: Path | BytesIO) -> list[PhotoLabels]:
        with _unzipping():
            archive = zipfile.ZipFile(source)
        with archive:
            members = [member for member in archive.infolist() if layouts.is_read(member.filename)]
            if sum(member.file_size for member in members) > MAX_BYTES:
                raise BadLabels(f"The ZIP file unpacks to too much. {_TOO_LARGE}")
            return self.read_all({member.filename: partial(_unpack, archive, member) for member in members})

    def read_alone(self, data: bytes, name: str) -> list[PhotoLabels]:
        if not data or data.isspace():
            raise BadLabels(f"{name} is empty.")
        with _within(name):
            photos = self._read(data, name)
        return self._checked(photos)

    def read_all(self, files: Files) -> list[PhotoLabels]:
        describing = {name for name in files if layouts.is_description(name) or name.endswith(yolo.UNREVIEWED)}
        for name in sorted(describing):
            self._take_description(files[name](), name, posixpath.dirname(name))
        for name in files:
            with _within(name):
                if name.lower().endswith(".ini"):
                    self._context.contacts |= picasa.contacts_in_ini(files[name]())
                elif posixpath.basename(name).lower() == picasa.CONTACTS_NAME:
                    self._context.contacts |= picasa.contacts_in_xml(xmltext.parse(files[name]()))
                    describing.add(name)
        photos, refusals = [], []
        for name in (name for name in files if name not in describing):
            data = files[name]()
            if _SIDE_LIST.fullmatch(posixpath.basename(name)) and not (data.strip() and _YOLO_LINE.match(data)):
                continue  # it lists the pictures on one side of a split
            try:
                with _within(name):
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
        return [replace(photo, origin=name) for photo in self._by_kind(data, name)]

    def _by_kind(self, data: bytes, name: str) -> list[PhotoLabels]:
        match name.lower().rpartition(".")[2]:
            case "json":
                return coco.read(data, self._context)
            case "xmp":
                return self._context.in_worker(xmp_people.read, (data, name))
            case "ini":
                folder, photos = PurePosixPath(name).parent, picasa.read(data, self._context.contacts)
                return [replace(photo, file_name=str(folder / photo.file_name)) for photo in photos]
            case "txt" if _YOLO_LINE.match(data):
                return yolo.read(data, name, self._context, self._dataset_of(name), self._unreviewed.get(name))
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

    def _dataset_of(self, name: str) -> yolo.Dataset | None:
        folders = (str(folder) if folder.parts else "" for folder in PurePosixPath(name).parents)
        return next((self._datasets[folder] for folder in folders if folder in self._datasets), None)
