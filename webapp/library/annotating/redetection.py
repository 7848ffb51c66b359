"""Looking for faces in one photo again: after turning it, or with another detector or sensitivity."""

from contextlib import suppress
from dataclasses import replace

from webapp.errors import ConflictError, UserError
from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.catalog import faces, photos
from webapp.library.core.history import Decision, decision
from webapp.library.core.store import Library
from webapp.library.engines import methods
from webapp.library.engines.engine import load_detector
from webapp.library.engines.registry import DETECTORS
from webapp.library.scanning import examine, merging
from webapp.models import Face, Photo
from webapp.words import counted

# What each does to the odds that a detector asks of a box before it proposes it.
SENSITIVITIES = {"low": 3.0, "normal": 1.0, "high": 0.5, "highest": 0.0}
MOST_TURNED = 200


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


def turn(library: Library, chosen: list[Photo], quarters: int) -> None:
    """Turn photos clockwise in the library, never in their files. The faces turn too, and more are looked for."""
    if quarters not in (1, 2, 3):
        raise UserError("A photo turns by one, two or three quarters.")
    if len(chosen) > MOST_TURNED:
        raise UserError(f"Turn at most {MOST_TURNED} photos at a time, because each is searched for faces again.")
    ready = {}
    for photo in chosen:
        once_turned = Photo(**photo.__data__ | {"turn": (photo.turn + quarters) % 4})
        with suppress(photos.OfflineError, UnreadablePhoto):
            ready[photo] = examine.find_faces(photos.open_original(once_turned).picture, methods.current(library))
    if chosen and not ready:
        raise UserError("Nothing was turned. Videos and offline photos cannot be turned.")
    left = f", but not {counted(len(chosen) - len(ready), 'video or offline photo', 'videos or offline photos')}"
    with decision(f"Turned {counted(len(ready), 'photo')}{left if len(ready) < len(chosen) else ''}") as made:
        for photo, found in ready.items():
            _refuse_if_changed(photo)
            faces.turn_photo(made, photo, quarters, turn_source="user")
            outcome = _take(photo, found, made)
        if len(chosen) == 1:
            made.label = f"Turned a photo: {outcome}"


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
