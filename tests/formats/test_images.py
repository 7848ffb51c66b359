import json
import os
import random
import struct
import subprocess
import sys
from datetime import datetime
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, ImageCms

from tests.formats.samples import RED_BOX, SIZE, microsoft, mwg, packet, red_box, save_turned, upright
from tests.support import DATA, ROOT, needs_photos
from webapp.formats.filenames import Kind, is_clutter_folder, kind_of
from webapp.formats.stills import images
from webapp.formats.stills.images import UnreadablePhoto, open_photo

EXTENSIONS = ["jpg", "png", "webp", "avif", "heic", "tif", "gif", "bmp", "ppm"]
RED_WHEN_STORED_AT_6 = ("Ada", "Face", 0.25, 0.75, 0.25, 0.25)


def encode(image, kind, **options):
    image.save(file := BytesIO(), kind, **options)
    return file.getvalue()


def pixels_of(source):
    return np.asarray(open_photo(source).picture.at_least(1))


@needs_photos
def test_other_programs_files_give_the_expected_sizes_and_faces():
    expected = json.loads((DATA / "formats/expected.json").read_text())
    assert expected
    for name, entry in expected.items():
        photo = open_photo(DATA / "formats/photos" / name)
        faces = [(face.name, [*face.box[:2], *np.add(face.box[:2], face.box[2:])]) for face in photo.labels()]
        wanted = [(face["person"], pytest.approx(face["left_top_right_bottom"], abs=0.51)) for face in entry["faces"]]
        assert (list(photo.picture.size), faces) == (entry["upright_size"], wanted), name
        small = photo.picture.at_least(0.1)
        assert small.mode == "RGB"
        assert small.width == pytest.approx(small.height * np.divide(*entry["upright_size"]), abs=2), name


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "avif", "heic", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_comes_out_upright(tmp_path, extension, orientation):
    photo = open_photo(save_turned(tmp_path / f"a.{extension}", orientation))
    assert (photo.picture.size, photo.orientation) == (SIZE, orientation)
    assert red_box(photo.picture) == pytest.approx(RED_BOX, abs=2)


@pytest.mark.parametrize("extension", ["jpg", "heic", "tif"])
@pytest.mark.parametrize("turn", range(4))
def test_regions_follow_the_orientation_and_the_users_turn(tmp_path, extension, turn):
    path = save_turned(tmp_path / f"a.{extension}", 6)
    (tmp_path / "a.xmp").write_bytes(packet(mwg(RED_WHEN_STORED_AT_6)))
    photo = open_photo(path, turn)
    expected = np.rot90(pixels_of(path), -turn)
    assert np.array_equal(photo.picture.at_least(1), expected)
    assert photo.labels()[0].box == pytest.approx(red_box(photo.picture), abs=2)


@pytest.mark.parametrize("extension", ["jpg", "heic", "tif"])
@pytest.mark.parametrize("own", [1, 3, 6])
def test_the_sidecars_orientation_wins(tmp_path, extension, own):
    exif = Image.Exif()
    exif[274] = own
    upright().rotate(90, expand=True).save(path := tmp_path / f"a.{extension}", exif=exif.tobytes())
    path.with_name(f"{path.name}.xmp").write_bytes(packet(mwg(RED_WHEN_STORED_AT_6), 'tiff:Orientation="6"'))
    photo = open_photo(path)
    assert red_box(photo.picture) == pytest.approx(RED_BOX, abs=2)
    assert photo.labels()[0].box == pytest.approx(RED_BOX)


def test_a_heic_stays_upright_when_its_sidecar_describes_the_turned_pixels(tmp_path):
    path = save_turned(tmp_path / "a.heic", 6)
    (tmp_path / "a.heic.xmp").write_bytes(packet(mwg(("Ada", "Face", 0.25, 0.25, 0.25, 0.25)), 'tiff:Orientation="1"'))
    photo = open_photo(path)
    assert photo.labels()[0].box == pytest.approx(RED_BOX) == red_box(photo.picture)


def test_a_raw_files_sidecar_and_a_damaged_one_are_left_out(tmp_path):
    path = save_turned(tmp_path / "a.jpg", 1)
    for sidecar in (packet("", 'tiff:Orientation="6" photoshop:SidecarForExtension="CR2"'), b"<x:xmpm", b""):
        (tmp_path / "a.xmp").write_bytes(sidecar)
        assert open_photo(path).picture.size == SIZE


