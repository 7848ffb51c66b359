import json
import os
import shutil
import sys
import tempfile
import time
import traceback
from importlib.util import find_spec
from pathlib import Path

import click

from benchmarks import (
    accuracy,
    api,
    archive,
    audit,
    datasets,
    detectors,
    families,
    features,
    history,
    indexing,
    landmarks,
    load,
    media,
    reviewer,
    scale,
)
from benchmarks.bench import ROOT, Bench


def naming(bench):
    """The work it takes to name the people in `album` and `relatives`."""
    _, library = indexing.scanned_album(bench)
    scores = bench.score_library("album", library)
    bench.report("album: fixes", scores["fixes"], most=41)
    bench.report("album: faces in a wrong group", scores["faces_in_wrong_group"], most=8)
    reviewer.review(bench, "album", library)
    if not bench.quick:
        bench.run(bench.work / "relatives-to-name", "add", bench.photos("relatives"))
        reviewer.review(bench, "relatives", bench.work / "relatives-to-name")
        reviewer.in_batches(bench, scores["fixes"])


PARTS = {
    "camera": indexing.camera,
    "album": indexing.album,
    "copies": indexing.copies,
    "video": media.videos,
    "raw": media.raw,
    "accuracy": accuracy.run,
    "large": archive.large,
    "busy": archive.busy,
    "turned": archive.turned,
    "upright": archive.upright,
    "naming": naming,
    "families": families.run,
    "audit": audit.run,
    "fallback": accuracy.without_networks,
    "pages": scale.pages,
    "history": history.run,
    "api": api.run,
    "scans": scale.scans,
    "labels": features.labels,
    "datasets": datasets.run,
    "own-network": datasets.own_network,
    "landmarks": landmarks.run,
    "pictures": load.pictures,
    "saves": load.saves,
    "large-tables": load.large_tables,
    "training": features.training,
    "detectors": detectors.run,
}
ON_REQUEST = ("training", "detectors")  # minutes of training each


@click.command(epilog=f"Parts: {', '.join(PARTS)}, or all. Without any, all but {' and '.join(ON_REQUEST)}.")
@click.argument("parts", metavar="[PART]...", nargs=-1, type=click.Choice([*PARTS, "all"]))
@click.option("--quick", is_flag=True, help="Fewer photos and only the smaller library, so the figures are rough.")
@click.option("--photos", "sizes", type=int, multiple=True, help="The size of a generated library. May be repeated.")
@click.option(
    "--shared",
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    envvar="FACEALBUM_SHARED",
    default=ROOT.parent / "shared",
    help="The folder with data/, models/ and tools/score.py.",
)
@click.option(
    "--face-recognition",
    metavar="PYTHON",
    envvar="FACEALBUM_FACE_RECOGNITION",
    default=sys.executable if find_spec("face_recognition") else None,
    help="A Python that has face_recognition, if this one does not.",
)
@click.option("--json", "out", type=click.File("w"), help="Also write the figures to this file.")
def main(parts, quick, sizes, shared, face_recognition, out):
    """Measure Face Album beside its peers. Exits with 1 if a target is missed or a part fails."""
    chosen = list(PARTS) if "all" in parts else parts or [name for name in PARTS if name not in ON_REQUEST]
    failed = []
    with tempfile.TemporaryDirectory(prefix="facealbum-benchmark-") as work:
        os.environ["XDG_CACHE_HOME"] = str(Path(work, "cache"))
        bench = Bench(shared, Path(work), quick, face_recognition and shutil.which(face_recognition), sizes)
        print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}")
        indexing.warm_up(bench)
        for name in chosen:
            print(f"\n# {name}", flush=True)
            started = time.perf_counter()
            try:
                PARTS[name](bench)
            except Exception:
                traceback.print_exc()
                failed.append(name)
            print(f"({time.perf_counter() - started:.0f} s)")
    if out:
        json.dump(bench.rows, out, indent=1, default=float)
    missed = [row for row in bench.rows if not row["met"]]
    print(f"\nTargets missed: {len(missed)}. Parts that failed: {', '.join(failed) or 'none'}.")
    sys.exit(bool(missed or failed))


main()
