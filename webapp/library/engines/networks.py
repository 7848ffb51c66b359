"""The files of the networks: fetching the published ones, and adding one's own. The library keeps a copy of each."""

import hashlib
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from facecore.embedders.arcface import PIXEL_RANGES, ArcFace, Preprocessing, UnsuitableNetworkError
from facecore.networks import PublishedFile
from webapp.database import db
from webapp.errors import NotFoundError, UserError
from webapp.library.core import settings
from webapp.library.core.names import clean_name, name_key
from webapp.library.core.store import Library
from webapp.library.engines import hub
from webapp.library.engines.registry import MODELS, NETWORKS, OWN_NETWORKS, Model, models, own_model
from webapp.words import readable

LARGEST_FILE = 2**31 - 1  # bytes; ONNX's own limit for a model in one file
HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?<!\.onnx)(?:/(?P<file>(?:\w[\w.-]*/)*\w[\w.-]*\.onnx))?")
OFFERED = {model.network.repository: model for model in MODELS.values() if model.network and not model.fallback}


def file_of(library: Library, name: str) -> Path | None:
    """A sound copy of a network: the library's own, or else the one in the folder that `--models` names."""
    network = models()[name].network
    folders = filter(None, (library.models, library.given_models))
    return next((one / network.file_name for one in folders if _holds(one, network)), None) if network else None


def _holds(folder: Path, network: PublishedFile) -> bool:
    path = folder / network.file_name
    return path.is_file() and _sha256(path, path.stat().st_mtime_ns) == network.sha256


@lru_cache(maxsize=8)
def _sha256(path: Path, modified_ns: int = 0) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def missing(library: Library) -> list[str]:
    """The default networks of which the library has no copy."""
    return [name for name, network in NETWORKS.items() if not _holds(library.models, network)]


def optional(library: Library) -> list[Model]:
    """The other networks that the user has asked for."""
    extra = (model for model in models().values() if model.network and not model.fallback)
    return [model for model in extra if model not in OFFERED.values() or file_of(library, model.name)]


def problem() -> str | None:
    """Why the last attempt to fetch the default networks failed."""
    reason: str | None = settings.get("networks_problem")
    return reason


def fetch(library: Library) -> None:
    """Copy or download the default networks that the library lacks, so that it never falls back by accident."""
    reason = None
    for name in missing(library):
        try:
            _fetch(library, NETWORKS[name], library.given_models)
        except UserError as error:
            reason = reason or str(error)
            if not library.given_models:
                break  # the second download would only fail as slowly
    settings.put("networks_problem", reason)


def _fetch(library: Library, network: PublishedFile, given: Path | None = None) -> None:
    with library.scratch() as scratch:
        if not given:
            file = hub.download(network.repository, network.path or network.file_name, scratch, network.revision)
        else:
            with _opened(given / network.file_name) as content:
                file = _saved(content, scratch)
        if _sha256(file) != network.sha256:
            raise UserError(f"{network.file_name} is damaged, or another version: its checksum is wrong.")
        file.replace(library.models / network.file_name)


def take(library: Library, content: IO[bytes]) -> None:
    """Accept either default network's file from the user's hand."""
    with library.scratch() as scratch:
        file = _saved(content, scratch)
        if not (network := next((one for one in NETWORKS.values() if one.sha256 == _sha256(file)), None)):
            raise UserError(f"That is not a sound copy of {' or '.join(one.file_name for one in NETWORKS.values())}.")
        file.replace(library.models / network.file_name)
    if not missing(library):
        settings.put("networks_problem", None)


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise UserError(f"{readable(path)} cannot be read: {error.strerror}.") from error
    with file:
        if path.stat().st_size > LARGEST_FILE:
            raise UserError(f"{readable(path)} is over 2 GB, which no ONNX file can be.")
        yield file


def _saved(content: IO[bytes], scratch: Path) -> Path:
    with (path := scratch / "network.onnx").open("wb") as file:
        shutil.copyfileobj(content, file)
    return path


@dataclass(frozen=True)
class Choices:
    """What the user may say about a network of their own. What they leave out is worked out."""

    name: str | None = None
    pixel_range: str | None = None
    bgr: bool = False


def add_file(library: Library, path: Path, choices: Choices) -> Model:
    with _opened(path) as content:
        return add(library, content, readable(path.name), choices, beside=path.parent)


