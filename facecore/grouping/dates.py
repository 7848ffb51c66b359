"""Whether an album's dates can be believed. Scans often carry the day of scanning, and a wrong date must not hurt.

The faces are the witnesses: of two photos of one person, the later should show them older.
"""

import numpy as np

from facecore.arrays import Bools, Floats, Ints
from facecore.grouping.summaries import AGE_ERROR, AGE_OFFSET

DAYS_A_YEAR = 365.25
APART = 1.0  # years; two photos closer than this say nothing of the order of time
BUSY_DAY = 4  # faces
MISFIT, MISFIT_SHARE = 2.0, 0.3  # standard errors; a day is disbelieved once this share of its faces is that far off
SIGNIFICANT = 3.0  # standard errors


def days_of(dates: Floats) -> Ints:
    return np.asarray(np.nan_to_num(dates * DAYS_A_YEAR), np.int64)


def believed(dates: Floats, credible: bool, false_days: Ints) -> Floats:
    """The dates (n,), with NaN for those that `check_dates` has found unreliable."""
    return np.where(credible & ~np.isin(days_of(dates), false_days), dates, np.nan)


def check_dates(cosines: Floats, same: float, ages: Floats, dates: Floats) -> tuple[bool, Ints]:
    """Whether the dates (n,) follow the apparent ages on the whole, and the days that do not.

    Two faces are taken for one person where `cosines` (n, n) exceeds `same`.
    """
    linked = (cosines > same) & (np.abs(dates[:, None] - dates) >= APART)
    first, second = _closest(cosines, linked)
    births, errors = dates - ages, AGE_ERROR * (ages + AGE_OFFSET)
    misfits = np.abs(births[first] - births[second]) > MISFIT * np.hypot(errors[first], errors[second])
    days, day_of, counts = np.unique(days_of(dates[first]), return_inverse=True, return_counts=True)
    false_days = days[(counts >= BUSY_DAY) & (np.bincount(day_of, misfits, len(days)) > MISFIT_SHARE * counts)]

    usable = ~np.isin(days_of(dates), false_days)
    first, second = np.unique(np.sort(_closest(cosines, linked & usable & usable[:, None]), axis=0), axis=1)
    growth = np.log((ages[first] + AGE_OFFSET) / (ages[second] + AGE_OFFSET)) * np.sign(dates[first] - dates[second])
    return bool(growth.sum() > SIGNIFICANT * np.linalg.norm(growth)), false_days


def _closest(cosines: Floats, linked: Bools) -> tuple[Ints, Ints]:
    """Each face that has a link, and the most alike of those that it is linked to."""
    first = np.flatnonzero(linked.any(axis=1))
    return first, np.where(linked[first], cosines[first], -1).argmax(axis=1) if len(first) else first
