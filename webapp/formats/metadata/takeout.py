"""Google Takeout, which puts a photo's date and people in a JSON file beside it.

That file is `IMG.jpg.supplemental-metadata.json`, or in older exports `IMG.jpg.json` or `IMG.json`. The part before
`.json` is cut off at about 46 characters, and the number of `IMG(1).jpg` goes after it: `IMG.jpg.json` but
`IMG.jpg(1).json`. An edited copy and a Live Photo's clip have no file of their own.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from webapp.formats.filenames import Kind, fold, kind_of, original_stem, without_extension
from webapp.formats.metadata import dates

MAX_BYTES = 1_000_000
SHORTEST_CUT = 40  # bytes; Takeout has cut names at several lengths
CUT_STEM = 46  # a photo's name of this length may end in the middle of "-edited", in any language
_CUT_EDIT_MARK = re.compile(r"-[^\W\d]{0,10}\Z")
_NUMBERED = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)


@dataclass(frozen=True)
class Record:
    title: str = ""  # the photo's name before it was cut or numbered
    date: dates.CaptureDate | None = None
    people: tuple[str, ...] = ()
    description: str = ""
    withheld: bool = False  # in the bin or the locked folder, whose names Takeout translates


class JsonNames:
    """The JSON files of one folder, by the photo that each is named after."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_photo: dict[str, dict[str, str]] = defaultdict(dict)  # the photo's name, then the number
        self._by_stem: dict[str, dict[str, str]] = defaultdict(dict)
        for name in sorted(name for name in names if name.lower().endswith(".json")):
            photo, number = _without_number(fold(name).removesuffix(".json"))
            start, dot, suffix = photo.rpartition(".")
            photo = start if dot and "supplemental-metadata".startswith(suffix) else photo
            self._by_photo[photo][number] = self._by_stem[without_extension(photo)][number] = name

    def candidates(self, photo_name: str) -> list[str]:
        """The files that may describe a photo, the likeliest first. There are several only where names were cut."""
        if not self._by_photo:
            return []
        stem, dot, extension = fold(photo_name).rpartition(".")
        unnumbered, number = _without_number(stem)
        original = original_stem(unnumbered)
        if original == unnumbered and len(os.fsencode(original)) >= CUT_STEM:
            original = _CUT_EDIT_MARK.sub("", original)
        readings = [(stem, ""), (unnumbered, number), (original, number)]
        readings += [] if number else [_without_number(original)]
        for name, wanted in readings:
            whole = name + dot + extension
            found = self._by_photo.get(name, {}) | self._by_photo.get(whole, {})
            if original != unnumbered or kind_of(photo_name) is Kind.VIDEO:  # the edited copy of a HEIC is a JPEG
                found = self._by_stem.get(name, {}) | found
            if wanted in found:
                return [found[wanted]]
        for name, wanted in readings[1:]:
            whole = name + dot + extension
            cuts = (whole[:end] for end in range(len(whole), 0, -1) if len(os.fsencode(whole[:end])) >= SHORTEST_CUT)
            found = next((self._by_photo[cut] for cut in cuts if cut in self._by_photo), {})
            if wanted in found:
                return [found[wanted]] if wanted else [found[key] for key in sorted(found)]
        return []


def _without_number(stem: str) -> tuple[str, str]:
    match = _NUMBERED.fullmatch(stem)
    assert match
    return match[1], match[2] or ""


def names_beside(photo: Path) -> list[str]:
    """`JsonNames.candidates` for a photo on disk."""
    try:
        return _names_in(photo.parent, photo.parent.stat().st_mtime_ns).candidates(photo.name)
    except OSError:
        return []


def record_of(photo: Path) -> Record:
    """What Takeout says about a photo. Where it says nothing, or its file is damaged, the record is empty."""
    records = [_load(photo.with_name(name)) for name in names_beside(photo)]
    stem = fold(photo.stem)
    return next((record for record in records if fold(record.title).startswith(stem)), (*records, Record())[0])


@lru_cache(maxsize=8)
def _names_in(folder: Path, modified_ns: int) -> JsonNames:
    return JsonNames(os.listdir(folder))  # noqa: PTH208  (a Path for each of 50,000 files would be slow)


def _load(path: Path) -> Record:
    with suppress(OSError, ValueError, RecursionError):
        if (
            path.is_file()
            and path.stat().st_size <= MAX_BYTES
            and isinstance(item := json.loads(path.read_bytes()), dict)
        ):
            return Record(
                title=str(item.get("title", "")),
                date=_date(item.get("photoTakenTime")),
                people=_people(item.get("people")),
                description=text if isinstance(text := item.get("description"), str) else "",
                withheld=any(item.get(flag) is True for flag in ("trashed", "inLockedFolder")),
            )
    return Record()


def _date(field: object) -> dates.CaptureDate | None:
    with suppress(TypeError, ValueError, OverflowError):
        if isinstance(field, dict):
            return dates.from_timestamp(int(field.get("timestamp", 0)), dates.Source.TAKEOUT)
    return None


def _people(field: object) -> tuple[str, ...]:
    names = [person.get("name") for person in field if isinstance(person, dict)] if isinstance(field, list) else []
    return tuple(name.strip() for name in names if isinstance(name, str) and name.strip())
