import re

from tests.support import ROOT


def test_pages_and_scripts_get_their_addresses_from_url_for():
    files = [*(ROOT / "templates").rglob("*.html"), *(ROOT / "static/js").rglob("*.js")]
    spelt_out = [file.name for file in files if re.search(r"""["'`]/[a-z]""", file.read_text("utf-8"))]
    assert files
    assert spelt_out == []
