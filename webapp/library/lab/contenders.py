"""The detectors that a library can try: YuNet, the starter, every trained version, and the proposal sets."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from facecore.arrays import Floats
from facecore.detectors import Detector
from facecore.detectors.faceness import FacenessDetector
from facecore.detectors.window import WindowDetector
from facecore.picture import Picture
from webapp.errors import UserError
from webapp.library.core.store import Library
from webapp.library.datasets import proposals
from webapp.library.engines import networks
from webapp.library.engines.registry import DETECTORS, TRAINABLE
from webapp.library.learning import versions
from webapp.models import Photo, ProposalSet, Version

MOST_VERSIONS = 50
LOW_THRESHOLD = 0.2


@dataclass(frozen=True)
class Contender:
    key: str  # in addresses: a detector's name, a version's number, or "set-" and a set's
    title: str
    kind: str
    in_use: bool = field(compare=False)
    version: Version | None = None
    proposal_set: ProposalSet | None = None  # its boxes are stored, so it has no detector to load

    @classmethod
    def of_set(cls, one: ProposalSet) -> "Contender":
        return cls(f"set-{one.id}", f"{one.name}, imported", "set", in_use=False, proposal_set=one)

    @property
    def family(self) -> str:
        return self.kind if self.proposal_set else TRAINABLE[self.kind].name

    def load(self, library: Library) -> Any:
        """A detector of this family."""
        return versions.load(library, self.kind, self.version)

    def findings(self, library: Library, photo: Photo, picture: Picture) -> tuple[float, Floats, Floats]:
        """Its threshold, and its `candidates` in a photo."""
        if not (stored := self.proposal_set):
            return (detector := self.load(library)).threshold, *candidates(detector, picture)
        return stored.threshold, *proposals.on_photos(stored, [photo.id]).get(photo.id, (np.empty((0, 4)), np.empty(0)))


def available(library: Library, *families: str) -> list[Contender]:
    """Those of the named detectors, or of all; the one in use comes first within each."""
    trained = [version for rank, version in enumerate(versions.listed()) if rank < MOST_VERSIONS or version.in_use]
    replaced = {version.kind for version in trained if version.in_use}
    found = [
        Contender(str(v.id), f"{TRAINABLE[v.kind].name}, {versions.title(v).lower()}", v.kind, v.in_use, v)
        for v in trained
    ]
    for kind, model in TRAINABLE.items():
        if model.untrained_title:
            title = f"{model.name}, {'as published' if model.network else 'starter'}"
            found.append(Contender(model.name, title, kind, kind not in replaced))
    usable = set(families or DETECTORS) - set(networks.missing(library))
    found = sorted((c for c in found if c.family in usable), key=lambda c: (DETECTORS.index(c.family), not c.in_use))
    return found if families else found + [Contender.of_set(one) for one in proposals.listing()]


def pick(choices: list[Contender], key: str | None) -> Contender:
    """The one with this key; without a key, the first."""
    for contender in choices:
        if not key or contender.key == key:
            return contender
    raise UserError("This library has no such detector. Choose another.")


def candidates(detector: Detector, picture: Picture) -> tuple[Floats, Floats]:
    """Boxes (n, 4) and scores (n,), best first, reaching further below the threshold than a scan keeps."""
    if isinstance(detector, WindowDetector):
        low = replace(detector.settings, threshold=min(detector.threshold, LOW_THRESHOLD))
        return replace(detector, settings=low).find(picture)
    if isinstance(detector, FacenessDetector):
        found = detector.faces_in(detector.maps(picture))
        return found.boxes * max(picture.size) / detector.settings.longest_side, found.scores
    found = detector.detect(picture)
    return np.asarray(found.boxes), found.scores


def highest_score(threshold: float) -> float:
    """Where maps, sliders and sweeps end. The published faceness recipe scores a clear face far below 1."""
    return min(1.0, max(0.01, 4 * threshold))
