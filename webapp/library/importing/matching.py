"""Putting the entries of label files onto the library's photos: each finds its file, and moves into its frame."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from facecore.geometry import areas, iou
from webapp.errors import UserError
from webapp.formats.datasets import coco, keypoints, readers
from webapp.formats.datasets.fields import MOST_IN_A_PHOTO, ReadContext
from webapp.formats.group_captions import doubted
from webapp.formats.labels import MAIN_FACE, FaceLabel, PhotoLabels, SuggestedName, clip, is_near, points_fit
from webapp.formats.metadata import picasa
from webapp.library.catalog.decoding import in_worker
from webapp.library.core.names import LONGEST_NAME
from webapp.library.exchange import exported, files
from webapp.library.exchange.files import Place, Pose
from webapp.library.exchange.rows import FaceRow, boxes_of, partners, rows_by_photo
from webapp.library.importing import finding
from webapp.library.importing.names import key_of
from webapp.models import Directory, Folder

LISTED_TWICE = 0.8  # IoU
# A face counts for 1/e of its area this far from the centre, in sides of the photo. The main one counts double.
CENTRAL, STANDS_OUT = 0.35, 2
LARGEST_CROP, CROP_SHAPES = 320, (0.6, 1.1)  # of a picture that may be nothing but a face: pixels, and width by height
NO_PHOTO = "matches no photo in the library"
NO_IMAGE = "these results give only an image id; also give the COCO file that they were made for (--images)"


@dataclass
class Matched:
    """Labels for photos of the library. A source that knows its photos makes one itself."""

    photos: dict[int, PhotoLabels] = field(default_factory=dict)  # by id, in pixels of the upright photo
    context: ReadContext = field(default_factory=ReadContext)  # what the files define, and what was left out of them
    problems: list[tuple[str, str]] = field(default_factory=list)  # an entry's name, and why it was left out
    people: dict[int, int] = field(default_factory=dict)  # the id of the person whom a `cluster` means, if known
    renamable: set[int] = field(default_factory=set)  # the ids of faces whose names the labels may replace
    ran_on: set[int] = field(default_factory=set)  # photos that a model must have seen, though its results lack them

    def add(self, photo_id: int, labels: PhotoLabels) -> None:
        """An entry joins the earlier ones for its photo, such as that of a copy. A conflict is reported."""
        disputes: list[str] = []
        faces = listed_once(labels.faces, disputes, labels.file_name)
        if (first := self.photos.get(photo_id)) is None:
            self.photos[photo_id] = first = replace(labels, faces=faces)
        else:
            pairs = [(one, len(first.faces) + other) for one, other in partners(first.faces, faces).items()]
            whole = min(first, labels, key=lambda entry: (entry.is_crop, not entry.complete))
            self.photos[photo_id] = replace(
                first,
                faces=_united(first.faces + faces, pairs, disputes, labels.file_name),
                proposal_sets={**labels.proposal_sets, **first.proposal_sets},
                complete=whole.complete,
                is_crop=whole.is_crop,
            )
        for dispute in disputes:
            self.complain(labels, f"conflicts with {first.file_name} on one face: {dispute}")

    def complain(self, entry: PhotoLabels, reason: str) -> None:
        self.problems.append((entry.file_name or f"Image {entry.id}", reason))


def read(
    paths: Sequence[Path],
    *,
    images: Sequence[Path] = (),
    categories: Sequence[str] = (),
    on_faces: Callable[[int], object] = lambda count: None,
) -> Matched:
    """Read label files and match them. `images` is the data set that a results list was made for."""
    places = files.places()
    context = ReadContext(tuple(categories), finding.may_find(places), on_faces, in_worker)
    index = ReadContext(tuple(categories), in_worker=in_worker, index_only=True, class_names=context.class_names)
    # The model saw all of these images, so one without results is one in which it found nothing.
    seen = (image for path in images for image in readers.read_path(path, index))
    dataset = [replace(image, faces=[], complete=False, proposal_sets={}) for image in seen]
    entries = [one for path in paths for one in readers.read_path(path, context)] or list(_named_by(context.contacts))
    matched = match(coco.name_results(entries, dataset) + dataset, readers.root_of(paths[0]), places, context)
    if not images and all(not entry.file_name or files.COPY_NAME.search(entry.file_name) for entry in entries):
        matched.ran_on = exported.together_with(matched.photos.keys()) - matched.photos.keys()
    matched.problems += [(name, NO_PHOTO) for name in context.unwanted]
    for rank, (name, count) in enumerate(context.other_classes.most_common()):
        context.left_out[f"a box of the class “{name}”" if rank < 10 else "a box of yet another class"] += count
    return matched


def read_person_folders(root: Path) -> Matched:
    context = ReadContext()
    return match(readers.read_person_folders(root, context), root, context=context)


def _named_by(contacts: picasa.Contacts) -> Iterator[PhotoLabels]:
    """Picasa's contacts.xml has only names. The faces are in the Picasa files of the library's own folders."""
    included = Directory.select(Directory, Folder).join(Folder).where(Directory.excluded == 0)
    for directory in list(included) if contacts else ():
        yield from picasa.named_in(Path(directory.folder.path, directory.path), contacts)


def match(
    entries: list[PhotoLabels],
    beside: Path | None = None,
    places: list[Place] | None = None,
    context: ReadContext | None = None,
) -> Matched:
    """`beside` is the folder in which the entries' `origin` starts. It settles names that several photos have."""
    matched = Matched(context=context or ReadContext())
    found = finding.Finder(places or files.places(), entries, beside).find_all()
    poses = files.poses([candidates[0] for candidates in found if candidates])
    without_box = (own for one, own in zip(entries, found, strict=True) if one.faces and one.faces[0].box == MAIN_FACE)
    stored = rows_by_photo(place.photo_id for own in without_box for place in own[:1])
    for entry, candidates in zip(entries, found, strict=True):
        try:
            if len(candidates) > 1:
                raise UserError(f"{len(candidates):,} photos have this name; give its folder too")
            if not candidates:
                raise UserError(NO_PHOTO if entry.file_name else NO_IMAGE)
            if not (pose := poses.get(candidates[0])):
                raise UserError("is a video, and labels go on photos only")
            earlier = matched.photos.get(pose.photo_id)
            boxes = entry.faces + (earlier.faces if earlier else []), *entry.proposal_sets.values()
            if max(map(len, boxes)) > MOST_IN_A_PHOTO:
                raise UserError(f"more than {MOST_IN_A_PHOTO:,} faces in one photo")
            matched.add(pose.photo_id, _in_photo(entry, pose, stored[pose.photo_id], matched))
        except UserError as error:
            matched.complain(entry, str(error))
    return matched


