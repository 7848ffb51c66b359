"""COCO JSON: a data set, or the list of results that a model gives for one.

Rejected and doubtful boxes go into a list of their own, where no other reader takes them for faces.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np

from facecore.alignment import boxes_from_points
from webapp.formats.datasets import fields, keypoints
from webapp.formats.datasets.fields import PLAIN, ReadContext, Vocabulary, as_size, box_around, reading
from webapp.formats.datasets.keypoints import POINT_NAMES
from webapp.formats.labels import Box, FaceLabel, Landmark, NotLabels, PhotoLabels, Size, as_box, as_points, number

_IMAGE_KEYS = {"id", "file_name", "width", "height", "complete", "turn", "turn_is_guess", "hidden", "proposal_sets"}
_ANNOTATION_KEYS = {"id", "image_id", "file_name", "category_id", "bbox", "area", "keypoints", "num_keypoints"}
_ANNOTATION_KEYS |= {"attributes", "segmentation", "alignment_points", "not_people", "other_landmarks", "decisions"}
_DOCUMENT_KEYS = {"info", "licenses", "type", "images", "categories", "annotations", "other_boxes", "proposal_sets"}
_TITLE = "Faces from Face Album"
_BODY_POINTS = 17  # the keypoints of COCO's own class "person"
_IN_MEMORY = 1 << 24  # bytes of annotations that wait for the end of the images; more go to a temporary file


def write(photos: Iterable[PhotoLabels], vocabulary: Vocabulary = PLAIN) -> Iterator[str]:
    category = {"id": 1, "name": "face", "supercategory": "person", "keypoints": vocabulary.point_names, "skeleton": []}
    yield f'{{"info": {{"description": "{_TITLE}"}}, "licenses": [],\n'
    if vocabulary.thresholds:
        yield f'"proposal_sets": {json.dumps(vocabulary.thresholds)},\n'
    if vocabulary.attributes:
        yield f'"attributes": {json.dumps(vocabulary.attributes)},\n'
    yield f'"categories": [{json.dumps(category)}],\n"images": ['
    with SpooledTemporaryFile(_IN_MEMORY, "w+") as faces, SpooledTemporaryFile(_IN_MEMORY, "w+") as others:
        counts = {faces: 0, others: 0}
        for position, photo in enumerate(photos, 1):
            image_id = position if photo.id is None else photo.id
            yield _entry(position, {"id": image_id} | _image(photo))
            for face in photo.faces:
                listing = others if face.rejected or face.doubtful else faces
                counts[listing] += 1
                record = {"id": counts[listing], "image_id": image_id} | _annotation(face, vocabulary.point_names)
                listing.write(_entry(counts[listing], record))
        for key, listing in (("annotations", faces), ("other_boxes", others)):
            if key == "annotations" or counts[listing]:
                yield f'\n],\n"{key}": ['
                listing.seek(0)
                yield from listing
    yield "\n]}\n"


def _entry(position: int, record: dict[str, Any]) -> str:
    return (",\n" if position > 1 else "\n") + json.dumps(record)


def _image(photo: PhotoLabels) -> dict[str, Any]:
    width, height = photo.size or (0, 0)
    sets = {
        name: [[*_rounded(face.box), round(face.score, 4)] for face in faces]
        for name, faces in photo.proposal_sets.items()
    }
    extras = _given(
        complete=photo.complete,
        turn=photo.turn,
        turn_is_guess=photo.turn and photo.turn_is_guess,
        hidden=photo.hidden,
        proposal_sets=sets,
        decisions=photo.decisions,
    )
    return {"file_name": photo.file_name, "width": width, "height": height} | extras


def _annotation(face: FaceLabel, point_names: tuple[str, ...]) -> dict[str, Any]:
    points, box = keypoints.of_face(face, point_names), _rounded(face.box)
    three = face.points if point_names != POINT_NAMES else None
    attributes = {"status": face.status, "person": face.name, "cluster": face.cluster}
    own = {fields.field_name(name): value for name, value in face.attributes.items()}
    return {
        "category_id": 1,
        "bbox": box,
        "area": round(box[2] * box[3], 2),
        "iscrowd": 0,
        "segmentation": [],  # Datumaro warns of every box without it
        "score": round(face.score, 4),
        "keypoints": _flat(points),
        "num_keypoints": sum(bool(visibility) for _, _, visibility in points),
        "attributes": attributes | _given(person_is_guess=face.name_is_guess) | own,
    } | _given(
        found_by=face.source,
        group_is_decided=face.group_is_decided,
        left_out=face.left_out,
        points_are_guess=face.points_are_guess,
        alignment_points=three and _rounded(value for point in three for value in point),
        landmarks_are_guess=face.landmarks_are_guess,
        other_landmarks=[{"names": each.names, "keypoints": _flat(each.points)} for each in face.other_landmarks],
        not_people=face.not_people,
        decisions=face.decisions,
    )


def _flat(points: Iterable[Landmark]) -> list[float]:
    return [value for x, y, visibility in points for value in (round(x, 2), round(y, 2), visibility)]


def _rounded(values: Iterable[float]) -> list[float]:
    return [round(value, 2) for value in values]


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


@dataclass(frozen=True)
class _Category:
    name: str
    point_names: tuple[str, ...] = ()


def read(data: bytes, context: ReadContext | None = None) -> list[PhotoLabels]:
    """The entries of a results list may have an `id` and no file name."""
    context = context or ReadContext()
    with reading("Not valid JSON"):
        # A hook written in Python lets the server's other threads run during a long parse.
        document = json.loads(data, object_hook=lambda record: record)
    if isinstance(document, list) and document and isinstance(document[0], dict) and "image_id" in document[0]:
        return _read_results(document, context)
    if document == []:
        raise NotLabels("This list of results is empty.")
    if not isinstance(document, dict) or not isinstance(document.get("images"), list):
        raise NotLabels('This JSON is not COCO: it has no list of "images", and is no list of results.')
    photos: dict[str, PhotoLabels] = {}
    for position, image in enumerate(document["images"], 1):
        with reading(f"Image {position}"):
            if _key(image["id"]) in photos:
                raise ValueError(f"the id {image['id']} is used twice")
            photos[_key(image["id"])] = _photo(image, context)
    with reading("The categories and annotations"):
        categories = {_key(each["id"]): _category(each) for each in document.get("categories") or []}
        if context.index_only:
            context.class_names |= {key: category.name for key, category in categories.items()}
            return list(photos.values())
        annotations = [*document.pop("annotations"), *document.pop("other_boxes", ())]
        used = {_key(annotation.get("category_id", "")) for annotation in annotations}
        if len(categories) == len(used) == 1:  # some tools count the class from 0 in one place and from 1 in another
            categories = dict(zip(used, categories.values(), strict=True))
        if document.get("info") == {"description": _TITLE}:
            for name, choices in document.pop("attributes", {}).items():
                context.attributes[name] = choices and [one for one in choices if fields.is_value(one)]
        for key in document.keys() - _DOCUMENT_KEYS:
            context.leave_out_field(key, document[key], "the file")
        context.thresholds |= {name: number(value) for name, value in document.get("proposal_sets", {}).items()}
    alone = len(used | categories.keys()) < 2
    for position, annotation in _emptying(annotations):
        with reading(f"Annotation {position}"):
            if (photo := photos.get(_key(annotation["image_id"]))) is None:
                raise ValueError(f"no image has the id {annotation['image_id']}")
            if face := _face(annotation, _category_of(annotation, categories), alone, context):
                photo.faces.append(face)
    return fields.settle_scores(list(photos.values()))


def _emptying(records: list[Any]) -> Iterator[tuple[int, Any]]:
    """Numbered from 1. Each is let go once it has been read, so the file is never in memory twice."""
    for index in range(len(records)):
        record, records[index] = records[index], None
        yield index + 1, record


def _key(value: object) -> str:
    """An id, whether it is written as 7, 7.0 or "7"."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _id(value: object) -> int | None:
    return int(key) if (key := _key(value)).isdecimal() and len(key) < 20 else None


