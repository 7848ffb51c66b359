"""Looking for faces in one photo again: after turning it, or with another detector or sensitivity."""

from dataclasses import replace

from webapp.errors import ConflictError, UserError
from webapp.formats.orientation import turned
from webapp.library.catalog import faces, photos
from webapp.library.catalog.likeness import in_pixels, orientation_matrix
from webapp.library.core.history import Decision, decision
from webapp.library.core.store import Library
from webapp.library.datasets import proposals
from webapp.library.engines import methods
from webapp.library.engines.engine import load_detector
from webapp.library.engines.registry import DETECTORS
from webapp.library.scanning import examine, merging
from webapp.models import Face, Photo
from webapp.words import counted

# What each does to the odds that a detector asks of a box before it proposes it.
SENSITIVITIES = {"low": 3.0, "normal": 1.0, "high": 0.5, "highest": 0.0}


def redetect(library: Library, photo: Photo, detector: str, sensitivity: str = "normal") -> None:
    """Replace the photo's undecided boxes. The library's own choice of detector stays as it is."""
    if detector not in DETECTORS or sensitivity not in SENSITIVITIES:
        raise UserError(f"Choose a detector ({', '.join(DETECTORS)}) and a sensitivity ({', '.join(SENSITIVITIES)}).")
    engine = replace(methods.current(library), detector=methods.method(library, detector))
    usual = load_detector(engine.detector).threshold
    strictness = usual * SENSITIVITIES[sensitivity]
    found = examine.find_faces(photos.open_original(photo).picture, engine, strictness / (strictness + 1 - usual or 1))
    with decision("") as made:
        _refuse_if_changed(photo)
        made.label = f"Looked again with {detector}: {_take(photo, found, made)}"


def turn(library: Library, photo: Photo, quarters: int) -> None:
    """Turn a photo clockwise in the library, never in its file. Its faces turn with it, and more are looked for."""
    if quarters not in (1, 2, 3):
        raise UserError("A photo turns by one, two or three quarters.")
    new_turn = (photo.turn + quarters) % 4
    picture = photos.open_original(Photo(id=photo.id, turn=new_turn, orientation=photo.orientation)).picture
    found = examine.find_faces(picture, methods.current(library))
    with decision("") as made:
        _refuse_if_changed(photo)
        matrix = in_pixels(orientation_matrix(turned(1, quarters)), (photo.width, photo.height), picture.size)
        for face in list(Face.select().where(Face.photo == photo)):
            made.update(Face, Face.id == face.id, **faces.carried(face, matrix))
        proposals.carry(made, photo, matrix)
        made.update(Photo, Photo.id == photo.id, turn=new_turn, width=picture.size[0], height=picture.size[1])
        made.label = f"Turned a photo: {_take(photo, found, made)}"


def _refuse_if_changed(photo: Photo) -> None:
    now = Photo.get_or_none(Photo.id == photo.id)
    if now is None or (now.digest, now.pose) != (photo.digest, photo.pose):
        raise ConflictError("Not saved. This photo was changed meanwhile.")


def _take(photo: Photo, found: examine.DescribedFaces, made: Decision) -> str:
    """Store what was found, and say how many faces that leaves. A new face reopens a complete photo."""
    if methods.embedder_name() not in (None, found.engine.embedder.name):
        raise ConflictError("Not saved. The library changed its way of comparing faces meanwhile; try again.")
    photos.hold_frame(made, photo)
    was_complete, photo.complete = Photo.get_by_id(photo.id).complete, False
    merging.merge_found(photo, found, made)
    if was_complete and Face.select().where(Face.photo == photo, Face.status == "proposed").exists():
        made.update(Photo, Photo.id == photo.id, complete=False)
    return counted(Photo.get_by_id(photo.id).face_count, "face")
