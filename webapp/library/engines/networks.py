"""Getting the two published networks into the library."""

import hashlib
from functools import lru_cache
from pathlib import Path

from facecore.networks.published import PublishedFile
from webapp.errors import UserError
from webapp.files import replacing
from webapp.library.core import settings
from webapp.library.core.store import Library
from webapp.library.engines import hub
from webapp.library.engines.registry import NETWORKS


def file_of(library: Library, name: str) -> Path | None:
    """The library's own copy of a network, if it is there and sound."""
    path = library.models / NETWORKS[name].file_name
    return path if path.is_file() and _sha256(path, path.stat().st_mtime_ns) == NETWORKS[name].sha256 else None


@lru_cache(maxsize=8)
def _sha256(path: Path, modified_ns: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def missing(library: Library) -> list[str]:
    return [name for name in NETWORKS if not file_of(library, name)]


def problem() -> str | None:
    """Why the last attempt to fetch the networks failed."""
    reason: str | None = settings.get("networks_problem")
    return reason


def fetch(library: Library) -> None:
    """Copy or download what the library lacks. It keeps its own copy, so that it never falls back by accident."""
    reason = None
    for name in missing(library):
        network = NETWORKS[name]
        try:
            content = _read_given(library.given_models, network) if library.given_models else _download(network)
            if hashlib.sha256(content).hexdigest() != network.sha256:
                raise UserError(f"{network.file_name} is damaged: its checksum is wrong.")
        except UserError as error:
            reason = reason or str(error)
            if not library.given_models:
                break  # the second download would only fail as slowly
        else:
            _keep(library, network, content)
    settings.put("networks_problem", reason)


def take(library: Library, content: bytes) -> None:
    """Accept either network's file from the user's hand."""
    digest = hashlib.sha256(content).hexdigest()
    network = next((network for network in NETWORKS.values() if network.sha256 == digest), None)
    if network is None:
        names = " or ".join(network.file_name for network in NETWORKS.values())
        raise UserError(f"That is not a sound copy of {names}.")
    _keep(library, network, content)
    if not missing(library):
        settings.put("networks_problem", None)


def _keep(library: Library, network: PublishedFile, content: bytes) -> None:
    with replacing(library.models / network.file_name) as scratch:
        scratch.write_bytes(content)


def _read_given(folder: Path, network: PublishedFile) -> bytes:
    try:
        return (folder / network.file_name).read_bytes()
    except OSError as error:
        raise UserError(f"{network.file_name} cannot be read from {folder}: {error.strerror}.") from error


def _download(network: PublishedFile) -> bytes:
    return hub.download(network.repository, network.file_name, network.sha256, network.revision)
