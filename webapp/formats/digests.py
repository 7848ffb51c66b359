"""Recognising a file by its bytes."""

import hashlib
import os
from pathlib import Path

import xxhash

from webapp.formats.filenames import Kind, kind_of

END_BYTES = 1_000_000  # metadata and indexes lie at a file's start or end
SAMPLES, SAMPLE_BYTES = 64, 32_000


def digest_of(path: Path) -> str:
    """Of a photo's every byte. Of a large video or RAW file, the length, both ends and samples from between them."""
    with path.open("rb") as file:
        length = os.fstat(file.fileno()).st_size
        if kind_of(path.name) not in (Kind.VIDEO, Kind.RAW) or length <= 2 * END_BYTES + SAMPLES * SAMPLE_BYTES:
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
        between = length - 2 * END_BYTES
        samples = [(END_BYTES + between * number // SAMPLES, SAMPLE_BYTES) for number in range(SAMPLES)]
        digest = xxhash.xxh3_128(str(length).encode())
        for start, count in [(0, END_BYTES), *samples, (length - END_BYTES, END_BYTES)]:
            file.seek(start)
            digest.update(file.read(count))
        return digest.hexdigest()
