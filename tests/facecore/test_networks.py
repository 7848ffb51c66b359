import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from PIL import Image, ImageFilter
from skimage import data

from facecore.detections import Detections
from facecore.detectors.yunet import YuNet
from facecore.embedders.sface import SFace
from facecore.geometry import iou
from facecore.networks import Network, local_providers, prepared
from facecore.networks.recipes import read_graph
from facecore.picture import Picture
from facecore.schemes import FIVE_SHAPE, THREE_FROM_FIVE
from tests.builders import ASTRONAUT_BOX, ASTRONAUT_POINTS, astronaut
from tests.support import DATA, MODELS, needs_networks, needs_photos
from webapp.formats.stills.images import open_photo
from webapp.library.engines.registry import NETWORKS

YUNET_FILE, SFACE_FILE = (MODELS / NETWORKS[name].file_name for name in ("yunet", "sface"))
BOX, POINTS = np.array([ASTRONAUT_BOX], float), np.array([ASTRONAUT_POINTS], float)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("prepared")


@pytest.fixture(scope="module")
def yunet(cache):
    return YuNet(YUNET_FILE, cache)


@pytest.fixture(scope="module")
def sface(cache):
    return SFace(SFACE_FILE, cache)


def sure(yunet, picture):
    found = yunet.detect(picture)
    return found[found.scores >= yunet.threshold]


def as_camera_jpeg(image, folder):
    image.save(folder / "photo.jpg", quality=90)
    return open_photo(folder / "photo.jpg").picture


def as_published(model_file, planes):
    """The outputs of the published graph, with nothing changed but what onnxruntime refuses."""
    import onnxruntime

    model, (nodes, constants) = onnx.load(model_file), read_graph(model_file)
    weights = [
        numpy_helper.from_array(constants[name], name)
        for name in {n for node in nodes for n in node.input} & constants.keys()
    ]
    graph = onnx.helper.make_graph(nodes, "published", model.graph.input[:1], model.graph.output, weights)
    plain = onnx.helper.make_model(graph, ir_version=10, opset_imports=model.opset_import)
    session = onnxruntime.InferenceSession(plain.SerializeToString(), providers=["CPUExecutionProvider"])
    return session.run(None, {graph.input[0].name: planes.astype(np.float32)})


def test_work_goes_to_a_gpu_but_never_to_another_machine():
    offered = ["AzureExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"]
    assert local_providers(offered) == ["CUDAExecutionProvider", "CPUExecutionProvider"]