def _category(record: dict[str, Any]) -> _Category:
    return _Category(str(record["name"]), tuple(str(name).strip() for name in record.get("keypoints") or ()))


def _category_of(annotation: dict[str, Any], categories: Mapping[str, _Category]) -> _Category:
    key = _key(annotation.get("category_id", ""))
    if key not in categories and len(annotation.get("keypoints") or ()) == 3 * _BODY_POINTS:
        return _Category("person")
    return categories.get(key) or _Category(key)


def _photo(image: dict[str, Any], context: ReadContext) -> PhotoLabels:
    for key in image.keys() - _IMAGE_KEYS - {"decisions"}:
        context.leave_out_field(key, image[key], "an image")
    sets = {
        name: [FaceLabel(as_box(row[:4]), score=number(row[4]), confirmed=False, predicted=True) for row in rows]
        for name, rows in image.get("proposal_sets", {}).items()
    }
    return PhotoLabels(
        image["file_name"].strip(),
        as_size(image.get("width"), image.get("height")),
        complete=fields.is_set(image.get("complete")),
        id=_id(image["id"]),
        turn=int(number(image.get("turn") or 0)) % 4,
        turn_is_guess=fields.is_set(image.get("turn_is_guess")),
        hidden=fields.is_set(image.get("hidden")),
        proposal_sets=sets,
    )


