"""Converting a few seconds of a video to H.264 and AAC, for a browser that cannot play the file itself.

Each segment is a whole fragmented MP4 whose times start at zero. The player lays the segments end to end.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from io import BytesIO
from itertools import chain
from pathlib import Path

import av
import numpy as np

from facecore.arrays import Floats
from webapp.formats.video.video_frames import Renderer
from webapp.formats.video.videos import Video, open_video

SAMPLE_RATE, AAC_FRAME = 48_000, 1024
LEAD = 2 * AAC_FRAME  # sound before and after a segment that the encoder needs to make the joins inaudible
LONGEST_SIDE, MOST_FRAMES_A_SECOND = 1280, 32
TICK = Fraction(1, SAMPLE_RATE)


def converted(path: Path, start: float, seconds: float) -> bytes:
    """Segments join without a gap in the sound if their length is a whole number of AAC frames."""
    out = BytesIO()
    flags = {"movflags": "empty_moov+default_base_moof+frag_custom"}
    with open_video(path) as video, av.open(out, "w", "mp4", container_options=flags) as mp4:
        picture = mp4.add_stream("libx264", options={"preset": "superfast", "tune": "zerolatency", "crf": "23"})
        scale = min(1, LONGEST_SIDE / max(video.size))
        picture.width, picture.height = (max(2, round(side * scale / 2) * 2) for side in video.size)
        encoder = picture.codec_context
        encoder.pix_fmt, encoder.time_base, encoder.thread_count = "yuv420p", TICK, 1
        encoder.framerate = Fraction(min(MOST_FRAMES_A_SECOND, max(1, round(1 / video.frame_seconds))))
        encoder.colorspace = encoder.color_primaries = encoder.color_trc = 1  # BT.709
        sound = mp4.add_stream("aac", rate=SAMPLE_RATE, layout="stereo")
        length = round(seconds * SAMPLE_RATE)

        frames = _frames(video, (picture.width, picture.height), start, seconds)
        packets = [packet for frame in chain(frames, [None]) for packet in picture.encode(frame)]
        for packet, end in zip(packets, [packet.pts for packet in packets[1:]] + [length], strict=True):
            packet.duration = (end or 0) - (packet.pts or 0)
        mp4.mux(packets)

        samples = _sound(video, start - LEAD / SAMPLE_RATE, length + 2 * LEAD)
        whole = av.AudioFrame.from_ndarray(samples.astype(np.float32), format="fltp", layout="stereo")
        whole.sample_rate, whole.time_base, whole.pts = SAMPLE_RATE, TICK, -LEAD
        mp4.mux([one for one in chain(sound.encode(whole), sound.encode(None)) if 0 <= (one.pts or 0) < length])
    return out.getvalue()


def joined(segments: Iterable[bytes], seconds: float, duration: float) -> bytes:
    """Segments of `seconds` each, as one ordinary MP4. Like them, it has none of the original's metadata."""
    out = BytesIO()
    with av.open(out, "w", "mp4") as whole:
        for number, content in enumerate(segments):
            with av.open(BytesIO(content), "r", format="mp4") as segment:
                if not number:
                    streams = [whole.add_stream_from_template(stream) for stream in segment.streams]
                for packet in segment.demux():
                    if packet.pts is not None and packet.time_base:
                        packet.pts = packet.dts = packet.pts + round(number * seconds / packet.time_base)
                        left = round(duration / packet.time_base) - packet.pts  # the last segment is padded
                        if left > 0:
                            packet.duration = min(packet.duration or 0, left)
                            packet.stream = streams[packet.stream.index]
                            whole.mux(packet)
    return out.getvalue()


def _frames(video: Video, size: tuple[int, int], start: float, seconds: float) -> Iterator[av.VideoFrame]:
    """The frames of the segment, the first at time zero, and no more of them than a screen needs."""
    renderer, next_tick = Renderer(size, video.orientation, "yuv420p", "bwdif=mode=send_frame"), 0
    for frame in renderer.render_all(video.frames_from(start)):
        tick = round((video.time_of(frame) - start) * SAMPLE_RATE) if next_tick else 0
        if tick >= round(seconds * SAMPLE_RATE):
            return
        if tick >= next_tick:
            # The frame that was on show at the start may be followed at once.
            next_tick = tick + SAMPLE_RATE // MOST_FRAMES_A_SECOND if next_tick else 1
            frame.pts, frame.time_base, frame.pict_type = tick, TICK, av.video.frame.PictureType.NONE
            yield frame


def _sound(video: Video, start: float, count: int) -> Floats:
    """Stereo samples (2, count) from this time on, with silence wherever the file has none."""
    samples = np.zeros((2, count), np.float32)
    resampler, position = av.AudioResampler("fltp", "stereo", SAMPLE_RATE), None
    with suppress(av.FFmpegError, ValueError):  # damaged sound must not cost the picture
        for frame in video.sound_between(start, start + count / SAMPLE_RATE):
            stated = round((video.time_of(frame) - start) * SAMPLE_RATE)
            if position is None or abs(stated - position) > SAMPLE_RATE / 10:  # smaller differences are rounding
                position = stated
            for part in resampler.resample(frame):
                first, last = max(position, 0), min(position + part.samples, count)
                if first < last:
                    samples[:, first:last] = part.to_ndarray()[:, first - position : last - position]
                position += part.samples
    return np.nan_to_num(samples)