def test_labels_come_from_the_sidecar_then_the_file_then_picasa(tmp_path):
    def names():
        return [face.name for face in open_photo(path).labels()]

    path = save_turned(tmp_path / "a.jpg", 6)
    listing = (
        "[Contacts2]\r\nab=Picasa;;\r\n[A.JPG]\r\nfaces=rect64(2000a0006000e000),ab;rect64(10001000),ffffffffffffffff"
    )
    (tmp_path / ".picasa.ini").write_text(listing)
    assert names() == ["Picasa", None]
    assert open_photo(path).labels()[0].box == pytest.approx(RED_BOX, abs=0.01)
    save_turned(path, 6, xmp=packet(microsoft(("Unmarked", ""), ("Microsoft", "0.125, 0.625, 0.25, 0.25"))))
    assert names() == ["Microsoft"]
    assert open_photo(path).labels()[0].box == pytest.approx(RED_BOX)
    (tmp_path / "a.xmp").write_bytes(packet("", 'xmp:Rating="3"'))
    assert names() == ["Microsoft"]
    both = mwg(RED_WHEN_STORED_AT_6, ("Rex", "Pet", 0.5, 0.5, 0.1, 0.1)) + microsoft(("Other", "0, 0, 0.1, 0.1"))
    (tmp_path / "a.jpg.xmp").write_bytes(packet(both))
    assert names() == ["Ada", "Other"]


def test_regions_are_found_in_extended_xmp():
    data, body = encode(upright(), "JPEG"), packet(mwg(RED_WHEN_STORED_AT_6))
    segments = b""
    for offset in (300, 0):
        part = body[offset : offset + 300] if not offset else body[offset:]
        payload = b"http://ns.adobe.com/xmp/extension/\0" + b"A" * 32 + struct.pack(">II", len(body), offset) + part
        segments += b"\xff\xe1" + struct.pack(">H", len(payload) + 2) + payload
    assert [face.name for face in open_photo(data[:2] + segments + data[2:]).labels()] == ["Ada"]


def test_a_jpeg_is_decoded_no_larger_than_asked():
    assert open_photo(encode(upright(), "JPEG", progressive=True)).picture.at_least(0.2).size == (60, 40)


@pytest.mark.parametrize("kind", ["TIFF", "PNG", "PPM"])
@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_grey_keeps_its_shades(kind, white):
    ramp = np.linspace(0, white, 256).astype(np.uint16)[None]
    assert np.allclose(pixels_of(encode(Image.fromarray(ramp), kind))[0, :, 1], np.arange(256), atol=1)


def test_transparent_parts_are_white():
    palette = Image.new("P", (4, 4))
    for data in (
        encode(Image.new("RGBA", (4, 4)), "PNG"),
        encode(Image.new("LA", (4, 4)), "PNG"),
        encode(palette, "GIF", transparency=0),
    ):
        assert (pixels_of(data) == 255).all()


def test_cmyk_and_colour_profiles_become_srgb():
    assert red_box(open_photo(encode(upright().convert("CMYK"), "JPEG")).picture) == pytest.approx(RED_BOX, abs=1)
    # sRGB with its red and blue primaries exchanged.
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    profile = profile.replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))
    red = Image.new("RGB", (4, 4), "red")
    assert pixels_of(encode(red, "PNG", icc_profile=profile))[0, 0] == pytest.approx([0, 0, 255], abs=2)
    assert pixels_of(encode(red, "PNG", icc_profile=b"damaged"))[0, 0].tolist() == [255, 0, 0]


def test_the_content_decides_the_format_whatever_the_name(tmp_path):
    path = tmp_path / os.fsdecode(b"Zo\xc3\xab \xff#%?\n" + b"x" * 240 + b".JPG")
    path.write_bytes(encode(upright(), "PNG"))
    assert open_photo(path).format == "PNG"
    assert open_photo(path).labels() == []


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("2004:05:06 07:08:09", datetime(2004, 5, 6, 7, 8, 9)),
        ("2004-05-06T07:08:09.5+02:00", datetime(2004, 5, 6, 7, 8, 9)),
        ("1931:05:06", datetime(1931, 5, 6)),
        ("0000:00:00 00:00:00", None),
        ("    :  :     :  :  ", None),
        ("1970:01:01 00:00:00", None),
        ("2004:13:45 07:08:09", None),
        ("2999:01:01 00:00:00", None),
    ],
)
def test_capture_dates(text, date):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = text
    for metadata in ({"exif": exif}, {"xmp": packet("", f'xmp:CreateDate="{text}"')}):
        found = open_photo(encode(upright(), "JPEG", **metadata)).capture_date()
        assert (found and found.start) == date