def _in_photo(entry: PhotoLabels, pose: Pose, stored: list[FaceRow], matched: Matched) -> PhotoLabels:
    """A face may overhang the edge a little. Points that cannot be its own are dropped, to be proposed anew."""

    def usable(face: FaceLabel) -> FaceLabel | None:
        visible = clip(face.box, pose.size)
        if visible is None or min(visible[2:]) < 1:
            matched.complain(entry, "a box is empty or lies outside the photo")
            return None
        if visible[2] * visible[3] < face.box[2] * face.box[3] / 4:
            face = replace(face, box=visible)
        if face.landmarks and not face.points:
            face = replace(face, points=keypoints.three_points(face.landmarks))
        marks = [(x, y) for x, y, seen in face.landmarks.points if seen] if face.landmarks else []
        astray = marks and not any(is_near(point, face.box, margin=1) for point in marks)
        if astray or (face.points and not points_fit(face.points, face.box, margin=1)):
            matched.context.leave_out("the points of a face, which lie far outside its box or on one spot")
            face = replace(face, points=None, landmarks=None)
        return _with_doubt(face)

    if not (entry.faces or entry.proposal_sets):
        return replace(entry, size=pose.size, is_crop=files.is_crop(pose))
    _, matrix = files.into_photo(pose, entry.frame, entry.size)
    moved = files.moved(entry, matrix, pose.size)
    if any(face.box == MAIN_FACE for face in entry.faces):
        moved = replace(moved, faces=[_on_main_face(entry.faces, stored, pose)])
    return files.with_each(moved, usable, is_crop=files.is_crop(pose))


