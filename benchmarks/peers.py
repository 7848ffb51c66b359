"""Another library finding and describing every face in a folder, in a process for each core. It writes COCO boxes.

usage: python peers.py opencv|opencv-half FOLDER OUT.json YUNET.onnx SFACE.onnx
       python peers.py face_recognition FOLDER OUT.json

`opencv` searches each photo at 1,024 pixels, and `opencv-half` at half its size.

It imports nothing of Face Album's, so that it runs in the peer's own environment. Unlike `add`, a peer stores nothing,
makes no thumbnails and does not group.
"""

import json
import multiprocessing
import os
import sys
from functools import cache
from pathlib import Path

LONGEST_SIDE, THRESHOLD = 1024, 0.7


@cache
def opencv_networks():
    import cv2

    cv2.setNumThreads(1)
    return cv2.FaceDetectorYN.create(sys.argv[4], "", (320, 320), THRESHOLD), cv2.FaceRecognizerSF.create(
        sys.argv[5], ""
    )


def opencv(path):
    import cv2

    detector, recogniser = opencv_networks()
    photo = cv2.imread(str(path))
    scale = 1 / 2 if sys.argv[1] == "opencv-half" else min(1, LONGEST_SIDE / max(photo.shape))
    small = cv2.resize(photo, None, fx=scale, fy=scale) if scale < 1 else photo
    detector.setInputSize(small.shape[1::-1])
    faces = detector.detect(small)[1]
    for face in () if faces is None else faces:
        face[:14] /= scale
        recogniser.feature(recogniser.alignCrop(photo, face))
        yield face[:4].tolist(), float(face[14])


def face_recognition(path):
    import face_recognition

    photo = face_recognition.load_image_file(path)
    places = face_recognition.face_locations(photo)
    face_recognition.face_encodings(photo, places)
    for top, right, bottom, left in places:
        yield [left, top, right - left, bottom - top], 1.0


def faces_in(path):
    return list(face_recognition(path) if sys.argv[1] == "face_recognition" else opencv(path))


if __name__ == "__main__":
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    paths = sorted(Path(sys.argv[2]).iterdir())
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        found = pool.map(faces_in, paths, chunksize=1)
        pool.close()
        pool.join()
    images = [{"id": index, "file_name": path.name} for index, path in enumerate(paths)]
    faces = [
        {"image_id": index, "bbox": box, "score": score} for index, all_ in enumerate(found) for box, score in all_
    ]
    Path(sys.argv[3]).write_text(json.dumps({"images": images, "annotations": faces}))