def test_telemetry_is_off_before_onnxruntime_loads():
    check = """
import os, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "0"
import facecore.detectors.yunet, facecore.embedders.sface
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and not {"onnx", "onnxruntime"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", check], check=True)


@needs_networks
def test_a_network_is_prepared_once_whoever_asks(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        files = list(pool.map(lambda _: prepared(YUNET_FILE, tmp_path, "yunet").stat(), range(4)))
    assert len({(file.st_ino, file.st_mtime_ns, file.st_size) for file in files}) == 1


@needs_networks
def test_a_damaged_cache_is_made_again(tmp_path):
    prepared(YUNET_FILE, tmp_path, "yunet").write_bytes(b"half a file")
    assert len(sure(YuNet(YUNET_FILE, tmp_path), Picture.of(astronaut()))) == 1


@needs_networks
def test_rewritten_yunet_computes_what_the_published_one_does(cache):
    pixels = np.asarray(astronaut().resize((640, 640)))[None]
    scores, shapes = Network(YUNET_FILE, cache, "yunet")(pixels)
    outputs = as_published(YUNET_FILE, pixels[..., ::-1].transpose(0, 3, 1, 2))
    is_face, is_object, boxes, points = (np.concatenate(outputs[at : at + 3], axis=1) for at in (0, 3, 6, 9))
    np.testing.assert_allclose(scores, np.sqrt(is_face * is_object)[..., 0], atol=1e-3)
    np.testing.assert_allclose(shapes, np.concatenate([boxes, points], axis=2), atol=1e-3)


@needs_networks
def test_sface_in_8_bits_agrees_with_the_published_one(cache):
    pixels = np.asarray(astronaut().crop((160, 45, 290, 175)).resize((112, 112)))[None]
    ours = Network(SFACE_FILE, cache, "sface")(pixels)[0][0]
    theirs = as_published(SFACE_FILE, pixels.transpose(0, 3, 1, 2))[0][0]
    assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > 0.98


@needs_networks
def test_a_face_is_found_with_its_points(yunet):
    face = sure(yunet, Picture.of(astronaut()))
    assert len(face) == 1
    assert iou(face.boxes, BOX)[0, 0] > 0.8
    assert np.linalg.norm(face.points - POINTS, axis=2).max() < 5


@needs_networks
@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000), (640, 480)])
def test_pictures_without_faces(yunet, sface, size):
    picture = Picture.of(Image.fromarray(data.coffee()).resize(size))
    assert sface.describe(picture, sure(yunet, picture)).vectors.shape == (0, 128)
    assert np.isfinite(yunet.points_in(picture, np.array([[0.0, 0, *size]]))).all()


@needs_networks
@pytest.mark.parametrize("region", [(134, 64, 314, 184), (184, 64, 264, 184)], ids=["landscape", "portrait"])
def test_a_face_that_fills_a_24_megapixel_frame(yunet, tmp_path, region):
    size = (6000, 4000) if region[2] - region[0] > 120 else (4000, 6000)
    faces = sure(yunet, as_camera_jpeg(astronaut().resize(size, box=region), tmp_path))
    assert len(faces) == 1
    assert faces.boxes[0, 3] > 0.8 * size[1]


@needs_networks
@pytest.mark.parametrize("count", [1, 12])
def test_faces_60_pixels_high_in_a_12_megapixel_photo(yunet, tmp_path, count):
    scale = 60 / ASTRONAUT_BOX[3]
    photo, person = Image.fromarray(data.rocket()).resize((4000, 3000)), astronaut().resize((round(512 * scale),) * 2)
    corners = np.array([[200 + 301 * number, 1500 + 37 * number] for number in range(count)])
    for corner in corners.tolist():
        photo.paste(person, tuple(corner))
    faces = sure(yunet, as_camera_jpeg(photo, tmp_path))
    assert len(faces) == count
    assert (iou(BOX * scale + np.pad(corners, [(0, 0), (0, 2)]), faces.boxes).max(axis=1) > 0.6).all()


@needs_networks
@pytest.mark.parametrize(("size", "selfie"), [((4000, 3000), True), ((12000, 900), False), ((1600, 1200), False)])
def test_the_closer_pass_finds_faces_40_pixels_high_in_a_photo_of_any_shape(yunet, tmp_path, size, selfie):
    scale = 40 / ASTRONAUT_BOX[3]
    photo, person = Image.fromarray(data.rocket()).resize(size), astronaut().resize((round(512 * scale),) * 2)
    corners = np.array([[size[0] // 2 - 100, 100], [size[0] - 230, 433], [7, 500]])
    for corner in corners.tolist():
        photo.paste(person, tuple(corner))
    if selfie:
        photo.paste(astronaut().resize((2200, 2200), box=(130, 20, 330, 220)), (900, 800))
    faces = yunet.detect_all(as_camera_jpeg(photo, tmp_path))
    faces = faces[faces.scores >= yunet.threshold]
    assert len(faces) == 3 + selfie
    assert (iou(BOX * scale + np.pad(corners, [(0, 0), (0, 2)]), faces.boxes).max(axis=1) > 0.6).all()


@pytest.mark.slow
@needs_networks
@pytest.mark.parametrize("heights", [(40, 60, 90), (130, 190, 250)])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_the_closer_pass_loses_no_face_at_the_borders_of_its_parts(yunet, mode, heights):
    spread = heights[-1] / 90
    photo = Image.fromarray(data.rocket()).resize((round(4000 * spread), round(1000 * spread)))
    for number in range(27):
        side = round(200 * heights[number % 3] / ASTRONAUT_BOX[3])
        corner = round(spread * (20 + 143 * number)), round(spread * (50 + 200 * (number % 4)))
        photo.paste(astronaut().resize((side, side), box=(125, 25, 325, 225)), corner)
    faces = yunet.detect_closer(Picture.of(photo.convert(mode)), np.empty((0, 4)))
    assert (faces.scores >= yunet.threshold).sum() == 27


@needs_networks
@pytest.mark.parametrize("size", [(30000, 40), (3, 300_000), (2000, 1500)])
def test_the_closer_pass_takes_blank_and_odd_pictures(yunet, size):
    for image in (Image.new("RGB", size), Image.effect_noise(size, 40)):
        assert not len(yunet.detect_closer(Picture.of(image), np.empty((0, 4))))


@needs_networks
def test_the_closer_pass_scans_a_whole_photo_at_half_size_only_if_it_has_a_small_face(yunet, monkeypatch):
    scanned, run = [], yunet._views.run
    monkeypatch.setattr(yunet._views, "run", lambda *given: scanned.append(given[0].size / 3) or run(*given))
    photo, half = Image.fromarray(data.rocket()).resize((4000, 3000)), 2000 * 1500
    assert not len(yunet.detect_closer(Picture.of(photo), np.empty((0, 4))))
    assert sum(scanned) < half / 2
    scanned.clear()
    photo.paste(astronaut().resize((200, 200)), (900, 800))
    assert len(yunet.detect_closer(Picture.of(photo), np.empty((0, 4)))) == 1
    assert sum(scanned) > half


def upright_turn(yunet, image):
    picture = Picture.of(image)
    return yunet.upright_turn(picture, yunet.detect(picture))


@needs_networks
@pytest.mark.parametrize("turn", range(4))
def test_the_upright_turn_is_found_from_the_faces(yunet, turn):
    assert upright_turn(yunet, astronaut().rotate(90 * turn)) == turn
    assert upright_turn(yunet, Image.fromarray(data.coffee()).rotate(90 * turn, expand=True)) == 0


@needs_networks
@pytest.mark.parametrize("degrees", [90, 180])
def test_people_who_lie_down_beside_one_who_stands_turn_no_photo(yunet, degrees):
    photo = Image.new("RGB", (1280, 512))
    photo.paste(astronaut().resize((256, 256)))
    for left in (256, 768):
        photo.paste(astronaut().rotate(degrees), (left, 0))
    assert upright_turn(yunet, photo) == 0


@needs_networks
@pytest.mark.parametrize("degrees", [-20, 30, 45, -60])
def test_a_tilted_face_is_described_level(yunet, sface, degrees):
    pictures = Picture.of(astronaut()), Picture.of(astronaut().rotate(degrees, Image.Resampling.BICUBIC))
    level, tilted = (sface.describe(picture, sure(yunet, picture)).vectors[0] for picture in pictures)
    assert level @ tilted > 0.9


@needs_networks
@pytest.mark.parametrize("degrees", [0, 30, 90, 180, 250])
def test_points_are_proposed_however_the_face_lies(yunet, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([[cos, -sin], [sin, cos]])
    centre = (BOX[0, :2] + BOX[0, 2:] / 2 - 256) @ turn + 256
    proposed = yunet.points_in(Picture.of(astronaut().rotate(degrees)), np.array([[*centre - 55, 110, 110]]))
    assert np.linalg.norm(proposed - ((POINTS - 256) @ turn + 256), axis=2).max() < 6


@needs_networks
def test_a_blurred_face_has_less_quality_and_a_dim_one_is_still_itself(yunet, sface):
    face = sure(yunet, Picture.of(astronaut()))
    clear, blurred, dim = (
        sface.describe(Picture.of(image), face)
        for image in (astronaut(), astronaut().filter(ImageFilter.GaussianBlur(6)), astronaut().point(lambda v: v // 5))
    )
    assert blurred.quality[0] < clear.quality[0] - 0.2
    assert clear.vectors[0] @ dim.vectors[0] > 0.9


@pytest.mark.slow
@needs_networks
@needs_photos
def test_three_clicks_describe_the_face_as_its_detection_does(yunet, sface):
    truth = json.loads((DATA / "landmarks" / "truth.json").read_text())
    names = {image["id"]: image["file_name"] for image in truth["images"]}
    errors, cosines = [], []
    for face in truth["annotations"]:
        picture = open_photo(DATA / "landmarks" / "photos" / names[face["image_id"]]).picture
        clicked = Detections(
            np.array([face["bbox"]]), np.ones(1), np.reshape(face["keypoints"], (1, 3, 3))[..., :2] * 1.0
        )
        found = sure(yunet, picture)
        found = found[iou(clicked.boxes, found.boxes).argmax(axis=1)]
        distance = np.linalg.norm(clicked.points[0, 0] - clicked.points[0, 1])
        errors.append(np.linalg.norm(found.points - clicked.points, axis=2).mean() / distance)
        cosines.append(sface.describe(picture, found).vectors[0] @ sface.describe(picture, clicked).vectors[0])
    assert np.mean(errors) <= 0.06
    assert np.mean(np.array(cosines) >= 0.85) >= 0.95


@needs_networks
def test_a_stored_face_gets_its_five_landmarks_back_but_keeps_its_three_points(yunet):
    picture = Picture.of(astronaut().resize((400, 512)))  # a face longer than the three points imply
    found = sure(yunet, picture)
    boxes, points = np.vstack([found.boxes, [300, 400, 60, 80]]), np.vstack([found.points, np.add(POINTS, (100, 320))])
    again = yunet.with_five_points(picture, Detections(boxes, np.ones(2), points))
    implied = FIVE_SHAPE.implied_by(points)
    errors = [np.linalg.norm(five[0] - found.five_points[0]) for five in (again.five_points, implied)]
    assert errors[0] < errors[1] and np.allclose(THREE_FROM_FIVE @ again.five_points[0], points[0])
    assert np.array_equal(again.five_points[1], implied[1])  # there is no face to see there
