"""What each kind of term, other than a name, asks of a photo.

To add a term, give it an entry here, and its word in `terms.py`. A condition is never NULL, so that `not` gives
exactly the other photos.
"""

import os
import re
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import PurePath
from typing import Any

from peewee import SQL, fn

from webapp.database import db, listed
from webapp.library.catalog import additions, births, captions, highlights, people, renditions, suggestions
from webapp.library.core.names import search_key
from webapp.library.search.periods import month_number
from webapp.library.search.terms import Term, counts, days
from webapp.models import Directory, Face, File, Folder, Person, Photo
from webapp.words import readable


def taken_between(first: date, last: date) -> Any:
    """Photos that were certainly taken on these days. One dated only "1975" is not found by January 1975."""
    within = Photo.taken_at.is_null(False) & Photo.taken_at.between(f"{first} 00:00:00", f"{last} 23:59:59.9")
    next_day = last + timedelta(days=1) if last < date.max else date.min
    if (next_day.month, next_day.day) != (1, 1):
        within &= (Photo.taken_at < f"{last.year:04}-") | ~(Photo.date_precision >> "year")
    if next_day.day != 1:
        within &= (Photo.taken_at < f"{last.year:04}-{last.month:02}") | ~(Photo.date_precision >> "month")
    # A rough date must lie inside with all its years. But "c. 1950" is found wherever 1950 is.
    starts_earlier = Photo.first_year < first.year + ((first.month, first.day) != (1, 1))
    ends_later = Photo.last_year > last.year - ((last.month, last.day) != (12, 31))
    rough = Photo.select(Photo.id).where(Photo.date_words.is_null(False), ~Photo.date_words.startswith("c."))
    return within & Photo.id.not_in(rough.where(starts_earlier | ends_later))


def _before(term: Term) -> Any:
    return taken_between(date.min, max(days(term)[0], date(1, 1, 2)) - timedelta(days=1))


def _after(term: Term) -> Any:
    return taken_between(min(days(term)[1], date(9999, 12, 30)) + timedelta(days=1), date.max)


def _in_month(term: Term) -> Any:
    """Of any year."""
    return (fn.SUBSTR(Photo.taken_at, 6, 2) >> f"{month_number(term.text):02}") & ~(Photo.date_precision >> "year")


def _with_unnamed(_: Term) -> Any:
    unnamed = Person.select(Person.id).where(Person.name_key.is_null())
    in_no_group = people.lone_faces().select(Face.photo).order_by()
    return Photo.id.in_(in_no_group + Face.select(Face.photo).where(Face.group.in_(unnamed)))


def _in_folder(term: Term) -> Any:
    """Whole names in the path, from the added folder's own name down, or failing that any part of one."""
    wanted = search_key(term.text.replace("\\", "/"))
    absolute = PurePath(term.text).is_absolute()
    tops = {
        folder.id: PurePath(folder.path).as_posix() if absolute else f"/{PurePath(folder.path).name}"
        for folder in Folder.select()
    }
    rows = db.execute(Directory.select(Directory.id, Directory.folder, Directory.path))
    paths = {directory: search_key(readable(f"{tops[top]}/{os.fsdecode(path)}")) for directory, top, path in rows}
    for pattern in (f"/{wanted.strip('/')}/", wanted):
        if directories := [directory for directory, path in paths.items() if pattern in path]:
            files = File.select(File.photo).where(File.directory.in_(listed(directories)), File.photo.is_null(False))
            return Photo.id.in_(files)
    raise term.error(f"No folder is called “{term.text}”.")


def _in_caption(term: Term) -> Any:
    """What a viewer cannot read in a caption does not find it either."""
    redaction = captions.for_reader()
    return _holding(term, Photo.select(fn.GROUP_CONCAT(Photo.id)), captions.TEXT, redaction.text if redaction else None)


def _in_file_name(term: Term) -> Any:
    files = File.select(fn.GROUP_CONCAT(File.photo)).where(File.photo.is_null(False), File.state != "excluded")
    return _holding(term, files, File.name.cast("TEXT"))


