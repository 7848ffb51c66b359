"""Every detector and embedder that Face Album knows, and how each is loaded. Nothing else in the app names one."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from facecore.detectors import Detector
from facecore.detectors.faceness import FacenessDetector
from facecore.detectors.rescoring import Rescored
from facecore.detectors.window import WindowDetector
from facecore.detectors.yunet import YuNet
from facecore.embedders import Embedder
from facecore.embedders.arcface import ArcFace, Preprocessing
from facecore.embedders.eigenfaces import Eigenfaces
from facecore.embedders.sface import Guided, SFace
from facecore.networks import BUFFALO_L, SFACE, YUNET, PublishedFile, prepared_networks
from webapp.library.core import settings

NO_DETECTOR = "none"
OWN_NETWORKS = "own_networks"  # the setting that lists the networks which the user has added


@dataclass(frozen=True)
class Model:
    name: str
    title: str
    role: Literal["detector", "embedder"]
    load: Callable[["Method"], Detector | Embedder]
    network: PublishedFile | None = None
    fallback: str | None = None  # stands in while the network's file is missing; without one, the network is optional
    about: str = ""  # of an optional network: what to know before choosing it
    preprocessing: Preprocessing | None = None  # of a network of the ArcFace kind
    trained_kind: str | None = None  # the kind of `Version` that training makes for it
    untrained_title: str | None = None  # None if it works only once it is trained


@dataclass(frozen=True)
class Method:
    """A model with its files, in a form that can be sent to another process."""

    model: Model
    network: Path | None = None  # an ONNX file
    trained: Path | None = None  # a version trained in this library
    guide: Path | None = None  # SFace's file, where it runs beside another network

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def signature(self) -> str:
        """Changes when the results would."""
        return f"{self.name}:{self.trained.stem}" if self.trained else self.name


def _yunet(method: Method) -> Detector:
    assert method.network
    plain = YuNet(method.network, prepared_networks())
    return Rescored.load(method.trained, plain) if method.trained else plain


def _window(method: Method) -> Detector:
    return WindowDetector.load(method.trained) if method.trained else WindowDetector.starter()


def _faceness(method: Method) -> Detector:
    assert method.trained
    return FacenessDetector.load(method.trained)


def _sface(method: Method) -> Embedder:
    assert method.network
    return SFace(method.network, prepared_networks())


def _arcface(method: Method) -> Embedder:
    assert method.network
    own = ArcFace(method.network, method.model.preprocessing, method.name)
    return Guided(own, SFace(method.guide, prepared_networks())) if method.guide else own


_BUFFALO_TERMS = (
    "This is the network that Immich uses. It is a download of 174 MB, and scans will take longer. "
    "InsightFace, who trained it, licenses it for non-commercial research only."
)
# The first of each role is the default.
_BUILT_IN = (
    Model(
        "yunet", "YuNet", "detector", _yunet, YUNET, "window", trained_kind="rescoring", untrained_title="Plain YuNet"
    ),
    Model("window", "Window network (built in)", "detector", _window, trained_kind="window", untrained_title="Starter"),
    Model("faceness", "Faceness (built in)", "detector", _faceness, trained_kind="faceness"),
    Model(NO_DETECTOR, "Nothing: I bring my own boxes", "detector", lambda method: Detector()),
    Model("sface", "SFace", "embedder", _sface, SFACE, "eigenfaces"),
    Model("eigenfaces", "Eigenfaces (built in)", "embedder", lambda method: Eigenfaces()),
    Model("buffalo_l", "buffalo_l", "embedder", _arcface, BUFFALO_L, None, _BUFFALO_TERMS, Preprocessing()),
)
MODELS = {model.name: model for model in _BUILT_IN}
ROLES = {role: tuple(name for name, one in MODELS.items() if one.role == role) for role in ("detector", "embedder")}
DETECTORS = tuple(name for name in ROLES["detector"] if name != NO_DETECTOR)
NETWORKS = {name: model.network for name, model in MODELS.items() if model.network and model.fallback}
TRAINABLE = {model.trained_kind: model for model in MODELS.values() if model.trained_kind}


def own_model(name: str, source: str, sha256: str, dimensions: int, pixel_range: str, channels: str) -> Model:
    """From an entry of the setting `OWN_NETWORKS`."""
    about = f"{source}: {dimensions} numbers for a face, from {channels.upper()} pixels of {pixel_range}."
    file = PublishedFile("", f"own-{sha256[:16]}.onnx", sha256)
    return Model(name, name, "embedder", _arcface, file, None, about, Preprocessing(pixel_range, channels))


def models() -> dict[str, Model]:
    """Those of the active library: the built-in ones, and the networks that the user has added."""
    return MODELS | {entry["name"]: own_model(**entry) for entry in settings.get(OWN_NETWORKS, [])}
