"""What every trainable model learns from, how it reports progress, and how it is stored."""

import os
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from facecore.arrays import Floats
from facecore.picture import Picture
from facecore.work import Progress, relayed

Model = TypeVar("Model")
Item = TypeVar("Item")
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Example:
    """One annotated photo. Boxes and points are in pixels of the upright, full-size picture."""

    open: Callable[[], Picture]  # called when needed, so that a training set is never in memory whole
    boxes: Floats  # (n, 4): the faces
    points: Floats  # (n, 3, 2): their landmarks; NaN for a face whose points are not known
    rejected: Floats = field(default_factory=lambda: np.empty((0, 4)))  # (m, 4): known not to be faces
    complete: bool = False  # every face is marked, so the rest of the photo is free of them


# Training is a generator: it yields progress often and returns the model. Closing it cancels.
Training = Generator[Progress, None, Model]


class TooLittleDataError(ValueError):
    """The examples cannot train this model. The text says what to annotate."""


def within(start: float, end: float, training: Training[Model]) -> Training[Model]:
    """Run `training` as the part of a longer one that lies between two fractions."""
    return relayed(training, lambda step: replace(step, done=start + (end - start) * step.done))


def on_every_core(stage: str, work: Callable[[Item], Model], items: Sequence[Item]) -> Training[list[Model]]:
    """The results of `work` on each item, in order. Threads suffice: numpy and Pillow work without Python's lock."""
    from threadpoolctl import threadpool_limits

    results: list[Model] = []
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        try:
            for result in pool.map(work, items):
                results.append(result)
                yield Progress(stage, len(results) / len(items))
        finally:
            pool.shutdown(cancel_futures=True)
    return results


def save_arrays(path: Path, arrays: Mapping[str, ArrayLike]) -> None:
    """Write numbers and strings as an .npz file. Anything that would need pickling is refused."""
    with path.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> Arrays:
    with np.load(path, allow_pickle=False) as stored:
        return dict(stored)


def prefixed(prefix: str, arrays: Mapping[str, ArrayLike]) -> Arrays:
    """Name the arrays of one part of a model, so that several parts share a file."""
    return {f"{prefix}.{name}": np.asarray(array) for name, array in arrays.items()}


def part(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays that `prefixed` named, under their own names."""
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def plain(arrays: Arrays) -> dict[str, Any]:
    """Stored settings as the numbers and strings they were: `Settings(**plain(part("settings", arrays)))`."""
    return {name: array.item() for name, array in arrays.items()}
