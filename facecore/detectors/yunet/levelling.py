"""Finding how a face really lies.

The network draws its landmarks nearly upright whatever the face does: it reports about half of a slight tilt and
nothing of a steep one, and an embedding from such landmarks resembles nobody. But it scores a level face highest.
"""

import numpy as np

from facecore.arrays import Floats
from facecore.detections import Detections
from facecore.detectors.yunet.views import Views, blended, concatenated, tilts_of
from facecore.picture import Picture

SURE = 0.87  # a face that is tilted by 45 degrees or more seldom scores this much, and a clear, level one seldom less
CERTAIN = 0.91  # a face that is upside down may score up to this
TOLERANCE = 0.04  # a slightly tilted face is left as it was if levelling costs more of its score
SLIGHT_TILT = np.radians(4)  # as reported
SMALLEST = 24  # pixels at hand; a smaller face scores low however it lies
EIGHTHS = np.arange(8) * np.pi / 4
STEEP_TILTS = np.arange(1, 6) * np.pi / 3


def best_turn(views: Views, picture: Picture, box: Floats, tilts: Floats = EIGHTHS, scale: float = 1) -> Detections:
    """The look at a box (4,) that scores best among these tilts. Upright is favoured a little, as most faces are."""
    looks = views.look(picture, np.tile(box, (len(tilts), 1)), tilts, scale).faces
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
    return concatenated(faces, level)[order]
