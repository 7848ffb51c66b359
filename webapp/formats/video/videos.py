"""The one place where video files are opened. It decodes only the frames that a wanted frame depends on.

Times are seconds from the start of the file. Importing this module loads FFmpeg, so only worker processes do.
"""

import errno
import gc
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain
from math import inf
from pathlib import Path
from typing import BinaryIO, NamedTuple

import av
from av.stream import Disposition

from facecore.picture import Picture
from webapp.formats.orientation import orient_size
from webapp.formats.stills import memory
from webapp.formats.stills.images import UnreadablePhoto
from webapp.formats.video.video_frames import Stills, orientation_of

MAX_HOURS = 24
MAX_FRAME_PIXELS = 36_000_000  # 8K

# Only containers that hold their own pictures are opened, and they may open nothing else, so no playlist is followed.
_OPEN_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mpegvideo,asf,flv,ogg,dv",
    "protocol_whitelist": "none",
    "fflags": "+genpts",
    "export_xmp": "1",
}
_DECODER_OPTIONS = {"max_pixels": str(MAX_FRAME_PIXELS)}
_PLAYLISTS = (b"#EXTM3U", b"ffconcat", b"[playlist]", b"[Reference]", b"<?xml", b"<MPD", b"<ASX", b"<asx", b"v=0")

_INSTANT = 0.002  # times this close are the same; Matroska rounds them to milliseconds
_SLACK = 1.25  # a sample may come this much later than it was asked for, if it is then a keyframe
_FAR_KEYFRAME = 10.0
_MISSING_SECONDS = 3  # without a frame at the end, from which a video counts as cut off
_MOST_BYTES_AHEAD = 64_000_000
_FRAMES_HELD = 8  # by a decoder, roughly
_CLOCK_RESTART = 3.0  # seconds; frames are stored out of order, but not by this much


class Frame(NamedTuple):
    time: float
    picture: Picture


class _Packet(NamedTuple):
    time: float
    data: "av.Packet[av.VideoStream]"


@contextmanager
def open_video(path: Path) -> Iterator["Video"]:
    """What FFmpeg refuses while the video is open becomes `UnreadablePhoto`."""
    gc.collect()  # PyAV's objects refer to each other, so the frames of closed videos would pile up
    if not stat.S_ISREG(path.stat().st_mode):
        raise UnreadablePhoto("Not a video: this is not an ordinary file.")
    with path.open("rb") as file, ExitStack() as room:
        start = file.read(16)
        try:
            video = Video(file, room)
            try:
                yield video
            finally:
                video.container.close()
        except (av.FFmpegError, OSError) as error:
            if not isinstance(error, av.FFmpegError) and error.errno != errno.EINVAL:  # a seek to before the start
                raise
            raise UnreadablePhoto(_cause(start)) from error


def _cause(start: bytes) -> str:
    if not start:
        return "The file is empty."
    if start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(_PLAYLISTS):
        return "This is a playlist. It only points at other files or addresses, which are never followed."
    if start[4:8] in (b"ftyp", b"mdat", b"wide", b"moov"):
        return "The video is cut off or damaged: its index of frames is missing or cannot be read."
    return "Not a video, or too damaged to be read."


