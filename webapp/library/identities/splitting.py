"""What the Split page shows: a map of one group's faces."""

from dataclasses import dataclass

import numpy as np

from facecore.grouping.maps import MapLayout, laid_out, spectral_map
from facecore.grouping.prototypes import telling_sample, typicality
from webapp.library.identities.index import vector_index

FACES_ON_A_MAP = 96


@dataclass(frozen=True)
class GroupMap:
    face_ids: list[int]
    layout: MapLayout  # its cells hold indices into `face_ids`


def map_of(person_id: int) -> GroupMap | None:
    """None for fewer than two faces. A large group is shown by its least typical faces and a sample of the others."""
    with vector_index() as index:
        rows = index.members.get(person_id)
        if rows is None or len(rows) < 2:
            return None
        if len(rows) > FACES_ON_A_MAP:
            rows = rows[telling_sample(typicality(index.summaries(rows), index.scorer), FACES_ON_A_MAP // 2)]
        rows = rows[np.argsort(index.face_ids[rows])]
        return GroupMap(index.face_ids[rows].tolist(), laid_out(spectral_map(index.embeddings[rows])))
