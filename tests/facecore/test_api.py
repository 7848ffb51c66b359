import io
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from skimage import data

import facecore
from tests.own_network import tiny_network
from tests.support import MODELS, ROOT, needs_networks

PHOTO = data.astronaut()[:256, 100:356]


@needs_networks
def test_the_examples_in_the_docs_run():
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/facecore.md").read_text(), re.DOTALL)
    assert len(examples) > 4
    exec("".join(examples), {"folder": MODELS})


def test_importing_it_loads_nothing_heavy():
    check = "import sys, facecore; assert 'numpy' not in sys.modules; facecore.find_faces; "
    check += "assert not {'onnxruntime', 'scipy', 'sklearn', 'webapp'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], check=True, cwd=ROOT)


def test_any_usual_form_of_a_picture_gives_the_face():
    exif, sideways = Image.Exif(), io.BytesIO()
    exif[274] = 6
    Image.fromarray(np.rot90(PHOTO)).save(sideways, "PNG", exif=exif)
    with_alpha = np.dstack([PHOTO, np.full(PHOTO.shape[:2], 255, np.uint8)])
    (face,) = facecore.find_faces(PHOTO)
    for picture in (Image.open(sideways), with_alpha, PHOTO[..., 1], PHOTO[..., 1:2]):
        assert np.allclose(facecore.find_faces(picture)[0].box, face.box, atol=8)
    assert len(facecore.find_faces(PHOTO[:1, :1])) == len(facecore.describe_faces(PHOTO[:1, :1])) == 0


def test_what_cannot_work_says_why(tmp_path):
    for picture in (PHOTO / 255, PHOTO.transpose(2, 0, 1), PHOTO[:0], "photo.jpg", None, Image.new("I;16", (9, 9))):
        with pytest.raises(ValueError, match="uint8 array"):
            facecore.find_faces(picture)
    with pytest.raises(FileNotFoundError, match="face_detection_yunet"):
        facecore.find_faces(PHOTO, models=tmp_path)
    with pytest.raises(ValueError, match="cannot be compared"):
        own = facecore.describe_faces(PHOTO, embedder=tiny_network(tmp_path / "own.onnx"))
        facecore.group_faces([own, facecore.describe_faces(PHOTO)])
    assert facecore.group_faces([]) == [] and [len(groups) for groups in facecore.group_faces([own])] == [1]
