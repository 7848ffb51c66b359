"""What label files call a photo: the names and ids that exports write, and finding the photo behind them."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import xxhash

from webapp.database import db
from webapp.formats.datasets import layouts
from webapp.formats.filenames import fold, without_extension
from webapp.formats.labels import Frame, PhotoLabels
from webapp.library.catalog.photos import BEST_FILE_LAST
from webapp.models import Directory, File, Folder, Photo

# An image id comes from the photo's content, so it is the same in every export and library, and no other data set's
# id is mistaken for it. It has 48 bits, which a float holds exactly. One more marks an upright copy.
ID_DIGITS = 12
UPRIGHT_COPY = 16**ID_DIGITS
_COPY_NAME = re.compile(rf"-([0-9a-f]{{{ID_DIGITS}}})(\.jpg|\.png)?\Z")


def image_id(digest: str) -> int:
    return int(xxhash.xxh3_64_intdigest(digest.encode()) % UPRIGHT_COPY)


def upright_copy(photo: PhotoLabels, extension: str) -> PhotoLabels:
    """The labels for an exported picture. Its name suits every loader, and leads back to the photo."""
    assert photo.id is not None
    stem = re.sub(r"[^\w-]+", "_", without_extension(posixpath.basename(photo.file_name)))[:50]
    return replace(photo, file_name=f"{stem}-{photo.id:0{ID_DIGITS}x}{extension}", id=photo.id + UPRIGHT_COPY, turn=0)


class Place(NamedTuple):
    photo_id: int
    folder: str
    relative: str

    @property
    def path(self) -> str:
        return posixpath.join(self.folder, self.relative)


class Places:
    """Every file that holds a photo. Of a photo's files, the one that stands for it comes last."""

    def __init__(self) -> None:
        folders = {folder.id: Path(folder.path).as_posix() for folder in Folder.select()}
        files = File.select(File.photo, Directory.folder, Directory.path, File.name).join(Directory)
        files = files.where(File.photo.is_null(False), File.state != "excluded")
        rows = db.execute(files.order_by(File.role == "main", *BEST_FILE_LAST))  # the labels are in its frame
        self.all = [Place(photo, folders[folder], os.fsdecode(path + name)) for photo, folder, path, name in rows]

    @cached_property
    def _last_parts(self) -> set[str]:
        names = {_last_part(place.relative) for place in self.all}
        return names | set(map(without_extension, names))

    def may_hold(self, name: str) -> bool:
        """A quick test, which every name passes that `PhotoFinder` could find."""
        return _last_part(name) in self._last_parts or bool(_COPY_NAME.search(name))

    def export_names(self) -> dict[int, str]:
        """Each photo's path from its folder, with as much of the folder's path in front as tells it from the others."""
        places = {place.photo_id: place for place in self.all}
        names = {photo_id: place.relative for photo_id, place in places.items()}
        while True:
            uses = Counter(names.values())
            longer = {
                photo_id: "/".join(places[photo_id].path.split("/")[-name.count("/") - 2 :])
                for photo_id, name in names.items()
                if uses[name] > 1 and name != places[photo_id].path
            }
            if not longer:
                return names
            names |= longer


def export_names() -> dict[int, str]:
    return Places().export_names()


class Found(NamedTuple):
    photo_ids: frozenset[int]  # one photo, none, or several that the entry does not tell apart
    is_copy: bool = False  # the entry is about an upright copy that an export made