def _on_main_face(labels: list[FaceLabel], stored: list[FaceRow], pose: Pose) -> FaceLabel:
    """The label with the box of the face that the photo is of. That is much larger or more central than any other."""
    if len({key_of(label.name) for label in labels}) > 1:
        raise UserError("several names are given, and no box says whose each face is")
    label, (width, height) = replace(labels[0], confirmed=labels[0].name_score is None), pose.size
    faces = [face for face in stored if face.live]
    faces = [face for face in faces if face.person and key_of(face.name) == key_of(label.name)] or faces
    if not faces:
        # A detector needs some room around a face, so it may doubt or miss one that fills the picture.
        faces = [face for face in stored if not face.verdict and face.width * face.height > width * height / 4]
        if not faces and max(pose.size) <= LARGEST_CROP and CROP_SHAPES[0] <= width / height <= CROP_SHAPES[1]:
            return replace(label, box=(0, 0, width, height), box_is_estimate=True)
    if not faces:
        raise UserError("no face has been found in this photo")
    boxes = boxes_of(faces)
    off_centre = np.linalg.norm((boxes[:, :2] + boxes[:, 2:] / 2) / pose.size - 0.5, axis=1)
    prominence = areas(boxes) * np.exp(-((off_centre / CENTRAL) ** 2))
    if (prominence > prominence.max() / STANDS_OUT).sum() > 1:
        raise UserError("has several faces, and none stands out as the main one")
    return replace(label, box=faces[prominence.argmax()].box)


def _with_doubt(face: FaceLabel) -> FaceLabel:
    """A recogniser's name, or one like "probably May", is a suggestion."""
    score = face.score if face.predicted and face.name_score is None else face.name_score
    if face.name and score is not None:
        return replace(face, name=None, cluster=None, suggested=(SuggestedName(face.name, score),))
    if face.name and face.cluster is None and (mention := doubted(face.name[:LONGEST_NAME])).doubtful:
        return replace(face, name=None, suggested=(SuggestedName(mention.name),))
    return face


def listed_once(faces: list[FaceLabel], disputes: list[str], file_name: str) -> list[FaceLabel]:
    """A format with a row for each face cannot say that it lists a photo twice. A library's own boxes all count."""
    drawn = [index for index, face in enumerate(faces) if face.live and not (face.predicted or face.source)]
    if len(drawn) < 2:
        return faces
    alike = zip(*np.nonzero(iou(boxes := boxes_of(faces)[drawn], boxes) >= LISTED_TWICE), strict=True)
    return _united(faces, [(drawn[one], drawn[other]) for one, other in alike if one < other], disputes, file_name)


def _united(
    faces: list[FaceLabel], pairs: list[tuple[int, int]], disputes: list[str], file_name: str
) -> list[FaceLabel]:
    """One label for each pair, which is given by index."""
    left = dict(enumerate(faces))
    for one, other in pairs:
        if one in left and other in left and faces[one].predicted == faces[other].predicted:
            left[one] = _agreed(left[one], left.pop(other), disputes, file_name)
    return list(left.values())


def _agreed(one: FaceLabel, other: FaceLabel, disputes: list[str], file_name: str) -> FaceLabel:
    """The fuller of two labels for one face. What they disagree on joins the `disputes`. `file_name` is the other's."""
    if {one.status, other.status} == {"confirmed", "rejected"}:
        disputes.append("confirmed, and rejected. Neither is taken")
        return FaceLabel(one.box, confirmed=False, ignore=True)
    full, rest = sorted((one, other), key=lambda face: (not face.ignore, not face.is_named, not face.confirmed))
    values = {**rest.attributes, **full.attributes}
    disputed = [name for name, value in rest.attributes.items() if values[name] != value]
    disputes += [
        f"{name} is “{full.attributes[name]}”, and “{rest.attributes[name]}”. Neither is taken" for name in disputed
    ]
    full = replace(full, attributes={name: value for name, value in values.items() if name not in disputed})
    if not (full.points or full.landmarks) and rest.confirmed:
        full = replace(full, points=rest.points, points_are_guess=rest.points_are_guess, landmarks=rest.landmarks)
    full = replace(full, suggested=(*full.suggested, *rest.suggested))
    if rest.is_named and key_of(full.name) != key_of(rest.name):
        disputes.append(f"“{rest.name}” here, and “{full.name}” there. The audit asks which is right")
        full = replace(full, suggested=(*full.suggested, SuggestedName(rest.name or "", None, file_name)))
    return full
