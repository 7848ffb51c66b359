"""What the readers of one import share: the user's choices, and the count of what they leave out."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from webapp.formats.labels import BadLabels, Value

MOST_FACES = 1_000_000
MOST_IN_A_PHOTO = 3000
MOST_KINDS = 40  # of things left out; a file may have any number of distinct classes or fields
TOO_MANY_FACES = f"An import may hold {MOST_FACES:,} faces at most. Split the labels into several files."

_FACE_WORD = re.compile(r"(?<![A-Za-z])(?:[Ff]ace|FACE)[sS]?(?![a-z])|(?<=[a-z])Faces?(?![a-z])")  # not "surface"
_PLAIN_FACE = re.compile(r"(human[ _-]?)?faces?", re.IGNORECASE)
_NOT_A_FACE = re.compile(r"(no[nt]?|not[ _-]?a|animal|cat|dog|clock)[ _-]?faces?", re.IGNORECASE)
_NO_MEANING = re.compile(r"(object|item|class|label|default)?[ _-]?\d*", re.IGNORECASE)
_USUAL_CLASS = re.compile(
    r"(person|people|human|pedestrian|(upper[ _-]?)?body|head|hand|car|cat|dog|background)s?", re.IGNORECASE
)


@dataclass
class ReadContext:
    categories: tuple[str, ...] = ()  # the classes that are faces, where their names do not say so
    wants: Callable[[str], bool] = lambda file_name: True  # False spares the memory for a photo's faces
    on_faces: Callable[[int], object] = lambda count: None  # told of progress
    in_worker: Callable[..., Any] = lambda function, job: function(job)  # runs exiv2, which may crash
    index_only: bool = False  # the file is read for what the ids of a results list mean, and not for its boxes
    class_names: dict[str, str] = field(default_factory=dict)  # from that file, by id
    left_out: Counter[str] = field(default_factory=Counter)  # how often, by what it is
    other_classes: Counter[str] = field(default_factory=Counter)  # boxes that are not faces
    unwanted: dict[str, None] = field(default_factory=dict)  # file names, in order
    contacts: dict[str, str] = field(default_factory=dict)  # Picasa keeps names, by id, apart from the faces
    thresholds: dict[str, float] = field(default_factory=dict)  # of the proposal sets that the files hold
    faces: int = 0

    def leave_out(self, what: str, count: int = 1) -> None:
        if what not in self.left_out and len(self.left_out) >= MOST_KINDS:
            what = "other fields"
        self.left_out[what] += count

    def leave_out_field(self, name: str, value: object, of: str = "a face") -> None:
        """Count a field that has no place in the library, unless it is empty."""
        if value and value not in ("0", [[]]):
            self.leave_out(f"the field “{name[:40]}” of {of}")

    def takes(self, file_name: str) -> bool:
        """Whether to read the faces of this photo."""
        if file_name not in self.unwanted and not self.wants(file_name):
            self.unwanted[file_name] = None
        return file_name not in self.unwanted

    def count_face(self) -> None:
        self.faces += 1
        if self.faces > MOST_FACES:
            raise BadLabels(TOO_MANY_FACES)
        if not self.faces % 1000:
            self.on_faces(1000)

    def face_class(self, name: str, *, alone: bool = False) -> dict[str, Value] | None:
        """None for a box of a class that is not a face. Otherwise the attribute that keeps its class, if any.

        A class that is `alone` in its file is also a face if its name, such as "0" or "object", says nothing.
        """
        name = name.strip()
        if self.categories:
            if name.casefold() in map(str.casefold, self.categories):
                return {"category": name} if len(self.categories) > 1 else {}
        elif _PLAIN_FACE.fullmatch(name) or (alone and _NO_MEANING.fullmatch(name)):
            return {}
        elif _FACE_WORD.search(name) and not _NOT_A_FACE.fullmatch(name):
            return {} if alone else {"category": name}
        self.other_classes[name[:40]] += 1
        return None

    def is_class(self, label: str, *, alone: bool = False) -> bool:
        """Whether a label that could be anything, such as a person's name, says what kind of thing a box holds."""
        chosen = label.casefold() in map(str.casefold, self.categories)
        words = _FACE_WORD.search(label) or _NOT_A_FACE.fullmatch(label) or _USUAL_CLASS.fullmatch(label)
        return bool(chosen or words or (alone and _NO_MEANING.fullmatch(label)))
