"""What the networks find, by `add` and `export coco`, beside the peers."""

import json

import numpy as np

from benchmarks.bench import in_words
from benchmarks.indexing import add, opencv_sface, peer
from facecore.detections import Detections
from facecore.detectors.yunet import YuNet
from facecore.embedders.sface import SFace
from facecore.geometry import iou
from webapp.formats.stills.images import open_photo
from webapp.library.engines.registry import NETWORKS

TARGETS = {"news": (0.95, 0.1), "events": (0.84, 0.2), "cmu": (0.93, 0.1)}  # recall, false boxes per photo


def run(bench):
    for name, (least, most) in TARGETS.items():
        ours = bench.score_library(name, add(bench, bench.photos(name))[1])
        theirs = (
            ""
            if bench.quick
            else f"opencv: {in_words(bench.score(name, peer(bench, 'opencv', bench.photos(name))[1]))}"
        )
        bench.report(f"{name}: recall", ours["recall"], least=least, note=theirs)
        bench.report(f"{name}: false boxes per photo", ours["false_per_photo"], most=most)
    posed = bench.score_library("posed", add(bench, bench.photos("posed"))[1])
    bench.report("posed: fixes", posed["fixes"], most=2, note=in_words(posed))
    landmarks(bench)


def without_networks(bench):
    """The built-in detector and embedder, which are all there is without the two model files."""
    targets = {
        "posed": {"recall": 0.9, "bcubed_precision": 0.95, "bcubed_f": 0.85},
        "album": {"bcubed_precision": 0.95, "bcubed_recall": 0.3},
        "lifetimes": {"bcubed_precision": 0.95, "bcubed_recall": 0.1},
    }
    for name, wanted in targets.items():
        library = bench.work / f"built-in-{name}"
        cost = bench.run(library, "add", bench.photos(name), "--detector", "window", "--embedder", "eigenfaces")
        scores = bench.score_library(name, library)
        for figure, least in wanted.items():
            bench.report(f"{name}, built in: {figure}", scores[figure], least=least, note=f"{cost.seconds:.0f} s")


def landmarks(bench):
    """The landmark regressor learned from these very faces, so the error is lower than it will be on others."""
    import cv2

    cv2.setNumThreads(1)

    scores = bench.score_library("landmarks", add(bench, bench.photos("landmarks"))[1])
    bench.report("landmarks: error, on faces it learned from", scores["landmark_error"], most=0.06)
    files = {name: bench.models / network.file_name for name, network in NETWORKS.items()}
    yunet, sface = YuNet(files["yunet"], bench.work), SFace(files["sface"], bench.work)
    theirs = cv2.FaceRecognizerSF.create(str(opencv_sface(bench)), "")
    truth = json.loads(bench.truth("landmarks").read_text())
    names = {image["id"]: image["file_name"] for image in truth["images"]}
    to_clicked, to_opencv = [], []
    for face in truth["annotations"]:
        picture = open_photo(bench.photos("landmarks") / names[face["image_id"]]).picture
        points = np.array(face["keypoints"], float).reshape(1, 3, 3)[..., :2]
        clicked, found = Detections(np.array([face["bbox"]]), np.ones(1), points), yunet.detect(picture)
        found = found[iou(clicked.boxes, found.boxes).argmax(axis=1)]
        vector = sface.describe(picture, found).vectors[0]
        to_clicked.append(vector @ sface.describe(picture, clicked).vectors[0])
        row = np.concatenate([found.boxes[0], found.five_points.ravel()], dtype=np.float32)
        other = theirs.feature(theirs.alignCrop(np.asarray(picture.at_least(1))[..., ::-1].copy(), row))[0]
        to_opencv.append(vector @ other / np.linalg.norm(other))
    share = 100 * np.mean(np.array(to_clicked) >= 0.85)
    bench.report("landmarks: clicked faces within cosine 0.85 of the found", share, "%", least=95)
    bench.report(
        "landmarks: median cosine with OpenCV's SFace", np.median(to_opencv), note=f"least {min(to_opencv):.3f}"
    )
