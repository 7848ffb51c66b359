"""Turning decoded video frames into upright pictures with square pixels and ordinary colours."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache

import av
import av.filter
from PIL import Image

from facecore.picture import Picture
from webapp.formats.labels import Size
from webapp.formats.orientation import orient_size

# FFmpeg's exact conversion of HDR takes seconds to set up for each video, so a curve and a matrix approximate it.
_HDR_CURVES = {  # by transfer function, as ITU-T H.273 numbers them
    16: "curves=all='0/0 0.15/0.1 0.3/0.27 0.44/0.53 0.58/0.88 0.75/1':interp=pchip",  # PQ
    18: "curves=all='0/0 0.38/0.45 0.75/0.92 1/1':interp=pchip",  # HLG
}
_BT2020_TO_SRGB = "colorchannelmixer=1.66:-0.59:-0.07:0:-0.12:1.13:-0.01:0:-0.02:-0.1:1.12"
_TURNING_FILTERS = {
    1: [],
    2: ["hflip"],
    3: ["hflip", "vflip"],
    4: ["vflip"],
    5: ["transpose=cclock_flip"],
    6: ["transpose=clock"],
    7: ["transpose=clock_flip"],
    8: ["transpose=cclock"],
}


def orientation_of(frame: av.VideoFrame) -> int:
    """The EXIF orientation that does what the frame's display matrix asks for."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    if abs(b) > abs(a):
        return {(False, False): 5, (True, False): 6, (True, True): 7, (False, True): 8}[c < 0, b < 0]
    return {(False, False): 1, (True, False): 2, (True, True): 3, (False, True): 4}[a < 0, d < 0]


class Renderer:
    """A chain of FFmpeg filters from a video's frames to upright ones of `size`.

    `deinterlacer` is the filter for frames that hold two fields.
    """

    def __init__(self, size: Size, orientation: int, pixel_format: str, deinterlacer: str) -> None:
        self._size, self._orientation = orient_size(size, orientation), orientation
        self._pixel_format, self._deinterlacer = pixel_format, deinterlacer
        self._graph: av.filter.Graph | None = None
        self._built_for: object = None

    def render(self, frame: av.VideoFrame) -> list[av.VideoFrame]:
        """The frames that are ready. A deinterlacer that compares frames holds one back."""
        layout = frame.width, frame.height, frame.format.name, frame.interlaced_frame
        if self._graph is None or layout != self._built_for:  # a stream may change its size midway
            self._graph, self._built_for = self._build(frame), layout
        return _through(self._graph, frame)

    def render_all(self, frames: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        for frame in frames:
            yield from self.render(frame)
        if self._graph:
            yield from _through(self._graph, None)

    def _build(self, frame: av.VideoFrame) -> av.filter.Graph:
        steps = [self._deinterlacer] if frame.interlaced_frame else []
        steps += [f"scale={self._size[0]}:{self._size[1]}:flags=bilinear"]
        if curve := _HDR_CURVES.get(frame.color_trc):
            steps += ["format=rgb24", curve, _BT2020_TO_SRGB, "scale=flags=bilinear"]
        if self._pixel_format != "rgb24":
            steps[-1] += ":out_range=tv:out_color_matrix=bt709"
        steps += [*_TURNING_FILTERS[self._orientation], f"format={self._pixel_format}"]
        graph = av.filter.Graph()
        graph.threads = 1
        time_base = frame.time_base or Fraction(1, 1000)
        source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=time_base)
        graph.link_nodes(source, *(graph.add(*step.split("=", 1)) for step in [*steps, "buffersink"])).configure()
        return graph


def _through(graph: av.filter.Graph, frame: av.VideoFrame | None) -> list[av.VideoFrame]:
    graph.push(frame)
    ready = []
    with suppress(av.BlockingIOError, av.EOFError):
        while True:
            ready.append(graph.vpull())
    return ready


class Stills:
    """Makes a `Picture` of any frame of one video. `size` is upright."""

    def __init__(self, size: Size, orientation: int) -> None:
        self._size = size
        # One field is one instant, so a moving face has no comb edges.
        self._renderer = cache(lambda size: Renderer(size, orientation, "rgb24", "field=top"))

    def picture(self, frame: av.VideoFrame) -> Picture:
        def decode(scale: float) -> Image.Image:
            scale = overview if scale <= overview else 1.0
            size = max(1, round(self._size[0] * scale)), max(1, round(self._size[1] * scale))
            return Image.fromarray(self._renderer(size).render(frame)[0].to_ndarray())

        picture = Picture(self._size, decode)
        overview = picture.overview_scale
        return picture
