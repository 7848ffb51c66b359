"""A model's boxes in an import: which labels go into a proposal set, and putting them there."""

from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath

import numpy as np

from webapp.errors import UserError
from webapp.formats.labels import FaceLabel
from webapp.library.core.changes import Changes
from webapp.library.core.names import LONGEST_NAME, name_key
from webapp.library.datasets import proposals
from webapp.library.importing import label_pairing, label_writing
from webapp.library.importing.import_options import ImportOptions
from webapp.library.importing.label_matching import Matched

Labels = dict[int, list[FaceLabel]]  # by photo id


def sort_out(matched: Matched, options: ImportOptions, left_out: Counter[str]) -> tuple[Labels, Labels]:
    """A person's labels, and a model's boxes. A photo with no box at all is one where the model found none."""
    if options.proposals and (options.complete or options.confirm):
        raise UserError("The boxes cannot both go into a proposal set and be confirmed.")

    def is_models(label: FaceLabel) -> bool:
        is_box = not (label.rejected or label.ignore)
        return is_box and bool(options.proposals or (label.predicted and not options.confirm))

    boxes = [label for labels in matched.labels.values() for label in labels if is_models(label)]
    if not boxes and not options.proposals:
        if options.threshold is not None:
            raise UserError("A threshold belongs to a proposal set, and these labels go into none.")
        return matched.labels, {}
    if options.complete:
        raise UserError(
            "These boxes have scores, so they are a model's predictions and cannot list every face. "
            "If a person has checked them, confirm them as well (--confirm)."
        )
    left_out["the name on a predicted box"] += sum(bool(label.name) for label in boxes)
    left_out["the attributes of a predicted box"] += sum(bool(label.attributes) for label in boxes)
    own, models = {}, {}
    for photo_id, labels in matched.labels.items():
        rest = [label for label in labels if not is_models(label)]
        if options.proposals:
            left_out["a rejected box or an area to ignore, which a proposal set cannot hold"] += len(rest)
        elif rest:
            own[photo_id] = rest
        if options.proposals or not rest or len(rest) < len(labels):
            models[photo_id] = list(filter(is_models, labels))
    return own, models


def name_for(source: str) -> str:
    """What to call the set that comes from a file of this name."""
    stem = PurePath(source).stem.strip()[: LONGEST_NAME - 20] or "predictions"
    return f"{stem} (imported)" if name_key(stem) in proposals.RESERVED_NAMES else stem


def changed(name: str, boxes: Mapping[int, list[FaceLabel]]) -> Labels:
    """Those of the photos on which the set does not have just these boxes already."""
    stored = proposals.on_photos(found, boxes) if (found := proposals.find(name)) else {}

    def is_same(photo_id: int) -> bool:
        old, new = np.column_stack(stored[photo_id]).tolist(), [[*each.box, each.score] for each in boxes[photo_id]]
        return len(old) == len(new) and (not old or np.allclose(sorted(old), sorted(new), 0, [0.011] * 4 + [1e-4]))

    return {photo_id: own for photo_id, own in boxes.items() if photo_id not in stored or not is_same(photo_id)}


def add(made: Changes, name: str, boxes: Labels, *, faces_are_given: bool) -> None:
    tied = proposals.add(made, proposals.find_or_make(made, name), boxes, faces_are_given=faces_are_given)
    plan = label_pairing.plan_guessed_landmarks(boxes, tied)
    label_writing.apply(plan, label_writing.People(()), made)
