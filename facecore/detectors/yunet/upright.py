"""How a face really lies, and which way up a photo goes by its faces.

The network draws its landmarks nearly upright whatever the face does: it reports about half of a slight tilt and
nothing of a steep one, and an embedding from such landmarks resembles nobody. But it scores a level face highest.
"""

import numpy as np
from PIL import Image

from facecore.arrays import Bools, Floats
from facecore.detections import Detections
from facecore.detectors.yunet.views import Views, blended, distinct, faces_of, five_of, tilts_of
from facecore.picture import Picture

SURE = 0.87  # a face that is tilted by 45 degrees or more seldom scores this much, and a clear, level one seldom less
CERTAIN = 0.91  # a face that is upside down may score up to this
TOLERANCE = 0.04  # a slightly tilted face is left as it was if levelling costs more of its score
SLIGHT_TILT = np.radians(4)  # as reported
SMALLEST = 24  # pixels at hand; a smaller face scores low however it lies
EIGHTHS = np.arange(8) * np.pi / 4
STEEP_TILTS = np.arange(1, 6) * np.pi / 3
GLANCE = 96  # the side of a look that only chooses among tilts
LIKELY = 0.65  # a face's vote is what it scores above this
UPRIGHT_VOTES = 4  # times as much: people lie down more often than photos do
LEEWAY = np.radians(25)  # from lying flat; a head that leans by 55 degrees asks for no turn
LEAST_SIZE = 1 / 14  # of the short side, all faces together: one small face may be a poster, or someone lying down
SCAN_PIXELS = 400_000


def best_turn(views: Views, picture: Picture, box: Floats, tilts: Floats = EIGHTHS, scale: float = 1) -> Detections:
    """The look at a box (4,) that scores best among these tilts. Upright is favoured a little, as most faces are."""
    looks = views.look(picture, np.tile(box, (len(tilts), 1)), tilts, scale, GLANCE).faces
    return looks[np.argsort(-looks.scores - 0.005 * np.cos(tilts))[:1]]


def straightened(views: Views, picture: Picture, faces: Detections, tilts: Floats, scale: float = 1) -> Detections:
    """The faces as seen at these tilts, and again with the tilt that is left taken out."""
    first = views.look(picture, faces.boxes, tilts, scale).faces
    tilts = np.where(first.scores > 0, tilts_of(first), tilts)
    return blended(first, views.look(picture, first.boxes, tilts, scale).faces)


def levelled(views: Views, picture: Picture, faces: Detections, scale: float) -> Detections:
    """The faces in their order. Those that lie tilted, on their side or upside down are seen anew, level."""
    large = faces.boxes[:, 3] * scale >= SMALLEST
    tilts = 2 * tilts_of(faces)
    wanted, steep = large & (abs(tilts) > 2 * SLIGHT_TILT), np.zeros(len(faces), bool)
    # Beside a face that is certainly upright, the photo is not upside down, and so hardly is a face that scores well.
    for index in np.flatnonzero(large & (faces.scores < (SURE if (faces.scores >= CERTAIN).any() else CERTAIN))):
        turns = STEEP_TILTS if faces.scores[index] < SURE else EIGHTHS[::4]
        best = best_turn(views, picture, faces.boxes[index], turns, scale)
        if abs(tilt := tilts_of(best)[0]) > np.pi / 8 and best.scores[0] > faces.scores[index]:
            steep[index], tilts[index] = True, tilt
    if not len(chosen := np.flatnonzero(wanted | steep)):
        return faces
    level = straightened(views, picture, faces[chosen], tilts[chosen], scale)
    # Among eight views of a thing that is no face one scores high by chance, so a steep face must be beyond doubt.
    better = level.scores >= np.where(steep[chosen], SURE, faces.scores[chosen] - TOLERANCE)
    level.scores[:] = np.where(steep[chosen], level.scores, faces.scores[chosen])
    order = np.arange(len(faces))
    order[chosen[better]] = len(faces) + np.flatnonzero(better)
    return Detections.joined(faces, level)[order]


def votes(faces: Detections) -> Floats:
    """For no turn and for one, two and three clockwise quarter turns: how strongly levelled faces ask for it."""
    return np.asarray(np.maximum(faces.scores - LIKELY, 0) @ _asking(faces) * np.array([UPRIGHT_VOTES, 1, 1, 1]))


def _asking(faces: Detections) -> Bools:
    """(n, 4): the turn that each face asks for, if any."""
    off = abs((tilts_of(faces)[:, None] - np.arange(4) * np.pi / 2 + np.pi) % (2 * np.pi) - np.pi)
    asks = (off <= LEEWAY) & (faces.scores[:, None] >= SURE)
    asks[:, 0] = off[:, 0] < np.pi / 2 - LEEWAY
    return np.asarray(asks)


def is_plainly_upright(faces: Detections) -> bool:
    """Whether these faces leave no reason to search the other three ways up."""
    tally = votes(faces)
    return bool(tally[0] >= UPRIGHT_VOTES * (SURE - LIKELY) and tally[0] > 2 * tally[1:].max())


def quarter_turns(views: Views, picture: Picture, faces: Detections) -> int:
    """The clockwise quarter turns that make a picture upright. `faces` are those found in it as it is."""
    if is_plainly_upright(faces):
        return 0
    # Most faces that lie on their side are not seen at all until the picture is turned.
    scale = picture.overview_scale
    overview = picture.roughly(scale / 2 if np.prod(picture.size) * scale**2 > SCAN_PIXELS else scale)
    copies = (overview, overview.reduce(4))
    seen = distinct(Detections.joined(*(_scan(views, picture, copy, turn) for copy in copies for turn in (1, 2, 3))))
    if len(seen := seen[seen.scores >= LIKELY]):
        faces = distinct(Detections.joined(faces, straightened(views, picture, seen, tilts_of(seen), scale)))
    turn = int(votes(faces).argmax())
    sizes = faces.boxes[_asking(faces)[:, turn], 2:].max(axis=1)
    return turn if sizes.sum() >= LEAST_SIZE * min(picture.size) else 0


def _scan(views: Views, picture: Picture, copy: Image.Image, turn: int) -> Detections:
    """What is seen in a copy that is turned clockwise, in pixels of the picture as it is."""
    turned = copy.rotate(-90 * turn, expand=True)
    seen = views.seen_in(turned)
    corners = np.stack([seen.boxes[:, :2], seen.boxes[:, :2] + seen.boxes[:, 2:]], axis=1)
    points = np.concatenate([corners, five_of(seen)], axis=1) / np.array(turned.size)
    for _ in range(turn):
        points = np.stack([points[..., 1], 1 - points[..., 0]], axis=-1)
    points *= np.array(picture.size)
    return faces_of(np.hstack([points[:, :2].min(axis=1), np.ptp(points[:, :2], axis=1)]), seen.scores, points[:, 2:])
