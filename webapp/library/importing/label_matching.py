"""Putting the entries of a label file onto the library's photos, in the library's coordinates."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from webapp.database import db
from webapp.errors import UserError
from webapp.formats.datasets import coco, keypoints, layouts
from webapp.formats.datasets.context import MOST_IN_A_PHOTO, ReadContext
from webapp.formats.labels import Box, FaceLabel, Frame, Landmarks, PhotoLabels, Points, Size, clip
from webapp.formats.metadata import picasa
from webapp.formats.orientation import orient_size
from webapp.library.catalog import visible
from webapp.library.catalog.photos import open_original
from webapp.library.exchange import frames
from webapp.library.exchange.photo_names import Found, PhotoFinder, Places
from webapp.models import Directory, Folder, Photo

SHAPE_TOLERANCE = 0.02
NO_PHOTO = "matches no photo in the library"
NO_IMAGE = "these results give only an image id; also give the COCO file that they were made for (--images)"

Reader = Callable[[ReadContext], list[PhotoLabels]]


@dataclass
class Matched:
    """Everything is by photo id, and in pixels of the upright photo."""

    labels: dict[int, list[FaceLabel]] = field(default_factory=dict)
    proposal_sets: dict[str, dict[int, list[FaceLabel]]] = field(default_factory=dict)  # that the file itself names
    thresholds: dict[str, float] = field(default_factory=dict)
    complete: set[int] = field(default_factory=set)
    hidden: set[int] = field(default_factory=set)
    turns: dict[int, int] = field(default_factory=dict)
    guessed_turns: set[int] = field(default_factory=set)
    sizes: dict[int, Size] = field(default_factory=dict)  # as they were then
    problems: list[tuple[str, str]] = field(default_factory=list)  # an entry's name, and why it was left out
    left_out: Counter[str] = field(default_factory=Counter)  # how often, by what it is


def read(
    reader: Reader,
    beside: Path | None = None,
    *,
    categories: Sequence[str] = (),
    images: Reader | None = None,
    on_faces: Callable[[int], object] = lambda count: None,
) -> Matched:
    """Read labels and match them. `images` reads the data set that a results list was made for."""
    places = Places()
    context = ReadContext(tuple(categories), places.may_hold, on_faces)
    index = ReadContext(tuple(categories), index_only=True, class_names=context.class_names)
    # The model saw all of these images, so one without results is one in which it found nothing.
    dataset = [replace(image, faces=[], complete=False, proposal_sets={}) for image in images(index)] if images else []
    entries = reader(context) or list(_named_by(context.contacts))
    if images:
        entries = coco.name_results(entries, dataset) + dataset
    matched = match(entries, beside, places)
    matched.problems += [(_shown(name), NO_PHOTO) for name in context.unwanted]
    matched.thresholds = context.thresholds
    matched.left_out += context.left_out
    for rank, (name, count) in enumerate(context.other_classes.most_common()):
        matched.left_out[f"a box of the class “{_shown(name)}”" if rank < 10 else "a box of yet another class"] += count
    return matched


def _named_by(contacts: picasa.Contacts) -> Iterator[PhotoLabels]:
    """Picasa's contacts.xml has only names. The faces are in the Picasa files of the library's own folders."""
    included = Directory.select(Directory, Folder).join(Folder).where(Directory.excluded == 0)
    for directory in list(included) if contacts else ():
        yield from picasa.named_in(Path(directory.folder.path, directory.path), contacts)


def match(entries: list[PhotoLabels], beside: Path | None = None, places: Places | None = None) -> Matched:
    """`beside` is the folder in which the entries' `origin` starts. It settles names that several photos have."""
    finder, matched = PhotoFinder(places or Places(), entries, beside), Matched()
    stills = visible.photos().select(Photo.id, Photo.width, Photo.height).where(Photo.duration.is_null())
    sizes = {row[0]: row[1:] for row in db.execute(stills)}
    found = _apart_by_side(entries, [finder.find(entry) for entry in entries], finder)
    photo_ids = {photo_id for each in found for photo_id in each.photo_ids}
    from_file, from_stored = frames.from_file(photo_ids), frames.from_stored(photo_ids)
    for entry, (candidates, is_copy) in zip(entries, found, strict=True):
        try:
            photo_id = _only(candidates, entry)
            if photo_id not in sizes:
                raise UserError("is a video, and labels go on photos only")
            if len(entry.faces) + len(matched.labels.get(photo_id, ())) > MOST_IN_A_PHOTO:
                raise UserError(f"more than {MOST_IN_A_PHOTO:,} faces in one photo")
            orientations = [1] if is_copy else _likely(entry, photo_id, from_file[photo_id], from_stored[photo_id])
            _add(matched, entry, photo_id, sizes[photo_id], orientations)
        except UserError as error:
            matched.problems.append((_shown(entry.file_name or f"Image {entry.id}"), str(error)))
    return matched