@pytest.mark.parametrize("extension", EXTENSIONS[1:])  # JPEGs are read as far as they go
def test_truncated_files_say_so(tmp_path, extension):
    noise = np.random.default_rng(0).integers(0, 255, (64, 64, 3), dtype=np.uint8)
    Image.fromarray(noise).save(path := tmp_path / f"a.{extension}")
    with pytest.raises(UnreadablePhoto, match="truncated"):
        pixels_of(path.read_bytes()[: path.stat().st_size * 2 // 3])


def test_other_causes(tmp_path, monkeypatch):
    for source, cause in [
        (b"", "empty"),
        (b"<html>", "Not an image"),
        (tmp_path / "gone.jpg", "cannot be read"),
        (tmp_path, "Not an image"),
    ]:
        with pytest.raises(UnreadablePhoto, match=cause):
            open_photo(source)
    monkeypatch.setattr(images, "MAX_BYTES", 10)
    with pytest.raises(UnreadablePhoto, match="too large"):
        open_photo(bytes(11))


def flat_jpeg(width, height):
    """A grey JPEG of any size, without ever holding its pixels: every 16x16 block has the same four bytes."""
    data = encode(Image.new("RGB", (16, 16), (128, 128, 128)), "JPEG")
    frame, pixels = data.index(b"\xff\xc0") + 5, data.index(b"\xff\xda") + 14
    blocks = data[pixels:-2] * (width // 16 * (height // 16))
    return data[:frame] + struct.pack(">HH", height, width) + data[frame + 4 : pixels] + blocks + data[-2:]


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory the Linux way")
def test_200_megapixels_work_and_more_is_refused_within_a_memory_cap(tmp_path):
    (tmp_path / "phone.jpg").write_bytes(flat_jpeg(16320, 12240))
    (tmp_path / "large.jpg").write_bytes(flat_jpeg(17600, 17600))
    (tmp_path / "huge.pgm").write_bytes(b"P5 60000 60000 255 ")
    script = """
import pathlib, resource
from webapp.formats.stills.images import UnreadablePhoto, open_photo
resource.setrlimit(resource.RLIMIT_DATA, (600_000_000,) * 2)
for name in ("phone.jpg", "large.jpg", "huge.pgm"):
    try:
        picture = open_photo(pathlib.Path(name)).picture
        print(picture.size, picture.at_least(1).getpixel((8000, 6000)))
    except UnreadablePhoto as error:
        print(str(error).partition(":")[0])
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.stdout.splitlines() == ["(16320, 12240) (128, 128, 128)", "Too many pixels", "Too many pixels"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("extension", EXTENSIONS)
def test_damaged_files_give_a_picture_or_a_cause(tmp_path, extension, monkeypatch):
    monkeypatch.setattr(images, "MAX_JPEG_PIXELS", 10**6)
    monkeypatch.setattr(images, "MAX_PIXELS", 10**6)
    original = save_turned(tmp_path / f"a.{extension}", 6, xmp=packet(mwg(RED_WHEN_STORED_AT_6))).read_bytes()
    rng = random.Random(0)
    for _ in range(60):
        data = bytearray(original)
        for _ in range(3):
            data[rng.randrange(min(len(data), 1500))] = rng.randrange(256)
        try:
            photo = open_photo(bytes(data))
            assert photo.picture.at_least(1).mode == "RGB"
            assert photo.capture_date() is None
            assert len(photo.labels()) <= 1
        except UnreadablePhoto as error:
            assert str(error).endswith(".")


def test_kinds_of_files_and_folders():
    kinds = {
        Kind.PHOTO: ["a.JPG", "b.c.HeIc", "d.pgm"],
        Kind.VIDEO: ["a.MOV"],
        Kind.RAW: ["a.CR2", "a.dng"],
        Kind.SIDECAR: ["a.jpg.xmp", ".picasa.ini", "Picasa.ini"],
        Kind.CLUTTER: ["._a.jpg", ".DS_Store", "Thumbs.db"],
        Kind.OTHER: ["notes.txt", "jpg"],
    }
    assert all(kind_of(name) == kind for kind, names in kinds.items() for name in names)
    assert all(map(is_clutter_folder, ["@eaDir", ".thumbnails", "$RECYCLE.BIN", "My Previews.lrdata"]))
    assert not is_clutter_folder("2004 @home")
