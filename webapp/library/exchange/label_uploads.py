"""Label files sent from the browser, kept between their preview and the import."""

import re
import secrets
import shutil
import time
from pathlib import Path

from webapp.errors import UserError
from webapp.formats import readers
from webapp.formats.filenames import safe_name
from webapp.formats.labels import PhotoLabels
from webapp.library.core.store import Library

KEPT_SECONDS = 3600


def _root(library: Library) -> Path:
    return library.cache / "imports"


def keep(library: Library, files: list[tuple[str, bytes]]) -> str:
    """Store named files, if they can be read as labels. Returns the token that finds them again."""
    if not files:
        raise UserError("Choose a label file first.")
    for name, data in files:
        readers.read(data, name)
    for old in _root(library).glob("*"):
        if old.stat().st_mtime < time.time() - KEPT_SECONDS:
            shutil.rmtree(old, ignore_errors=True)
    token = secrets.token_hex(12)
    for position, (name, data) in enumerate(files):
        # A folder each, since two may share a name. Picasa's leading dot is lost, which does no harm.
        path = _root(library) / token / str(position) / safe_name(name)
        path.parent.mkdir(parents=True)
        path.write_bytes(data)
    return token


def load(library: Library, token: str) -> tuple[str, list[PhotoLabels]]:
    """What to call the upload, and its entries."""
    paths = sorted(_root(library).glob(f"{token}/*/*")) if re.fullmatch("[0-9a-f]{24}", token) else []
    if not paths:
        raise UserError("This upload is no longer here. Choose the label file again.")
    title = paths[0].name if len(paths) == 1 else f"{len(paths):,} label files"
    return title, [entry for path in paths for entry in readers.read_path(path)]


def discard(library: Library, token: str) -> None:
    """For a token that `load` has accepted."""
    shutil.rmtree(_root(library) / token, ignore_errors=True)
