"""What a long operation yields as it goes."""

from dataclasses import dataclass

SLICE_SECONDS = 1.0  # of a long operation, in one request from the browser


@dataclass(frozen=True)
class Progress:
    step: str  # in plain words: "Finding faces"
    done: int
    total: int  # 0 while it is unknown