def _shown(name: str) -> str:
    return name.encode(errors="replace").decode()  # JSON can spell what is not text


def _apart_by_side(entries: list[PhotoLabels], found: list[Found], finder: PhotoFinder) -> list[Found]:
    """Where only train/1.jpg is in the library, the labels of valid/1.jpg must not land on it."""
    sides = [layouts.side_of(entry.origin) for entry in entries]
    claims = defaultdict(set)
    for side, (photo_ids, _) in zip(sides, found, strict=True):
        if side:
            claims[photo_ids].add(side)
    return [
        each if not side or len(claims[each.photo_ids]) < 2 else Found(finder.on_side(each.photo_ids, side))
        for side, each in zip(sides, found, strict=True)
    ]


def _only(photo_ids: frozenset[int], entry: PhotoLabels) -> int:
    if len(photo_ids) > 1:
        raise UserError(f"{len(photo_ids):,} photos have this name; give its folder too")
    if not photo_ids:
        raise UserError(NO_PHOTO if entry.file_name else NO_IMAGE)
    return next(iter(photo_ids))


def _likely(entry: PhotoLabels, photo_id: int, from_file: int, from_stored: int) -> list[int]:
    """The orientations that may lead from the entry's frame to the upright photo, the most likely first.

    Not every labelling tool applies EXIF's orientation, which shows in a swapped width and height.
    """
    if entry.frame is Frame.STORED_FRACTIONS:
        return [open_original(Photo.get_by_id(photo_id)).sidecar_orientation if entry.faces else 1]
    return [from_stored, from_file, 1] if entry.frame is Frame.STORED_PIXELS else [from_file, from_stored, 1]


def _add(matched: Matched, entry: PhotoLabels, photo_id: int, size: Size, orientations: list[int]) -> None:
    if entry.frame in (Frame.FRACTIONS, Frame.STORED_FRACTIONS):
        stated, orientation = (1, 1), orientations[0]
    else:
        stated = entry.size or orient_size(size, orientations[0])
        orientation = next((each for each in orientations if _same_shape(orient_size(stated, each), size)), 0)
        if not orientation:
            raise UserError("labelled at {}×{} pixels, but the photo has {}×{}".format(*stated, *size))

    def placed(faces: list[FaceLabel]) -> list[FaceLabel]:
        if (orientation, stated) != (1, size):
            faces = [frames.moved(face, orientation, stated, size) for face in faces]
        inside = [usable for face in faces if (usable := _usable(face, size, matched.left_out))]
        if len(inside) < len(faces):
            matched.problems.append((_shown(entry.file_name), "a box is empty or lies outside the photo"))
        return inside

    matched.labels.setdefault(photo_id, []).extend(placed(entry.faces))
    matched.sizes[photo_id] = size
    for name, boxes in entry.proposal_sets.items():
        matched.proposal_sets.setdefault(name, {})[photo_id] = placed(boxes[:MOST_IN_A_PHOTO])
    if entry.complete:
        matched.complete.add(photo_id)
    if entry.hidden:
        matched.hidden.add(photo_id)
    if entry.turn:
        matched.turns[photo_id] = entry.turn
    if entry.turn_is_guess:
        matched.guessed_turns.add(photo_id)


def _usable(face: FaceLabel, size: Size, left_out: Counter[str]) -> FaceLabel | None:
    """A face may overhang the edge a little. Points that cannot be its own are dropped, to be proposed anew."""
    visible = clip(face.box, size)
    if visible is None or min(visible[2:]) < 1:
        return None
    if visible[2] * visible[3] < face.box[2] * face.box[3] / 4:
        face = replace(face, box=visible)
    if face.landmarks and not face.points:
        face = replace(face, points=keypoints.three_points(face.landmarks))
    if (face.points and not points_fit(face.points, face.box, margin=1)) or _astray(face.landmarks, face.box):
        left_out["the points of a face, which lie far outside its box or on one spot"] += 1
        face = replace(face, points=None, landmarks=None)
    return face


def _astray(landmarks: Landmarks | None, box: Box) -> bool:
    return bool(landmarks and not any(_is_near(x, y, box, margin=1) for x, y, seen in landmarks.points if seen))


def _is_near(x: float, y: float, box: Box, margin: float) -> bool:
    left, top, width, height = box
    return -margin <= (x - left) / width <= 1 + margin and -margin <= (y - top) / height <= 1 + margin


def points_fit(points: Points, box: Box, margin: float) -> bool:
    """Whether the eyes are apart and all points lie in the box, widened on each side by `margin` times its size."""
    return points[0] != points[1] and all(_is_near(x, y, box, margin) for x, y in points)


def _same_shape(first: Size, second: Size) -> bool:
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= SHAPE_TOLERANCE
