"""A plain OpenCV loop that finds and describes the faces in two frames a second, a process for each core.

usage: python video_peer.py FOLDER OUT.npy YUNET.onnx SFACE.onnx

Each row of the result is a face: the video's number, the time, the score and the embedding. Unlike `add`, it follows no
face from frame to frame, stores nothing and does not group.
"""

import multiprocessing
import os
import sys
from pathlib import Path

import cv2
import numpy as np

LONGEST_SIDE, THRESHOLD, SAMPLES_A_SECOND = 1024, 0.7, 2


def faces_in(number, path):
    cv2.setNumThreads(1)
    detector = cv2.FaceDetectorYN.create(sys.argv[3], "", (320, 320), THRESHOLD)
    recogniser = cv2.FaceRecognizerSF.create(sys.argv[4], "")
    video = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    rate, rows, count = video.get(cv2.CAP_PROP_FPS), [], 0
    while video.grab():
        if count % round(rate / SAMPLES_A_SECOND) == 0:
            frame = video.retrieve()[1]
            scale = min(1, LONGEST_SIDE / max(frame.shape))
            small = cv2.resize(frame, None, fx=scale, fy=scale)
            detector.setInputSize(small.shape[1::-1])
            faces = detector.detect(small)[1]
            for face in () if faces is None else faces:
                face[:14] /= scale
                embedding = recogniser.feature(recogniser.alignCrop(frame, face))[0]
                rows.append([number, count / rate, face[14], *embedding])
        count += 1
    return rows


if __name__ == "__main__":
    with multiprocessing.Pool(len(os.sched_getaffinity(0))) as pool:
        found = pool.starmap(faces_in, enumerate(sorted(Path(sys.argv[1]).iterdir())), chunksize=1)
        pool.close()
        pool.join()
    np.save(sys.argv[2], [row for rows in found for row in rows])
