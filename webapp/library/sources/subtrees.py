"""The tree of subfolders: what lies beneath each, and moving one so that its photos and its exclusion go with it."""

import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peewee import fn

from webapp.database import db, listed
from webapp.library.sources.walk import NO_ANSWER, claim_real_path
from webapp.models import Directory, File, Folder, Photo

SOUND = ["read", "touched", "edited", "new"]  # the states of files that are neither unreadable nor excluded


def subtree(directory: Directory) -> Any:
    prefix = os.fsencode(directory.path)
    inside = fn.SUBSTR(Directory.path, 1, len(prefix)) == prefix if prefix else True
    return (Directory.folder == directory.folder_id) & inside


def holds(directory: Directory) -> Any:
    """The condition that a file is in this directory, or beneath it."""
    return File.directory.in_(Directory.select(Directory.id).where(subtree(directory)))


def top_of(folder: Folder) -> Directory:
    return Directory.get(Directory.folder == folder, Directory.parent.is_null())


def has_file_in(directory: Directory) -> Any:
    return Photo.id.in_(File.select(File.photo).where(holds(directory), File.photo.is_null(False)))


def move(top: Directory, parent: Directory, name: str) -> None:
    for directory in list(Directory.select().where(subtree(top))):
        path = f"{parent.path}{name}/{directory.path.removeprefix(top.path)}"
        Directory.update(folder=parent.folder_id, path=path).where(Directory.id == directory.id).execute()
    Directory.update(parent=parent).where(Directory.id == top.id).execute()
    find_again(Directory.get_by_id(top.id))


def find_again(top: Directory) -> None:
    """Note where these directories really are now, and have the next scan list them."""
    for directory in list(Directory.select(Directory, Folder).join(Folder).where(subtree(top))):
        real_path = os.path.realpath(directory.place)
        is_free = real_path == directory.real_path or claim_real_path(real_path)
        columns = {"real_path": real_path if is_free else f"gone:{directory.id}", "due": True}
        Directory.update(**columns).where(Directory.id == directory.id).execute()


def directory_at(folder: Folder, path: Path) -> Directory:
    """The directory for a path inside a folder. It is made if no scan has come that far."""
    directory = top_of(folder)
    for name in path.relative_to(folder.path).parts:
        new = {"parent": directory, "excluded": directory.excluded, "real_path": str(directory.place / name)}
        below = f"{directory.path}{name}/"
        known = Directory.get_or_none(Directory.folder == folder, Directory.path == below)
        directory = known or Directory.create(folder=folder, path=below, **new)
    return directory


def follow_renamed_exclusions() -> None:
    """An excluded subfolder that was renamed or moved on disk stays excluded. It is known by its files."""
    new_files = File.select(File.name, File.length, File.directory).where(File.state == "new")
    if not new_files.exists():
        return
    gone = [
        one for one in Directory.select(Directory, Folder).join(Folder).where(Directory.excluded == 1) if _is_gone(one)
    ]
    old_files = File.select(File.name, File.length, File.directory).where(
        File.directory.in_(listed(one.id for one in gone))
    )
    homes = {(name, length): directory for name, length, directory in db.execute(old_files)}
    sizes = Counter(homes.values())
    shared = Counter((homes[row[:2]], row[2]) for row in (db.execute(new_files) if homes else ()) if row[:2] in homes)
    for (old_id, new_id), count in shared.most_common():
        with db.atomic():
            old, new = (Directory.get_or_none(Directory.id == one) for one in (old_id, new_id))
            if old and new and 2 * count > sizes[old_id] and _is_gone(old) and _is_new(new):
                _take_over(old, new)


def _take_over(old: Directory, new: Directory) -> None:
    while old.parent and new.parent and old.parent.excluded and _is_gone(old.parent) and _is_new(new.parent):
        old, new = old.parent, new.parent
    assert new.parent
    new.delete_instance()
    move(old, new.parent, Path(new.path).name)


def _is_gone(directory: Directory) -> bool:
    return top_of(directory.folder).problem != NO_ANSWER and not os.path.lexists(directory.place)


def _is_new(directory: Directory) -> bool:
    """Whether it is a subfolder of which nothing has been read yet."""
    read = File.select().join(Directory).where(subtree(directory), File.state != "new")
    return directory.parent_id is not None and not read.exists()


@dataclass(frozen=True)
class Contents:
    """Of a directory and all beneath it. Videos count as photos here, and copies of one picture count once."""

    photos: int = 0  # that can be reached
    unreachable: int = 0

    @property
    def offline(self) -> bool:
        return self.unreachable > 0 and self.photos == 0


def contents_beneath(top: Directory) -> dict[int, Contents]:
    """For `top` and every directory beneath it that is not excluded, by id."""
    rows = Directory.select(Directory.id, Directory.parent, Directory.path).where(subtree(top), Directory.excluded == 0)
    directories = sorted(db.execute(rows), key=lambda row: -len(row[2]))  # so children come before their parents
    inside = File.select(File.directory, fn.COUNT(1)).where(File.directory.in_(listed(row[0] for row in directories)))
    everything = Counter(dict(db.execute(inside.group_by(File.directory))))
    # Few files are any of these, and indexes find them.
    unread = _files_by_directory(File.state.in_(["unreadable", "excluded"]))
    gone = _files_by_directory(File.state.in_(SOUND), File.reachable == 0)
    single = everything - unread - gone
    repeated: dict[int, set[int]] = defaultdict(set)
    for directory, picture in _files_of_repeated_pictures():
        single[directory] -= 1
        repeated[directory].add(picture)
    for directory, parent, _ in directories:
        single[parent] += single[directory]
        repeated[parent] |= repeated[directory]
        gone[parent] += gone[directory]
    return {one: Contents(single[one] + len(repeated[one]), gone[one]) for one, _, _ in directories}


def _files_by_directory(*conditions: Any) -> Counter[int]:
    query = File.select(File.directory, fn.COUNT(1)).where(*conditions)
    return Counter(dict(db.execute(query.group_by(File.directory + 0))))


def _files_of_repeated_pictures() -> list[tuple[int, int]]:
    """The directory and the photo of each file that shares its photo with another file."""
    twice = File.select(File.photo).group_by(File.photo).having(fn.COUNT(1) > 1)
    sound = (File.reachable + 0 == 1) & File.state.concat("").in_(SOUND)
    return list(db.execute(File.select(File.directory, File.photo).where(File.photo.in_(twice), sound)))


def offline_subfolders(top: Directory) -> list[tuple[Directory, Contents]]:
    """The outermost subfolders of which no photo can be reached."""
    contents = contents_beneath(top)
    offline = {directory for directory, counts in contents.items() if counts.offline}
    found = Directory.select().where(Directory.id.in_(listed(offline - {top.id}))).order_by(Directory.path)
    return [(one, contents[one.id]) for one in found if one.parent_id not in offline]
