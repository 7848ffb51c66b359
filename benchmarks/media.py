"""Whole-process `add` of videos beside a plain OpenCV loop, and of RAW files beside JPEGs."""

import sqlite3
import sys
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image

from benchmarks import indexing
from benchmarks.bench import measured
from facecore.arrays import unit
from tests.clips import write_dng

PEER = Path(__file__).with_name("video_peer.py")
RATE, SECONDS, QUICK_SECONDS = 30, 180, 45  # of each of the two videos of a kind
ENCODINGS = {
    "phone": {"g": str(RATE), "bf": "0", "b": "14M", "sc_threshold": "0"},  # a keyframe every second
    "edited": {"g": "250", "crf": "20", "sc_threshold": "0"},  # as editors and converters write
}
RAW_SIZE, RAW_COPIES = (6000, 4000), 4
SURE = 0.8  # the peer's score; below it, a heraldic lion in the crowd clip would count as a person
SAME, FOUND = 0.5, 0.4  # cosines: two of the peer's faces are one person; ours is that person too


def people_in_1080p(bench, path, options):
    """The clips of `media/people` that show one person each, enlarged and one after the other."""
    with av.open(path, "w") as out:
        stream = out.add_stream("libx264", RATE, {"preset": "veryfast", **options}, width=1920, height=1080)
        number = 0
        for clip in sorted((bench.shared / "data/media/people").glob("*.mkv")):
            with av.open(clip) as source:
                for frame in source.decode(video=0):
                    wide = av.VideoFrame.from_ndarray(frame.to_ndarray(format="rgb24")[:360].copy())
                    large = wide.reformat(1920, 1080, "yuv420p")
                    large.pts, large.time_base, number = number, Fraction(1, RATE), number + 1
                    out.mux(stream.encode(large))
        out.mux(stream.encode(None))
    return path


def looped(clip, path, seconds):
    """The clip again and again, without encoding it anew. Returns the length in seconds."""
    with av.open(clip) as source, av.open(path, "w") as out:
        original = source.streams.video[0]
        stream, length = out.add_stream_from_template(original), float(original.duration * original.time_base)
        out.metadata["title"] = path.name  # so that two videos of one length are not copies
        rounds = max(1, round(seconds / length))
        for number in range(rounds):
            source.seek(0)
            for packet in source.demux(original):
                if packet.size:
                    packet.pts += number * original.duration
                    packet.dts += number * original.duration
                    packet.stream = stream
                    out.mux(packet)
    return rounds * length


def people_lost(peer_faces, library):
    """Of the people whom the peer clearly saw four times within two seconds: how many we missed, of how many."""
    with closing(sqlite3.connect(next(library.glob("*.sqlite")))) as db:
        rows = db.execute("SELECT vector FROM embedding JOIN face ON face.id = face_id WHERE live").fetchall()
    ours = np.array([np.frombuffer(vector, "<f4") for (vector,) in rows])
    faces = peer_faces[(peer_faces[:, 0] == 0) & (peer_faces[:, 2] >= SURE)]
    times, embeddings = faces[:, 1], unit(faces[:, 3:])
    same = (embeddings @ embeddings.T > SAME) & (abs(times[:, None] - times - 0.75) < 1)
    people = []
    for person in unit(same[same.sum(axis=1) >= 4] @ embeddings):
        if all(person @ other < SAME for other in people):
            people.append(person)
    return sum((ours @ person).max() < FOUND for person in people), len(people)


def videos(bench):
    """1080p H.264: one person at a time in two encodings, and a crowd."""
    clips = {name: people_in_1080p(bench, bench.work / f"{name}.mp4", how) for name, how in ENCODINGS.items()}
    for name, clip in (clips | {"crowd": bench.shared / "data/media/people/crowd.mp4"}).items():
        compare(bench, name, clip)
    peaks = []
    for minutes in (1, 3 if bench.quick else 10):
        folder = bench.work / f"{minutes}-minutes"
        folder.mkdir()
        looped(clips["phone"], folder / "long.mp4", 60 * minutes)
        peaks.append(indexing.add(bench, folder)[0].megabytes)
    note = f"{peaks[0]:.0f} and {peaks[1]:.0f} MB"
    bench.report(f"video: memory for {minutes} minutes beside 1", peaks[1] / peaks[0], "times", most=1.2, note=note)


def compare(bench, name, clip):
    folder, found = bench.work / f"video-{name}", bench.work / "peer.npy"
    folder.mkdir(exist_ok=True)
    length = sum(looped(clip, folder / f"{n}.mp4", QUICK_SECONDS if bench.quick else SECONDS) for n in (1, 2))
    ours, library = indexing.add(bench, folder)
    networks = next(bench.models.glob("*yunet*.onnx")), indexing.opencv_sface(bench)
    theirs = measured([sys.executable, PEER, folder, found, *networks])
    lost, people = people_lost(np.load(found), library)
    bench.report(f"video, {name}: add beside real time", length / ours.seconds, "times", least=10)
    note = f"{ours.cpu_seconds:.1f} and {theirs.cpu_seconds:.1f} CPU s"
    bench.report(f"video, {name}: add beside opencv", theirs.seconds / ours.seconds, "times", least=2, note=note)
    bench.report(f"video, {name}: people lost", lost, most=0, note=f"of {people}")


def raw(bench):
    """The camera photos as 24-megapixel DNGs with a full-size preview, beside those previews as JPEG files."""
    raws, jpegs = bench.work / "raw", bench.work / "raw-previews"
    jpegs.mkdir()
    for original in sorted(bench.photos("camera").iterdir())[:: 2 if bench.quick else 1]:
        image = Image.open(original).convert("RGB").resize(RAW_SIZE)
        for copy in range(1 if bench.quick else RAW_COPIES):
            image.paste((copy * 60, 0, 0), (0, 0, 400, 400))
            write_dng(raws / f"{copy} {original.stem}.dng", image, image)
            image.save(jpegs / f"{copy} {original.stem}.jpg", quality=92)
    raw_cost, jpeg_cost = (indexing.add(bench, folder)[0] for folder in (raws, jpegs))
    note = f"{raw_cost.cpu_seconds:.1f} and {jpeg_cost.cpu_seconds:.1f} CPU s"
    bench.report("RAW: time beside JPEG", raw_cost.seconds / jpeg_cost.seconds, "times", most=1.5, note=note)
