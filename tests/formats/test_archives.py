"""Files as they lie in a family's archive: dates and names in many places, cut-off JPEGs, other programs' folders."""

import json
import os
import subprocess
import time
from datetime import datetime
from io import BytesIO
from pathlib import Path

import numpy as np
import pillow_jxl  # noqa: F401  (lets Pillow write JPEG XL)
import pytest
from PIL import Image

from tests.formats.samples import (
    RED_BOX,
    SIZE,
    bag,
    microsoft,
    mwg,
    needs_exiftool,
    packet,
    red_box,
    save_turned,
    upright,
)
from tests.support import DATA, needs_photos
from webapp.formats.filenames import Kind, is_clutter_folder, is_in_bundle, kind_of
from webapp.formats.metadata import dates, takeout
from webapp.formats.stills import images, jpeg_xl
from webapp.formats.stills.images import UnreadablePhoto, open_photo
from webapp.formats.video.opened_video import OpenedVideo

RED = ("Face", 0.25, 0.25, 0.25, 0.25)
RED_IN_PICASA = "rect64(2000200060006000)"
LONG = "A very long name from a messenger 0123456789 abcdefgh"


def spelled(date):
    if date and date.years:
        return date.years.text
    return date and str(date.start)[: {"year": 4, "month": 7, "day": 10, "time": 19}[date.precision]]


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("IMG_20181222_180405.jpg", "2018-12-22 18:04:05"),
        ("20181222_180405(0).jpg", "2018-12-22 18:04:05"),
        ("IMG20181222180405.jpg", "2018-12-22 18:04:05"),
        ("PXL_20210309_101244123.MP.jpg", "2021-03-09 10:12:44"),
        ("00000IMG_00000_BURST20181222180405123_COVER.jpg", "2018-12-22 18:04:05"),
        ("IMG-20190704-WA0001.jpg", "2019-07-04"),
        ("WP_20140101_001.jpg", "2014-01-01"),
        ("WhatsApp Image 2020-05-01 at 14.03.22 (1).jpeg", "2020-05-01 14:03:22"),
        ("Screen Shot 2019-03-09 at 1.12.44\u202fPM.png", "2019-03-09 13:12:44"),
        ("Captura de pantalla 2021-03-09 a las 10.12.44.png", "2021-03-09 10:12:44"),
        ("Screenshot_2021-03-09-10-12-44-123_com.android.chrome.jpg", "2021-03-09 10:12:44"),
        ("Screenshot_2021-03-09-10-12-44-12_40deb401b9ffe8e1df2f1cc5ba480b12.jpg", "2021-03-09 10:12:44"),
        ("signal-2021-03-09-101244.jpg", "2021-03-09 10:12:44"),
        ("photo_12@09-03-2021_10-12-44.jpg", "2021-03-09 10:12:44"),
        ("FB_IMG_1562241600000.jpg", str(datetime.fromtimestamp(1562241600))),
        ("Christmas 05.12.1999.jpg", "1999-12-05"),
        ("Photo 12-24-1999.jpg", "1999-12-24"),
        ("Photo 05-06-1999.jpg", "1999"),
        ("Scan 4 Jul 2019 at 10.12.44.jpg", "2019-07-04 10:12:44"),
        ("Photo July 4th, 2019.jpg", "2019-07-04"),
        ("1987-06 Grandma.jpg", "1987-06"),
        ("1962.07 seaside.jpg", "1962-07"),
        ("1887.05.12 studio.jpg", "1887-05-12"),
        ("1936 wedding.jpg", "1936"),
        ("Grandpa, summer 1951.jpg", "1951"),
        ("Scan June 1983.jpg", "1983-06"),
        ("Ann (c.1950).jpg", "c. 1950"),
        ("1962-08-04 wedding.tif", "1962-08-04"),
        ("IMG_20181222_990405.jpg", "2018-12-22"),
        *[
            (name, None)
            for name in (
                "DSC_2011.jpg",
                "2011.jpg",
                "IMG 1987.jpg",
                "DSCN 1987 beach.jpg",
                "Picture 1950.jpg",
                "1987 (2).jpg",
                "1987 - Copy.jpg",
                "Ann_Lee_1950.jpg",
                "Ann 1936-2010.jpg",
                "Ann, born 1936.jpg",
                "2011-06.jpg",
                "Omar 12 2011.jpg",
                "P1010203.jpg",
                "IMG_20181332.jpg",
                "IMG_20970101_120000.jpg",
                "received_1562241600000123.jpeg",
                "20100512_10153456789012345_1234567890_n.jpg",
                "20110304-1B2C-4D5E-8F90-A1B2C3D4E5F6.jpeg",
                "a3f20110304bc9d0e1f2a3b4c5d6e7f8.jpg",
                "wallpaper 1920x1080.jpg",
            )
        ],
    ],
)
def test_dates_in_file_names(name, date):
    assert spelled(dates.first_possible([dates.from_file_name(name)])) == date


