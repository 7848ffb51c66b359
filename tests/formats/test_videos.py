import http.server
import threading
import time
import weakref
from fractions import Fraction
from io import BytesIO
from itertools import pairwise

import av
import numpy as np
import pytest
from PIL import Image

from facecore.picture import Picture
from tests.clips import SIZE, scene, write_clip
from tests.support import DATA
from webapp.formats.digests import digest_of
from webapp.formats.stills.images import UnreadablePhoto
from webapp.formats.video.opened_video import OpenedVideo, stated_dates
from webapp.formats.video.video_segments import converted
from webapp.formats.video.videos import open_video

CONTAINERS = DATA / "media" / "containers"


def counting(count):
    """Small frames that show their own number as eight black or white bars."""
    for number in range(count):
        bits = np.array([[number >> bit & 1 for bit in range(8)]], np.uint8) * 255
        yield Image.fromarray(bits).resize((128, 96), Image.Resampling.NEAREST).convert("RGB")


def number_on(image):
    bars = np.asarray(image.convert("L").resize((8, 1), Image.Resampling.BOX))[0]
    return sum(1 << bit for bit in range(8) if bars[bit] > 127)


def samples(video, start=0, gap=1):
    frame = video.sample_from(start)
    while frame:
        yield frame
        frame = video.next_sample(gap)


def difference(picture, image):
    return np.abs(np.asarray(picture.resized(1), float) - np.asarray(image, float)).mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "codec", "details"),
    [
        ("a.mp4", "libx264", {}),
        ("a.m4v", "libx264", {"keyframes": 250}),
        ("a.mov", "libx265", {"pixels": "yuv420p10le", "keyframes": 60}),
        ("a.mkv", "libx264", {"keyframes": 30, "options": {"x264-params": "open-gop=1"}}),
        ("a.webm", "libvpx-vp9", {"keyframes": 70, "muxer": {"live": "1"}}),
        ("a.avi", "mjpeg", {"pixels": "yuvj422p"}),
        ("b.avi", "mpeg4", {"keyframes": 40, "options": {"bf": "2"}}),
        ("c.avi", "libx264", {"keyframes": 40, "options": {"bf": "3", "x264-params": "b-adapt=0"}}),
        ("a.3gp", "h263", {}),
        ("a.mts", "libx264", {"keyframes": 60, "options": {"flags": "+ildct"}}),
        ("a.mpg", "mpeg2video", {"keyframes": 15, "options": {"bf": "2"}}),
        ("a.wmv", "wmv2", {}),
    ],
)
def test_every_format_gives_the_frame_of_each_time(tmp_path, name, codec, details):
    with open_video(write_clip(tmp_path / name, counting(150), 25, codec, **details)) as video:
        assert video.duration() == pytest.approx(6, abs=0.2)
        sampled = [(frame.time, number_on(frame.picture.resized(1))) for frame in samples(video)]
        assert sampled[0][1] == 0 and sampled[-1][1] > 118 and len(sampled) <= 11
        assert all(0 < later - earlier <= 1.26 for (earlier, _), (later, _) in pairwise(sampled))
        for moment, number in reversed(sampled):
            assert moment == pytest.approx(number / 25, abs=0.045)
            assert number_on(video.frame_at(moment).picture.resized(1)) == number
        assert number_on(video.frame_at(100).picture.resized(1)) == 149
        assert 3.3 <= video.sample_from(3.3).time < 3.4
        assert not video.damaged


def test_keyframes_are_sampled_where_they_are_close_enough(tmp_path):
    with open_video(write_clip(tmp_path / "a.mp4", counting(100), 25, keyframes=20)) as video:
        assert [round(frame.time, 2) for frame in samples(video)][:5] == [0, 0.8, 1.6, 2.4, 3.2]
        assert video.keyframe_after(1) == pytest.approx(1.6)


@pytest.mark.parametrize("rotation", [90, 180, -90])
def test_a_turned_video_is_upright(tmp_path, rotation):
    clip = write_clip(tmp_path / "a.mp4", [scene(0).rotate(-rotation, expand=True)] * 2, rotation=rotation)
    with open_video(clip) as video:
        assert difference(video.first_frame().picture, scene(0)) < 6


