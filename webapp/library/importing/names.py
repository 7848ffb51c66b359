"""Whom the names in a set of labels mean. Namesakes that the labels tell apart are never given the same person."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from webapp.errors import UserError
from webapp.formats.labels import FaceLabel, PhotoLabels
from webapp.library.catalog.people import bearers_by_key
from webapp.library.core.changes import Changes
from webapp.library.core.names import LONGEST_NAME, clean_name, name_columns, name_key
from webapp.library.exchange.rows import partners, rows_by_photo
from webapp.models import Person


class Who(NamedTuple):
    key: str  # of the name; empty for an unnamed group
    cluster: int | None = None  # tells namesakes and unnamed groups apart within one import


@lru_cache(maxsize=4096)
def key_of(name: str | None) -> str:
    """The key that a name would have in the library; empty if the library cannot hold it."""
    try:
        return name_key(clean_name(name[:LONGEST_NAME])) if name else ""
    except UserError:
        return ""


def who_is(label: FaceLabel) -> Who | None:
    key = key_of(label.name)
    return Who(key, label.cluster) if key or (label.group_is_decided and label.cluster is not None) else None


class People:
    """`known` has the id of the person whom a cluster means, where the source of the labels knows it."""

    def __init__(self, photos: Mapping[int, PhotoLabels], known: Mapping[int, int]) -> None:
        labels = [label for photo in photos.values() for label in photo.faces]
        self._bearers = bearers_by_key({key_of(name) for label in labels for name in (label.name, *label.not_people)})
        self._spellings: dict[Who, str] = {}
        for label in labels:
            if label.confirmed and not label.name_is_guess and (who := who_is(label)):
                self._spellings.setdefault(who, (label.name or "")[:LONGEST_NAME] if who.key else "")
        self._namesakes: dict[str, list[Who]] = defaultdict(list)
        for who in self._spellings:
            self._namesakes[who.key] += [] if who.cluster is None else [who]
        self.ids = {who: known[who.cluster] for who in self._spellings if who.cluster and who.cluster in known}
        self.newcomers: dict[Who, str] = {}  # with their names
        self._learn_from_faces(photos)
        taken = set(self.ids.values())
        for who in self._spellings.keys() - self.ids.keys():
            if self._is_anyone_so_called(who) and len(named := self._bearers[who.key]) == 1:
                self.ids |= {who: named[0]} if who.cluster is None or named[0] not in taken else {}

    def _learn_from_faces(self, photos: Mapping[int, PhotoLabels]) -> None:
        """Where the name alone does not tell, it is the namesake or group that has the labelled faces now."""
        unclear = {who for who in self._spellings if not self._is_anyone_so_called(who) or self.is_unclear(who)}
        votes: Counter[tuple[Who, int]] = Counter()
        shown = [photo_id for photo_id, photo in photos.items() if not unclear.isdisjoint(map(who_is, photo.faces))]
        for photo_id, faces in rows_by_photo(shown).items():
            labels = photos[photo_id].faces
            for one, other in partners(labels, faces).items():
                who, face = who_is(labels[one]), faces[other]
                if who and who in unclear and face.person and self.means(who, face.person, face.name):
                    votes[who, face.person] += 1
        for (who, person_id), _ in votes.most_common():
            self.ids.setdefault(who, person_id)

    def _is_anyone_so_called(self, who: Who) -> bool:
        """False where the labels themselves have several people of this name, or it is a group without one."""
        return bool(who.key) and (who.cluster is None or len(self._namesakes[who.key]) == 1)

    def is_unclear(self, who: Who) -> bool:
        """Whether several people bear the name, and nothing says which is meant."""
        return who not in self.ids and self._is_anyone_so_called(who) and len(self._bearers[who.key]) > 1

    def means(self, who: Who, person_id: int, name: str | None) -> bool:
        """Whether this person, who has this name, could be the one."""
        return key_of(name) == who.key or person_id == self.ids.get(who) or person_id in self._bearers[who.key]

    def only_bearer(self, key: str) -> Who | None:
        """The one person of this name, in the labels or in the library."""
        namesakes, named = self._namesakes.get(key), self._bearers[key]
        if len(namesakes or ()) > 1 or len(named) > 1:
            return None
        if named:
            self.ids.setdefault(Who(key), named[0])
        return namesakes[0] if namesakes else Who(key) if named or Who(key) in self._spellings else None

    def wanted(self, who: Who) -> Who:
        """Note that a face is to refer to this person, who may have to be made."""
        if who not in self.ids:
            self.newcomers[who] = self._spellings[who]
        return who

    def make_newcomers(self, made: Changes) -> dict[Who, int]:
        """Returns everyone's id."""
        missing = {who: name for who, name in self.newcomers.items() if who not in self.ids}
        rows = (name_columns(name) if name else {"name": None} for name in missing.values())
        self.ids.update(zip(missing, made.insert_many(Person, rows), strict=True))
        return self.ids