@pytest.mark.parametrize(
    ("path", "date"),
    [
        ("1975 Summer", "1975"),
        ("1975 Summer/roll 2", "1975"),
        ("1983-06 Wedding", "1983-06"),
        ("1983_06_18", "1983-06-18"),
        ("19830618 Wedding", "1983-06-18"),
        ("2019/07", "2019-07"),
        ("2019/07/04", "2019-07-04"),
        ("2019/July", "2019-07"),
        ("June 1983", "1983-06"),
        ("2005 10th anniversary", "2005"),
        ("2005 50 years", "2005"),
        ("2020 scans/1975", "1975"),
        ("Takeout/Photos from 2019", "2019"),
        ("1970", "1970"),
        ("Christmas 1966", "1966"),
        ("Xmas_1966", "1966"),
        ("backup_2019", None),
        ("1970s", "1970s"),
        ("The 1970's/roll 2", "1970s"),
        ("1970s/1975", "1975"),
        ("1975-1980", "1975–1980"),
        ("School 1975-76", "1975–1976"),
        ("Farm, ca. 1950", "c. 1950"),
        ("before 1960", "before 1960"),
        ("1975 Summer/2048", "1975"),
        *[
            (path, None)
            for path in (
                "Summer",
                "Backup 2019",
                "1975s",
                "1980-1975",
                "1920x1080",
                "100CANON",
                "2097",
                "19751",
                "Room 2011",
            )
        ],
        ("Photos Library.photoslibrary/Masters/2015/06/12", None),
    ],
)
def test_dates_in_folder_names(path, date):
    assert spelled(dates.first_possible(dates.from_folder_names(path.split("/")))) == date


@pytest.mark.parametrize(("field", "date"), [("1970", "1970"), ("1983-06", "1983-06"), ("1983:00:00 00:00:00", "1983")])
def test_metadata_may_give_only_part_of_a_date(field, date):
    assert spelled(dates.from_metadata(field)) == date


@pytest.mark.parametrize(
    ("photo", "record"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a.JPG", "a.json"),
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("a.jpg", "a.jpg.supplemental-me.json"),
        ("a.jpg", "a.jpg..json"),
        ("a(1).jpg", "a.jpg(1).json"),
        ("a(1).jpg", "a.jpg.suppl(1).json"),
        ("a(1).jpg", "a(1).jpg.json"),
        ("a-edited.jpg", "a.jpg.json"),
        ("a-bearbeitet.jpg", "a.HEIC.supplemental-metadata.json"),
        ("a-edited(1).jpg", "a.jpg(1).json"),
        ("a(1)-edited.jpg", "a.jpg(1).json"),
        ("Photo (1)-edited.jpg", "Photo (1).jpg.json"),
        ("Photo (1)-edited.jpg", "Photo (1).jpg.supplemental-metadata.json"),
        (f"{LONG[:43]}-edi.jpg", f"{LONG[:43]}.jp.json"),
        (f"{LONG[:41]}-edite.jpg", f"{LONG[:41]}.jpg..json"),
        (f"{LONG[:46]}-.jpg", f"{LONG[:46]}.json"),
        (f"{LONG}.jpg", f"{LONG[:46]}.json"),
        (f"{LONG[:47]}(1).jpg", f"{LONG[:46]}(1).json"),
        (f"{LONG[:44]}.jpg", f"{LONG[:44]}.j.json"),
    ],
)
def test_takeouts_namings(photo, record):
    assert takeout.JsonNames([record, "a.png(2).json", "ab.jpg.json", "metadata.json"]).candidates(photo) == [record]


