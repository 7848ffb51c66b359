"""The page of a static gallery, with its style and script."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from webapp.assets import ASSETS

SCRIPT = "face-album-gallery.js"  # by which a scan knows the folder, and leaves its small copies alone


@dataclass(frozen=True)
class Person:
    name: str
    count: int
    portrait: str | None  # like all files here, by its path from the page


@dataclass(frozen=True)
class Item:
    picture: str
    thumbnail: str
    ratio: float  # width to height
    date: str  # in words; empty if unknown
    year: str  # or a rough date
    caption: str
    people: list[int]  # by their place in the list of people, from 1
    description: str
    video: str | None = None


def page_files(title: str, items: Sequence[Item], people: Sequence[Person]) -> Iterator[tuple[str, bytes]]:
    """Each file's name and content."""
    from jinja2 import Environment, FileSystemLoader

    yield "gallery.css", (ASSETS / "static/gallery/gallery.css").read_bytes()
    yield SCRIPT, (ASSETS / "static/gallery/gallery.js").read_bytes()
    loader = FileSystemLoader(ASSETS / "templates")
    templates = Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = templates.get_template("gallery/index.html").render(title=title, items=items, people=people, script=SCRIPT)
    yield "index.html", page.encode(errors="replace")
