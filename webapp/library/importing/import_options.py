"""What a user may choose for an import."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ImportOptions:
    complete: bool = False  # the labels list every face
    overwrite: bool = False  # the labels win over what was decided in the library
    confirm: bool = False  # a person has checked the boxes, although they have scores or are marked as proposed
    proposals: str | None = None  # the proposal set that takes all the boxes; predictions always go to one
    threshold: float | None = None  # of that set
