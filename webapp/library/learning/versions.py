"""Trained models: each is kept as a version, and one of each kind is in use."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from facecore.detectors import Detector
from webapp.files import replacing
from webapp.library import settings
from webapp.library.engines import methods
from webapp.library.engines.engine import Method, load_detector
from webapp.library.store import Library
from webapp.models import Version, db

# The detector that each kind of model serves, and what that detector is without a trained version.
KINDS = {"window": "window", "faceness": "faceness", "rescoring": "yunet"}
UNTRAINED = {"window": "Starter", "faceness": "Untrained", "rescoring": "Plain YuNet"}


def listed(kind: str | None = None) -> list[Version]:
    """Newest first."""
    return list(Version.select().where(Version.kind == kind if kind else True).order_by(Version.id.desc()))


def in_use(kind: str) -> Version | None:
    return Version.get_or_none(Version.kind == kind, Version.in_use == 1)


def title(version: Version) -> str:
    return f"Version {version.id}"


def load(library: Library, kind: str, version: Version | None) -> Detector:
    """The detector with this version; with None, the starter or YuNet as published."""
    network = methods.method(library, "yunet").network if kind == "rescoring" else None
    return load_detector(Method(KINDS[kind], network, methods.version_file(library, version) if version else None))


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
    """Switch versions. If the library finds its faces with this detector, its photos wait for another look."""
    with db.atomic():
        Version.update(in_use=False).where(Version.kind == kind).execute()
        if version:
            Version.update(in_use=True).where(Version.id == version.id).execute()
        if finds_faces(kind):
            methods.apply(library)


def finds_faces(kind: str) -> bool:
    """Whether this kind's detector is the one that the library scans with."""
    return str(settings.get("applied_detector", "")).partition(":")[0] == KINDS[kind]
