"""Turning values into words for messages and pages."""

import os
import re
from datetime import datetime
from typing import Any


def number(value: int) -> str:
    return f"{value:,}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun: "1 face", "1,200 faces"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def day(moment: datetime) -> str:
    return f"{moment.day} {moment:%B %Y}"


def date_in_words(start: datetime | None, precision: str | None, *, with_time: bool = True) -> str:
    """No more than is known: "1975", "June 1983", "4 July 2019" or "4 July 2019, 10:12"."""
    if start is None:
        return "Undated"
    exact = f"{day(start)}, {start:%H:%M}" if with_time and precision == "time" else day(start)
    return {"year": str(start.year), "month": f"{start:%B %Y}"}.get(precision or "", exact)


def when(photo: Any) -> str:
    """A photo's date, without the time of day."""
    return photo.date_words or date_in_words(photo.taken_at, photo.date_precision, with_time=False)


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{max(1, round(seconds))} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def clock(seconds: float) -> str:
    """A place in a video as players show it: "0:07" or "1:02:45"."""
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def readable(path: str | os.PathLike[str]) -> str:
    """A path or a message for display, with any bytes that are not text replaced."""
    text = re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", os.fspath(path))  # surrogates that stand for no byte
    return text.encode(errors="surrogateescape").decode(errors="replace")


def photos_and_videos(total: int, videos: int) -> str:
    """Such as "3 photos and 1 video", of a total that includes the videos."""
    photos, clips = counted(total - videos, "photo"), counted(videos, "video")
    return photos if not videos else clips if videos == total else f"{photos} and {clips}"
