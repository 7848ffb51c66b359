import struct
import subprocess
from datetime import datetime
from io import BytesIO

import numpy as np
import pytest
import rawpy
from PIL import Image, UnidentifiedImageError

from tests.clips import scene, write_dng
from tests.formats.samples import needs_exiftool
from tests.support import DATA, needs_photos
from webapp.formats.orientation import inverse, orient_image
from webapp.formats.stills.images import UnreadablePhoto, open_photo
from webapp.formats.stills.raw import RawImage

RED = (200, 0, 0)
REGION = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:mwg-rs="http://www.metadataworkinggroup.com/schemas/regions/"
 xmlns:stArea="http://ns.adobe.com/xmp/sType/Area#">
<mwg-rs:Regions rdf:parseType="Resource"><mwg-rs:RegionList><rdf:Bag>
<rdf:li><rdf:Description mwg-rs:Name="Ann" mwg-rs:Type="Face">
<mwg-rs:Area stArea:x="0.25" stArea:y="0.25" stArea:w="0.1" stArea:h="0.1"/></rdf:Description></rdf:li>
</rdf:Bag></mwg-rs:RegionList></mwg-rs:Regions></rdf:Description></rdf:RDF></x:xmpmeta>"""


def shows(picture, image, scale=1):
    seen = picture.resized(scale).convert("L")
    return np.corrcoef(np.ravel(seen), np.ravel(image.resize(seen.size).convert("L")))[0, 1] > 0.97


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("with_preview", [False, True])
def test_a_raw_file_is_upright_and_without_the_sensors_margins(tmp_path, orientation, with_preview):
    stored = orient_image(scene(0), inverse(orientation))
    opened = open_photo(write_dng(tmp_path / "Å.DNG", stored, with_preview and stored, orientation, margin=12))
    assert opened.picture.size == (320, 240) and opened.orientation == orientation
    assert shows(opened.picture, scene(0), 0.5) and shows(opened.picture, scene(0))
    assert opened.capture_date().start == datetime(2021, 7, 4, 10, 30)


@pytest.mark.parametrize(
    ("preview", "scale", "used"),
    [
        ((1200, 900), 1, True),
        ((1024, 768), 0.4, True),
        ((1024, 768), 0.5, False),
        ((160, 120), 0.05, False),
        ((1600, 900), 0.25, False),
    ],
)
def test_the_preview_is_used_if_it_has_the_detail_and_shows_the_whole_photo(tmp_path, preview, scale, used):
    path = write_dng(tmp_path / "a.dng", scene(0).resize((2400, 1800)), Image.new("RGB", preview, RED))
    picture = open_photo(path).picture
    assert picture.size == (2400, 1800)
    assert np.allclose(picture.at_least(scale).getpixel((5, 5)), RED, atol=4) == used


def test_a_preview_that_the_camera_turned_is_not_turned_again(tmp_path):
    path = write_dng(tmp_path / "a.dng", Image.new("RGB", (240, 320), RED), scene(0), orientation=6)
    assert shows(open_photo(path).picture, scene(0))


@pytest.mark.parametrize("sidecar", [None, "a.xmp", "a.dng.xmp"])
def test_regions_are_in_the_upright_full_size_frame(tmp_path, sidecar):
    path = write_dng(tmp_path / "a.dng", scene(0), scene(0).reduce(2), 6, xmp=None if sidecar else REGION)
    if sidecar:
        (tmp_path / sidecar).write_bytes(REGION)
    [label] = open_photo(path).labels()
    assert label.name == "Ann" and label.box == pytest.approx((168, 64, 24, 32))


def test_a_preview_stands_in_where_developing_fails(tmp_path, monkeypatch):
    def refuse(self):
        raise UnidentifiedImageError

    monkeypatch.setattr(RawImage, "_developed", refuse)
    path = write_dng(tmp_path / "a.dng", scene(0).resize((2400, 1800)), scene(0).resize((1024, 768)))
    assert shows(open_photo(path).picture, scene(0), 0.6)


def test_a_damaged_raw_file_is_refused(tmp_path):
    path = write_dng(tmp_path / "a.dng", scene(0), taken=None)
    assert open_photo(path).capture_date() is None
    for content in (path.read_bytes()[:5000], b"words " * 999):
        path.write_bytes(content)
        with pytest.raises(UnreadablePhoto):
            open_photo(path).picture.resized(1)


@needs_photos
@pytest.mark.parametrize(
    ("name", "size", "taken_at"),
    [
        ("canon_eos_6d.dng", (1224, 816), datetime(2019, 6, 6, 7, 29, 51)),
        ("a-jpeg-inside.nef", (2000, 3008), datetime(2010, 3, 1, 21, 50, 21)),
    ],
)
def test_real_files(name, size, taken_at):
    opened = open_photo(DATA / "media" / "raw" / name)
    assert (opened.picture.resized(1).size, opened.capture_date().start) == (size, taken_at)


@needs_photos
@pytest.mark.parametrize(
    ("name", "size", "day"),
    [
        ("CanonRaw.cr3", (6000, 4000), "2018-02-21"),
        ("FujiFilm.raf", (3009, 2012), "2007-05-22"),  # a SuperCCD
        ("Panasonic.rw2", (3648, 2736), "2008-08-06"),
    ],
)
def test_a_header_is_enough_for_the_shape_and_the_date(name, size, day):
    opened = open_photo(DATA / "media" / "raw" / name)
    assert (opened.picture.size, str(opened.capture_date().start.date())) == (size, day)
    assert opened.knows_which_way_is_up == (day > "2012")


def test_a_preview_that_cannot_be_decoded_leaves_the_sensors_data(tmp_path, monkeypatch):
    class WithHdrPreview(rawpy.RawPy):
        def extract_thumb(self):
            raise NotImplementedError("thumb type: 4")

    def imread(name):
        (raw := WithHdrPreview()).open_file(name)
        return raw

    monkeypatch.setattr(rawpy, "imread", imread)
    assert shows(open_photo(write_dng(tmp_path / "a.dng", scene(0))).picture, scene(0))


@needs_photos
def test_a_good_preview_is_used_although_the_sensors_data_is_cut(tmp_path):
    content = (DATA / "media/raw/FujiFilm.raf").read_bytes()
    start, length = struct.unpack_from(">II", content, 84)
    exif = Image.open(BytesIO(content[start : start + length])).info["exif"]
    scene(0).resize((1500, 1000)).save(preview := BytesIO(), "JPEG", exif=exif)
    jpeg = preview.getvalue()[:2] + preview.getvalue()[20:]  # without JFIF, since LibRaw expects EXIF first
    place = struct.pack(">II", len(content), len(jpeg))
    (path := tmp_path / "a.raf").write_bytes(content[:84] + place + content[92:] + jpeg)
    assert shows(open_photo(path).picture, scene(0), 0.2)


@needs_photos
@needs_exiftool
@pytest.mark.parametrize("name", ["CanonRaw.cr3", "FujiFilm.raf", "Panasonic.rw2"])
def test_names_and_captions_are_read_wherever_the_maker_keeps_them(tmp_path, name):
    tags = "-Description=At home", "-PersonInImage=Ann"
    subprocess.run(["exiftool", "-q", *tags, "-o", tmp_path / name, DATA / "media/raw" / name], check=True)
    opened = open_photo(tmp_path / name)
    assert (opened.caption(), opened.tagged_names()) == ("At home", ["Ann"])
