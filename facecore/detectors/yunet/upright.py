"""Which way up a photo goes, going by its faces."""

import numpy as np
from PIL import Image

from facecore.arrays import Bools, Floats
from facecore.detections import Detections
from facecore.detectors.yunet.levelling import SURE, straightened
from facecore.detectors.yunet.views import Views, concatenated, distinct, faces_of, five_of, tilts_of
from facecore.picture import Picture

LIKELY = 0.65  # a face's vote is what it scores above this
UPRIGHT_VOTES = 4  # times as much: people lie down more often than photos do
LEEWAY = np.radians(25)  # from lying flat; a head that leans by 55 degrees asks for no turn
LEAST_SIZE = 1 / 14  # of the short side, all faces together: one small face may be a poster, or someone lying down
SCAN_PIXELS = 400_000
_TRANSPOSES = {1: Image.Transpose.ROTATE_270, 2: Image.Transpose.ROTATE_180, 3: Image.Transpose.ROTATE_90}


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
    seen = distinct(concatenated(*(_scan(views, picture, copy, turn) for copy in copies for turn in _TRANSPOSES)))
    if len(seen := seen[seen.scores >= LIKELY]):
        faces = distinct(concatenated(faces, straightened(views, picture, seen, tilts_of(seen), scale)))
    turn = int(votes(faces).argmax())
    sizes = faces.boxes[_asking(faces)[:, turn], 2:].max(axis=1)
    return turn if sizes.sum() >= LEAST_SIZE * min(picture.size) else 0


def _scan(views: Views, picture: Picture, copy: Image.Image, turn: int) -> Detections:
    """What is seen in a copy that is turned clockwise, in pixels of the picture as it is."""
    turned = copy.transpose(_TRANSPOSES[turn])
    seen = views.scan_part(turned, (0, 0, *turned.size))
    corners = np.stack([seen.boxes[:, :2], seen.boxes[:, :2] + seen.boxes[:, 2:]], axis=1)
    points = np.concatenate([corners, five_of(seen)], axis=1) / np.array(turned.size)
    for _ in range(turn):
        points = np.stack([points[..., 1], 1 - points[..., 0]], axis=-1)
    points *= np.array(picture.size)
    return faces_of(np.hstack([points[:, :2].min(axis=1), np.ptp(points[:, :2], axis=1)]), seen.scores, points[:, 2:])