def test_oblong_pixels_become_square(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", [scene(0).resize((240, 240))] * 2, pixel_shape=Fraction(4, 3))
    with open_video(clip) as video:
        assert video.size == SIZE and difference(video.first_frame().picture, scene(0)) < 6


def test_hdr_is_shown_in_ordinary_colours(tmp_path):
    light = ((np.asarray(scene(0)) / 255) ** 2.4 * 203 / 10000) ** 0.1593
    coded = Image.fromarray((((0.8359 + 18.8516 * light) / (1 + 18.6875 * light)) ** 78.84 * 255).astype(np.uint8))
    options = {"x264-params": "transfer=smpte2084"}
    clip = write_clip(tmp_path / "a.mp4", [coded] * 2, pixels="yuv420p10le", options=options)
    with open_video(clip) as video:
        assert difference(video.first_frame().picture, scene(0)) < difference(Picture.of(coded), scene(0)) / 1.5
    assert converted(clip, 0, 1.024)


def test_an_interlaced_frame_shows_one_instant(tmp_path):
    woven = np.array(scene(0))
    woven[1::2] = np.asarray(scene(120))[1::2]
    options = {"flags": "+ildct", "crf": "8"}
    with open_video(write_clip(tmp_path / "a.mts", [Image.fromarray(woven)] * 3, 25, options=options)) as video:
        grey = np.asarray(video.first_frame().picture.resized(1).convert("L"), float)
    assert np.abs(grey - scene(0).convert("L")).mean() < 5 < np.abs(grey - Image.fromarray(woven).convert("L")).mean()


@pytest.mark.parametrize("name", ["a.mkv", "a.mts", "a.avi", "a.mp4"])
def test_a_cut_off_video_gives_what_is_there(tmp_path, name):
    frames = [scene(step * 2) for step in range(60)]
    clip = write_clip(tmp_path / name, frames, muxer={"movflags": "frag_keyframe"} if name == "a.mp4" else {})
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 6 // 10])
    with open_video(clip) as video:
        assert 2 <= [frame.time for frame in samples(video)][-1] < 5


def test_what_cannot_be_read_is_refused_with_the_cause(tmp_path):
    whole = write_clip(tmp_path / "a.mp4", [scene()] * 5).read_bytes()
    with av.open(tmp_path / "sound.mp4", "w") as container:
        track = container.add_stream("aac", rate=8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 4096), np.float32), format="fltp", layout="mono")
        silence.sample_rate = 8000
        container.mux(track.encode(silence) + track.encode(None))
    causes = {b"": "empty", b"words " * 99: "Not a video", whole[:2000]: "cut off"}
    for content, cause in (causes | {(tmp_path / "sound.mp4").read_bytes(): "only sound"}).items():
        (tmp_path / "bad.mp4").write_bytes(content)
        with pytest.raises(UnreadablePhoto, match=cause), open_video(tmp_path / "bad.mp4"):
            pass


def test_a_playlist_is_never_followed(tmp_path, monkeypatch):
    asked = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    monkeypatch.chdir(tmp_path)
    write_clip(tmp_path / "other.ts", [scene()] * 5)
    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
        lists = [hls.format(f"http://127.0.0.1:{server.server_port}/a.ts"), hls.format("other.ts")]
        for text in [*lists, "ffconcat version 1.0\nfile other.ts\n"]:
            for name in ("list.mp4", "list.m3u8"):
                (tmp_path / name).write_text(text)
                with pytest.raises(UnreadablePhoto, match="playlist"), open_video(tmp_path / name):
                    pass
        server.shutdown()
    assert not asked


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs to set the time zone")
@pytest.mark.parametrize(
    ("container", "tags", "expected"),
    [
        ("mov", {"com.apple.quicktime.creationdate": "2020-01-01T01:30:00+0200"}, "2020-01-01T01:30"),
        ("mov", {"com.android.version": "9"}, "2020-01-01T08:30"),
        ("mov", {"com.samsung.android.utc_offset": "-0500"}, "2019-12-31T18:30"),
        ("mov", {"date": "2019"}, "2019-12-31T23:30"),
        ("mov", {"handler_name": "Core Media Video"}, "2020-01-01T08:30"),
        ("mov", {"handler_name": "ISO Media file produced by Google Inc."}, "2020-01-01T08:30"),
        ("mov", {"major_brand": "XAVC"}, "2020-01-01T08:30"),
        ("mov", {"major_brand": "mp42", "compatible_brands": "mp42avc1CAEP"}, "2020-01-01T08:30"),
        ("matroska,webm", {}, "2020-01-01T08:30"),
    ],
)
def test_the_date_is_the_local_one(container, tags, expected):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        fields = stated_dates(container, tags | {"creation_time": "2019-12-31T23:30:00.000000Z"}, b"")
    time.tzset()
    assert next(filter(None, fields)).startswith(expected)


