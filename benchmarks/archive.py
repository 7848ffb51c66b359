"""What an untidy archive holds: small faces in large photos, and scans that lie the wrong way up."""

import json
import os
import shutil
from collections import Counter, defaultdict
from pathlib import Path

from PIL import Image

from benchmarks.bench import in_words
from benchmarks.camera_photos import busy_scenes
from benchmarks.indexing import add, peer, scanned_album

SMALL_HEIGHTS = (36, 40, 45, 50, 60, 70)  # pixels
TURNED_ONE_IN = 6
UPRIGHT_SETS = ("events", "news", "cmu", "lifetimes", "scenes")


def large(bench):
    """Faces of 35 to 80 pixels in photos of 12 to 48 megapixels."""
    folder = bench.photos("large")
    first = bench.score_library("large", add(bench, folder, "library", "--quick")[1])
    bench.report("large: recall of the first pass", first["recall"])
    ours = bench.score_library("large", add(bench, folder)[1])
    theirs = bench.score("large", peer(bench, "opencv-half", folder)[1])
    bench.report("large: recall", ours["recall"], least=0.9, note=f"opencv-half: {in_words(theirs)}")
    bench.report("large: false boxes per photo", ours["false_per_photo"], most=0.5)


def busy(bench):
    """Small faces in sharp, busy scenes. One that is alone in its photo is harder: no other leads to a finer scan."""
    sets = {"crowded": (15, SMALL_HEIGHTS * 2), "alone-40": (40, [40]), "alone-50": (20, [50])}
    for name, (count, heights) in sets.items():
        folder = busy_scenes(bench, name, count, heights)
        ours = bench.score_library(name, add(bench, folder)[1])
        theirs = bench.score(name, peer(bench, "opencv-half", folder)[1])
        bench.report(f"busy, {name}: recall", ours["recall"], note=f"{in_words(ours)}; opencv-half: {in_words(theirs)}")


def turned(bench):
    """Some of the `posed` portraits are turned without a tag. Each should join its person's upright photos."""
    truth = json.loads(bench.truth("posed").read_text())
    people = {face["image_id"]: face["attributes"]["person"] for face in truth["annotations"]}
    people = {image["file_name"]: people[image["id"]] for image in truth["images"]}
    folder, often = bench.work / "turned", {name for name, count in Counter(people.values()).items() if count > 3}
    shutil.copytree(bench.photos("posed"), folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    scans = [name for name in sorted(people) if people[name] in often][::TURNED_ONE_IN]
    for number, name in enumerate(scans):
        Image.open(folder / name).rotate(90 * (number % 3 + 1), expand=True).save(folder / name, quality=90)

    library = add(bench, folder)[1]
    groups, upright = _group_of_largest_face(bench, library), defaultdict(Counter)
    for name in groups.keys() - set(scans):
        upright[people[name]][groups[name]] += 1
    recognised = [name for name in scans if name in groups and upright[people[name]][groups[name]]]
    share = 100 * len(recognised) / len(scans)
    bench.report("turned scans: recognised", share, "%", least=95, note=f"{len(recognised)} of {len(scans)}")
    bench.report("turned scans: shown turned", 100 * len(turned_in(bench, library) & set(scans)) / len(scans), "%")


def upright(bench):
    """No photo of these sets may be turned."""
    for name in UPRIGHT_SETS:
        wrong = turned_in(bench, add(bench, bench.photos(name))[1])
        bench.report(f"{name}: upright photos turned", len(wrong), most=0, note=", ".join(sorted(wrong)))
    bench.report("album: upright photos turned", len(turned_in(bench, scanned_album(bench)[1])), most=0)


def turned_in(bench, library):
    return set(map(os.path.basename, bench.run(library, "search", "is:turned").output.splitlines()))


def _group_of_largest_face(bench, library):
    """By file name, for the photos where that face is in a group."""
    bench.run(library, "export", "coco", found := library.with_suffix(".json"))
    coco = json.loads(found.read_text())
    names = {image["id"]: Path(image["file_name"]).name for image in coco["images"]}
    faces = sorted(coco["annotations"], key=lambda face: face["area"])
    groups = {names[face["image_id"]]: face["attributes"]["cluster"] for face in faces}
    return {name: group for name, group in groups.items() if group is not None}
