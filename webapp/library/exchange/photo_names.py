"""What label files call a photo: the names that exports write, and finding the photo behind a name."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from webapp.database import db
from webapp.formats.filenames import fold, without_extension
from webapp.library.catalog.photos import BEST_FILE_LAST
from webapp.models import Directory, File, Folder


class Place(NamedTuple):
    photo_id: int
    folder: str
    relative: str

    @property
    def path(self) -> str:
        return posixpath.join(self.folder, self.relative)


def _places() -> list[Place]:
    """Every file that holds a photo. Of a photo's files, the one that stands for it comes last."""
    folders = {folder.id: Path(folder.path).as_posix() for folder in Folder.select()}
    files = File.select(File.photo, Directory.folder, Directory.path, File.name).join(Directory)
    ranked = files.where(File.photo.is_null(False), File.state != "excluded").order_by(*BEST_FILE_LAST)
    return [Place(photo, folders[folder], os.fsdecode(path + name)) for photo, folder, path, name in db.execute(ranked)]


def export_names() -> dict[int, str]:
    """Each photo's path from its folder, with as much of the folder's path in front as tells it from the others."""
    return _distinct_names(_places())


def _distinct_names(files: list[Place]) -> dict[int, str]:
    places = {place.photo_id: place for place in files}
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


class PhotoFinder:
    """Finds the photos that `names` may mean. `beside` is the folder of the label file, where that is known."""

    def __init__(self, names: Iterable[str], beside: Path | None) -> None:
        self._beside = beside and beside.resolve().as_posix().rstrip("/") + "/"
        places = _places()
        self._exported = {name: photo_id for photo_id, name in _distinct_names(places).items()}
        self._by_ending: dict[str, list[Place]] = defaultdict(list)
        self._by_relative: dict[str, list[Place]] = defaultdict(list)
        self._by_path: dict[str, list[Place]] = defaultdict(list)
        wanted = set(map(_key, names))
        last_parts = {key.rpartition("/")[2] for key in wanted}
        for place in places:
            own = fold(place.relative).replace("\\", "/").rpartition("/")[2]
            if own not in last_parts and own.rpartition(".")[0] not in last_parts:
                continue
            # Sidecars and YOLO files may name a photo without its extension.
            for path, relative in {
                (place.path, place.relative),
                tuple(map(without_extension, (place.path, place.relative))),
            }:
                self._by_path[path].append(place)
                self._by_relative[_key(relative)].append(place)
                for ending in wanted.intersection(_endings(_key(path))):
                    self._by_ending[ending].append(place)

    def find(self, name: str) -> set[int]:
        """One photo, none, or several that the name does not tell apart."""
        if self._beside and (places := self._by_path.get(posixpath.normpath(posixpath.join(self._beside, name)))):
            return {place.photo_id for place in places}
        if name in self._exported:
            return {self._exported[name]}
        # Either path must be the whole end of the other: 2019/IMG_1.jpg is not 2020/IMG_1.jpg.
        key = _key(name)
        longer_name = (self._by_relative.get(ending) for ending in _endings(key))
        places = self._by_ending.get(key) or next(filter(None, longer_name), [])
        near = [place for place in places if self._beside and place.path.startswith(self._beside)]
        return {place.photo_id for place in near or places}


def _key(path: str) -> str:
    return posixpath.normpath(fold(path).replace("\\", "/")).lstrip("/")


def _endings(key: str) -> Iterator[str]:
    """a/b/c, b/c, c."""
    while key:
        yield key
        key = key.partition("/")[2]
