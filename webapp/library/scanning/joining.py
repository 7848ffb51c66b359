"""Making what a worker read a rendition of the photo that it shows, or else a new photo."""

from typing import Any

import numpy as np
from peewee import fn

from facecore.arrays import Floats
from facecore.geometry import pair_faces, same_face
from facecore.registration import inverted
from webapp.database import db
from webapp.formats.filenames import is_edit
from webapp.formats.labels import FaceLabel, as_box
from webapp.library.catalog import dating, faces, matching, previews, renditions, work
from webapp.library.catalog.matching import Look
from webapp.library.core.changes import Changes
from webapp.library.core.names import name_key
from webapp.library.core.store import Library
from webapp.library.importing import absorbing
from webapp.library.scanning import merging
from webapp.library.scanning.examine import ExaminedFile, FileJob
from webapp.models import Face, File, Person, Photo, Rendition


def photo_for(library: Library, file: File, job: FileJob, examined: ExaminedFile) -> Photo | None:
    """The photo that now has a rendition for the file's bytes. None if the library changed while the file was read."""
    known, look = Rendition.first_where("digest = ?", examined.identity.digest), examined.look
    if look is None:
        return known.photo if known else None
    relatives = [Photo.first_where("id = ? AND digest = ?", key, one.look.digest) for key, one in job.relatives.items()]
    if None in relatives:
        return None
    new = _rendition(file, look, examined)
    placements = {one: examined.placements[one.id] for one in filter(None, relatives) if one.id in examined.placements}
    previous = file.photo if file.state == "edited" and file.photo_id else None
    if previous and file.digest == previous.digest and _was_half_copied(previous, examined):
        placements[previous] = np.eye(3)
    if original := matching.original_of(library, look, file.shot, dating.stored(examined.metadata.date)):
        placements.setdefault(original, np.eye(3))
    matches = [photo for photo, matrix in placements.items() if _fits(photo, _placed(new, matrix), examined, previous)]

    # One of several identical files was edited. The others keep their picture, and this one takes a copy of the work.
    if previous in matches and previous and previous != original and not known and _is_held_elsewhere(previous, file):
        matches.remove(previous)
        if not matches:
            return renditions.separate(Changes(), previous, _save(new, previous, placements[previous]))
    if known:
        matches = [known.photo, *(photo for photo in matches if photo != known.photo)]
    if not matches:
        return _add_photo(library, new, look, examined)
    photo = _survivor(matches)
    if not (known and known.photo_id == photo.id):
        _save(new, photo, placements[photo])
    elif file.digest == known.digest and photo in placements:
        new.id = known.id  # its sidecar may have turned it
        _save(new, photo, placements[photo])
    return photo


def _was_half_copied(photo: Photo, examined: ExaminedFile) -> bool:
    """Some programs give a file its whole length before they fill it."""
    now = examined.identity
    return now.completes or (photo.damaged and photo.length == now.length and photo.digest != now.digest)


def _rendition(file: File, look: Look, examined: ExaminedFile) -> Rendition:
    content = {"digest": look.digest, "length": look.length, "page": file.page, "duration": look.duration}
    frame = {"orientation": examined.orientation, "width": look.size[0], "height": look.size[1]}
    return Rendition(**content, **frame, damaged=examined.damaged, is_edit=is_edit(file.name), likeness=look.likeness)


def _placed(rendition: Rendition, placement: Floats) -> Rendition:
    rendition.placement = placement.tolist()
    return rendition


def _save(rendition: Rendition, photo: Photo, placement: Floats) -> Rendition:
    rendition.photo = photo
    _placed(rendition, placement).save()
    return rendition


def _fits(photo: Photo, new: Rendition, examined: ExaminedFile, previous: Photo | None) -> bool:
    """Whether the faces agree with the pixels. A copy that names one otherwise stays apart, to keep both names."""
    back = inverted(renditions.frame_of(photo, new, new.orientation)[0])
    if (found := examined.found) and renditions.turn_of(photo, new) == 0 and not _was_half_copied(photo, examined):
        boxes = np.array([faces.carried_box(as_box(box), back) for box in found.detections.boxes]).reshape(-1, 4)
        if matching.shows_strangers(photo, boxes, found.descriptions):
            return False
    labels = [label for label in in_frame_of(photo, new, examined) if label.name and not label.name_is_guess]
    if not labels or photo == previous or photo.hidden:
        return True
    theirs = Face.select(Person.name_key, Face.x, Face.y, Face.width, Face.height).join(Person, on=Face.person)
    named = db.execute(theirs.where(Face.photo == photo, Person.name.is_null(False))).fetchall()
    pairs = pair_faces(np.array([label.box for label in labels]), np.reshape([row[1:] for row in named], (-1, 4)))
    differing = (labels[own] for own, old in pairs if name_key(labels[own].name or "") != named[old][0])
    return all(absorbing.was_seen(photo.id, label) for label in differing)  # such a name was corrected here


def in_frame_of(photo: Photo, rendition: Rendition, examined: ExaminedFile) -> list[FaceLabel]:
    """The file's labels in the photo's pixels, without those that the photo does not show."""
    if not (labels := examined.metadata.labels):
        return []
    back = inverted(renditions.frame_of(photo, rendition, examined.orientation)[0])
    return faces.carried_labels(labels, back, (photo.width, photo.height))


