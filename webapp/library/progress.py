"""What a long operation yields as it goes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    step: str  # in plain words: "Finding faces"
    done: int
    total: int  # 0 while it is unknown
