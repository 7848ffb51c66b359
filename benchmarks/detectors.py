"""The built-in detectors: accuracy, time beside scikit-image's cascade, training, and the published recipe."""

import time
from dataclasses import replace

import numpy as np
from skimage import data
from skimage.feature import Cascade

from facecore.detectors import faceness, window
from facecore.metrics import detection_curve, match
from facecore.picture import Picture
from facecore.work import finish
from scripts.train_starter import LEFT_OUT_EVERY, labelled

TRAINING_PHOTOS, TIMED_PHOTOS = 200, 20
QUICK_EVERY = 4  # a quick run takes one photo in this many, so its figures are rough


def run(bench):
    starter(bench)
    speed(bench, {"window": window.WindowDetector.starter(), "faceness": trained_faceness(bench)})
    training_time(bench)
    if not bench.quick:
        recipes(bench)


def photos(bench, name):
    return labelled(bench.truth(name).parent)


def curve(bench, detector, examples):
    examples = examples[:: QUICK_EVERY if bench.quick else 1]
    found = (detector.detect(example.open()) for example in examples)
    return detection_curve([match(e.boxes, f.boxes, f.scores) for e, f in zip(examples, found, strict=True)])


def accuracy(bench, title, detector, name, least=None, most=None):
    examples = photos(bench, name)
    whole = curve(bench, detector, examples)
    recall, false = whole.at(detector.threshold)
    counts_false = examples[0].complete
    note = f"{whole.recall_within(0.5):.3f} at 0.5 false per photo" if counts_false else ""
    bench.report(f"{title}, {name}: recall", recall, least=least, note=note)
    if counts_false:
        bench.report(f"{title}, {name}: false boxes", false, "a photo", most=most)


def starter(bench):
    detector = window.WindowDetector.starter()
    for name, least, most in (("cmu", 0.85, 0.5), ("news", 0.78, 0.3), ("posed", 0.9, None)):
        accuracy(bench, "window starter", detector, name, least, most)
    _, false = curve(bench, detector, photos(bench, "scenes")[::LEFT_OUT_EVERY]).at(detector.threshold)
    bench.report("window starter, scenes left out: false boxes", false, "a photo", most=0.1)


def trained_faceness(bench):
    detector = finish(faceness.train(photos(bench, "news-train")[: TRAINING_PHOTOS if bench.quick else None]))
    accuracy(bench, "faceness", detector, "posed", 0.9)
    accuracy(bench, "faceness", detector, "news", 0.6, 2)
    return detector


def speed(bench, detectors):
    """On decoded 640x480 photos, taking turns. The cascade looks for the same face sizes as `window`."""
    cascade = Cascade(data.lbp_frontal_face_cascade_filename())
    scan = {"scale_factor": window.Settings().factor, "step_ratio": 1, "min_size": (24, 24), "max_size": (480, 480)}
    finders = {name: lambda pixels, d=detector: d.detect(Picture.of(pixels)) for name, detector in detectors.items()}
    finders["cascade"] = lambda pixels: cascade.detect_multi_scale(pixels, **scan)
    times = {name: [] for name in finders}
    for example in photos(bench, "album")[:TIMED_PHOTOS]:
        pixels = np.asarray(example.open().resized(1))
        for name, find in finders.items():
            started = time.perf_counter()
            find(pixels)
            times[name].append(time.perf_counter() - started)
    for name, seconds in times.items():
        bench.report(f"{name}: one 640x480 photo", np.median(seconds), "s", most=0.15 if name in detectors else None)
    bench.report(
        "window: speed over the cascade's", np.median(times["cascade"]) / np.median(times["window"]), "x", least=1
    )


def training_time(bench):
    examples = photos(bench, "news-train")[:TRAINING_PHOTOS]
    for name, method in (("window", window), ("faceness", faceness)):
        started = time.perf_counter()
        finish(method.train(examples))
        bench.report(f"{name}: training on {len(examples)} photos", time.perf_counter() - started, "s", most=30)


def recipes(bench):
    """`window` trained from nothing on the same photos, in each way. A third of `cmu`: the published scan is slow."""
    examples, tuned = photos(bench, "news-train")[:TRAINING_PHOTOS], window.Settings(from_starter=False)
    published = finish(window.train(examples, window.PUBLISHED))
    detectors = {
        "published": published,
        "published, merged": replace(published, settings=replace(published.settings, merge=True)),
        "defaults, no bootstrapping": finish(window.train(examples, replace(tuned, rounds=0))),
        "defaults": finish(window.train(examples, tuned)),
    }
    for title, detector in detectors.items():
        whole = detection_curve([match(e.boxes, *detector.find(e.open())) for e in photos(bench, "cmu")[::3]])
        recall, false = whole.at(detector.threshold)
        note = f"{false:.2f} false per photo; {whole.recall_within(0.5):.3f} at 0.5"
        bench.report(f"window, {title}: recall on cmu", recall, note=note)