@pytest.mark.parametrize("photo", ["a(1).jpg", "a.png", "ab.jpg"])
def test_another_photos_record_is_not_taken(photo):
    assert takeout.JsonNames(["a.jpg.json"]).candidates(photo) == []


def test_records_that_were_cut_to_one_name_are_told_apart_by_title(tmp_path):
    for number, last in (("", "X"), ("(1)", "Y")):
        record = {"title": f"{LONG[:46]}{last}more.jpg", "people": [{"name": last}]}
        (tmp_path / f"{LONG[:46]}{number}.json").write_text(json.dumps(record))
    assert [takeout.record_of(tmp_path / f"{LONG[:46]}{last}.jpg").people for last in "XY"] == [("X",), ("Y",)]


@pytest.mark.parametrize(
    "text",
    ["", "[1]", '{"photoTakenTime": {"timestamp": "0"}}', '{"photoTakenTime": {"timestamp": 1e99}, "people": 3}'],
)
def test_a_useless_record_leaves_the_date_to_the_name(tmp_path, text):
    (tmp_path / "IMG-20190704-WA0001.jpg.json").write_text(text)
    photo = open_photo(save_turned(tmp_path / "IMG-20190704-WA0001.jpg", 1))
    assert (spelled(photo.capture_date(["1975"])), photo.tagged_names()) == ("2019-07-04", [])


@pytest.mark.parametrize(
    ("folder", "date"), [("1975", "1975"), ("2019", "2019-03-04 10:00:00"), ("2021", "2019-03-04 10:00:00")]
)
def test_the_day_of_scanning_gives_way_to_an_earlier_date(tmp_path, folder, date):
    exif = Image.Exif()
    exif[306] = "2019:03:04 10:00:00"
    upright().save(tmp_path / "scan.jpg", exif=exif)
    assert spelled(open_photo(tmp_path / "scan.jpg").capture_date([folder])) == date


def test_the_order_of_the_sources_of_a_date(tmp_path):
    def source():
        return open_photo(path).capture_date(["1975"]).source

    path = save_turned(tmp_path / "scan.jpg", 1)
    assert source() == "folder name"
    path = path.rename(tmp_path / "IMG_20181222_180405.jpg")
    assert source() == "file name"
    path.with_suffix(".json").write_text('{"photoTakenTime": {"timestamp": "-300000000"}}', encoding="utf-8-sig")
    assert (source(), open_photo(path).capture_date().start.year) == ("takeout", 1960)
    path.with_suffix(".xmp").write_bytes(packet("", 'xmp:CreateDate="2001-02-03"'))
    assert source() == "metadata"


@pytest.mark.parametrize(
    ("body", "names"),
    [
        (bag("ext:PersonInImage", "Ada", " ADA ", "Bo") + bag("dc:subject", "Ada", "garden"), ["Ada", "Bo"]),
        (bag("lr:hierarchicalSubject", "People", "People|Family", "People|Family|Ada", "Places|Rome"), ["Ada"]),
        (bag("digiKam:TagsList", "Personen/Ada", "People/Unknown", "Flowers/Rose"), ["Ada"]),
        (bag("dc:subject", "garden", "People", "Ada"), []),
        (microsoft(("Ada", ""), ("Bo", "0, 0, 0.1, 0.1")), ["Ada"]),
        (bag("ext:PersonInImage", "Ada", "Bo") + bag("facealbum:GuessedNames", "Bo"), ["Ada"]),
    ],
)
def test_names_without_regions(tmp_path, body, names):
    assert open_photo(save_turned(tmp_path / "a.jpg", 1, xmp=packet(body))).tagged_names() == names
    (tmp_path / "b.xmp").write_bytes(packet(body))
    assert open_photo(save_turned(tmp_path / "b.jpg", 1)).tagged_names() == names


