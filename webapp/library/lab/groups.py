"""The library's largest groups, grouped again by k-means and by spectral clustering."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from facecore import baselines
from facecore.alignment import levelled_crop
from facecore.arrays import Floats, Ints, Pixels, unit
from facecore.grouping.maps import MapLayout, laid_out, spectral_map
from facecore.metrics import GroupingScores, grouping_scores
from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.catalog import faces, photos, previews
from webapp.library.core.slices import Steps
from webapp.library.identities.index import vector_index
from webapp.library.lab import pictures
from webapp.library.lab.memory import Experiment
from webapp.models import Face, Person, Photo

FACES_PER_GROUP = 16
CROP_SIZE = (40, 60)


@dataclass(frozen=True)
class Sample:
    """Faces in the order of their groups."""

    people: list[Person]
    faces: list[Face]
    groups: Ints  # (n,): indices into `people`
    crops: Pixels  # (n, h, w, 3), levelled
    coordinates: Floats  # (n, d)

    def map(self) -> tuple[MapLayout, list[float]]:
        """The faces in their two leading spectral coordinates, and the smallest eigenvalues."""
        drawn = spectral_map(unit(self.coordinates))
        return laid_out(drawn, cut=False), drawn.eigenvalues.tolist()


@dataclass(frozen=True)
class Cluster:
    number: int
    members: list[tuple[Face, bool]]  # with whether the library has the face in another group than most of these


@dataclass(frozen=True)
class Attempt:
    sample: Sample
    labels: Ints

    @property
    def scores(self) -> GroupingScores:
        return grouping_scores(self.sample.groups, self.labels)

    def clusters(self) -> list[Cluster]:
        """In the order of the library's groups, so that two attempts can be read side by side."""
        groups, found = self.sample.groups, []
        for label in np.unique(self.labels):
            members = np.flatnonzero(self.labels == label)
            usual = np.bincount(groups[members]).argmax()
            found.append((usual, Cluster(label, [(self.sample.faces[i], groups[i] != usual) for i in members])))
        return [cluster for _, cluster in sorted(found, key=lambda pair: pair[0])]

    def matrix(self) -> Pixels:
        """The similarity of every two faces, sorted by cluster."""
        order = np.concatenate([np.flatnonzero(self.labels == cluster.number) for cluster in self.clusters()])
        similarity = baselines.gaussian_similarity(self.sample.coordinates[order])
        low, high = np.quantile(similarity[np.triu_indices(len(order), 1)], [0.02, 0.99])
        return pictures.heat((similarity - low) / max(high - low, 1e-9))

    def centre(self, number: int) -> Pixels:
        """A cluster's mean face."""
        return pictures.stretched(self.sample.crops[self.labels == number].mean(axis=0))


def sample(experiment: Experiment, count: int, pixels: bool) -> Steps[Sample | None]:
    """Faces of the `count` largest groups, placed by their embeddings or by their `pixels`; None without two groups."""
    shown = Person.select().where(Person.face_count > 1, Person.hidden == 0)
    largest = list(shown.order_by(Person.face_count.desc(), Person.id).limit(count))
    described = Face.select(Face, Photo).join(Photo).where(Face.described == 1, Photo.availability == "online")
    members = [face for person in largest for face in described.where(Face.group == person).limit(FACES_PER_GROUP)]
    experiment.steps = len(members)
    crops = {}
    for face in members:
        key = previews.photo_key(face.photo), face.box, str(face.points)
        crops[face.id] = yield from experiment.step(key, partial(_crop, face))
    face_ids, vectors = faces.vectors_of([face_id for face_id, crop in crops.items() if crop is not None])
    rows = {face_id: row for row, face_id in enumerate(face_ids)}
    members = [face for face in members if face.id in rows]
    people = [person for person in largest if any(face.group_id == person.id for face in members)]
    if len(people) < 2:
        return None
    groups = np.array([[person.id for person in people].index(face.group_id or 0) for face in members])
    levelled, vectors = np.array([crops[face.id] for face in members]), vectors[[rows[face.id] for face in members]]
    if pixels:
        vectors = baselines.pixel_coordinates(levelled)
    else:
        with vector_index() as index:
            vectors = index.embeddings[index.rows_of(face.id for face in members)]
    return Sample(people, members, groups, levelled, vectors)


def attempts(sample: Sample) -> dict[str, Attempt]:
    """The sample as the library and two algorithms group it. Both are told how many groups there are."""
    count, similarity = len(sample.people), baselines.gaussian_similarity(sample.coordinates)
    return {
        "library": Attempt(sample, sample.groups),
        "kmeans": Attempt(sample, baselines.kmeans_groups(sample.coordinates, count)),
        "spectral": Attempt(sample, baselines.spectral_groups(similarity, count)),
    }


def _crop(face: Face) -> Pixels | None:
    try:
        return levelled_crop(previews.picture_of(face.photo, face.moment), pictures.points_of(face), CROP_SIZE)
    except (photos.OfflineError, UnreadablePhoto):
        return None
