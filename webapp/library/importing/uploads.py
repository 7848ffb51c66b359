"""What the browser or the API has sent to import, kept between the preview and the import."""

import os
import re
import secrets
import shutil
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

from webapp.errors import UserError
from webapp.formats.filenames import safe_name
from webapp.library.core.store import Library
from webapp.library.importing import matching

KEPT_SECONDS = 3600


class Upload:
    """A new one, or the one that a `token` names."""

    def __init__(self, library: Library, token: str = "") -> None:
        self.token = token or secrets.token_hex(12)
        self._root = library.cache / "imports" / self.token
        if token and not (re.fullmatch("[0-9a-f]{24}", token) and self._root.is_dir()):
            raise UserError("This upload is no longer here. Choose the label file again.")
        for old in () if token else self._root.parent.glob("*"):
            if old.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(old, ignore_errors=True)
        self._root.mkdir(parents=True, exist_ok=True)

    def add(self, files: Iterable[tuple[str, IO[bytes]]], *, images: bool = False) -> None:
        """Label files; or with `images`, the one that lists the photos that a model ran on."""
        shutil.rmtree(self._root / "images", ignore_errors=True)
        for name, content in files:
            folder = self._root / ("images" if images else "zips" if name.lower().endswith(".zip") else "loose")
            folder.mkdir(exist_ok=True)
            if (path := folder / safe_name(name)).exists():  # Picasa's leading dot is lost, which does no harm
                raise UserError("Two of these files have the same name. Put their folders into one ZIP file.")
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)

    @property
    def person_folders(self) -> Path | None:
        """A folder on the server with a subfolder for each person, in place of label files."""
        return Path(os.fsdecode(note.read_bytes())) if (note := self._root / "folder").exists() else None

    @person_folders.setter
    def person_folders(self, folder: Path) -> None:
        (self._root / "folder").write_bytes(bytes(folder))

    def _files(self, part: str) -> list[Path]:
        return sorted(self._root.glob(f"{part}/*"))

    @property
    def title(self) -> str:
        paths = [folder] if (folder := self.person_folders) else self._files("zips") + self._files("loose")
        if not paths:
            raise UserError("Choose a label file first.")
        return paths[0].name if len(paths) == 1 else f"{len(paths):,} label files"

    def match(self, categories: Sequence[str] = ()) -> matching.Matched:
        """Each ZIP is a data set of its own, and the loose files are one together."""
        if folder := self.person_folders:
            return matching.read_person_folders(folder)
        loose = [self._root / "loose"] if self._files("loose")[1:] else self._files("loose")
        return matching.read(self._files("zips") + loose, images=self._files("images"), categories=categories)

    def discard(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)
