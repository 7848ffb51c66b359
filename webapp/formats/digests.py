"""Recognising a file by its bytes."""

import os
from pathlib import Path

import xxhash

from webapp.formats.filenames import Kind, kind_of

END_BYTES = 1_000_000  # metadata and indexes lie at a file's start or end
SAMPLES, SAMPLE_BYTES = 64, 32_000
BLOCK_BYTES = 2**18


def digest_of(path: Path, page: int = 0, first_bytes: int | None = None) -> str:
    """Of a photo's every byte. Of a large video or RAW file, the length, both ends and samples from between them.

    Each further page of a file has a digest of its own. With `first_bytes`, the file is taken to end there.
    """
    with path.open("rb") as file:
        length = os.fstat(file.fileno()).st_size if first_bytes is None else first_bytes
        if kind_of(path.name) in (Kind.VIDEO, Kind.RAW) and length > 2 * END_BYTES + SAMPLES * SAMPLE_BYTES:
            between = length - 2 * END_BYTES
            samples = [(END_BYTES + between * number // SAMPLES, SAMPLE_BYTES) for number in range(SAMPLES)]
            parts = [(0, END_BYTES), *samples, (length - END_BYTES, END_BYTES)]
            digest = xxhash.xxh3_128(str(length).encode(), seed=page)
        else:
            parts = [(start, min(BLOCK_BYTES, length - start)) for start in range(0, length, BLOCK_BYTES)]
            digest = xxhash.xxh3_128(seed=page)
        for start, count in parts:
            file.seek(start)
            digest.update(file.read(count))
        return digest.hexdigest()
