"""Which of the library's files an entry of a label file means."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from webapp.database import db
from webapp.formats.datasets import readers
from webapp.formats.filenames import fold
from webapp.formats.labels import Frame, PhotoLabels
from webapp.library.exchange import files
from webapp.library.exchange.files import COPY_NAME, UPRIGHT_COPY, Place, stem_of
from webapp.models import Rendition


def may_find(places: list[Place]) -> Callable[[str], bool]:
    """A quick test, which every name passes that `Finder` could find."""
    names = {spelling for place in places for spelling in _spellings(_last_part(place.relative))}
    return lambda name: _last_part(name) in names or bool(COPY_NAME.search(name))


class Finder:
    """Finds the files that these entries may mean: one for each photo that comes into question."""

    def __init__(self, places: list[Place], entries: list[PhotoLabels], beside: Path | None) -> None:
        self._beside = beside.resolve().as_posix().rstrip("/") + "/" if beside else ""
        self._places, self._entries = places, entries
        self._exported = {name: place for place, name in files.export_names(places).items()}
        stems = Counter(map(stem_of, self._exported))
        self._stems = {stem: place for name, place in self._exported.items() if stems[stem := stem_of(name)] == 1}
        self._by_path: dict[str, list[Place]] = defaultdict(list)
        self._by_relative: dict[str, list[Place]] = defaultdict(list)
        last_parts = {_last_part(entry.file_name) for entry in entries}
        for place in places:
            if not last_parts.isdisjoint(_spellings(_last_part(place.relative))):
                for path, relative in zip(_spellings(place.path), _spellings(place.relative), strict=True):
                    self._by_path[path].append(place)
                    self._by_relative[_key(relative)].append(place)

    @cached_property
    def _by_ending(self) -> dict[str, list[Place]]:
        wanted = {_key(name) for entry in self._entries for name in (_own_name(entry), *_paths(entry, ""))}
        found: dict[str, list[Place]] = defaultdict(list)
        for path, places in self._by_path.items():
            for ending in wanted.intersection(_endings(_key(path))):
                found[ending] += places
        return found

    @cached_property
    def _by_image_id(self) -> dict[int, Place]:
        """An id outlives a change to its file, since the library remembers what the file held."""
        standing = {place.photo_id: place for place in self._places}
        renditions = db.execute(Rendition.select(Rendition.digest, Rendition.photo))
        by_digest = {digest: standing[photo_id] for digest, photo_id in renditions if photo_id in standing}
        by_digest |= {place.digest: place for place in self._places}
        originals = {files.image_id(digest): place for digest, place in by_digest.items()}
        return originals | {number + UPRIGHT_COPY: Place(place.photo_id) for number, place in originals.items()}

    def find_all(self) -> list[list[Place]]:
        """Where only train/1.jpg is in the library, the labels of valid/1.jpg must not land on it."""
        found = [(readers.side_of(entry.origin), self._find(entry)) for entry in self._entries]
        claims = Counter(places for side, places in {(side, tuple(places)) for side, places in found} if side)
        return [
            _one_each([one for one in places if readers.side_of(one.path) == side] if contested else places)
            for side, places in found
            for contested in [side and claims[tuple(places)] > 1]
        ]

    def _find(self, entry: PhotoLabels) -> list[Place]:
        for path in (*_paths(entry, self._beside), _joined(self._beside, entry.file_name)) if self._beside else ():
            if places := self._by_path.get(path):
                return places
        stated = int(copy[1], 16) + UPRIGHT_COPY if (copy := COPY_NAME.search(entry.file_name)) else entry.id
        if stated and (place := self._by_image_id.get(stated)):
            return [place]
        if not (name := _own_name(entry)):
            return []
        # The data set may lie elsewhere than the photos that were added, or in a ZIP file.
        for path in _paths(entry, ""):
            if path != name and len(_one_each(alike := self._ending_alike(path, with_folder=True))) == 1:
                return alike
        if place := self._exported.get(name) or (self._stems.get(name) if entry.frame is Frame.FRACTIONS else None):
            return [place]
        places = self._ending_alike(name)
        return [place for place in places if self._beside and place.path.startswith(self._beside)] or places

    def _ending_alike(self, name: str, *, with_folder: bool = False) -> list[Place]:
        """Either path must be the whole end of the other: 2019/IMG_1.jpg is not 2020/IMG_1.jpg."""
        key = _key(name)
        shorter = (self._by_relative.get(ending) for ending in _endings(key) if "/" in ending or not with_folder)
        return self._by_ending.get(key) or next(filter(None, shorter), [])


def _one_each(places: list[Place]) -> list[Place]:
    return list({place.photo_id: place for place in places}.values())


def _spellings(path: str) -> tuple[str, str]:
    """Sidecars and YOLO files may name a photo without its extension."""
    return path, stem_of(path)


def _own_name(entry: PhotoLabels) -> str:
    """A YOLO file is named after its photo's path under labels/."""
    is_yolo = entry.frame is Frame.FRACTIONS
    return f"/{entry.file_name}".split("/labels/", 1)[-1].lstrip("/") if is_yolo else entry.file_name


def _paths(entry: PhotoLabels, root: str) -> list[str]:
    """Where the photo would be, going by where its label file is."""
    named_by_path = entry.frame in (Frame.FRACTIONS, Frame.STORED_FRACTIONS) and entry.origin
    name = posixpath.basename(entry.file_name) if named_by_path else entry.file_name
    return [_joined(folder, name) for folder in readers.photo_folders(root + entry.origin)] if name else []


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