class PhotoFinder:
    """Finds the photos that these entries may mean. `beside` is where their `origin` starts, if that is known."""

    def __init__(self, places: Places, entries: list[PhotoLabels], beside: Path | None) -> None:
        self._beside = beside.resolve().as_posix().rstrip("/") + "/" if beside else ""
        self._places = places
        self._exported = {name: photo_id for photo_id, name in places.export_names().items()}
        self._by_ending: dict[str, list[Place]] = defaultdict(list)
        self._by_relative: dict[str, list[Place]] = defaultdict(list)
        self._by_path: dict[str, list[Place]] = defaultdict(list)
        wanted = {_key(name) for entry in entries for name in (_own_name(entry), *_paths(entry, ""))}
        last_parts = {key.rpartition("/")[2] for key in wanted}
        for place in places.all:
            own = _last_part(place.relative)
            # Sidecars and YOLO files may name a photo without its extension.
            spellings = [(place.path, place.relative)] if own in last_parts else []
            if own.rpartition(".")[0] in last_parts:
                spellings.append((without_extension(place.path), without_extension(place.relative)))
            for path, relative in spellings:
                self._by_path[path].append(place)
                self._by_relative[_key(relative)].append(place)
                for ending in wanted.intersection(_endings(_key(path))):
                    self._by_ending[ending].append(place)

    @cached_property
    def _exported_stems(self) -> dict[str, int]:
        uses = Counter(map(without_extension, self._exported))
        return {stem: photo for name, photo in self._exported.items() if uses[stem := without_extension(name)] == 1}

    @cached_property
    def _by_image_id(self) -> dict[int, int]:
        reachable = {place.photo_id for place in self._places.all}
        rows = db.execute(Photo.select(Photo.id, Photo.digest))
        return {image_id(digest): photo_id for photo_id, digest in rows if photo_id in reachable}

    def find(self, entry: PhotoLabels) -> Found:
        for path in (*_paths(entry, self._beside), _joined(self._beside, entry.file_name)) if self._beside else ():
            if places := self._by_path.get(path):
                return _found(places)
        copy = _COPY_NAME.search(entry.file_name)
        stated = int(copy[1], 16) + UPRIGHT_COPY if copy else entry.id
        if stated and stated < 2 * UPRIGHT_COPY and (photo_id := self._by_image_id.get(stated % UPRIGHT_COPY)):
            return Found(frozenset({photo_id}), stated >= UPRIGHT_COPY)
        if not (name := _own_name(entry)):
            return Found(frozenset())
        # The data set may lie elsewhere than the photos that were added, or in a ZIP file.
        for path in _paths(entry, ""):
            if path != name and len((found := _found(self._ending_alike(path, with_folder=True))).photo_ids) == 1:
                return found
        if photo_id := self._exported.get(name) or (entry.frame is Frame.FRACTIONS and self._exported_stems.get(name)):
            return Found(frozenset({photo_id}))
        places = self._ending_alike(name)
        return _found([place for place in places if self._beside and place.path.startswith(self._beside)] or places)

    def _ending_alike(self, name: str, *, with_folder: bool = False) -> list[Place]:
        """Either path must be the whole end of the other: 2019/IMG_1.jpg is not 2020/IMG_1.jpg."""
        key = _key(name)
        shorter = (self._by_relative.get(ending) for ending in _endings(key) if "/" in ending or not with_folder)
        return self._by_ending.get(key) or next(filter(None, shorter), [])

    def on_side(self, photo_ids: frozenset[int], side: str) -> frozenset[int]:
        """Those of the photos that have a file in the folder of this side of a split."""
        return frozenset(photo_id for photo_id in photo_ids if (photo_id, side) in self._sides)

    @cached_property
    def _sides(self) -> set[tuple[int, str | None]]:
        return {(place.photo_id, layouts.side_of(place.path)) for place in self._places.all}


def _found(places: list[Place]) -> Found:
    return Found(frozenset(place.photo_id for place in places))


def _own_name(entry: PhotoLabels) -> str:
    """A YOLO file is named after its photo's path under labels/."""
    is_yolo = entry.frame is Frame.FRACTIONS
    return f"/{entry.file_name}".split("/labels/", 1)[-1].lstrip("/") if is_yolo else entry.file_name


def _paths(entry: PhotoLabels, root: str) -> list[str]:
    """Where the photo would be, going by where its label file is."""
    named_by_path = entry.frame in (Frame.FRACTIONS, Frame.STORED_FRACTIONS) and entry.origin
    name = posixpath.basename(entry.file_name) if named_by_path else entry.file_name
    return [_joined(folder, name) for folder in layouts.photo_folders(root + entry.origin)] if name else []


def _joined(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name.replace("\\", "/")))


def _key(path: str) -> str:
    return posixpath.normpath(fold(path).replace("\\", "/")).lstrip("/")


def _last_part(path: str) -> str:
    return _key(path).rpartition("/")[2]


def _endings(key: str) -> Iterator[str]:
    """a/b/c, b/c, c."""
    while key:
        yield key
        key = key.partition("/")[2]
