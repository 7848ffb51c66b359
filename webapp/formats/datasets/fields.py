"""The named fields that COCO, CSV, VOC and dlib files attach to a box: ours, and the user's own attributes."""

import math
import re
from collections.abc import Container, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from webapp.formats.datasets.context import ReadContext
from webapp.formats.labels import FaceLabel, PhotoLabels, Value, number

STATUSES = ("confirmed", "proposed", "doubtful", "rejected")
OURS = frozenset(
    {"status", "person", "person_is_guess", "cluster", "group_is_decided", "score", "found_by"}
    | {"points_are_guess", "landmarks_are_guess", "iscrowd", "ignore"}
)
SCORES = frozenset({"confidence", "conf", "scores", "det_score", "detection_score", "prob", "probability"})
# Goes in front of an attribute whose name a format uses for something else.
PREFIX = "attribute:"
_FLAGS = {"true": True, "false": False}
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
    return _FLAGS.get(text.lower(), text)


def is_set(value: object) -> bool:
    """A flag of ours, however it is spelled."""
    text = str(value or 0).strip().lower()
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
        "source": str(fields.get("found_by") or "") or None,
        "name_is_guess": "person_is_guess" in fields and is_set(fields["person_is_guess"]),
        "points_are_guess": "points_are_guess" in fields and is_set(fields["points_are_guess"]),
        "landmarks_are_guess": "landmarks_are_guess" in fields and is_set(fields["landmarks_are_guess"]),
        "group_is_decided": "group_is_decided" in fields and is_set(fields["group_is_decided"]),
        "ignore": any(is_set(fields[key]) for key in ("iscrowd", "ignore") if key in fields),
        "attributes": _attributes(fields, context),
    }


@lru_cache(maxsize=256)
def _means_score(name: str) -> bool:
    return plain_name(name) in SCORES or plain_name(name) == "score"


def _is_number(value: object) -> bool:
    """A labeller's confidence may be "high", which is an attribute like any other."""
    return bool(re.fullmatch(r"[-+]?\d*\.?\d+(e[-+]?\d+)?", str(value), re.IGNORECASE))


def _attributes(fields: Mapping[str, Any], context: ReadContext) -> dict[str, Value]:
    attributes: dict[str, Value] = {}
    for key, value in fields.items():
        if key in OURS or value is None or value == "":
            continue
        if isinstance(value, bool | int | str) or (isinstance(value, float) and math.isfinite(value)):
            attributes[key.removeprefix(PREFIX)] = value
        else:
            context.leave_out_field(key, value)
    return attributes


def settle_scores(photos: list[PhotoLabels]) -> list[PhotoLabels]:
    """Some labelling tools give every box the score 1. Those boxes are a person's labels and no predictions."""
    if all(face.score == 1 for photo in photos for face in photo.faces if face.predicted):
        for photo in photos:
            photo.faces[:] = [_labelled(face) if face.predicted else face for face in photo.faces]
    return photos


def _labelled(face: FaceLabel) -> FaceLabel:
    return replace(face, predicted=False, confirmed=True)
