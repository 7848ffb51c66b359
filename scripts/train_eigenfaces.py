"""Learn the eigenfaces that ship with the package.

usage: python scripts/train_eigenfaces.py DATA

DATA holds the sets `news-train` and `landmarks` (`photos/` and a COCO `truth.json`). No names are needed.
"""

import io
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from scipy.linalg import eigh
from tqdm import tqdm
from train_starter import labelled

from facecore.detectors.window import WindowDetector
from facecore.embedders.eigenfaces import DIMENSIONS, HEIGHT, STARTER, WIDTH, aligned, texture
from facecore.geometry import pair_up
from facecore.training import save_arrays

NARROWEST_FACE = 45  # pixels
VERSIONS = 6
RIDGE = 2.0  # times the mean variance between versions of one face
WHITENING = 0.25  # a power of the variance; 0.5 would whiten fully, and amplify noise
ROUNDING_STEP = 0.6  # standard deviations of an eigenface's weights; costs no accuracy, and makes the file small


def clear_faces(examples):
    """Aligned cuts of the labelled faces that the starter detector finds: those the embedder will be given."""
    detector = WindowDetector.starter()
    for example in tqdm(examples, desc="Finding faces"):
        picture = example.open()
        found = detector.detect(picture)
        found = found[found.scores >= detector.threshold]
        clear = [index for _, index in pair_up(example.boxes[example.boxes[:, 2] >= NARROWEST_FACE], found.boxes)]
        yield from aligned(picture, found.points[clear])


def another_version(cut, random):
    """The same face less well aligned, smaller, blurred, differently lit and compressed."""
    turn = np.exp(random.normal(0, 0.04) + 1j * random.normal(0, 0.04))
    matrix = np.array([[turn.real, -turn.imag], [turn.imag, turn.real]]) + random.normal(0, 0.02, (2, 2))
    middle = np.array([WIDTH, HEIGHT]) / 2
    affine = np.column_stack([matrix, middle - matrix @ middle + random.normal(0, 1, 2)]).ravel()
    image = Image.fromarray(cut).transform((WIDTH, HEIGHT), Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR)
    scale = min(1, random.uniform(0.35, 1.1))
    image = image.resize((round(WIDTH * scale), round(HEIGHT * scale)), Image.Resampling.BILINEAR)
    if random.random() < 0.4:
        image = image.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 1.3)))
    down, across = np.mgrid[-1 : 1 : image.height * 1j, -1 : 1 : image.width * 1j]
    light = np.exp(random.normal(-0.2, 0.3) + across * random.normal(0, 0.3) + down * random.normal(0, 0.2))
    pixels = (np.asarray(image) / 255) ** np.exp(random.normal(0, 0.25)) * light[..., None]
    file = io.BytesIO()
    Image.fromarray((255 * pixels.clip(0, 1)).astype(np.uint8)).save(file, "jpeg", quality=int(random.integers(60, 95)))
    return np.asarray(Image.open(file).resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))


def learn_eigenfaces(textures):
    """The arrays of a starter, from textures (versions, faces, d) of faces under varied light, blur and alignment.

    Its axes are those along which faces differ most, compared with how versions of one face differ.
    """
    size, faces = textures.shape[-1], textures.mean(axis=0)
    within = np.cov((textures - faces).reshape(-1, size).T, dtype=np.float32)
    within += RIDGE * np.diag(within).mean() * np.eye(size, dtype=np.float32)
    variances, axes = eigh(np.cov(faces.T, dtype=np.float32), within, subset_by_index=(size - DIMENSIONS, size - 1))
    axes = (axes / variances**WHITENING)[:, ::-1]
    steps = ROUNDING_STEP * axes.std(axis=0)
    return {"mean": faces.mean(axis=0), "weights": np.round(axes / steps).astype(np.int8), "steps": steps}


def main(data):
    random = np.random.default_rng(0)
    cuts = list(clear_faces(labelled(data / "news-train") + labelled(data / "landmarks")))
    textures = [
        texture(np.array([cut, *(another_version(cut, random) for _ in range(VERSIONS - 1))]))
        for cut in tqdm(cuts, desc="Varying faces")
    ]
    save_arrays(STARTER, learn_eigenfaces(np.stack(textures, axis=1)))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__))
