import numpy as np
import pytest
from PIL import Image, ImageFilter
from skimage import data

from facecore.detections import Detections
from facecore.embedders.arcface import (
    PIXEL_RANGES,
    TEMPLATE,
    ArcFace,
    Preprocessing,
    UnsuitableNetworkError,
    aligned_faces,
)
from facecore.embedders.sface import SFace
from facecore.picture import Picture
from tests.own_network import float_sface, tiny_network
from tests.support import MODELS, needs_networks

ASTRONAUT = Picture.of(data.astronaut())
POINTS = np.array([[[195.0, 101], [255, 104], [225, 126]]])


def faces(count):
    shifts = 9.0 * np.arange(count)[:, None, None]
    return Detections(np.tile([180.0, 64, 88, 112], (count, 1)), np.ones(count), POINTS + shifts)


@pytest.mark.slow
@needs_networks
@pytest.mark.parametrize("pixel_range", PIXEL_RANGES)
def test_it_finds_the_pixel_range_and_then_agrees_with_sface(tmp_path, pixel_range):
    own = ArcFace(float_sface(tmp_path / "own.onnx", *PIXEL_RANGES[pixel_range]))
    assert (own.preprocessing, own.dimensions) == (Preprocessing(pixel_range), 128)
    if pixel_range == "-1..1":
        sface = SFace(next(MODELS.glob("*sface*.onnx")), tmp_path)
        ours, theirs = (embedder.describe(ASTRONAUT, faces(1)).vectors[0] for embedder in (own, sface))
        assert ours @ theirs > 0.95
        blurred = Picture.of(Image.fromarray(data.astronaut()).filter(ImageFilter.GaussianBlur(5)))
        assert own.describe(ASTRONAUT, faces(1)).quality > 0.9 > 0.4 > own.describe(blurred, faces(1)).quality


@pytest.mark.parametrize("shape", [(1, 3, 112, 112), (3, 3, 112, 112), ("n", 112, 112, 3)])
def test_any_batch_size_and_channel_layout_gives_the_same_vectors(tmp_path, shape):
    usual, other = (
        ArcFace(tiny_network(tmp_path / "own.onnx", layout, length=512), Preprocessing())
        for layout in (("n", 3, 112, 112), shape)
    )
    vectors = other.describe(ASTRONAUT, faces(5)).vectors
    assert np.allclose(vectors, usual.describe(ASTRONAUT, faces(5)).vectors, atol=1e-5)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1) and vectors[0] @ vectors[4] < 0.9
    assert other.describe(ASTRONAUT, faces(0)).vectors.shape == (0, 512)


def test_other_files_are_refused_with_the_reason(tmp_path):
    (tmp_path / "text.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    for path, reason in (
        (tmp_path / "text.onnx", "not an ONNX file"),
        (tiny_network(tmp_path / "large.onnx", (1, 3, 224, 224)), "3 x 224 x 224"),
        (tiny_network(tmp_path / "age.onnx", length=3), "3 numbers"),
    ):
        with pytest.raises(UnsuitableNetworkError, match=reason):
            ArcFace(path)


def test_aligned_faces_have_their_landmarks_on_the_template():
    five, pixels = TEMPLATE @ np.array([[1.6, 1.2], [-1.2, 1.6]]) + 150, np.zeros((500, 500), np.uint8)
    for x, y in five.round().astype(int):
        pixels[y - 4 : y + 4, x - 4 : x + 4] = 255
    (crop,) = aligned_faces(Picture.of(pixels), five[None])
    columns, rows = TEMPLATE.astype(int).T
    assert (crop[rows, columns] > 200).all() and crop.mean() < 10
