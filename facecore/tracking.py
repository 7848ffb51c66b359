"""Following faces through the sampled frames of a video, and joining the tracks of one person into an appearance.

Samples lie about a second apart, which is too far for motion alone to say who is who. So embeddings decide, and a
face that stays in place within one shot needs to be less alike than one that does not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from facecore.arrays import Bools, Floats, unit
from facecore.detections import Detections
from facecore.detectors import Detector
from facecore.embedders import Descriptions, Embedder
from facecore.geometry import greedy_pairs, pair_up
from facecore.picture import Picture

Span = tuple[float, float]  # the first and the last time at which a face was seen, in seconds

SAMPLE_SECONDS = 1.0  # whoever is in view for two seconds is seen twice, in two samples or a sample and its check
LONGEST_GAP = 1.3  # between samples: a video's reader prefers keyframes, which may come a little late
CHECK_SECONDS = 0.25  # a new face is looked for again this soon, before it can leave
CHECK_SIDE, CHECK_FACE = 192, 64  # pixels: the square in which it is looked for, and its height there
LOST_SECONDS = 2 * LONGEST_GAP  # a face may be missed in one sample without ending its track
SAME_PERSON = 0.6  # the cosine between embeddings that suffices by itself
# The cosine that suffices for a face that stayed in place, by its quality: a covered or blurred face resembles nobody.
IN_PLACE_QUALITIES, IN_PLACE_COSINES = (0.2, 0.6), (0.2, 0.5)
IN_PLACE = 1.5  # face heights that a face may move between samples
NEW_SHOT = 0.5  # the correlation of two tiny frames below which the video was cut between them
FEW_FACES = 3  # up to this many in a frame, detections under the detector's threshold are followed too
CLEAR = 0.3  # the quality from which a face can be recognised
MOST_CLEAR, MOST_UNCLEAR, MOST_DOUBTFUL = 500, 40, 10  # appearances kept of one video


@dataclass(frozen=True)
class View:
    """A face in one frame."""

    time: float
    box: Floats  # (4,)
    points: Floats  # (3, 2)
    score: float
    quality: float
    crop: bytes = b""

    @property
    def merit(self) -> float:
        """Highest for the view that shows the face best: sure, clear and turned to the camera."""
        left, right, nose = self.points
        across = right - left
        sideways = abs((nose - (left + right) / 2) @ across) / max(across @ across, 1e-6)
        return float(self.score * (0.1 + self.quality) / (1 + sideways))


@dataclass(frozen=True)
class Track:
    """One face over time."""

    best: View
    total: Floats  # the sum of its embeddings, each weighted by its view's merit
    spans: tuple[Span, ...]
    sightings: int
    sure_sightings: int  # those at or above the detector's threshold
    anchor: int | None = None  # the known face that it passes through

    @property
    def embedding(self) -> Floats:
        return unit(self.total)

    @property
    def doubtful(self) -> bool:
        return self.sightings < 2 or self.sure_sightings < min(2, self.sightings / 2)

    def plus(self, other: "Track") -> "Track":
        return Track(
            max(self.best, other.best, key=lambda view: view.merit),
            self.total + other.total,
            united(self.spans + other.spans),
            self.sightings + other.sightings,
            self.sure_sightings + other.sure_sightings,
            other.anchor if self.anchor is None else self.anchor,
        )


@dataclass(frozen=True)
class Anchor:
    """A face that is known already, so that the track through it must not become a second one."""

    id: int
    time: float
    box: tuple[float, float, float, float]


def united(spans: Sequence[Span]) -> tuple[Span, ...]:
    """In order, with those joined that follow each other closely."""
    result: list[Span] = []
    for since, until in sorted(spans):
        if result and since - result[-1][1] <= LONGEST_GAP:
            result[-1] = result[-1][0], max(until, result[-1][1])
        else:
            result.append((since, until))
    return tuple(result)


def overlap(first: Sequence[Sequence[float]], second: Sequence[Sequence[float]]) -> bool:
    """Whether two faces, each given by its spans, are ever in view together, and so are two people."""
    a, b = np.reshape(first, (-1, 1, 2)), np.reshape(second, (1, -1, 2))
    return bool(((a[..., 0] <= b[..., 1]) & (b[..., 0] <= a[..., 1])).any())


@dataclass
class _Followed:
    track: Track
    last: View
    last_embedding: Floats
    shot: int


class Tracker:
    """Give it frames in order of time. It keeps none: `crop(picture, box)` draws what is kept of a best view."""

    def __init__(
        self,
        detector: Detector,
        embedder: Embedder,
        crop: Callable[[Picture, Floats], bytes] = lambda picture, box: b"",
        anchors: Sequence[Anchor] = (),
    ) -> None:
        self._detector, self._embedder, self._crop, self._anchors = detector, embedder, crop, anchors
        self._followed: list[_Followed] = []
        self._ended: list[Track] = []
        self._shot = 0
        self._scene: Floats = np.zeros(16 * 16)
        self._searched_at = 0.0
        self._newcomers: list[_Followed] = []

    def see(self, time: float, picture: Picture) -> float:
        """Follow the faces into this frame. Returns the seconds after which the next frame is wanted."""
        newcomers, self._newcomers = self._newcomers, []
        if newcomers and time - self._searched_at <= 2 * CHECK_SECONDS:
            for newcomer in newcomers:
                self._follow(time, picture, self._around(picture, newcomer.last.box), [newcomer])
            return self._searched_at + SAMPLE_SECONDS - time
        self._note_shot(picture)
        self._ended += [one.track for one in self._followed if time - one.last.time > LOST_SECONDS]
        self._followed = [one for one in self._followed if time - one.last.time <= LOST_SECONDS]
        faces = self._detector.detect(picture)
        faces = faces[: max(int((faces.scores >= self._detector.threshold).sum()), FEW_FACES)]
        started = self._follow(time, picture, faces, self._followed)
        self._followed += started
        self._newcomers, self._searched_at = [one for one in started if one.track.sure_sightings], time
        return CHECK_SECONDS if self._newcomers else SAMPLE_SECONDS

    def appearances(self) -> list[Track]:
        return appearances(self._ended + [one.track for one in self._followed])

    def _note_shot(self, picture: Picture) -> None:
        grey = np.asarray(picture.roughly(picture.overview_scale / 4).convert("L").resize((16, 16)), float).ravel()
        scene = unit(grey - grey.mean())
        self._shot += bool(scene @ self._scene < NEW_SHOT)
        self._scene = scene

    def _around(self, picture: Picture, box: Floats) -> Detections:
        """The face nearest to where this box was. Searching only there costs a fraction of searching the frame."""
        step = box[3] / CHECK_FACE
        centre = box[:2] + box[2:] / 2
        corner = centre - step * CHECK_SIDE / 2
        cut = picture.cut(np.column_stack([np.eye(2) * step, corner]), (CHECK_SIDE, CHECK_SIDE))
        seen = self._detector.detect(Picture.of(cut))
        seen = seen[np.argsort(np.hypot(*(seen.boxes[:, :2] + seen.boxes[:, 2:] / 2 - CHECK_SIDE / 2).T))[:1]]
        five_points = None if seen.five_points is None else seen.five_points * step + corner
        return Detections(seen.boxes * step + [*corner, 0, 0], seen.scores, seen.points * step + corner, five_points)

    def _follow(self, time: float, picture: Picture, faces: Detections, among: list[_Followed]) -> list[_Followed]:
        """Add each face to the track that it continues. Returns new tracks for the faces that continue none."""
        if not len(faces):
            return []
        described = self._embedder.describe(picture, faces)
        continued, anchors, started = self._match(among, faces, described), self._anchored(time, faces), []
        for index, embedding in enumerate(described.vectors):
            score, before = float(faces.scores[index]), continued.get(index)
            view = View(time, faces.boxes[index], faces.points[index], score, float(described.quality[index]))
            if before is None or view.merit > before.track.best.merit:
                view = replace(view, crop=self._crop(picture, view.box))
            span = (before.last.time if before and before.last.time >= self._searched_at else time, time)
            sure = score >= self._detector.threshold
            track = Track(view, embedding * view.merit, (span,), 1, int(sure), anchors.get(index))
            if before:
                before.track, before.last, before.last_embedding = before.track.plus(track), view, embedding
                before.shot = self._shot
            else:
                started.append(_Followed(track, view, embedding, self._shot))
        return started

    def _match(self, among: list[_Followed], faces: Detections, described: Descriptions) -> dict[int, _Followed]:
        """The track that each face continues, taking the pairs that are most alike first."""
        if not among:
            return {}
        recent = np.array([(one.last_embedding, one.track.embedding) for one in among])
        alike = (recent @ described.vectors.T).max(axis=1)
        in_place = _in_place(np.array([one.last.box for one in among]), faces.boxes)
        in_place &= np.array([one.shot == self._shot for one in among])[:, None]
        quality = np.minimum.outer([one.track.best.quality for one in among], described.quality)
        margins = alike - np.where(in_place, np.interp(quality, IN_PLACE_QUALITIES, IN_PLACE_COSINES), SAME_PERSON)
        return {face: among[track] for track, face in greedy_pairs(margins)}

    def _anchored(self, time: float, faces: Detections) -> dict[int, int]:
        near = [anchor for anchor in self._anchors if abs(anchor.time - time) <= LONGEST_GAP / 2]
        pairs = pair_up(faces.boxes, np.reshape([anchor.box for anchor in near], (-1, 4)))
        return {face: near[anchor].id for face, anchor in pairs}


def _in_place(before: Floats, now: Floats) -> Bools:
    """For boxes (n, 4) and (m, 4), which pairs (n, m) are of about one size and close together."""
    a, b = before[:, None], now[None]
    moved = np.linalg.norm(a[..., :2] + a[..., 2:] / 2 - b[..., :2] - b[..., 2:] / 2, axis=-1)
    smaller, larger = np.minimum(a[..., 3], b[..., 3]), np.maximum(a[..., 3], b[..., 3])
    return np.asarray((moved <= IN_PLACE * smaller) & (larger <= 2 * smaller))


def appearances(tracks: Sequence[Track]) -> list[Track]:
    """One video's tracks, joined where they show one person, and without the least of the unrecognisable ones.

    Joining the results for two parts of a video gives the result for both, so a long one can be done in parts.
    """
    joined = sorted(_joined(list(tracks)), key=lambda track: -track.best.merit * min(track.sightings, 10))
    known = [track for track in joined if track.anchor is not None]
    doubtful = [track for track in joined if track.anchor is None and track.doubtful]
    sure = [track for track in joined if track.anchor is None and not track.doubtful]
    clear = [track for track in sure if track.best.quality >= CLEAR]
    unclear = [track for track in sure if track.best.quality < CLEAR]
    kept = known + clear[:MOST_CLEAR] + unclear[:MOST_UNCLEAR] + doubtful[:MOST_DOUBTFUL]
    return sorted(kept, key=lambda track: (track.spans[0], track.best.box[0]))


def _joined(tracks: list[Track]) -> list[Track]:
    """Agglomerative clustering, in which tracks that are in view together never join."""
    if not tracks:
        return []
    embeddings = np.array([track.embedding for track in tracks])
    alike = embeddings @ embeddings.T
    np.fill_diagonal(alike, -np.inf)
    left = dict(enumerate(tracks))
    while alike.max() >= SAME_PERSON:
        first, second = map(int, np.unravel_index(alike.argmax(), alike.shape))
        a, b = left[first], left[second]
        if overlap(a.spans, b.spans) or len({a.anchor, b.anchor} - {None}) > 1:
            alike[first, second] = alike[second, first] = -np.inf
            continue
        left[first] = a.plus(left.pop(second))
        embeddings[first] = left[first].embedding
        possible = np.isfinite(alike[first]) & np.isfinite(alike[second])
        alike[first] = alike[:, first] = np.where(possible, embeddings @ embeddings[first], -np.inf)
        alike[second] = alike[:, second] = -np.inf
    return list(left.values())
