"""Which detector and embedder a library uses, and what follows when that changes."""

from contextlib import suppress
from pathlib import Path

from facecore.grouping.calibration import Calibration, shipped
from webapp.database import db
from webapp.errors import UserError
from webapp.library.core import settings
from webapp.library.core.store import Library
from webapp.library.engines import networks
from webapp.library.engines.engine import Engine, Method
from webapp.library.engines.registry import MODELS, NETWORKS, NO_DETECTOR, ROLES, Model, models
from webapp.models import Embedding, Face, Person, Photo, Version


def version_file(library: Library, version: Version) -> Path:
    return library.models / f"{version.kind}-{version.id}.npz"


def version_in_use(kind: str | None) -> Version | None:
    return Version.get_or_none(Version.kind == kind, Version.in_use == 1)


def method(library: Library, name: str) -> Method:
    """The named detector or embedder, with its trained version in use."""
    if not (model := models().get(name)):
        raise UserError(f"There is no model called {name}.")
    network = networks.file_of(library, name)
    if model.network and not network:
        if model.fallback:
            reason = networks.problem() or f"{model.network.file_name} is missing or damaged."
            raise UserError(f"{name} needs its model file. {reason} Give the file in Settings, or with --models.")
        how = f"Get it with “network add {model.network.repository}”" if model.network.repository else "Add it again"
        raise UserError(f"The file of the network {name} is missing. {how}, or choose another embedder.")
    version = version_in_use(model.trained_kind)
    if model.trained_kind and not (model.untrained_title or version):
        raise UserError(f"{name} has not been trained yet. Train it first.")
    return Method(model, network, version_file(library, version) if version else None, _guide(library, model))


def _guide(library: Library, model: Model) -> Path | None:
    """SFace guides another network if it was at hand when that came into use: all embeddings are of one kind."""
    if model.preprocessing and model.name != embedder_name():
        return networks.file_of(library, "sface")
    return method(library, "sface").network if model.preprocessing and is_guided() else None


def is_guided() -> bool:
    return bool(settings.get("applied_guide"))


def choices(role: str) -> list[str]:
    return [name for name, model in models().items() if model.role == role]


def usable(library: Library, role: str = "detector") -> list[str]:
    """The models whose files are at hand."""
    found = []
    for name in (name for name in choices(role) if name != NO_DETECTOR):
        with suppress(UserError):
            found.append(method(library, name).name)
    return found


def current(library: Library) -> Engine:
    return Engine(*(method(library, _name(library, role)) for role in ROLES))


def _name(library: Library, role: str) -> str:
    if chosen := settings.get(f"chosen_{role}"):
        return str(chosen)
    best = ROLES[role][0]
    # A library that has worked with a network stops without it, rather than redo everything worse.
    had_it = settings.get(f"applied_{role}", "").startswith(best)
    return best if had_it or networks.file_of(library, best) else str(MODELS[best].fallback)


def wants_networks(detector: str | None = None, embedder: str | None = None) -> bool:
    """False only where the user chose, now or earlier, the built-in methods for both jobs."""
    chosen = (detector or settings.get("chosen_detector"), embedder or settings.get("chosen_embedder"))
    return any(choice in (None, "auto", *NETWORKS) for choice in chosen)


def get_ready(library: Library, detector: str | None = None, embedder: str | None = None) -> None:
    """Fetch the networks if they are wanted and missing, and queue the work that a change of method brings.

    A method named here is used from now on; "auto" means the network where its file is at hand.
    """
    if wants_networks(detector, embedder):
        networks.fetch(library)
    with db.atomic():
        for role, name in zip(ROLES, (detector, embedder), strict=True):
            if name not in (None, "auto", *(known := choices(role))):
                raise UserError(f"There is no {role} called {name}. Choose from {', '.join(known)}.")
            if name:
                settings.put(f"chosen_{role}", None if name == "auto" else name)
        apply(library)


def apply(library: Library) -> Engine:
    """The engine to scan with. If it is not the last one's, queue the photos again; decisions are untouched."""
    engine = current(library)
    with db.atomic():
        if settings.get("applied_detector") != engine.detector.signature:
            outdated = (Photo.complete == 0) & (Photo.detector != engine.detector.signature)
            Photo.update(redetect=engine.detector.name != NO_DETECTOR and outdated).execute()
            settings.put("applied_detector", engine.detector.signature)
        if embedder_name() != engine.embedder.name:
            Embedding.delete().execute()
            # A name that no confirmed face bears would be lost with its guesses.
            confirmed = Face.select(Face.person).where(Face.person.is_null(False))
            unconfirmed = Person.select(Person.id).where(Person.name.is_null(False), Person.id.not_in(confirmed))
            Face.update(guess=None).where(Face.guess.is_null(False), Face.guess.not_in(unconfirmed)).execute()
            settings.put("applied_guide", bool(engine.embedder.guide))
            settings.put("applied_embedder", engine.embedder.name)
    return engine


def is_applied(engine: Engine) -> bool:
    return settings.get("applied_detector") == engine.detector.signature and embedder_name() == engine.embedder.name


def embedder_name() -> str | None:
    """The model that made every embedding in the library."""
    name: str | None = settings.get("applied_embedder")
    return name


def calibration() -> Calibration | None:
    """What the cosines between this library's embeddings mean. None if that must be worked out from them."""
    model = models().get(embedder_name() or ROLES["embedder"][0])
    return shipped(model.name) if model and not model.preprocessing else None


def should_mention_fallback(told_where: str) -> bool:
    """Whether the built-in methods stand in for the networks, and the user has yet to hear of it in that place."""
    return bool(networks.problem()) and wants_networks() and not settings.get(f"fallback_told_{told_where}")


def acknowledge_fallback(told_where: str) -> None:
    settings.put(f"fallback_told_{told_where}", True)
