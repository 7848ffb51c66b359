"""Every detector and embedder that Face Album knows. Nothing else in the app names one."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from facecore.networks.published import SFACE, YUNET, PublishedFile

NO_DETECTOR = "none"


@dataclass(frozen=True)
class Model:
    """Code is named as "module:attribute" below `facecore`, so that it is imported only when it is needed."""

    name: str
    title: str
    role: str  # detector or embedder
    # Makes it without training. For a network, it takes the file and a cache, and does the preprocessing.
    loader: str | None = None
    network: PublishedFile | None = None
    fallback: str | None = None  # the model that stands in while the network's file is missing
    calibration: str | None = None  # of an embedder: what its cosines mean
    trained_kind: str | None = None  # the kind of `Version` that training makes for it
    trained_loader: str | None = None  # takes that version's file, and the plain network if there is one
    untrained_title: str = "Untrained"


MODELS = {
    model.name: model
    for model in (
        Model(
            "yunet",
            "YuNet",
            "detector",
            "detectors.yunet:YuNet",
            YUNET,
            fallback="window",
            trained_kind="rescoring",
            trained_loader="detectors.rescoring:Rescored.load",
            untrained_title="Plain YuNet",
        ),
        Model(
            "window",
            "Window network (built in)",
            "detector",
            "detectors.window:WindowDetector.starter",
            trained_kind="window",
            trained_loader="detectors.window:WindowDetector.load",
            untrained_title="Starter",
        ),
        Model(
            "faceness",
            "Faceness (built in)",
            "detector",
            trained_kind="faceness",
            trained_loader="detectors.faceness:FacenessDetector.load",
        ),
        Model(NO_DETECTOR, "Nothing: I bring my own boxes", "detector", "detectors.none:NoDetector"),
        Model(
            "sface",
            "SFace",
            "embedder",
            "embedders.sface:SFace",
            SFACE,
            fallback="eigenfaces",
            calibration="grouping.calibration:sface",
        ),
        Model(
            "eigenfaces",
            "Eigenfaces (built in)",
            "embedder",
            "embedders.eigenfaces:Eigenfaces",
            calibration="grouping.calibration:eigenfaces",
        ),
    )
}
# The first of each role is the best.
ROLES = {role: tuple(name for name, one in MODELS.items() if one.role == role) for role in ("detector", "embedder")}
DETECTORS, EMBEDDERS = tuple(name for name in ROLES["detector"] if name != NO_DETECTOR), ROLES["embedder"]
NETWORKS = {name: model.network for name, model in MODELS.items() if model.network}
TRAINABLE = {model.trained_kind: model for model in MODELS.values() if model.trained_kind}


def code(reference: str | None) -> Any:
    module, _, attributes = str(reference).partition(":")
    found = import_module(f"facecore.{module}")
    for attribute in attributes.split("."):
        found = getattr(found, attribute)
    return found
