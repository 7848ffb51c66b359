"""Trained models: each is kept as a version, and one of each kind is in use."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import Timeout

from facecore.detectors import Detector
from facecore.training import TooLittleDataError
from webapp.database import db
from webapp.errors import ConflictError, UserError
from webapp.files import replacing
from webapp.library.core import settings
from webapp.library.core.store import Library
from webapp.library.engines import methods
from webapp.library.engines.engine import Method, load_detector
from webapp.library.engines.registry import TRAINABLE
from webapp.models import Version


def listed(kind: str | None = None) -> list[Version]:
    """The detectors' versions, newest first."""
    return list(
        Version.select().where(Version.kind.in_([kind] if kind else list(TRAINABLE))).order_by(Version.id.desc())
    )


@contextmanager
def training_alone(library: Library) -> Iterator[None]:
    """One training runs at a time. Too little data is the user's to mend."""
    try:
        lock = library.lock("training").acquire(blocking=False)
    except Timeout as error:
        raise ConflictError("Another training is running. Wait for it, or cancel it where it was started.") from error
    with lock:
        try:
            yield
        except TooLittleDataError as error:
            raise UserError(f"{error} One photo in five is held out for scoring, and does not count.") from error


def title(version: Version) -> str:
    return f"Version {version.id}"


def load(library: Library, kind: str, version: Version | None) -> Detector:
    """The detector with this version; with None, the detector as it was before any training."""
    model = TRAINABLE[kind]
    network = methods.method(library, model.name).network if model.network else None
    return load_detector(Method(model, network, methods.version_file(library, version) if version else None))


def keep(library: Library, kind: str, save: Callable[[Path], None], details: dict[str, Any], chosen: bool) -> Version:
    """Store a model as a new version, and put it into use if it is `chosen`."""
    with db.atomic():
        version = Version.create(kind=kind, in_use=False, details=details)
        with replacing(methods.version_file(library, version)) as scratch:
            save(scratch)
        if chosen:
            use(library, kind, version)
    return Version.get_by_id(version.id)


def use(library: Library, kind: str, version: Version | None) -> None:
    """Switch versions. If the library finds its faces with this detector, its photos wait for another scan."""
    if kind not in TRAINABLE:
        raise UserError("That version is not a detector's.")
    if version:
        load(library, kind, version)  # refuses one whose file is missing
    with db.atomic():
        Version.update(in_use=False).where(Version.kind == kind).execute()
        if version:
            Version.update(in_use=True).where(Version.id == version.id).execute()
        if finds_faces(kind):
            methods.apply(library)


def finds_faces(kind: str) -> bool:
    """Whether this kind's detector is the one that the library scans with."""
    return str(settings.get("applied_detector", "")).partition(":")[0] == TRAINABLE[kind].name


def now_chosen(kind: str, called: str) -> str:
    """What to say once a version has been chosen. Scans use it only if they use its kind of detector."""
    if finds_faces(kind):
        return f"{called} is now in use."
    return f"{called} is now the chosen one for {TRAINABLE[kind].name}, but scans use another detector."
