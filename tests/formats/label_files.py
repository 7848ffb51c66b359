"""Reading a label file that a test has as bytes."""

from pathlib import Path
from tempfile import TemporaryDirectory

from webapp.formats.datasets import readers


def read_labels(data, name, context=None):
    with TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(data)
        return readers.read_path(path, context)
