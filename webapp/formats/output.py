"""Getting bytes out: into a file that is never half written, or into a ZIP that streams."""

import os
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path

from webapp.files import replacing

_CHUNK = 1 << 16


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """Readers see the old file or the whole new one. Its permissions stay, and a link stays a link."""
    path = Path(os.path.realpath(path))
    with replacing(path) as scratch:
        with scratch.open("xb") as file:
            file.writelines(chunks)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, scratch)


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
                archive.writestr(name, data)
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
