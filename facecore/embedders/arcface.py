"""Any ONNX embedder of the ArcFace kind (Deng and others, 2019), which describes an aligned face of 112 x 112."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from facecore.alignment import similarities
from facecore.arrays import Floats, Pixels, unit
from facecore.detections import Detections
from facecore.embedders import Descriptions
from facecore.networks import open_session
from facecore.picture import Picture
from facecore.schemes import FIVE_SHAPE

SIDE = 112
# Where such a network expects the eye centres, the nose tip and the mouth corners.
TEMPLATE = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]])
SURE = 0.75
TINY_FACE, ENOUGH_FACE = 8, 40  # pixels; more detail than that adds little to a match
BATCH = 4  # faces that share one reading of the weights; more would not fit the processor's cache
POOR_LENGTH, TELLING_DROP = 0.55, 0.85  # of a clear face's vector: a useless face's, and at most a blurred one's
USUAL_CLARITY = 0.7  # of the faces in an album, for a network whose lengths say nothing
SHORTEST, LONGEST = 16, 4096  # vectors
# What is subtracted from a byte, and what the result is divided by. A file does not say which it was trained on.
PIXEL_RANGES = {"-1..1": (127.5, 127.5), "0..255": (0.0, 1.0), "0..1": (0.0, 255.0)}
USUAL_RANGE_BONUS = 1.25  # most of these networks take -1..1, and 0..1 can look nearly as good to them
INPUT_TYPES: dict[str, Any] = {"tensor(float)": np.float32, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}


class UnsuitableNetworkError(ValueError):
    """The file is not an embedder of the ArcFace kind. The text says why."""


@dataclass(frozen=True)
class Preprocessing:
    pixel_range: str = "-1..1"  # a key of PIXEL_RANGES
    channels: str = "rgb"  # or "bgr"


def aligned_faces(picture: Picture, five: Floats, enough: float = 1.0) -> Pixels:
    """RGB crops (n, SIDE, SIDE, 3) with landmarks (n, 5, 2) laid on the template. `enough` is as in `Picture.cut`."""
    return np.stack([picture.cut(matrix, (SIDE, SIDE), enough) for matrix in similarities(TEMPLATE, five)])


def run_aligned(network: Callable[[Pixels], Floats], dimensions: int, picture: Picture, faces: Detections) -> Floats:
    """What a network gives (n, dimensions) for the aligned crops of these faces."""
    five = FIVE_SHAPE.implied_by(faces.points) if faces.five_points is None else faces.five_points
    # Unsure faces are mostly out of focus, so they are no reason to decode the photo at a larger scale.
    smallest = faces.boxes[faces.scores >= SURE, 3].min(initial=np.inf)
    detail = float(max(picture.overview_scale, ENOUGH_FACE / max(smallest, 1)))
    vectors = np.empty((len(faces), dimensions), np.float32)
    for start in range(0, len(faces), BATCH):
        vectors[start : start + BATCH] = network(aligned_faces(picture, five[start : start + BATCH], detail))
    return vectors


def size_quality(faces: Detections) -> Floats:
    return np.asarray(np.interp(faces.boxes[:, 3], (TINY_FACE, ENOUGH_FACE), (0, 1)))


class ArcFace:
    """Runs the file as it is. It may take channels first or last, and one face at a time or many.

    Without `preprocessing`, the pixel range is found by trying each on sample faces, and the channels are RGB.
    """

    def __init__(self, model_file: Path, preprocessing: Preprocessing | None = None, name: str = "arcface") -> None:
        self.name = name
        try:
            # From bytes, so that the graph cannot name other files as its weights.
            self._session = open_session(model_file.read_bytes())
        except OSError:
            raise
        except Exception as error:  # onnxruntime's errors share no base class
            raise UnsuitableNetworkError(f"It is not an ONNX file that onnxruntime can run: {error}") from error
        self._input, *others = self._session.get_inputs() or [None]
        if self._input is None or others or self._input.type not in INPUT_TYPES:
            raise UnsuitableNetworkError("It must take one input, a batch of pictures.")
        shape = [size if isinstance(size, int) and size > 0 else None for size in self._input.shape]
        self._channels_last = shape[-1:] == [3]
        wanted = [SIDE, SIDE, 3] if self._channels_last else [3, SIDE, SIDE]
        if len(shape) != 4 or any(size not in (None, right) for size, right in zip(shape[1:], wanted, strict=True)):
            sizes = " x ".join(str(size or "any") for size in shape[1:])
            raise UnsuitableNetworkError(f"It takes pictures of {sizes}, and an ArcFace network takes 3 x 112 x 112.")
        self._fixed_batch = shape[0]
        self.dimensions = self._checked_length()
        self.preprocessing = preprocessing or self._best_preprocessing()
        self._clear_length = self._length_of_a_clear_face()

    def describe(self, picture: Picture, faces: Detections) -> Descriptions:
        vectors = run_aligned(lambda crops: self._run(crops, self.preprocessing), self.dimensions, picture, faces)
        vectors, clarity = np.nan_to_num(vectors, posinf=0, neginf=0), np.full(len(faces), USUAL_CLARITY)
        if self._clear_length:
            clarity = np.interp(np.linalg.norm(vectors, axis=1) / self._clear_length, (POOR_LENGTH, 1), (0, 1))
        return Descriptions(unit(vectors), clarity * size_quality(faces))

    def _length_of_a_clear_face(self) -> float | None:
        """Most of these networks give shorter vectors for faces that they cannot make out. None for the others."""
        from skimage.data import astronaut

        five = FIVE_SHAPE.implied_by(np.array([[[195.0, 101], [255, 104], [225, 126]]]))
        (clear,) = aligned_faces(Picture.of(astronaut()), five)
        blurred = np.asarray(Image.fromarray(clear).filter(ImageFilter.GaussianBlur(6)))
        lengths = np.linalg.norm(self._run(np.stack([clear, blurred]), self.preprocessing), axis=1)
        return float(lengths[0]) if lengths[1] < TELLING_DROP * lengths[0] else None

    def _run(self, crops: Pixels, preprocessing: Preprocessing) -> Floats:
        offset, divisor = PIXEL_RANGES[preprocessing.pixel_range]
        values = ((crops[..., ::-1] if preprocessing.channels == "bgr" else crops) - np.float32(offset)) / divisor
        values = (values if self._channels_last else values.transpose(0, 3, 1, 2)).astype(INPUT_TYPES[self._input.type])
        size, vectors = self._fixed_batch or len(crops), []
        for start in range(0, len(crops), size):
            batch = np.resize(values[start : start + size], (size, *values.shape[1:]))
            vectors.append(self._session.run(None, {self._input.name: batch})[0].reshape(size, -1))
        return np.concatenate(vectors)[: len(crops)].astype(np.float32)

    def _checked_length(self) -> int:
        try:
            length = self._run(np.zeros((2, SIDE, SIDE, 3), np.uint8), Preprocessing("0..255")).shape[1]
        except Exception as error:  # onnxruntime's errors share no base class
            raise UnsuitableNetworkError(f"It fails on a picture of 112 x 112 pixels: {error}") from error
        if not SHORTEST <= length <= LONGEST:
            raise UnsuitableNetworkError(f"It gives {length:,} numbers for a face, not {SHORTEST} to {LONGEST:,}.")
        return int(length)

    def _best_preprocessing(self) -> Preprocessing:
        """The pixel range in which a face is most like a changed copy of itself, compared with other people's faces."""
        faces, changed = _sample_faces()

        def separation(preprocessing: Preprocessing) -> float:
            first, second = (unit(np.nan_to_num(self._run(crops, preprocessing))) for crops in (faces, changed))
            cosines, same = first @ second.T, np.eye(len(faces), dtype=bool)
            head_start = USUAL_RANGE_BONUS if preprocessing == Preprocessing() else 1
            return head_start * float(cosines[same].mean() - cosines[~same].mean())

        ranges = ["0..255"] if self._input.type == "tensor(uint8)" else list(PIXEL_RANGES)
        return max(map(Preprocessing, ranges), key=separation)


def _sample_faces() -> tuple[Pixels, Pixels]:
    """Eight faces that ship with scikit-image, and the same mirrored and darker."""
    from skimage.data import lfw_subset

    tight = np.asarray(255 * lfw_subset()[:8], np.uint8)  # 25 x 25 pixels, from the brows to the mouth
    five = FIVE_SHAPE.implied_by(np.array([[[4.0, 8], [21, 8], [12.5, 14.5]]]) + 12)
    faces = np.concatenate([aligned_faces(Picture.of(np.pad(face, 12, "edge")), five) for face in tight])
    return faces, (0.7 * faces[:, :, ::-1]).astype(np.uint8)
