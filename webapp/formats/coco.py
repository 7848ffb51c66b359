"""COCO JSON with three keypoints a face."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from webapp.formats.labels import (
    POINT_NAMES,
    BadLabels,
    FaceLabel,
    PhotoLabels,
    Points,
    as_box,
    as_points,
    as_size,
    number,
    reading,
)

_CATEGORY = {"id": 1, "name": "face", "supercategory": "person", "keypoints": POINT_NAMES, "skeleton": []}
# Which keypoints are ours, by how many there are; 68 is the iBUG scheme.
_OUR_POINTS = {3: (0, 1, 2), 68: (36, 45, 30)}


def write(photos: Iterable[PhotoLabels]) -> Iterator[str]:
    yield '{"info": {"description": "Faces from Face Album"}, "licenses": [],\n'
    yield f'"categories": [{json.dumps(_CATEGORY)}],\n"images": ['
    annotations: list[str] = []
    for image_id, photo in enumerate(photos, 1):
        width, height = photo.size or (0, 0)
        image = {"id": image_id, "file_name": photo.file_name, "width": width, "height": height}
        yield _entry(image)
        for face in photo.faces:
            annotations.append(_entry({"id": len(annotations) + 1, "image_id": image_id} | _annotation(face)))
    yield '\n],\n"annotations": ['
    yield from annotations
    yield "\n]}\n"


def read(data: bytes) -> list[PhotoLabels]:
    with reading("Not valid JSON"):
        document = json.loads(data)
    if not isinstance(document, dict) or not isinstance(document.get("images"), list):
        raise BadLabels('This JSON is not COCO: it has no list of "images".')
    photos: dict[str, PhotoLabels] = {}
    for position, image in enumerate(document["images"], 1):
        with reading(f"Image {position}"):
            if str(image["id"]) in photos:
                raise ValueError(f"the id {image['id']} is used twice")
            size = as_size(image.get("width"), image.get("height"))
            photos[str(image["id"])] = PhotoLabels(image["file_name"].strip(), size)
    with reading("The categories and annotations"):
        others = _other_categories(document.get("categories") or [])
        annotations = list(document["annotations"])
    for position, annotation in enumerate(annotations, 1):
        with reading(f"Annotation {position}"):
            if str(annotation["image_id"]) not in photos:
                raise ValueError(f"no image has the id {annotation['image_id']}")
            if str(annotation.get("category_id")) not in others and (face := _face(annotation)):
                photos[str(annotation["image_id"])].faces.append(face)
    return list(photos.values())


def _entry(record: dict[str, Any]) -> str:
    return (",\n" if record["id"] > 1 else "\n") + json.dumps(record)


def _annotation(face: FaceLabel) -> dict[str, Any]:
    keypoints = [value for x, y in face.points or () for value in (round(x, 2), round(y, 2), 2)]
    guess = {"person_is_guess": True} if face.name_is_guess else {}
    return {
        "category_id": 1,
        "bbox": [round(value, 2) for value in face.box],
        "area": round(face.box[2] * face.box[3], 2),
        "iscrowd": 0,
        "score": round(face.score, 4),
        "keypoints": keypoints or [0] * 9,
        "num_keypoints": len(keypoints) // 3,
        "attributes": {"status": face.status, "person": face.name, "cluster": face.cluster} | guess,
    }


def _other_categories(categories: list[dict[str, Any]]) -> set[str]:
    """The ids of the categories that are not faces. A lone category counts as faces, whatever it is called."""
    others = {str(category["id"]) for category in categories if "face" not in str(category["name"]).lower()}
    if len(categories) == 1:
        return set()
    if categories and len(others) == len(categories):
        raise BadLabels('The file has several categories, and none is called "face".')
    return others


def _face(annotation: dict[str, Any]) -> FaceLabel | None:
    attributes = annotation.get("attributes") or {}
    status, name, cluster = (attributes.get(key) for key in ("status", "person", "cluster"))
    if status in ("rejected", "doubtful"):
        return None
    if isinstance(name, dict | list):
        raise ValueError('"person" must be a name')
    return FaceLabel(
        as_box(annotation["bbox"]),
        name=None if name is None else str(name).strip() or None,
        points=_points(annotation.get("keypoints") or []),
        score=1.0 if annotation.get("score") is None else number(annotation["score"]),
        confirmed=status != "proposed",
        cluster=int(float(str(cluster))) if re.fullmatch(r"\d{1,15}(\.0)?", str(cluster)) else None,
        name_is_guess=attributes.get("person_is_guess") is True,
        ignore=bool(number(annotation.get("iscrowd") or 0)),
    )


def _points(keypoints: list[Any]) -> Points | None:
    ours = [keypoints[3 * index : 3 * index + 3] for index in _OUR_POINTS.get(len(keypoints) // 3, ())]
    if not ours or not all(number(visible) for _, _, visible in ours):
        return None
    return as_points([value for x, y, _ in ours for value in (x, y)])
