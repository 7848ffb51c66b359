"""What lies beneath each subfolder, and which subfolders are offline."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from peewee import fn

from webapp.database import db, listed
from webapp.library.sources.subtrees import subtree
from webapp.models import Directory, File

_TO_READ_OR_READ = ["read", "touched", "edited", "new"]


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
    gone = _files_by_directory(File.state.in_(_TO_READ_OR_READ), File.reachable == 0)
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
    sound = (File.reachable + 0 == 1) & File.state.concat("").in_(_TO_READ_OR_READ)
    return list(db.execute(File.select(File.directory, File.photo).where(File.photo.in_(twice), sound)))


def offline_subfolders(top: Directory) -> list[tuple[Directory, Contents]]:
    """The outermost subfolders of which no photo can be reached."""
    contents = contents_beneath(top)
    offline = {directory for directory, counts in contents.items() if counts.offline}
    found = Directory.select().where(Directory.id.in_(listed(offline - {top.id}))).order_by(Directory.path)
    return [(one, contents[one.id]) for one in found if one.parent_id not in offline]
