"""Videos and DNG files that the tests write, from scikit-image's bundled pictures."""

import struct
from fractions import Fraction
from functools import cache
from io import BytesIO

import av
import numpy as np
from PIL import Image
from skimage import data

SIZE = (320, 240)
FACE_BOX = (63, 52, 66, 82)  # of `scene(0)`


@cache
def scene(face_at=None, size=SIZE):
    """A picture without faces, or with the astronaut's head this far to the right of `FACE_BOX`."""
    image = Image.fromarray(data.rocket()).resize(size)
    if face_at is not None:
        image.paste(Image.fromarray(data.astronaut()).crop((130, 20, 330, 240)).resize((140, 154)), (30 + face_at, 20))
    return image


def write_clip(path, frames, rate=10, codec="libx264", *, pixels="yuv420p", keyframes=None, sound=False, **details):
    """`details` are `rotation` (anticlockwise), `pixel_shape`, `tags`, `options` for the encoder, and `muxer`'s."""
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {
        "libx264": {"preset": "veryfast", "sc_threshold": "0"},
        "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=none"},
        "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    }.get(codec, {"qmax": "4"})
    with path.open("wb") as file, av.open(file, "w", container_options=details.get("muxer", {})) as container:
        container.metadata.update(details.get("tags", {}))
        stream = container.add_stream(codec, rate=rate, options=options | details.get("options", {}))
        track = container.add_stream("aac", rate=44100, layout="mono") if sound else None
        stream.pix_fmt, stream.codec_context.gop_size, stream.codec_context.thread_count = pixels, keyframes or rate, 1
        if "pixel_shape" in details:
            stream.codec_context.sample_aspect_ratio = details["pixel_shape"]
        if "rotation" in details:
            stream.set_display_rotation(details["rotation"])
        last = None
        for number, image in enumerate(frames):
            if not number:
                stream.width, stream.height = image.size
            if image is not last:
                last, frame = image, av.VideoFrame.from_image(image).reformat(format=pixels)
            frame.pts, frame.time_base = number, Fraction(1, rate)
            container.mux(stream.encode(frame))
            if track:
                container.mux(track.encode(_tone(number * 44100 // rate, (number + 1) * 44100 // rate)))
        for one in filter(None, (stream, track)):
            container.mux(one.encode(None))
    return path


def _tone(first, last):
    wave = 0.5 * np.sin(2 * np.pi * 440 * np.arange(first, last) / 44100)
    frame = av.AudioFrame.from_ndarray(wave[None].astype(np.float32), format="fltp", layout="mono")
    frame.sample_rate, frame.pts = 44100, first
    return frame


def write_dng(path, image, preview=None, orientation=1, taken="2021:07:04 10:30:00", margin=0, xmp=None):
    """A Bayer mosaic of `image`, which lies as the sensor did, with a black margin, and `preview` as a JPEG."""
    linear = ((np.arange(256) / 255) ** 2.2 * 65535).astype("<u2")[np.asarray(image)]
    mosaic = linear[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = linear[::2, ::2, 0], linear[1::2, 1::2, 2]
    mosaic = np.pad(mosaic, margin)
    file = BytesIO()
    file.write(bytes(8))

    def strip(content, size):
        start = file.tell()
        file.write(content + bytes(len(content) % 2))
        return {
            256: ("I", size[0]),
            257: ("I", size[1]),
            273: ("I", start),
            278: ("I", size[1]),
            279: ("I", len(content)),
        }

    sensor = strip(mosaic.tobytes(), mosaic.shape[::-1]) | {
        **{254: ("I", 0), 258: ("H", 16), 259: ("H", 1), 262: ("H", 32803), 277: ("H", 1)},
        **{33421: ("H", 2, 2), 33422: ("B", 0, 1, 1, 2), 50719: ("I", margin, margin), 50720: ("I", *image.size)},
    }
    xyz_to_srgb = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)
    camera = {
        **{271: ("s", b"Test"), 272: ("s", b"Mosaic"), 274: ("H", orientation), 50706: ("B", 1, 4, 0, 0)},
        **{50721: ("r", *xyz_to_srgb), 50728: ("r", 10000, 10000, 10000), 50778: ("H", 21)},
    }
    if taken:
        camera[34665] = ("I", _write_directory(file, {36867: ("s", taken.encode())}))
    if xmp:
        camera[700] = ("B", *xmp)
    if preview:
        preview.save(jpeg := BytesIO(), "JPEG", quality=92)
        first = strip(jpeg.getvalue(), preview.size) | {330: ("I", _write_directory(file, sensor))}
        first |= {254: ("I", 1), 258: ("H", 8, 8, 8), 259: ("H", 7), 262: ("H", 6), 277: ("H", 3)}
    start = _write_directory(file, camera | (first if preview else sensor))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"II*\0" + struct.pack("<I", start) + file.getvalue()[8:])
    return path


def _write_directory(file, tags):
    """A TIFF directory of {tag: (kind, *values)}. Kind `r` is ten-thousandths. Returns where it starts."""
    entries = []
    for tag, (kind, *values) in sorted(tags.items()):
        if kind == "s":
            code, count, content = 2, len(values[0]) + 1, values[0] + b"\0"
        elif kind == "r":
            code, count, content = 10, len(values), b"".join(struct.pack("<2i", value, 10000) for value in values)
        else:
            code, count = {"B": 1, "H": 3, "I": 4}[kind], len(values)
            content = struct.pack(f"<{count}{kind}", *values)
        if len(content) > 4:
            start = file.tell()
            file.write(content + bytes(len(content) % 2))
            content = struct.pack("<I", start)
        entries.append(struct.pack("<HHI4s", tag, code, count, content))
    start = file.tell()
    file.write(struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4))
    return start
