"""Getting bytes out: into a folder that is never half filled, or into a ZIP that streams."""

import shutil
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

_CHUNK = 1 << 16
_UNFINISHED = ".unfinished-export"
_COMPRESSED = (".jpg", ".png")


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Where to write the files of a new or empty folder. They appear at the end, so a rerun finds it as it was."""
    existing = folder.is_dir()
    # An existing folder may be a mount point or someone's working directory, which must not be replaced.
    scratch = folder / _UNFINISHED if existing else folder.with_name(f".{folder.name[:50]}{_UNFINISHED}")
    shutil.rmtree(scratch, ignore_errors=True)  # what a killed export left
    scratch.mkdir(parents=True)
    try:
        yield scratch
        if existing:
            for child in list(scratch.iterdir()):
                child.rename(folder / child.name)
        else:
            scratch.rename(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def is_free(folder: Path) -> bool:
    """Whether `filling` may be used on it."""
    return not folder.exists() or (folder.is_dir() and all(child.name == _UNFINISHED for child in folder.iterdir()))


def encoded(texts: Iterable[str]) -> Iterator[bytes]:
    """UTF-8, in pieces large enough to send."""
    waiting = bytearray()
    for text in texts:
        waiting += text.encode(errors="replace")
        if len(waiting) >= _CHUNK:
            yield bytes(waiting)
            waiting.clear()
    yield bytes(waiting)


class _Pipe(BytesIO):
    """Refuses to tell its position, so that zipfile never goes back to patch what was sent."""

    def tell(self) -> int:
        raise OSError

    def drain(self) -> bytes:
        data = self.getvalue()
        self.seek(0)
        self.truncate()
        return data


def zipped(files: Iterable[tuple[str, bytes | Path]]) -> Iterator[bytes]:
    """Each name with its content, or with a file of any size to copy it from."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in files:
            if isinstance(data, Path):
                yield from (pipe.drain() for _ in _copy_into(archive, name, data))
            else:
                archive.writestr(name, data, zipfile.ZIP_STORED if name.endswith(_COMPRESSED) else None)
            yield pipe.drain()
    yield pipe.drain()


def _copy_into(archive: zipfile.ZipFile, name: str, path: Path) -> Iterator[None]:
    member = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
    # Deflate at its default level would cost far more time than it saves space on photos and embeddings.
    member.compress_type = zipfile.ZIP_STORED
    with path.open("rb") as source, archive.open(member, "w") as target:
        while block := source.read(16 * _CHUNK):
            target.write(block)
            yield
