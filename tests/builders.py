"""Photos and libraries made from scikit-image's bundled pictures."""

from contextvars import copy_context
from functools import cache

import numpy as np
from click.testing import CliRunner
from PIL import Image
from skimage import data

from facecore.geometry import iou
from webapp.cli import main
from webapp.database import db
from webapp.formats.stills.images import open_photo
from webapp.library.catalog import faces
from webapp.library.core.names import name_columns
from webapp.library.engines import methods
from webapp.library.scanning import scanner
from webapp.library.sources import folders
from webapp.models import Directory, Face, File, Folder, Person, Photo, Rendition

ASTRONAUT_BOX = (177, 66, 95, 118)
ASTRONAUT_POINTS = [[194, 101], [256, 104], [224, 127]]


@cache
def astronaut():
    return Image.fromarray(data.astronaut())


def portrait(path, variant=0, **save):
    """A 512x512 photo with one face, at `ASTRONAUT_BOX`. Variants differ in a far corner."""
    image = astronaut().copy()
    image.paste((variant * 47 % 256, variant * 101 % 256, variant // 4 % 256), (420, 420, 512, 512))
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **{"quality": 92, **save})
    return path


def scan(library, *paths, **choices):
    """What `add` does."""
    for path in paths:
        folders.add(library, path)
    folders.queue_rescan()
    methods.get_ready(library, **choices)
    for _ in scanner.run(library):
        pass


def run(library, *arguments, **options):
    """Run a command in this process; returns click's result."""
    where = ["--library", str(library.root), "--models", str(library.given_models)]
    # In a context of its own, so that the library which the command opens does not become the test's.
    return copy_context().run(
        CliRunner().invoke, main, [*where, *map(str, arguments)], catch_exceptions=False, **options
    )


def make_person(name=None):
    return Person.get_by_id(Person.insert(**name_columns(name) if name else {"name": None}).execute())


def make_photo(name=None, folder="/nowhere", subfolder="", **columns):
    """A photo in the database alone, for tests that need no pixels."""
    number = Photo.select().count() + 1
    defaults = {"length": 1, "width": 640, "height": 480, "taken_at": "2020-06-01 12:00:00", "detector": "window"}
    photo_id = Photo.insert(**{"digest": f"{number:032}", "picture_digest": "", **defaults, **columns}).execute()
    top = Folder.get_or_create(path=folder)[0]
    parent = None
    for path in dict.fromkeys(["", subfolder]):
        place = {"folder": top, "parent": parent, "path": path, "due": False}
        parent = Directory.get_or_create(real_path=f"{folder}/{path}".rstrip("/"), defaults=place)[0]
    name = name or f"{number}.jpg"
    photo = Photo.get_by_id(photo_id)
    width, height = (photo.height, photo.width) if photo.turn % 2 else (photo.width, photo.height)
    content = {"photo": photo, "digest": photo.digest, "length": 1}
    frame = {"width": width, "height": height, "orientation": photo.orientation, "duration": photo.duration}
    Rendition.insert(**content, **frame, likeness=bytes([128]) * 24**2).execute()
    File.insert(directory=parent, name=name, modified_ns=1, state="read", **content).execute()
    return Photo.get_by_id(photo_id)


def photo_on_disk(path, **columns):
    """A photo with pixels but no faces, without the cost of a scan."""
    opened = open_photo(path)
    frame = dict(zip(("width", "height"), opened.picture.size, strict=True), orientation=opened.orientation)
    photo = make_photo(path.name, str(path.parent), **frame, **columns)
    File.update(length=path.stat().st_size, modified_ns=path.stat().st_mtime_ns).where(File.photo == photo).execute()
    return photo


def embedding_length():
    return 384 if methods.embedder_name() == "eigenfaces" else 128


def make_face(photo, box=(100, 100, 60, 80), vector=None, **columns):
    """A face with an embedding, which grouping has already seen."""
    values = {**faces.geometry_columns(box, None), "source": "window", "score": 0.9, **columns}
    face_id = Face.insert(photo=photo, **values).execute()
    vector = np.random.default_rng(face_id).normal(size=embedding_length()) if vector is None else np.asarray(vector)
    faces.store_embedding(face_id, methods.embedder_name() or "sface", vector / np.linalg.norm(vector), 1)
    Face.update(grouped=columns.get("grouped", True)).where(Face.id == face_id).execute()
    return Face.get_by_id(face_id)


def face_at(box):
    """The one live face that lies on this box."""
    [face] = [f for f in Face.select().where(Face.live == 1) if iou(np.array([f.box]), np.array([box])) > 0.3]
    return face


def snapshot():
    """Everything that undo must restore."""
    volatile = {"described", "grouped", "awaits", "revision", "guessed_at"}
    found = {}
    for table in ("photo", "face", "person", "not_person", "different", "seen_label", "suggestion", "other_name"):
        rows = db.execute_sql(f"SELECT * FROM {table} ORDER BY id")
        names = [column[0] for column in rows.description]
        found[table] = [{k: v for k, v in zip(names, row, strict=True) if k not in volatile} for row in rows]
    return found
