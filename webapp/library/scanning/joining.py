"""Making what a worker read a rendition of the photo that it shows, or else a new photo."""

from typing import Any

import numpy as np
from peewee import fn

from facecore.geometry import pair_faces, same_face
from facecore.registration import inverted
from webapp.database import db
from webapp.formats.filenames import is_edit
from webapp.formats.labels import FaceLabel, as_box
from webapp.library.catalog import dating, faces, matching, previews, renditions, tags, work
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
    if not all(Photo.first_where("id = ? AND digest = ?", key, one.look.digest) for key, one in job.relatives.items()):
        return None
    previous = file.photo if file.state == "edited" else None
    original = matching.original_of(library, look, file.shot, dating.stored(examined.metadata.date))
    matches = _matches(file, look, examined, previous, original)

    # One of several identical files was edited. The others keep their picture, and this one takes a copy of the work.
    if previous and previous in matches and previous != original and not known and _is_held_elsewhere(previous, file):
        edit = matches.pop(previous)
        if not matches:
            edit.save()
            return renditions.separate(Changes(), previous, edit)
    if not (known or matches):
        return _add_photo(library, _rendition(file, look, examined), look, examined)
    photo = _survivor({known.photo, *matches}, known.photo) if known else _survivor(set(matches), previous)
    if known and known.photo_id == photo.id:
        if file.digest != known.digest or photo not in matches:
            return photo
        matches[photo].id = known.id  # its sidecar may have turned it
    matches[photo].save()
    return photo


def _matches(
    file: File, look: Look, examined: ExaminedFile, previous: Photo | None, original: Photo | None
) -> dict[Photo, Rendition]:
    """The photos that the file shows, each with the rendition that it would gain."""
    placements = ({original.id: np.eye(3)} if original else {}) | examined.placements
    if previous and file.digest == previous.digest and _was_half_copied(previous, examined):
        placements[previous.id] = np.eye(3)
    placed = (_rendition(file, look, examined, photo=key, placement=one.tolist()) for key, one in placements.items())
    return {new.photo: new for new in placed if _fits(new.photo, new, examined, previous)}


def _was_half_copied(photo: Photo, examined: ExaminedFile) -> bool:
    """Some programs give a file its whole length before they fill it."""
    now = examined.identity
    return now.completes or (photo.damaged and photo.length == now.length and photo.digest != now.digest)


def _rendition(file: File, look: Look, examined: ExaminedFile, **place: Any) -> Rendition:
    content = {"digest": look.digest, "length": look.length, "duration": look.duration, "likeness": look.likeness}
    frame = {"page": file.page, "orientation": examined.orientation, "width": look.size[0], "height": look.size[1]}
    return Rendition(**content, **frame, **place, damaged=examined.damaged, is_edit=is_edit(file.name))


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


def _survivor(matches: set[Photo], own: Photo | None) -> Photo:
    """A file that matches several photos shows that they are one, unless a person has unstacked them.

    The file stays with its `own` photo if that has work. Those without work go, and their files are read again.
    Preferring the oldest makes sure that this comes to an end.
    """
    if own and own in matches and own.unstacked:
        return own
    matches = {photo for photo in matches if not photo.unstacked} or matches
    if len(matches) == 1:
        return matches.pop()
    idle = set(Photo.select().where(Photo.id.in_([photo.id for photo in matches]), ~work.on_photo()))
    survivor = min(matches, key=lambda photo: (bool(photo.duration), photo in idle, not photo.hidden, photo.id))
    if own and own in matches - idle:
        survivor = own
    for photo in idle - {survivor}:
        if photo.duration or not survivor.duration:  # a still is never part of a video
            tags.hand_over(photo.id, survivor.id)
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
    before = Look.of(library, photo)
    unedited = matching.unedited_placement(examined.look, before) is not None
    turn = renditions.turn_of(photo, rendition)
    columns: dict[str, Any] = {"complete": photo.complete and unedited}  # it may show faces that nobody has seen
    if edited and turn != photo.turn:  # it was turned there, so a turn made here has served its purpose
        turn, columns["turn_source"] = 0, None
    if edited and not unedited:
        Face.update(flagged=True).where(Face.photo == photo, Face.verdict.is_null(False)).execute()
    looks_the_same = unedited and rendition.size == before.size and turn == photo.turn and not photo.damaged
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
        same = [there[index].id for index in np.flatnonzero(same_face(np.array([face.box]), faces.boxes_of(there)))]
        if not Face.select().where(Face.id.in_(same), work.on_face()).exists():
            Face.delete().where(Face.id.in_(same)).execute()
            Face.update(photo=whole, shown=whole.shown).where(Face.id == face.id).execute()
    for field in (Photo.hidden, Photo.favourite, Photo.set_date, Photo.set_caption):
        if getattr(part, field.name) and not getattr(whole, field.name):
            Photo.update({field: getattr(part, field.name)}).where(Photo.id == whole.id).execute()
            Photo.update({field: None if field.null else False}).where(Photo.id == part.id).execute()
    Face.delete().where(Face.photo == part, ~work.on_face()).execute()