def _is_held_elsewhere(photo: Photo, file: File) -> bool:
    others = File.select().where(File.photo == photo, File.digest == photo.digest, File.id != file.id)
    return file.digest == photo.digest and others.where(File.reachable == 1, File.state == "read").exists()


def _survivor(matches: list[Photo]) -> Photo:
    """A file that matches several photos shows that they are one. Those without work go, and their files follow.

    Preferring the oldest makes sure that this comes to an end.
    """
    if len(matches) == 1:
        return matches[0]
    idle = [photo for photo in matches if not work.is_on(photo)]
    stills = [photo for photo in matches if photo.duration is None] or matches
    survivor = min(stills, key=lambda photo: (photo in idle, photo.id)) if matches[0] in idle else matches[0]
    for photo in idle:
        if photo != survivor and (survivor.duration is None or photo.duration is not None):
            renditions.release(Rendition.select().where(Rendition.photo == photo))
            photo.delete_instance()
    return survivor


def _add_photo(library: Library, rendition: Rendition, look: Look, examined: ExaminedFile) -> Photo:
    columns, found = renditions.photo_columns(rendition) | dating.columns(examined.metadata.date), examined.found
    columns |= {"detector": found.engine.detector.signature if found else "", "redetect": not found}
    columns |= {"closer_due": found.closer_due, "turn_due": found.turn_due} if found else {}
    photo = Photo(id=Photo.add_row(**columns), **columns)
    Rendition.add_row(**rendition.__data__ | {"photo": photo, "placement": renditions.IN_PLACE})
    previews.keep(previews.thumbnail_path(library, photo), look.thumbnail)
    if found:
        merging.add_found(photo, found)
        merging.keep_crops(library, photo, found)
    return photo


def follow(library: Library, file: File, photo: Photo, examined: ExaminedFile) -> Rendition:
    """Once the file is settled, make its rendition the main one if it is the best. `file` is as it was before."""
    rendition, look = Rendition.first_where("digest = ?", examined.identity.digest), examined.look
    assert rendition
    is_main = (rendition.digest, rendition.orientation) == (photo.digest, photo.orientation)
    if look is None or is_main:
        return rendition
    was_main = file.photo_id == photo.id and file.digest == photo.digest
    if rendition.digest == photo.digest or renditions.best(photo) == rendition:
        _take_over(library, photo, rendition, examined, edited=was_main and not _was_half_copied(photo, examined))
    elif was_main and renditions.cuts_off_work(photo, rendition):
        renditions.separate(Changes(), photo, rendition, redetect=True)
    # What was overwritten is forgotten, or each new tag would leave a rendition behind.
    unused = ~fn.EXISTS(File.select().where(File.photo == photo, File.digest == Rendition.digest))
    unused &= ~fn.EXISTS(Photo.select().where(Photo.digest == Rendition.digest))
    Rendition.delete().where(Rendition.digest == (file.digest or ""), unused).execute()
    return Rendition.get_by_id(rendition.id)


def _take_over(library: Library, photo: Photo, rendition: Rendition, examined: ExaminedFile, *, edited: bool) -> None:
    """`edited` says that another program rewrote the main file."""
    assert examined.look
    unedited = matching.unedited_placement(examined.look, Look.of(library, photo)) is not None
    turn = renditions.turn_of(photo, rendition)
    columns: dict[str, Any] = {}
    if edited and turn != photo.turn:  # it was turned there, so a turn made here has served its purpose
        turn, columns = 0, {"turn_source": None}
    if edited and not unedited:
        Face.update(flagged=True).where(Face.photo == photo, Face.verdict.is_null(False)).execute()
        columns["complete"] = False
    looks_the_same = (
        unedited and rendition.size == Look.of(library, photo).size and turn == photo.turn and not photo.damaged
    )
    previews.discard(library, [photo])
    photo = renditions.make_main(Changes(), photo, rendition, turn, **columns)
    if turn == 0:
        previews.keep(previews.thumbnail_path(library, photo), examined.look.thumbnail)
    if examined.found and turn == 0:
        merging.store_detections(library, photo, examined.found)
    elif not (looks_the_same or photo.complete):
        Photo.update(redetect=True).where(Photo.id == photo.id).execute()


def hand_over(part: Photo, whole: Photo) -> None:
    """A half-copied file has turned out to be a photo that the library has. The work on the half goes to that."""
    if (part.width, part.height, part.turn) != (whole.width, whole.height, whole.turn):
        return
    for face in list(Face.select().where(Face.photo == part, work.on_face())):
        there = list(Face.select().where(Face.photo == whole, Face.moment == face.moment))
        same = [
            one.id
            for one, hit in zip(there, same_face(np.array([face.box]), faces.boxes_of(there))[0], strict=True)
            if hit
        ]
        if not Face.select().where(Face.id.in_(same), work.on_face()).exists():
            Face.delete().where(Face.id.in_(same)).execute()
            Face.update(photo=whole, shown=whole.shown).where(Face.id == face.id).execute()
    for field in (Photo.hidden, Photo.favourite, Photo.set_date, Photo.set_caption):
        if getattr(part, field.name) and not getattr(whole, field.name):
            Photo.update({field: getattr(part, field.name)}).where(Photo.id == whole.id).execute()
            Photo.update({field: None if field.null else False}).where(Photo.id == part.id).execute()
    Face.delete().where(Face.photo == part, ~work.on_face()).execute()
