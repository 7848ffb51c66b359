"""Where `templates/` and `static/` are."""

from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent
ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent  # in a wheel, or in a clone


def template(name: str) -> Any:
    """For a page that is written to a file, outside any request."""
    from jinja2 import Environment, FileSystemLoader

    loader = FileSystemLoader(ASSETS / "templates")
    return Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True).get_template(name)
