"""Label files sent from the browser, kept between their preview and the import."""

import os
import re
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import IO

from webapp.errors import UserError
from webapp.formats.filenames import safe_name
from webapp.library.core.store import Library
from webapp.library.importing import matching

KEPT_SECONDS = 3600
_FOLDER = "0-folder"
_IMAGES = "images"  # the folder for the COCO file that a results list was made for


def _root(library: Library) -> Path:
    return library.cache / "imports"


def keep(library: Library, files: list[tuple[str, IO[bytes]]], into: str = "0") -> str:
    """Store named files. Returns the token that finds them again."""
    if not files:
        raise UserError("Choose a label file first.")
    for old in _root(library).glob("*"):
        if old.stat().st_mtime < time.time() - KEPT_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    token = secrets.token_hex(12)
    for position, (name, content) in enumerate(files):
        # Each ZIP is a data set of its own, and the loose files are one together.
        _store(
            _root(library) / token / (f"{position + 1}" if name.lower().endswith(".zip") and into == "0" else into),
            name,
            content,
        )
    return token


def keep_folder(library: Library, folder: Path) -> str:
    """Note a folder that has a subfolder for each person, in place of an upload."""
    return keep(library, [(folder.name, BytesIO(bytes(folder)))], into=_FOLDER)


def person_folders(library: Library, token: str) -> Path | None:
    note = _paths(library, token)[0]
    return Path(os.fsdecode(note.read_bytes())) if note.parent.name == _FOLDER else None


def keep_images(library: Library, token: str, name: str, content: IO[bytes]) -> None:
    """Add the COCO file that says which photos the ids in a results list mean."""
    _paths(library, token)
    shutil.rmtree(folder := _root(library) / token / _IMAGES, ignore_errors=True)
    _store(folder, name, content)


def _store(folder: Path, name: str, content: IO[bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if (path := folder / safe_name(name)).exists():  # Picasa's leading dot is lost, which does no harm
        raise UserError("Two of these files have the same name. Put their folders into one ZIP file.")
    with path.open("wb") as file:
        shutil.copyfileobj(content, file)


def _paths(library: Library, token: str) -> list[Path]:
    paths = sorted(_root(library).glob(f"{token}/[0-9]*/*")) if re.fullmatch("[0-9a-f]{24}", token) else []
    if not paths:
        raise UserError("This upload is no longer here. Choose the label file again.")
    return paths


def title(library: Library, token: str) -> str:
    paths = _paths(library, token)
    return paths[0].name if len(paths) == 1 else f"{len(paths):,} label files"


def match(library: Library, token: str, categories: Sequence[str] = ()) -> matching.Matched:
    if folder := person_folders(library, token):
        return matching.read_person_folders(folder)
    paths, images = _paths(library, token), list(_root(library).glob(f"{token}/{_IMAGES}/*"))
    uses = Counter(path.parent for path in paths)
    paths = list(dict.fromkeys(path if uses[path.parent] == 1 else path.parent for path in paths))
    return matching.read(paths, images=images, categories=categories)


def discard(library: Library, token: str) -> None:
    """For a token that `match` has accepted."""
    shutil.rmtree(_root(library) / token, ignore_errors=True)
