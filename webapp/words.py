"""Turning values into words for messages and pages."""

import os
from datetime import datetime


def number(value: int) -> str:
    return f"{value:,}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun: "1 face", "1,200 faces"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def day(moment: datetime) -> str:
    return f"{moment.day} {moment:%B %Y}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{max(1, round(seconds))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def readable(path: str | os.PathLike[str]) -> str:
    """A path for display, with any bytes that are not text replaced."""
    return os.fsencode(path).decode(errors="replace")
