"""What the readers and writers share: their context, their errors, and the fields that files attach to a box."""

import math
import re
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from webapp.formats.datasets.keypoints import POINT_NAMES
from webapp.formats.labels import NOT_UTF8, BadLabels, Box, PhotoLabels, Size, Value, number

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


@dataclass(frozen=True)
class Vocabulary:
    """What a writer has to know before the first face, for a header or a row of column names."""

    point_names: tuple[str, ...] = POINT_NAMES
    attributes: Mapping[str, list[Value] | None] = field(default_factory=dict)  # with their choices; None for a flag
    thresholds: Mapping[str, float] = field(default_factory=dict)  # of the proposal sets, by name


PLAIN = Vocabulary()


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
    attributes: dict[str, list[Value] | None] = field(default_factory=dict)  # that they define, with their choices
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


STATUSES = ("confirmed", "proposed", "doubtful", "rejected")
# Our yes-or-no fields, each with its name in a `FaceLabel`.
FLAGS = {"person_is_guess": "name_is_guess"} | {
    name: name for name in ("points_are_guess", "landmarks_are_guess", "group_is_decided", "left_out")
}
OURS = frozenset({"status", "person", "cluster", "score", "person_score", "found_by", "iscrowd", "ignore", *FLAGS})
SCORES = frozenset({"confidence", "conf", "scores", "det_score", "detection_score", "prob", "probability"})
# Goes in front of an attribute whose name a format uses for something else.
PREFIX = "attribute:"
_CLUSTER = re.compile(r"\d{1,15}(\.0*)?")


def field_name(attribute: str, taken: Container[str] = ()) -> str:
    key = plain_name(attribute)
    return PREFIX + attribute if key in OURS or key in SCORES or key in taken or key.startswith(PREFIX) else attribute


def plain_name(name: str) -> str:
    """A field's name as we spell it, however a person typed it."""
    return re.sub(r"[ -]", "_", name.strip('" \xa0').lower())


def as_text(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def from_text(text: str) -> Value:
    """An attribute's value in a format that has only text."""
    return {"true": True, "false": False}.get(text.lower(), text)


def is_set(value: object) -> bool:
    """A flag of ours, however it is spelled."""
    if not value:
        return False
    text = str(value).strip().lower()
    return text in ("true", "yes") or (text not in ("false", "no") and bool(number(text)))


def read(fields: Mapping[str, Any], context: ReadContext) -> dict[str, Any]:
    """The arguments of a `FaceLabel` that these fields give. Those that are not ours become its attributes."""
    if (
        fields.get("score") is None
        and (other := next(filter(_means_score, fields), None))
        and _is_number(fields[other])
    ):
        fields = {key: value for key, value in fields.items() if key != other} | {"score": fields[other]}
    status, name, score = str(fields.get("status") or "").strip().lower(), fields.get("person"), fields.get("score")
    if status and status not in STATUSES:
        raise ValueError(f"the status must be confirmed, proposed, doubtful or rejected, not {status[:40]!r}")
    if isinstance(name, dict | list):
        raise ValueError('"person" must be a name')
    cluster = fields.get("cluster")
    if cluster is not None and not _CLUSTER.fullmatch(str(cluster)):
        context.leave_out_field("cluster", cluster)
        cluster = None
    predicted = not status and score is not None
    return {
        "name": None if name is None else str(name).strip() or None,
        "score": 1.0 if score is None else number(score),
        "confirmed": status in ("", "confirmed") and not predicted,
        "doubtful": status == "doubtful",
        "rejected": status == "rejected",
        "predicted": predicted,
        "cluster": None if cluster is None else int(float(cluster)),
        "name_score": None if fields.get("person_score") is None else number(fields["person_score"]),
        "source": str(fields.get("found_by") or "") or None,
        **{flag: is_set(fields[key]) for key, flag in FLAGS.items() if key in fields},
        "ignore": any(is_set(fields[key]) for key in ("iscrowd", "ignore") if key in fields),
        "attributes": _attributes(fields, context),
    }


@lru_cache(maxsize=256)
def _means_score(name: str) -> bool:
    return plain_name(name) in SCORES or plain_name(name) == "score"


def _is_number(value: object) -> bool:
    """A labeller's confidence may be "high", which is an attribute like any other."""
    return bool(re.fullmatch(r"[-+]?\d*\.?\d+(e[-+]?\d+)?", str(value), re.IGNORECASE))


def is_value(value: object) -> bool:
    return isinstance(value, bool | int | str) or (isinstance(value, float) and math.isfinite(value))


def _attributes(fields: Mapping[str, Any], context: ReadContext) -> dict[str, Value]:
    attributes: dict[str, Value] = {}
    for key, value in fields.items():
        if key in OURS or value is None or value == "":
            continue
        if is_value(value):
            attributes[key.removeprefix(PREFIX)] = value
        else:
            context.leave_out_field(key, value)
    return attributes


def settle_scores(photos: list[PhotoLabels]) -> list[PhotoLabels]:
    """Some labelling tools give every box the score 1. Those boxes are a person's labels and no predictions."""
    if all(face.score == 1 for photo in photos for face in photo.faces if face.predicted):
        for photo in photos:
            photo.faces[:] = [replace(f, predicted=False, confirmed=True) if f.predicted else f for f in photo.faces]
    return photos


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Turn what malformed data raises into an error that says where in the file it is."""
    try:
        yield
    except KeyError as error:
        raise BadLabels(f"{place}: {error} is missing.") from error
    except UnicodeDecodeError as error:
        raise BadLabels(NOT_UTF8) from error
    except ValueError as error:
        raise BadLabels(f"{place}: {error}.") from error
    except (TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise BadLabels(f"{place}: not laid out as this format requires.") from error


def box_around(values: Sequence[object]) -> Box:
    """The smallest box that holds the points x, y, x, y, ..."""
    xs, ys = list(map(number, values[::2])), list(map(number, values[1::2]))
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def as_size(width: object, height: object) -> Size | None:
    """None where a file leaves the size out or writes 0."""
    size = round(number(width or 0)), round(number(height or 0))
    return size if min(size) > 0 else None
