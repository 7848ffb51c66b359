"""How the error of the proposed 68 landmarks falls as corrected faces are added."""

import time

import numpy as np

from facecore import scheme_regressor
from facecore.alignment import boxes_from_points
from facecore.detectors.yunet import YuNet
from facecore.scheme_regressor import SchemeRegressor, errors
from facecore.schemes import IBUG68
from facecore.work import finish
from scripts.train_ibug_shape import marked_faces

HELD_OUT = 100
COUNTS = (3, 10, 30, 100, 200)


def run(bench):
    faces = marked_faces(bench.shared / "data")
    training, held_out = faces[:-HELD_OUT], faces[-HELD_OUT:]
    yunet = YuNet(next(bench.models.glob("*yunet*.onnx")), bench.work)
    pictures = [face.open() for face in held_out]
    detected = [yunet.points_in(p, boxes_from_points(f.three)) for p, f in zip(pictures, held_out, strict=True)]
    clicked = [face.three for face in held_out]

    def error(model, starts):
        found = np.concatenate([model.points_in(p, three) for p, three in zip(pictures, starts, strict=True)])
        return errors(found, np.concatenate([face.points for face in held_out]), np.concatenate(clicked)).mean()

    last = None
    for count in (0, *COUNTS[: 3 if bench.quick else None]):
        started = time.process_time()
        model = SchemeRegressor.of_shape(IBUG68.shape)
        if count:
            model = finish(scheme_regressor.train(IBUG68, training[:count]))
        seconds = time.process_time() - started
        note = f"{error(model, clicked):.4f} from three clicked points; {seconds:.1f} CPU s to train"
        now = round(error(model, detected), 4)
        bench.report(f"landmarks68: error after {count} faces", now, "eyes", most=last, note=note)
        last = now
