"""Where `templates/` and `static/` are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent  # in a wheel, or in a clone