def test_regions_are_merged_face_by_face(tmp_path):
    def names():
        return [face.name for face in open_photo(path).labels()]

    unnamed = mwg(("", *RED), ("", "Face", 0.75, 0.25, 0.2, 0.2))
    path = save_turned(tmp_path / "a.jpg", 1, xmp=packet(unnamed + microsoft(("Bo", "0.63, 0.15, 0.2, 0.2"))))
    assert names() == [None, "Bo"]
    faces = f"{RED_IN_PICASA},a;rect64(a6662666d9995999),c;rect64(2000a0006000e000),d"
    (tmp_path / ".picasa.ini").write_text(f"[Contacts2]\na=Ada;;\nc=Not Bo;;\nd=Dee;;\n[a.jpg]\nfaces={faces}")
    assert names() == ["Ada", "Bo", "Dee"]
    (tmp_path / "a.xmp").write_bytes(packet(mwg(("Corrected", *RED))))
    assert names()[0] == "Corrected"


@pytest.mark.parametrize(
    ("name", "text"),
    [(".picasa.ini", "[Contacts2]\nAB=Ada;;"), ("contacts.xml", '<contacts><contact id="ab" name="Ada"/></contacts>')],
)
def test_picasas_contacts_may_be_in_a_folder_above(tmp_path, name, text):
    (folder := tmp_path / "2009/June").mkdir(parents=True)
    (tmp_path / name).write_text(text)
    (folder.parent / ".picasa.ini").write_bytes(b"\xff damaged")
    (folder / ".picasa.ini").write_text(f"[a.jpg]\nfaces={RED_IN_PICASA},ab")
    assert [face.name for face in open_photo(save_turned(folder / "a.jpg", 1)).labels()] == ["Ada"]


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("scale", [1, 0.25])
def test_cut_off_jpegs_are_read_as_far_as_they_go(progressive, scale):
    noise = np.random.default_rng(0).integers(0, 40, (SIZE[1], SIZE[0], 3), dtype=np.uint8)
    Image.fromarray(np.maximum(upright(), noise)).save(file := BytesIO(), "JPEG", progressive=progressive)
    whole = file.getvalue()
    for content in (whole, whole[:-2], whole[: len(whole) * 3 // 4]):
        photo = open_photo(content)
        assert photo.picture.at_least(scale).getpixel((60 * scale, 40 * scale)) == pytest.approx((255, 20, 20), abs=40)
        assert photo.damaged == (content != whole)


def test_a_jpeg_with_hardly_any_rows_is_refused():
    upright().resize((240, 640)).save(file := BytesIO(), "JPEG")
    with pytest.raises(UnreadablePhoto, match="truncated"):
        open_photo(file.getvalue()[: file.getvalue().index(b"\xff\xda") + 20]).picture.at_least(1)


@pytest.mark.parametrize("compress", [False, True])
def test_jpeg_xl_comes_with_its_date_and_regions(tmp_path, compress):
    exif = Image.Exif()
    exif[306] = "2001:02:03 04:05:06"
    options = {"exif": bytes(4) + exif.tobytes()[6:], "xmp": packet(mwg(("Ada", *RED))), "compress_metadata": compress}
    upright().save(tmp_path / "a.jxl", effort=1, **options)
    photo = open_photo(tmp_path / "a.jxl")
    assert (photo.format, spelled(photo.capture_date())) == ("JXL", "2001-02-03 04:05:06")
    assert red_box(photo.picture) == pytest.approx(photo.labels()[0].box, abs=1)


def test_a_turned_jpeg_packed_as_jpeg_xl_comes_out_upright(tmp_path):
    with Image.open(save_turned(tmp_path / "a.jpg", 6)) as jpeg:
        jpeg.save(tmp_path / "a.jxl", lossless_jpeg=True)
    assert jpeg_xl.header((tmp_path / "a.jxl").read_bytes()) == (SIZE[::-1], 6)
    assert red_box(open_photo(tmp_path / "a.jxl").picture) == pytest.approx(RED_BOX, abs=2)


@pytest.mark.parametrize("size", [(64, 64), (700, 33), (1200, 900)])
def test_jpeg_xl_is_measured_before_it_is_decoded(monkeypatch, size):
    Image.new("L", size).save(file := BytesIO(), "JXL", effort=1)
    assert jpeg_xl.header(file.getvalue()) == (size, 1)
    with pytest.raises(UnreadablePhoto, match="truncated"):
        open_photo(file.getvalue()[:-10])
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(UnreadablePhoto, match="Too many pixels"):
        open_photo(file.getvalue()[:-10])


def test_other_programs_folders_and_pictures_that_are_not_read():
    bundle = "Photos Library.photoslibrary"
    assert [is_clutter_folder(name, bundle) for name in ("originals", "Masters", "resources")] == [False, False, True]
    assert [is_clutter_folder(name) for name in ("iPod Photo Cache", "CaptureOne", "resources")] == [True, True, False]
    assert is_in_bundle(Path("/", bundle, "originals/a.jpg"))
    assert {kind_of(name) for name in ("a.PSD", "a.pdf", "a.GPR", "a.jp2", "a.jpg_original", ".a.jpg.icloud")} == {
        Kind.UNSUPPORTED
    }
    assert Kind.UNSUPPORTED not in {kind_of(name) for name in ("a.jpg.xmp", "a.jpg.json", "a.jpg_1.jpg", "a.jpg.pp3")}


@needs_photos
@pytest.mark.parametrize(
    ("name", "known"), [("IMG-20190704-WA0001.jpg", True), ("Screenshot 3.jpg", True), ("IMG_20190704_0001.jpg", False)]
)
def test_a_messengers_picture_is_the_way_up_that_it_was_sent(tmp_path, name, known):
    upright().save(tmp_path / name)
    assert open_photo(tmp_path / name).knows_which_way_is_up == known


@needs_photos
def test_the_everyday_files():
    folder = DATA / "everyday"
    for name, date in json.loads((folder / "dates/expected.json").read_text()).items():
        found = spelled(open_photo(folder / "dates" / name).capture_date(name.split("/")[:-1]))
        assert (found and found[: len(date or "")]) == date
    for name, person in json.loads((folder / "names/expected.json").read_text()).items():
        photo = open_photo(folder / "names" / name)
        assert [*photo.tagged_names(), *(face.name for face in photo.labels() if face.name)] == [person]
    for path in (folder / "damaged").iterdir():
        photo = open_photo(path)
        photo.picture.at_least(1)
        assert photo.damaged


@needs_photos
def test_the_dates_of_prints_and_clips(monkeypatch):
    folder = DATA / "prints/dates"
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        expected = json.loads((folder / "expected.json").read_text())
        opened = {name: (OpenedVideo if name.endswith("mp4") else open_photo)(folder / name) for name in expected}
        found = {name: spelled(opened[name].capture_date(name.split("/")[:-1])) for name in expected}
    time.tzset()
    assert {name: date and date[:10] for name, date in found.items()} == expected


def test_a_folder_that_agrees_with_the_name_may_be_more_exact(tmp_path):
    photo = open_photo(save_turned(tmp_path / "Ann 1966.jpg", 1))
    found = [spelled(photo.capture_date([folder])) for folder in ("1966-12-25 Christmas", "1960s", "1970-01 Winter")]
    assert found == ["1966-12-25", "1966", "1966"]


def test_a_slow_clock_drops_no_date(tmp_path, monkeypatch):
    class Slow(datetime):
        @classmethod
        def now(cls):
            return datetime(2001, 1, 1)

    monkeypatch.setattr(dates, "datetime", Slow)
    old, new = (save_turned(tmp_path / f"IMG_{year}0704_120000.jpg", 1) for year in (2019, 2036))
    for path in (old, new):
        os.utime(path, (1e9, 1e9))
    assert [spelled(open_photo(path).capture_date()) for path in (old, new)] == ["2019-07-04 12:00:00", None]
    os.utime(new, (2.1e9, 2.1e9))  # as the camera left it, later in 2036
    assert open_photo(new).capture_date().start.year == 2036


@pytest.mark.parametrize(
    ("text", "years"),
    [
        *[
            (text, ("c. 1950", 1945, 1955))
            for text in ("c. 1950", "c1950", "Circa 1950", "about 1950", "~1950", "1950?")
        ],
        *[(text, ("1950s", 1950, 1959)) for text in ("1950s", "the 1950’s", "1950-1959")],
        *[(text, ("1948–1952", 1948, 1952)) for text in ("1948-1952", "1948 – 52", "between 1948 and 1952")],
        ("before 1960", ("before 1960", 1826, 1959)),
        ("after 1945", ("after 1945", 1946, 9999)),
        *[(text, None) for text in ("1950", "1952-1948", "1955s", "2010-11", "before 1826", "c. 50")],
    ],
)
def test_rough_dates(text, years):
    date = dates.from_rough_words(text, dates.Source.USER)
    assert (date and date.years) == years
    assert not date or date == dates.from_rough_words(date.years.text, dates.Source.USER)


@needs_exiftool
@pytest.mark.parametrize(
    "field",
    ["XMP:Description", "IPTC:Caption-Abstract", "EXIF:ImageDescription", "EXIF:UserComment", "XPComment", "XPTitle"],
)
def test_a_caption_is_read_from_each_field_past_the_cameras_boilerplate(tmp_path, field):
    path, caption = save_turned(tmp_path / "a.jpg", 1), "Back row: Åsa’s class"
    arguments = [
        "-EXIF:ImageDescription=OLYMPUS DIGITAL CAMERA         ",
        "-XMP:Description=SONY DSC",
        f"-{field}={caption}",
    ]
    subprocess.run(["exiftool", "-q", *arguments, str(path)], check=True)
    assert open_photo(path).caption() == caption


@pytest.mark.parametrize(
    ("text", "is_caption"),
    [
        *[
            (text, True)
            for text in ("mum", "1950", "Dad with his new camera", "Made with love", "Left: Ann; right: Bo")
        ],
        *[
            (text, False)
            for text in ("dav", "DCIM\\100GOPRO", "Created with GIMP", "IMG_0012", "a", "   ", "<Digimax>")
        ],
    ],
)
def test_what_cameras_and_programs_write_is_no_caption(tmp_path, text, is_caption):
    exif = Image.Exif()
    exif[270] = text
    upright().save(tmp_path / "a.jpg", exif=exif)
    assert open_photo(tmp_path / "a.jpg").caption() == (text if is_caption else "")


def test_the_order_of_the_sources_of_a_caption(tmp_path):
    path = save_turned(tmp_path / "a.jpg", 1)
    (tmp_path / ".picasa.ini").write_text("[A.jpg]\ncaption=Picasa = good")
    assert open_photo(path).caption() == "Picasa = good"
    (tmp_path / "a.jpg.json").write_text(json.dumps({"description": "Google\r\nPhotos \ud800"}))
    assert open_photo(path).caption() == "Google\nPhotos"
    (tmp_path / "a.xmp").write_bytes(packet(bag("dc:description", "Sidecar")).decode().encode("utf-16"))
    assert open_photo(path).caption() == "Sidecar"
