"""Finding the photos that both programs have, and pairing their faces."""

import base64
import hashlib
import posixpath
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from facecore.arrays import Floats
from facecore.geometry import pair_faces
from facecore.work import Progress
from webapp.database import db
from webapp.formats.filenames import fold
from webapp.formats.labels import Box, Frame, Size
from webapp.library.catalog import people, photos
from webapp.library.catalog.faces import carried_box
from webapp.library.core.slices import Steps
from webapp.library.exchange import files
from webapp.library.exchange.files import Place
from webapp.library.exchange.rows import FaceRow, boxes_of, rows_by_photo
from webapp.library.immich.client import Asset, Client, RemoteFace, RemotePerson
from webapp.models import Checksum, Face, File, ImmichFace, ImmichPerson, Photo

AT_ONCE, PER_STEP = 4, 64  # requests
SHAPE_TOLERANCE = 0.05  # a RAW file's preview is cropped a little


class Shared(NamedTuple):
    """One of Immich's photos that the library has too."""

    asset: str
    place: Place
    size: Size  # of the library's upright photo
    frame: Size  # of the file, the way up that Immich shows it
    matrix: Floats  # (2, 3): from fractions of that to the photo's pixels
    faces: list[RemoteFace]

    def box_here(self, face: RemoteFace) -> Box:
        x, y, width, height = carried_box(face.box, self.matrix / (*face.frame, 1)).tolist()
        return x, y, width, height

    def box_there(self, box: Box) -> list[int]:
        """In whole pixels of `frame`."""
        back = np.linalg.inv(np.vstack([self.matrix / (*self.frame, 1), (0, 0, 1)]))[:2]
        x, y, width, height = carried_box(box, back)
        left, top, right, bottom = (
            np.clip((x, y, x + width, y + height), 0, self.frame * 2).round().astype(int).tolist()
        )
        return [left, top, right - left, bottom - top]

    def pairs(self) -> list[tuple[RemoteFace | None, FaceRow | None]]:
        """Every face of either program, with its partner in the other."""
        ours = dict(enumerate(face for face in rows_by_photo([self.place.photo_id])[self.place.photo_id] if face.live))
        theirs = np.array([self.box_here(face) for face in self.faces]).reshape(-1, 4)
        partners = dict(pair_faces(theirs, boxes_of(list(ours.values()))))
        paired = [(face, ours.pop(partners.get(place, -1), None)) for place, face in enumerate(self.faces)]
        return [*paired, *((None, face) for face in ours.values())]


@dataclass
class Survey:
    shared: list[Shared] = field(default_factory=list)
    problems: list[tuple[str, str]] = field(default_factory=list)  # a photo, and why it was left out
    lacking: int = 0  # Immich's photos with names that the library does not have


class Links:
    """Who is who in the two programs, and each face's name in Immich when they were last compared."""

    def __init__(self) -> None:
        self.people = {link.remote: link for link in ImmichPerson.select()}
        self.faces: dict[str, str] = dict(db.execute(ImmichFace.select(ImmichFace.remote, ImmichFace.named_as)))

    def here(self, remote: str | None) -> int | None:
        """Who one of Immich's people is here, after any merges."""
        return people.successor(link.person_id) if (link := self.people.get(remote or "")) else None

    def agree(self, theirs: RemotePerson, person_id: int | None) -> bool:
        if theirs.id in self.people:
            return self.here(theirs.id) == person_id
        return bool(theirs.name) and person_id in [one.id for one in people.bearers(theirs.name)]


def survey(client: Client) -> Steps[Survey]:
    found = Survey()
    wanted = yield from _places(client, found)
    for start in range(0, len(wanted), PER_STEP):
        yield Progress("Reading Immich's faces", start, len(wanted))
        some = dict(wanted[start : start + PER_STEP])
        poses = files.poses(some.values())
        with ThreadPoolExecutor(AT_ONCE) as pool:
            answers = list(pool.map(client.faces, some))
        for (asset, place), faces in zip(some.items(), answers, strict=True):
            if faces is None or not (pose := poses.get(place)):
                continue
            matrix = files.into_photo(pose, Frame.FRACTIONS)[1]
            width, height = np.hypot(*matrix[:, :2]).round().astype(int).tolist()
            if all(abs(w * height - h * width) < SHAPE_TOLERANCE * h * width for w, h in (one.frame for one in faces)):
                found.shared.append(Shared(asset, place, pose.size, (width, height), matrix, faces))
            else:
                found.problems.append((place.relative, "has another shape in Immich, so its boxes would not fit"))
    return found


def _places(client: Client, found: Survey) -> Steps[list[tuple[str, Place]]]:
    """Immich's assets that have a name in either program, or had one there, each with its file here."""
    named = set(Face.select(Face.photo).where(Face.person.is_null(False)).scalars())
    seen, by_length, wanted = set(ImmichFace.select(ImmichFace.asset).scalars()), _files_by_length(), {}
    for count, asset in enumerate(client.assets()):
        yield Progress("Finding Immich's photos here", count, 0)
        candidates = by_length.get(asset.length or 0, [])
        if asset.has_names or asset.id in seen or any(place.photo_id in named for place in candidates):
            place = _by_path(asset, candidates) if asset.is_external else _by_checksum(asset, candidates)
            found.lacking += asset.has_names and not place
            if place and asset.is_edited:
                found.problems.append((place.relative, "was edited in Immich, which moves its boxes"))
            elif place:
                wanted[asset.id] = place
    return list(wanted.items())


def _files_by_length() -> dict[int, list[Place]]:
    stills = File.select(File.id, File.length).join(Photo).where(Photo.duration.is_null(), File.page == 0)
    lengths, found = dict(db.execute(stills.where(Photo.shown == 1))), defaultdict(list)
    for place in files.places():
        if place.file_id in lengths:
            found[lengths[place.file_id]].append(place)
    return found


def _by_checksum(asset: Asset, candidates: list[Place]) -> Place | None:
    return next((place for place in candidates if _checksum(place.file_id) == asset.checksum), None)


def _checksum(file_id: int) -> str | None:
    """A file's SHA-1, as Immich writes it. Each is read once, and is then known while its drive is away."""
    known = Checksum.first_where("digest = (SELECT digest FROM file WHERE id = ?)", file_id)
    if not known and (file := File.get_or_none(File.id == file_id)) and photos.is_as_read(file):
        with suppress(OSError), file.path.open("rb") as content:
            sha1 = base64.b64encode(hashlib.file_digest(content, "sha1").digest()).decode()
            Checksum.insert(digest=file.digest, sha1=sha1).on_conflict_ignore().execute()
            return sha1
    return known.sha1 if known else None


def _by_path(asset: Asset, candidates: list[Place]) -> Place | None:
    """Immich does not hash an external library's files. Of those with the name and length, take the nearest path."""
    theirs = fold(posixpath.normpath(asset.path)).split("/")[::-1]
    alike = {place: map(str.__eq__, theirs, fold(place.path).split("/")[::-1]) for place in candidates}
    depth = {place: sum(takewhile(bool, parts)) for place, parts in alike.items()}
    deepest = max([1, *depth.values()])
    best = [place for place in candidates if depth[place] == deepest]
    return best[0] if len({place.photo_id for place in best}) == 1 else None
