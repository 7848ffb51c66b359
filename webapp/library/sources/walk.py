"""Listing folders, and noting which files are new, changed or gone. No photo is opened here."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from pathlib import Path

from peewee import fn

from facecore.work import Progress
from webapp.database import db, listed
from webapp.formats.filenames import (
    GALLERY_SCRIPT,
    PICASA_NAMES,
    Kind,
    is_clutter_folder,
    kind_of,
    made_by_immich,
    shot_of,
    sidecar_names,
)
from webapp.formats.metadata import takeout
from webapp.formats.stills.images import starts_like_a_picture
from webapp.library.catalog import dating, work
from webapp.library.core import settings
from webapp.library.core.store import Library
from webapp.models import Directory, File, Folder, Photo

FILES_PER_TRANSACTION = 2000
DIRECTORIES_PER_TRANSACTION = 50
MEDIA = (Kind.PHOTO, Kind.RAW, Kind.VIDEO)
PATIENCE = 20.0  # seconds for a drive to answer; a sleeping disk wakes sooner
SHORTEST_PAUSE = 2.0  # seconds between polls
PAUSE_FACTOR = 20  # times as long as the listing took, so that a large library is not listed all the time
NO_ANSWER = "The drive does not answer"
WITHHELD = "It is in Google Photos' bin or locked folder."  # why a file is excluded while its folder is not
WALKED = "paths_to_check"  # the setting that says that folders were listed since old paths were last dropped
# What marks a file whose content is only in the cloud, so that reading it would download it: on Windows, and on macOS.
RECALL_ON_DATA_ACCESS, SF_DATALESS = 0x00400000, 0x40000000

Stamp = tuple[int, int, str]  # a file's length and time, and those of its sidecars


@dataclass
class Listing:
    photos: dict[str, Stamp] = field(default_factory=dict)
    subfolders: dict[str, str] = field(default_factory=dict)  # name to real path
    unsupported: int = 0
    placeholders: int = 0
    problem: str | None = None


def walk(library: Library) -> Iterator[Progress]:
    """List every directory that is due, and those found in it."""
    seen, lister = 0, Lister(library)
    due = Directory.select(Directory, Folder).join(Folder).where(Directory.due == 1).order_by(Directory.id)
    while directories := list(due.limit(DIRECTORIES_PER_TRANSACTION)):
        listings, enough = [], seen + FILES_PER_TRANSACTION
        for directory in directories:
            listing = Listing() if directory.excluded else lister.listing_of(directory)
            listings.append((directory, listing))
            seen += len(listing.photos)
            if seen >= enough:
                break
        with db.atomic():
            settings.put(WALKED, True)
            for directory, listing in listings:
                _store(directory, listing)
        yield Progress("Looking for photos", seen, 0)


class Poller:
    """Notices changes by listing folders again, because network drives do not give the system's change notices."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._seen: dict[int, int] = {}  # a hash of each directory's listing
        self.pause = SHORTEST_PAUSE  # how long to wait before the next poll

    def queue_changes(self) -> None:
        """Have the next scan list the directories that changed since the last call. If none did, nothing is written."""
        started, lister = time.monotonic(), Lister(self._library)
        directories = list(Directory.select(Directory, Folder).join(Folder).where(Directory.excluded == 0))
        now = {directory.id: hash(repr(lister.listing_of(directory))) for directory in directories}
        if changed := [key for key, listing in now.items() if self._seen.get(key) != listing]:
            Directory.update(due=True).where(Directory.id.in_(listed(changed))).execute()
        self._seen, self.pause = now, max(SHORTEST_PAUSE, PAUSE_FACTOR * (time.monotonic() - started))


class Lister:
    """Lists directories for one round through the folders, in which it waits only once for a place that hangs."""

    def __init__(self, library: Library) -> None:
        self._library_root = library.root
        self._hanging: list[Path] = []

    def listing_of(self, directory: Directory) -> Listing:
        root, below = Path(directory.folder.path), directory.path
        if not any((root / below).is_relative_to(place) for place in self._hanging):
            if listing := self._in_time(root, below):
                return listing
            self._hanging.append(root / below if below and self._in_time(root, "") else root)
        return Listing(problem=NO_ANSWER)

    def _in_time(self, root: Path, below: str) -> Listing | None:
        """None after a long silence. A call to the system cannot be interrupted, so its thread is left behind."""
        result: Future[Listing] = Future()
        heard = threading.Event()

        def run() -> None:
            try:
                result.set_result(_list(self._library_root, root, below, heard.set))
            except BaseException as error:
                result.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        while not wait([result], PATIENCE).done:
            if not heard.is_set():
                return None
            heard.clear()
        return result.result()