def _read_results(results: list[Any], context: ReadContext) -> list[PhotoLabels]:
    """Only the data set that they were made for names their classes. Without it, they must have just one."""
    photos: dict[str, PhotoLabels] = {}
    # A class that the user chose by its number needs no name.
    named = {key: _Category(name) for key, name in context.class_names.items() if key not in context.categories}
    with reading("The results"):
        alone = len({_key(result.get("category_id", "")) for result in results}) == 1
    for position, result in _emptying(results):
        with reading(f"Result {position}"):
            key, image_id = _key(result["image_id"]), _id(result["image_id"])
            # Ultralytics adds the file's name, and makes the id from it.
            name = result.get("file_name", "").strip() or (key if image_id is None else "")
            photo = photos.setdefault(name or key, PhotoLabels(name, id=image_id))
            if face := _face(result, _category_of(result, named), alone, context):
                photo.faces.append(replace(face, confirmed=False, predicted=True))
    return list(photos.values())


def name_results(results: list[PhotoLabels], dataset: list[PhotoLabels]) -> list[PhotoLabels]:
    """Give the entries of a results list the names and sizes that their ids have in a data set."""
    images: dict[int | None, set[tuple[str, Size | None]]] = defaultdict(set)
    for photo in dataset if any(not result.file_name for result in results) else ():
        if photo.file_name and photo.id is not None:
            images[photo.id].add((photo.file_name, photo.size))

    def named(result: PhotoLabels) -> PhotoLabels:
        if result.file_name or len(images[result.id]) != 1:
            return result
        [(file_name, size)] = images[result.id]
        return replace(result, file_name=file_name, size=size)

    return list(map(named, results))


def _face(annotation: dict[str, Any], category: _Category, alone: bool, context: ReadContext) -> FaceLabel | None:
    if (of_class := context.face_class(category.name, alone=alone)) is None:
        return None
    context.count_face()
    extras = {key: value for key, value in annotation.items() if key not in _ANNOTATION_KEYS}
    named = of_class | extras | _attributes(annotation.get("attributes") or {})
    if named.get("rotation") == 0:  # CVAT writes it on every box
        del named["rotation"]
    marks = keypoints.from_list(annotation.get("keypoints") or [], len(category.point_names))
    points = keypoints.read(marks, category.point_names)
    if three := annotation.get("alignment_points"):
        points["points"] = as_points(three)
    others = (
        keypoints.read(keypoints.from_triples(each["keypoints"]), tuple(map(str, each["names"]))).get("landmarks")
        for each in annotation.get("other_landmarks") or ()
    )
    points["other_landmarks"] = tuple(filter(None, others))
    context.leave_out_field("segmentation", annotation.get("segmentation"))
    not_people = tuple(name.strip() for name in annotation.get("not_people") or ())
    if "bbox" not in annotation and points.get("points"):  # as in COCO's results for keypoints
        points |= {"box": as_box(boxes_from_points(np.array([points["points"]]))[0].tolist()), "box_is_estimate": True}
    else:
        points["box"] = _box(annotation)
    return FaceLabel(not_people=not_people, **points, **fields.read(named, context))


def _attributes(given: Any) -> dict[str, Any]:
    """An object as CVAT writes it, or a list of names, or of objects with a name and a value."""
    if isinstance(given, dict):
        return given
    if isinstance(given, str):
        raise ValueError('"attributes" must be an object')
    return dict((each, True) if isinstance(each, str) else (str(each["name"]), each["value"]) for each in given)


def _box(annotation: dict[str, Any]) -> Box:
    if not annotation.get("bbox") and isinstance(polygons := annotation.get("segmentation"), list) and polygons:
        return box_around([value for polygon in polygons for value in polygon])
    return as_box(annotation["bbox"])