def _holding(term: Term, ids: Any, text: Any, redact: Callable[[str], str] | None = None) -> Any:
    """The photos among `ids` whose text holds the term's words, in any case and with any accents. `*` is any text."""
    parts = [part.strip() for part in search_key(term.text).split("*")]
    # SQLite ignores case only in ASCII. It rules out what it can, and gives all plain matches as one row without text.
    longest, in_bytes = max(" ".join(parts).split(), key=len, default=""), text.cast("BLOB")
    possibly = (fn.INSTR(fn.LOWER(text), longest) > 0) | (fn.LENGTH(text) != fn.LENGTH(in_bytes))
    pattern = "%".join(["", *(re.sub("[%_/]", r"/\g<0>", part) for part in parts), ""])
    unclear = in_bytes if redact else fn.IIF(fn.LIKE(pattern, text, "/"), None, in_bytes)
    found = ",".join(
        some
        for some, raw in db.execute(ids.select_extend(unclear).where(text != "", possibly).group_by(unclear))
        if raw is None or _has_in_order(search_key((redact or str)(readable(os.fsdecode(raw)))), parts)
    )
    return Photo.id.in_(SQL("(SELECT value FROM json_each(?))", [f"[{found}]"]))


def _has_in_order(text: str, parts: list[str]) -> bool:
    for part in filter(None, parts):
        _, found, text = text.partition(part)
        if not found:
            return False
    return True


def _is(term: Term) -> Any:
    word = term.text.casefold().removesuffix("s").replace("favorite", "favourite")
    if word not in KINDS:
        raise term.error(f"Write one of {', '.join(f'is:{kind}' for kind in KINDS)}.")
    return KINDS[word]


def _best(term: Term, person_ids: list[int], others: Any) -> Any:
    if not person_ids:
        raise term.error("“best of” needs a name to go with it.")
    return Photo.id.in_(listed(highlights.best_photos(person_ids, others)))


def _added(term: Term) -> Any:
    if term.text.casefold() == "latest":
        return additions.among_the_latest()
    first, last = days(term)
    return Photo.added_at.is_null(False) & Photo.added_at.between(f"{first} 00:00:00", f"{last} 23:59:59.9")


def _aged(term: Term, person_ids: list[int], _: Any) -> Any:
    """Photos in which one of these people has that age. With no name beside it, anyone with a birth date counts."""
    ages, dated = counts(term, "an age"), Person.select(Person.id).where(Person.born.is_null(False))
    if not (born := list((dated.where(Person.id.in_(listed(person_ids))) if person_ids else dated).scalars())):
        raise term.error("An age needs a birth date. Give one on the person’s page.")
    theirs = Face.select(Face.photo).join(Photo).join(Person, on=Person.id == Face.group)
    return Photo.id.in_(theirs.where(Face.group.in_(listed(born)), births.may_be_aged(*ages)))


KINDS: dict[str, Any] = {
    "damaged": Photo.damaged == 1,
    "stacked": Photo.id.in_(renditions.other_files().select(File.photo).where(File.kind.concat("") == "photo")),
    "turned": fn.COALESCE(Photo.turn_source, "") == "faces",
    "favourite": Photo.favourite == 1,
    "photo": Photo.duration.is_null(),
    "video": Photo.duration.is_null(False),
}
CONDITIONS: dict[str, Callable[[Term], Any]] = {
    "date": lambda term: taken_between(*days(term)),
    "since": lambda term: taken_between(days(term)[0], date.max),
    "until": lambda term: taken_between(date.min, days(term)[1]),
    "before": _before,
    "after": _after,
    "month": _in_month,
    "undated": lambda _: Photo.taken_at.is_null(),
    "added": _added,
    "faces": lambda term: Photo.face_count.between(*counts(term)),
    "folder": _in_folder,
    "probably": lambda term: Photo.id.in_(suggestions.photos_of("" if term.text == "anyone" else term.text)),
    "file": _in_file_name,
    "caption": _in_caption,
    "unnamed": _with_unnamed,
    "is": _is,
}
# These are also given the ids of the people who are named beside them, and the condition that those other terms make.
ABOUT_PEOPLE: dict[str, Callable[[Term, list[int], Any], Any]] = {
    "age": _aged,
    "best": _best,
}
