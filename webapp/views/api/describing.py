"""Rows as the API shows them. Each function takes many, so that a page costs a fixed number of queries.

A row's columns are passed on as they are, and only those that its schema names are sent.
"""

from collections import defaultdict
from collections.abc import Sequence

from webapp.database import listed
from webapp.library.catalog import captions, people, photos, visible
from webapp.library.datasets import proposals
from webapp.models import Face, Photo
from webapp.views.api.common import Json
from webapp.views.pictures import crop_url, photo_url, thumbnail_url
from webapp.words import readable

DATE_LENGTHS = {"year": 4, "month": 7, "day": 10}


def faces(rows: Sequence[Face]) -> list[Json]:
    whose = [face.person_id or face.group_id for face in rows]
    found = people.by_id(filter(None, whose))
    scores = proposals.of_faces(face.id for face in rows)
    return [
        {
            **face.__data__,
            "box": face.box,
            "points": face.points,
            "points_are_guess": not face.clicked,
            "person": found.get(person_id or 0),
            "person_is_guess": person_id is not None and face.person_id is None,
            "landmarks": _landmarks(face),
            "attributes": face.attributes or {},
            "proposals": scores.get(face.id, {}),
            "picture_url": crop_url(face),
        }
        for face, person_id in zip(rows, whose, strict=True)
    ]


def _landmarks(face: Face) -> list[Json]:
    placed = face.landmarks or {}
    stored = (face.landmark_guesses or {}) | placed
    return [{"scheme": name, "points": points, "is_guess": name not in placed} for name, points in stored.items()]


def face(face_id: int) -> Json:
    return faces([visible.face(face_id)])[0]


def photos_with_faces(rows: Sequence[Photo]) -> list[Json]:
    photo_ids = [photo.id for photo in rows]
    files, faces_of = photos.best_files(photo_ids), defaultdict(list)
    redaction = captions.for_reader()
    live = visible.faces().where(Face.photo.in_(listed(photo_ids)), Face.live + 0 == 1).order_by(Face.id)
    for described in faces(list(live)):
        faces_of[described["photo"]].append(described)
    return [
        {
            **photo.__data__,
            "file_name": readable(files[photo.id].relative_path) if photo.id in files else None,
            "date": photo.taken_at and photo.taken_at.isoformat()[: DATE_LENGTHS.get(photo.date_precision or "", 19)],
            "rough_date": photo.date_words,
            "caption": redaction.text(photo.caption),
            "online": photo.availability == "online",
            "faces": faces_of[photo.id],
            "picture_url": photo_url(photo, "full"),
            "thumbnail_url": thumbnail_url(photo),
        }
        for photo in rows
    ]


def photo(photo_id: int) -> Json:
    return photos_with_faces([visible.photo(photo_id)])[0]