@pytest.mark.skipif(not CONTAINERS.is_dir(), reason=f"needs the clips in {CONTAINERS}")
@pytest.mark.parametrize(
    ("name", "size", "date"),
    [
        ("100_0306.AVI", (320, 240), "2020-08-28"),
        ("hevc.mov", (720, 1280), "2023-09-22T18:34:05"),
        ("iphone-turned.mov", (320, 568), "2019-07-24T11:25:40"),
        ("sample.3gp", (176, 144), "2005-10-28T17:36:40"),
        ("sony.mts", (1920, 1080), "2019-04-24 22:24:00"),
    ],
)
def test_real_cameras_clips(name, size, date):
    video = OpenedVideo(CONTAINERS / name)
    assert video.picture.size == size and video.embedded.taken.startswith(date)


def test_no_frame_is_lost_where_avi_stamps_them_out_of_order(tmp_path):
    clip = write_clip(tmp_path / "a.avi", counting(50), 25, options={"bf": "3", "x264-params": "b-adapt=0"})
    with av.open(BytesIO(converted(clip, 0, 2.048))) as segment:
        assert [number_on(frame.to_image()) for frame in segment.decode(video=0)] == list(range(50))


@pytest.mark.parametrize(("tags", "year"), [({}, 1994), ({"com.android.version": "9"}, 2019)])
def test_the_day_on_which_a_tape_was_digitised_gives_way_to_an_earlier_date(tmp_path, tags, year):
    tags = tags | {"creation_time": "2019-07-24T12:00:00Z", "comment": "The wedding"}
    opened = OpenedVideo(
        write_clip(tmp_path / "a.mp4", counting(2), tags=tags, muxer={"movflags": "use_metadata_tags"})
    )
    assert (opened.capture_date(["1994 Wedding"]).start.year, opened.caption()) == (year, "The wedding")
    assert opened.capture_date().start.year == 2019


def test_converted_segments_join_in_picture_and_sound(tmp_path):
    clip = write_clip(tmp_path / "a.mkv", counting(75), 25, "mpeg4", sound=True, keyframes=50)
    numbers, sound = [], []
    decoder = None
    for start in (0, 1.024):
        with av.open(BytesIO(converted(clip, start, 1.024))) as segment:
            assert [stream.codec_context.name for stream in segment.streams] == ["h264", "aac"]
            if decoder is None:  # one decoder for all the sound, as in a browser
                decoder = av.CodecContext.create("aac", "r")
                decoder.extradata = segment.streams.audio[0].codec_context.extradata
            for packet in segment.demux():
                if packet.stream.type == "video":
                    numbers += [number_on(frame.to_image()) for frame in packet.decode()]
                elif packet.size:
                    sound += [frame.to_ndarray()[0] for frame in decoder.decode(packet)]
    assert numbers == sorted(numbers) and set(numbers) >= set(range(50))
    wave = np.concatenate(sound)
    assert len(wave) == 2 * 49152
    assert np.abs(wave[48000:50000]).max() > 0.3 and np.abs(np.diff(wave[48000:50000])).max() < 0.15


def test_a_huge_video_is_recognised_without_reading_it_whole(tmp_path):
    def digest(name, length, marked):
        with (tmp_path / name).open("wb") as file:
            file.truncate(length)
            file.seek(marked)
            file.write(b"x")
        return digest_of(tmp_path / name)

    length = 50_000_000
    assert digest("a.mp4", length, 5) == digest("b.MOV", length, 5)
    marks = [(length, 5), (length + 1, 5), (length, length - 5), (length, length // 2)]
    assert len({digest("a.mp4", *mark) for mark in marks}) == 4
    between = 1_100_000, 1_100_001
    assert len({digest("a.mp4", length, place) for place in between}) == 1
    assert len({digest("a.jpg", length, place) for place in between}) == 2


def test_closed_videos_do_not_pile_up_in_memory(tmp_path):
    clip, opened = write_clip(tmp_path / "a.mp4", [scene()] * 5), []
    for _ in range(3):
        with open_video(clip) as video:
            opened.append(weakref.ref(video))
    assert opened[0]() is None