def _list(library_root: Path, root: Path, below: str, heard: Callable[[], None]) -> Listing:
    """It calls `heard` whenever the drive has answered."""
    listing, entries = Listing(), []
    stamps: dict[str, tuple[int, int]] = {}
    sidecars: dict[str, tuple[int, int]] = {}
    try:
        for entry in os.scandir(root / below):
            heard()
            entries.append(entry)
    except OSError as error:
        return Listing(problem=error.strerror)
    if below and any(entry.name == GALLERY_SCRIPT for entry in entries):
        return listing
    extras = made_by_immich(entry.name for entry in entries)
    for entry in sorted((entry for entry in entries if entry.name not in extras), key=lambda entry: entry.name):
        heard()
        kind = kind_of(entry.name)
        try:
            if entry.is_dir():
                real = Path(entry.path).resolve()
                # A link to what is listed anyway, or to a folder above, would only lead in a circle.
                circular = entry.is_symlink() and (real.is_relative_to(root) or root.is_relative_to(real))
                if not (circular or is_clutter_folder(entry.name, (root / below).name) or real == library_root):
                    listing.subfolders[entry.name] = str(real)
            elif _is_placeholder(entry, kind):
                listing.placeholders += kind_of(entry.name.removeprefix(".").removesuffix(".icloud")) in MEDIA
            elif (kind in (*MEDIA, Kind.SIDECAR) or entry.name.lower().endswith(".json")) and entry.is_file():
                status = entry.stat()
                (stamps if kind in MEDIA else sidecars)[entry.name] = status.st_size, status.st_mtime_ns
            else:
                listing.unsupported += kind is Kind.UNSUPPORTED or (kind is Kind.OTHER and _is_bare_picture(entry))
        except OSError:
            continue  # a link to itself, or gone since the listing
    records = takeout.JsonNames(sidecars)
    for name, stamp in stamps.items():
        beside = _stamp(_sidecars_of(name, records.candidates(name)), sidecars) if sidecars else ""
        listing.photos[name] = *stamp, beside
    return listing


def _is_placeholder(entry: os.DirEntry[str], kind: Kind) -> bool:
    """Whether OneDrive or iCloud has left only a stand-in for a file that the scan would open."""
    if entry.name.endswith(".icloud"):  # before macOS 14, a stub called .NAME.icloud takes the file's place
        return True
    status = entry.stat() if kind in MEDIA or "." not in entry.name else None
    on_windows, on_macos = getattr(status, "st_file_attributes", 0), getattr(status, "st_flags", 0)
    return bool(on_windows & RECALL_ON_DATA_ACCESS or on_macos & SF_DATALESS)


def _is_bare_picture(entry: os.DirEntry[str]) -> bool:
    """Whether a file without an extension starts like a picture, as old Macs and some messengers leave them."""
    if "." in entry.name or not entry.is_file():
        return False
    with Path(entry).open("rb") as file:
        return starts_like_a_picture(file.read(12))


def _sidecars_of(name: str, takeout_records: list[str]) -> list[str]:
    return [*sidecar_names(name), *PICASA_NAMES, *takeout_records]


def _stamp(names: list[str], present: dict[str, tuple[int, int]]) -> str:
    return " ".join("{}:{}".format(*present[name]) for name in names if name in present)


def sidecar_stamp(path: Path) -> str:
    """What the next walk will note of a photo's sidecars."""
    names = _sidecars_of(path.name, takeout.names_beside(path))
    beside = map(path.with_name, names)
    present = {file.name: file.stat() for file in beside if os.path.isfile(file)}  # noqa: PTH113
    return _stamp(names, {name: (status.st_size, status.st_mtime_ns) for name, status in present.items()})


def _store(directory: Directory, listing: Listing) -> None:
    unchanged = (Directory.id == directory.id) & (Directory.excluded == directory.excluded)
    if not Directory.update(due=False).where(unchanged).execute() or directory.excluded:
        return
    skipped = {"unsupported": listing.unsupported, "placeholders": listing.placeholders}
    Directory.update(problem=listing.problem, **skipped).where(unchanged).execute()
    _store_files(directory, listing.photos)
    known = {child.path for child in Directory.select(Directory.path).where(Directory.parent == directory)}
    for name, real_path in listing.subfolders.items():
        path = f"{directory.path}{name}/"
        if path not in known and claim_real_path(real_path):
            Directory.insert(folder=directory.folder_id, parent=directory, path=path, real_path=real_path).execute()