class Video:
    """An open video. `size` is upright and in square pixels; `orientation` (1-8) is what makes it so.

    Its share of the memory budget is held until `room` is closed.
    """

    def __init__(self, file: BinaryIO, room: ExitStack) -> None:
        self._file = file
        self.damaged = False  # whether anything read so far could not be decoded
        self._at_start = True  # nothing was decoded but the first frame
        self._open()
        room.enter_context(memory.room_for(self._bytes_to_decode()))
        self._origin = (self.container.start_time or 0) / av.time_base
        self._read_ahead(0)
        self.stream_start = bytes(self._ahead[0].data)[:4096] if self._ahead else b""
        first = self._decode_until(0)
        if first is None:
            raise UnreadablePhoto("The video has no frame that can be decoded.")
        self._first = self._current = first
        self.orientation = orientation_of(first)
        pixel_shape = float(self.stream.sample_aspect_ratio or 1)
        width = round(first.width * pixel_shape) if 1 / 4 <= pixel_shape <= 4 else first.width
        self.size = orient_size((width, first.height), self.orientation)
        self._stills = Stills(self.size, self.orientation)

    def _open(self) -> None:
        self._file.seek(0)
        self.container = av.open(self._file, "r", container_options=_OPEN_OPTIONS, metadata_errors="replace")
        moving = [one for one in self.container.streams.video if not one.disposition & Disposition.attached_pic]
        if not moving:
            raise UnreadablePhoto("The file holds no video, only sound or other data.")
        known = [one for one in moving if one.codec_context is not None]
        if not known:
            raise UnreadablePhoto("The video is compressed in a way that is not supported.")
        self.stream = max(known, key=lambda one: one.width * one.height)
        if self.stream.width * self.stream.height > MAX_FRAME_PIXELS:
            raise UnreadablePhoto(f"Too many pixels: the limit is {MAX_FRAME_PIXELS // 10**6} megapixels a frame.")
        self.stream.codec_context.thread_count = 1  # every core has a process of its own
        self.stream.codec_context.options = dict(_DECODER_OPTIONS)
        self._start_reading()

    def _bytes_to_decode(self) -> int:
        """The decoder's frames, and two RGB copies of one."""
        bits = self.stream.format.padded_bits_per_pixel if self.stream.format else 24
        return self.stream.width * self.stream.height * (_FRAMES_HELD * bits // 8 + 8)

    def _start_reading(self) -> None:
        self._packets = self._demuxed()
        self._ahead: deque[_Packet] = deque()  # read from the file, not yet decoded
        self._decoded: deque[av.VideoFrame] = deque()
        self._drained = False
        self._last_stamp = 0

    @property
    def _lacks_display_times(self) -> bool:
        """AVI stamps H.264 frames in the order of decoding. The decoder gives them in that of display, a few late."""
        decoder = self.stream.codec_context
        return self.container.format.name == "avi" and decoder.name in ("h264", "hevc") and decoder.has_b_frames

    def duration(self) -> float:
        if self.container.duration and self.container.duration > 0:
            seconds = self.container.duration / av.time_base
        else:  # a recording that was streamed or broken off does not state its length
            self.seek(0)
            seconds = max((packet.time for packet in chain(self._ahead, self._packets)), default=0) + self.frame_seconds
            self.seek(0)
        if seconds > MAX_HOURS * 3600:
            raise UnreadablePhoto(f"The video is too long: the limit is {MAX_HOURS} hours.")
        return seconds

    def ends_early(self) -> bool:
        """Whether the last sample is far from the stated end. The sound may outlast the pictures."""
        stated = self.stream.duration * self._tick if self.stream.duration else inf
        reached = self.time_of(self._current) + self._current.duration * self._tick
        return reached < min(stated, (self.container.duration or 0) / av.time_base) - _MISSING_SECONDS

    @property
    def frame_seconds(self) -> float:
        return 1 / float(self.stream.guessed_rate or 25)

    def time_of(self, frame: av.VideoFrame | av.AudioFrame) -> float:
        return max(0.0, (frame.time or 0) - self._origin)

    def first_frame(self) -> Frame:
        return self._frame(self._first)

    def poster(self, duration: float) -> Frame:
        """The last keyframe before the middle. First frames are often black, and so tell no two videos apart."""
        self.seek(duration / 2)
        return self._sample(0) or self.first_frame()

    def frame_at(self, time: float) -> Frame:
        """The frame that a player shows at this time."""
        return self._frame(next(self.frames_from(time)))

    def frames_from(self, time: float) -> Iterator[av.VideoFrame]:
        """The frame that is on show at this time, and all that follow, as the decoder gives them."""
        self.seek(time)
        shown = None
        while (frame := self._decode_until(0, needed_from=time - 1)) and self.time_of(frame) <= time + _INSTANT:
            shown = frame
        yield shown or frame or self._first
        if shown and frame:
            yield frame
        while frame := self._decode_until(0):
            yield frame

    def sound_between(self, start: float, end: float) -> Iterator[av.AudioFrame]:
        """The first sound track, from a little before `start`. It ends the reading of pictures until the next seek."""
        self._at_start = False
        if start > 1:
            self.container.seek(round((start - 1 + self._origin) * av.time_base))
        else:
            self.seek(0)
        for track in [one for one in self.container.streams.audio if one.codec_context is not None][:1]:
            for packet in self.container.demux(track):
                time = None if packet.pts is None else float(packet.pts * packet.time_base) - self._origin
                if time is not None and time > end:
                    return
                if time is None or time > start - 1:
                    yield from packet.decode()

    def sample_from(self, time: float, before: float = inf) -> Frame | None:
        """The first frame at or after this time, from which `next_sample` goes on."""
        if time <= 0 and self._at_start:
            return self.first_frame()
        self.seek(time)
        return self._sample(time, before)

    def next_sample(self, gap: float, before: float = inf) -> Frame | None:
        """A frame about `gap` seconds after the last sample, or a keyframe near there; None at the end.

        A keyframe is decoded by itself, whereas any other frame needs those before it, back to a keyframe.
        """
        now = self.time_of(self._current)
        self._read_ahead(now + 2 * gap * _SLACK)
        keyframes = [packet.time for packet in self._ahead if packet.data.is_keyframe and packet.time > now + _INSTANT]
        if near := [time for time in keyframes if time <= now + gap * _SLACK]:
            while not (self._ahead[0].data.is_keyframe and self._ahead[0].time == near[-1]):
                self._ahead.popleft()
            self.stream.codec_context.flush_buffers()
            self._decoded.clear()
            return self._sample(near[-1], before)
        last = max((packet.time - self.frame_seconds / 2 for packet in self._ahead), default=now + gap)
        halfway = (now + keyframes[0]) / 2 if keyframes else last
        return self._sample(max(min(now + gap - self.frame_seconds / 2, halfway), now + 2 * _INSTANT), before)

    def keyframe_after(self, time: float) -> float:
        """The first keyframe from this time on, where a stretch of the video can start at no cost, if one is near."""
        self.seek(time)
        for packet in chain(self._ahead, self._packets):
            if packet.time > time + _FAR_KEYFRAME:
                break
            if packet.data.is_keyframe and packet.time >= time:
                return packet.time
        return time

    def seek(self, time: float) -> None:
        """Go to a keyframe at or before this time. MPEG streams have no index, so a first try may land too late."""
        # In an MPEG program stream the first frames after a jump may be given a neighbour's time.
        self._at_start, back = False, int(self.container.format.name == "mpeg")
        while time - back > 0:
            with suppress(av.FFmpegError):
                self.container.seek(round((time - back + self._origin) / self._tick), stream=self.stream)
                self._start_reading()
                first = next((one for one in self._packets if one.data.is_keyframe or one.time > time + 1), None)
                if first and first.data.is_keyframe and first.time <= time + _INSTANT:
                    self._ahead.append(first)
                    return
            back = back * 4 or 1
        self.container.close()
        self._open()

    @property
    def _tick(self) -> float:
        return float(self.stream.time_base or 1)

    def _frame(self, frame: av.VideoFrame) -> Frame:
        return Frame(self.time_of(frame), self._stills.picture(frame))

    def _sample(self, time: float, before: float = inf) -> Frame | None:
        self._at_start, before = False, before - _INSTANT
        if time >= before or (frame := self._decode_until(time)) is None or self.time_of(frame) >= before:
            return None
        self._current = frame
        return self._frame(frame)

    def _demuxed(self) -> Iterator[_Packet]:
        time = 0.0
        try:
            for packet in self.container.demux(self.stream):
                stamp = packet.dts if packet.pts is None else packet.pts
                before, time = time, time if stamp is None else stamp * self._tick - self._origin
                # Recordings that were joined byte by byte each count from zero, and only one can be reached by time.
                self.damaged |= before > 0 and time < before - max(_CLOCK_RESTART, 16 * self.frame_seconds)
                if packet.size:
                    yield _Packet(time, packet)
        except av.FFmpegError:
            self.damaged = True

    def _read_ahead(self, time: float) -> None:
        held = sum(packet.data.size for packet in self._ahead)
        while (not self._ahead or self._ahead[-1].time <= time) and held < _MOST_BYTES_AHEAD:
            if (packet := next(self._packets, None)) is None:
                return
            self._ahead.append(packet)
            held += packet.data.size

    def _decode_until(self, time: float, needed_from: float | None = None) -> av.VideoFrame | None:
        """The next frame at or after `time`. Those before `needed_from` are decoded only if others refer to them."""
        decoder, needed_from = self.stream.codec_context, time if needed_from is None else needed_from
        while True:
            while self._decoded:
                if self.time_of(frame := self._decoded.popleft()) >= time - _INSTANT:
                    return frame
            if self._drained:
                return None
            packet = self._ahead.popleft() if self._ahead else next(self._packets, None)
            self._drained = packet is None
            may_skip = packet and packet.time < needed_from - _INSTANT and not self._lacks_display_times
            decoder.skip_frame = "NONREF" if may_skip else "DEFAULT"
            try:
                frames = decoder.decode(packet.data if packet else None)
            except av.FFmpegError:
                self.damaged = True
                continue
            for frame in frames:
                frame.time_base = self.stream.time_base
                if self._lacks_display_times:
                    step = round(self.frame_seconds / self._tick)
                    lag = step * decoder.reorder_depth
                    frame.pts = self._last_stamp = (
                        self._last_stamp + step if frame.dts is None else frame.dts - lag + step
                    )
                frame.pts = frame.dts if frame.pts is None else frame.pts
            self._decoded.extend(frames)
