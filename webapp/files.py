"""Writing files so that a crash or a full disk never leaves half of one."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import xxhash


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path to write to, which takes the place of `path` once the block has finished."""
    scratch = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        yield scratch
        scratch.replace(path)
    except BaseException:
        scratch.unlink(missing_ok=True)
        raise


@contextmanager
def atomically(path: Path, mode: int | None = None) -> Iterator[BinaryIO]:
    """Readers see the old file or the whole new one. A link stays a link, and without `mode` its permissions stay.

    This writes among the user's files, so the scratch file is named after its target: the next attempt then clears
    away what a killed one has left.
    """
    path = Path(os.path.realpath(path))
    scratch = path.with_name(f".{xxhash.xxh32_hexdigest(os.fsencode(path.name))}.part")
    scratch.unlink(missing_ok=True)
    scratch.touch(mode or 0o666, exist_ok=False)
    try:
        with scratch.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
            if not os.path.samestat(os.fstat(file.fileno()), scratch.stat()):
                raise FileExistsError(errno.EEXIST, "Another program is writing this file", str(path))
        if path.exists() and not mode:
            shutil.copymode(path, scratch)
        scratch.replace(path)
    except BaseException:
        scratch.unlink(missing_ok=True)
        raise