def add_from_hub(library: Library, hub_name: str, choices: Choices) -> Model:
    """`hub_name` is OWNER/REPOSITORY, followed by the file's path if the repository has several."""
    if (offered := OFFERED.get(hub_name.strip())) and offered.network:
        if not file_of(library, offered.name):
            _fetch(library, offered.network)
        return offered
    if not (parts := HUB_NAME.fullmatch(hub_name.strip())):
        raise UserError("Give the name as OWNER/REPOSITORY or OWNER/REPOSITORY/FILE.onnx.")
    repository = parts["repository"]
    files = [parts["file"]] if parts["file"] else [one for one in hub.file_names(repository) if one.endswith(".onnx")]
    if len(files) != 1:
        several = f"several ONNX files. Name one: {', '.join(f'{repository}/{one}' for one in files[:10])}"
        raise UserError(f"{repository} has {several if files else 'no ONNX file'}.")
    named = replace(choices, name=choices.name or repository.partition("/")[2])
    with library.scratch() as scratch, _opened(hub.download(repository, files[0], scratch)) as content:
        return add(library, content, f"{repository}/{files[0]}", named)


def add(library: Library, content: IO[bytes], source: str, choices: Choices, beside: Path | None = None) -> Model:
    """Try a network out, and keep it. Adding the same file under the same name again restores a missing copy.

    `beside` is the folder that it comes from, where its weights may lie in a file of their own.
    """
    name = clean_name(choices.name or Path(source).stem)
    if name_key(name) == "auto" or (name_key(name) in MODELS and MODELS[name_key(name)] not in OFFERED.values()):
        raise UserError(f"“{name}” is the name of a built-in choice. Give this network another name.")
    if choices.pixel_range not in (None, *PIXEL_RANGES):
        raise UserError(f"The pixel range is one of: {', '.join(PIXEL_RANGES)}.")
    with library.scratch() as scratch:
        file = _saved(content, scratch)
        try:
            _take_in_weights(file, beside or scratch)
            if any(network.sha256 == _sha256(file) for network in NETWORKS.values()):
                raise UserError(f"{source} is one of the default networks. Give it with --models, or under Settings.")
            tried = ArcFace(file, Preprocessing(choices.pixel_range) if choices.pixel_range else None)
        except UnsuitableNetworkError as error:
            raise UserError(f"{source} cannot be used. {error}") from error
        entry: dict[str, Any] = {
            "name": name,
            "source": source,
            "sha256": _sha256(file),
            "dimensions": tried.dimensions,
        }
        entry |= {"pixel_range": tried.preprocessing.pixel_range, "channels": "bgr" if choices.bgr else "rgb"}
        added = own_model(**entry)
        with db.atomic():
            known = next((one for one in optional(library) if one.name == name), added)
            if (known.network, known.preprocessing) != (added.network, added.preprocessing):
                raise UserError(f"There is already another network called {name}. Remove it, or choose another name.")
            assert added.network
            file.replace(library.models / added.network.file_name)
            settings.put(OWN_NETWORKS, [*_own_apart_from(name), entry])
    return added


def _take_in_weights(file: Path, folder: Path) -> None:
    """Make one file of a network whose weights are external data, which the workers would look for in vain."""
    import onnx

    try:
        network = onnx.load(file, load_external_data=False)
    except Exception as error:  # protobuf's
        raise UnsuitableNetworkError("It is not an ONNX file.") from error
    length = network.ByteSize()
    try:
        onnx.load_external_data_for_model(network, str(folder))
        if network.ByteSize() != length:
            onnx.save(network, file)
    except Exception as error:  # onnx's and protobuf's errors share no base class
        raise UnsuitableNetworkError(
            "Its weights are in another file, which is missing or over 2 GB. "
            "Put both files into one folder, and run: facealbum network add FILE.onnx"
        ) from error


def _own_apart_from(name: str) -> list[dict[str, Any]]:
    return [entry for entry in settings.get(OWN_NETWORKS, []) if entry["name"] != name]


def remove(library: Library, name: str) -> None:
    with db.atomic():
        if not (network := next((model.network for model in optional(library) if model.name == name), None)):
            raise NotFoundError(f"You have added no network called “{name}”.")
        if name in (settings.get("chosen_embedder"), settings.get("applied_embedder")):
            raise UserError(f"{name} is in use. Choose another way to compare faces first.")
        settings.put(OWN_NETWORKS, _own_apart_from(name) or None)
    if all(entry["sha256"] != network.sha256 for entry in _own_apart_from(name)) or network.repository:
        (library.models / network.file_name).unlink(missing_ok=True)
