"""Embedders of the ArcFace kind that the user has added. The library keeps its own copy of each file."""

import hashlib
import re
import shutil
from dataclasses import asdict, dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import IO

from facecore.embedders.arcface import PIXEL_RANGES, ArcFace, Preprocessing, UnsuitableNetworkError
from webapp.database import db
from webapp.errors import NotFoundError, UserError
from webapp.library.core import settings
from webapp.library.core.names import clean_name, name_key
from webapp.library.core.store import Library
from webapp.library.engines import hub
from webapp.library.engines.registry import MODELS
from webapp.words import readable

SETTING = "own_networks"
LARGEST_FILE = 2**31 - 1  # bytes; ONNX's own limit for a model in one file
HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?<!\.onnx)(?:/(?P<file>(?:\w[\w.-]*/)*\w[\w.-]*\.onnx))?")


@dataclass(frozen=True)
class Choices:
    """What the user may say about a network. What they leave out is worked out."""

    name: str | None = None
    pixel_range: str | None = None
    bgr: bool = False


@dataclass(frozen=True)
class OwnNetwork:
    name: str
    source: str  # the file's name or the hub name that it was added by
    sha256: str
    dimensions: int
    pixel_range: str
    channels: str

    def path(self, library: Library) -> Path:
        return library.models / f"own-{self.sha256[:16]}.onnx"

    def in_words(self) -> str:
        return f"{self.dimensions} numbers for a face, from {self.channels.upper()} pixels of {self.pixel_range}"


def listing() -> dict[str, OwnNetwork]:
    return {entry["name"]: OwnNetwork(**entry) for entry in settings.get(SETTING, [])}


def _store(networks: dict[str, OwnNetwork]) -> None:
    settings.put(SETTING, [asdict(network) for network in networks.values()] or None)


def is_hub_name(text: str) -> bool:
    return HUB_NAME.fullmatch(text) is not None


def add_file(library: Library, path: Path, choices: Choices) -> OwnNetwork:
    try:
        file = path.open("rb")
    except OSError as error:
        raise UserError(f"{readable(path)} cannot be read: {error.strerror}.") from error
    with file:
        if path.stat().st_size > LARGEST_FILE:
            raise UserError(f"{readable(path)} is over 2 GB, which no ONNX file can be.")
        return add(library, file, readable(path.name), choices)


def add_from_hub(library: Library, hub_name: str, choices: Choices) -> OwnNetwork:
    """`hub_name` is OWNER/REPOSITORY, followed by the file's path if the repository has several."""
    if not (parts := HUB_NAME.fullmatch(hub_name.strip())):
        raise UserError("Give the name as OWNER/REPOSITORY or OWNER/REPOSITORY/FILE.onnx.")
    repository = parts["repository"]
    files = [parts["file"]] if parts["file"] else [one for one in hub.file_names(repository) if one.endswith(".onnx")]
    if len(files) != 1:
        several = f"several ONNX files. Name one: {', '.join(f'{repository}/{one}' for one in files[:10])}"
        raise UserError(f"{repository} has {several if files else 'no ONNX file'}.")
    named = replace(choices, name=choices.name or repository.partition("/")[2])
    return add(library, BytesIO(hub.download(repository, files[0])), f"{repository}/{files[0]}", named)


def add(library: Library, content: IO[bytes], source: str, choices: Choices) -> OwnNetwork:
    """Try the network out, and keep it. Adding the same file under the same name again restores a missing copy."""
    name = clean_name(choices.name or Path(source).stem)
    if name_key(name) in ("auto", *MODELS):
        raise UserError(f"“{name}” is the name of a built-in choice. Give this network another name.")
    if choices.pixel_range not in (None, *PIXEL_RANGES):
        raise UserError(f"The pixel range is one of: {', '.join(PIXEL_RANGES)}.")
    with library.scratch() as scratch:
        copy = scratch / "network.onnx"
        with copy.open("w+b") as file:
            shutil.copyfileobj(content, file)
            file.seek(0)
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
        if any(model.network and model.network.sha256 == sha256 for model in MODELS.values()):
            raise UserError(f"{source} is one of the two built-in networks. Give it with --models, or under Settings.")
        try:
            tried = ArcFace(copy, Preprocessing(choices.pixel_range) if choices.pixel_range else None)
        except UnsuitableNetworkError as error:
            raise UserError(f"{source} cannot be used. {error}") from error
        channels = "bgr" if choices.bgr else "rgb"
        network = OwnNetwork(name, source, sha256, tried.dimensions, tried.preprocessing.pixel_range, channels)
        copy.replace(network.path(library))
    with db.atomic():
        known = listing()
        if name not in known or replace(known[name], source=source) == network:
            _store(known | {name: network})
            return network
    _drop_if_unused(library, network)
    raise UserError(f"There is already another network called {name}. Give this one another name, or remove that one.")


def remove(library: Library, name: str) -> None:
    with db.atomic():
        known = listing()
        if name not in known:
            raise NotFoundError(f"You have added no network called “{name}”.")
        if name in (settings.get("chosen_embedder"), settings.get("applied_embedder")):
            raise UserError(f"{name} is in use. Choose another way to compare faces first.")
        removed = known.pop(name)
        _store(known)
    _drop_if_unused(library, removed)


def _drop_if_unused(library: Library, network: OwnNetwork) -> None:
    if all(other.sha256 != network.sha256 for other in listing().values()):
        network.path(library).unlink(missing_ok=True)
