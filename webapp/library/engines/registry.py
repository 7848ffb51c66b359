"""Every detector and embedder that Face Album knows. Nothing else in the app names one."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path


@dataclass(frozen=True)
class Network:
    """A published ONNX file."""

    repository: str
    file_name: str
    sha256: str
    revision: str = "main"

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}/blob/{self.revision}/{self.file_name}"


@dataclass(frozen=True)
class Model:
    """Code is named as "module:attribute" below `facecore`, so that it is imported only when it is needed."""

    name: str
    title: str
    role: str  # detector or embedder
    # Makes it without training. For a network, it takes the file and a cache, and does the preprocessing.
    loader: str | None = None
    network: Network | None = None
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
            Network(
                "opencv/face_detection_yunet",
                "face_detection_yunet_2023mar_int8bq.onnx",
                "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
            ),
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
        Model(
            "sface",
            "SFace",
            "embedder",
            "embedders.sface:SFace",
            Network(
                "opencv/face_recognition_sface",
                "face_recognition_sface_2021dec_int8bq.onnx",
                "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
            ),
            fallback="eigenfaces",
            calibration="grouping.space:SFACE",
        ),
        Model(
            "eigenfaces",
            "Eigenfaces (built in)",
            "embedder",
            "embedders.eigenfaces:Eigenfaces",
            calibration="grouping.space:EIGENFACES",
        ),
    )
}
# The first of each role is the best.
DETECTORS, EMBEDDERS = (
    tuple(name for name, model in MODELS.items() if model.role == role) for role in ("detector", "embedder")
)
ROLES = {"detector": DETECTORS, "embedder": EMBEDDERS}
NETWORKS = {name: model.network for name, model in MODELS.items() if model.network}
TRAINABLE = {model.trained_kind: model for model in MODELS.values() if model.trained_kind}


def code(reference: str | None) -> Any:
    module, _, attributes = str(reference).partition(":")
    found = import_module(f"facecore.{module}")
    for attribute in attributes.split("."):
        found = getattr(found, attribute)
    return found


def prepared_networks() -> Path:
    """Where the runnable forms of the networks are cached."""
    return user_cache_path("facealbum", appauthor=False, ensure_exists=True)