def claim_real_path(real_path: str) -> bool:
    """Whether no other directory stands for this place. One that no longer leads there gives it up."""
    holder = Directory.get_or_none(Directory.real_path == real_path)
    if holder and os.path.realpath(holder.place) == real_path:
        return False
    if holder:
        Directory.update(real_path=f"gone:{holder.id}").where(Directory.id == holder.id).execute()
    return True


def _store_files(directory: Directory, present: dict[str, Stamp]) -> None:
    columns = File.id, File.name, File.state, File.problem, File.reachable, File.photo, File.page
    stamps = File.length, File.modified_ns, File.sidecars
    gone, back, new = [], [], dict(present)
    for row in db.execute(File.select(*columns, *stamps).where(File.directory == directory)).fetchall():
        file_id, name, state, problem, reachable, photo_id, page, *old = row
        stamp = present.get(name := os.fsdecode(name))
        if page == 0:  # its other pages may have outlasted this one
            new.pop(name, None)
        if stamp is None:
            gone += [file_id] if reachable else []
        elif stamp != tuple(old) or (state in ("unreadable", "excluded") and problem != WITHHELD):
            reread = stamp[2] != old[2] or state in ("edited", "unreadable") or problem == WITHHELD
            File.update(
                state="new" if photo_id is None or state == "new" else "edited" if reread else "touched",
                reachable=True,
                length=stamp[0],
                modified_ns=stamp[1],
                sidecars=stamp[2],
            ).where(File.id == file_id).execute()
        elif not reachable:
            back.append(file_id)
    for file_ids, reachable in ((gone, False), (back, True)):
        if file_ids:
            File.update(reachable=reachable).where(File.id.in_(listed(file_ids))).execute()
    db.cursor().executemany(
        "INSERT INTO file (directory_id, name, shot, kind, length, modified_ns, sidecars) VALUES (?, ?, ?, ?, ?, ?, ?)",
        [(directory.id, os.fsencode(name), os.fsencode(shot_of(name)), kind_of(name), *new[name]) for name in new],
    )


def drop_stale_paths() -> None:
    """Forget paths that lead nowhere and are not a photo's last trace, unless their whole folder is offline.

    A rendition's last path stays while its own subfolder is gone, since that may be on a drive that is unplugged.
    """
    other = File.alias()
    usable = other.select().where(other.photo == File.photo, other.reachable + 0 == 1, other.state.concat("") == "read")
    moved = fn.EXISTS(usable.where(other.digest == File.digest))
    is_online = Photo.select().where(Photo.id == File.photo, Photo.availability == "online")
    is_listed = Directory.select().where(Directory.id == File.directory, Directory.problem.is_null())
    reachable = File.select().join(Directory).where(Directory.folder == Folder.id, File.reachable == 1)
    online = Directory.select(Directory.id).where(
        Directory.folder.in_(Folder.select(Folder.id).where(fn.EXISTS(reachable)))
    )
    gone = (File.state.in_(["new", "edited", "read", "unreadable"])) & (File.reachable == 0)
    child = Directory.alias()
    bare = ~fn.EXISTS(File.select().where(File.directory == Directory.id)) & ~fn.EXISTS(
        child.select().where(child.parent == Directory.id)
    )
    with db.atomic():
        dating.forget_folder_dates(File.select(File.photo).where(gone, moved, File.directory.in_(online)))
        replaced = moved | (fn.EXISTS(is_online) & fn.EXISTS(is_listed))
        File.delete().where(gone, File.photo.is_null() | (replaced & File.directory.in_(online))).execute()
        # A photo is left without a file when another picture took its place and nobody had worked on it.
        fileless = ~fn.EXISTS(File.select().where(File.photo == Photo.id))
        Photo.delete().where(Photo.availability == "offline", fileless, ~work.on_photo()).execute()
        settings.put(WALKED, None)
        lost = (Directory.problem != NO_ANSWER) & Directory.parent.is_null(False) & (Directory.excluded == 0)
        for directory in list(Directory.select().where(lost, bare)):
            if not os.path.lexists(directory.place):
                directory.delete_instance()
