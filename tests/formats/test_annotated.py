import subprocess
from dataclasses import replace
from datetime import datetime
from io import BytesIO

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from tests.clips import write_clip, write_dng
from tests.formats.samples import (
    RED_BOX,
    SIZE,
    bag,
    exiftool,
    mwg,
    needs_exiftool,
    packet,
    red_box,
    save_turned,
    upright,
)
from tests.support import DATA, needs_photos
from webapp.errors import UserError
from webapp.formats.labels import FaceLabel
from webapp.formats.metadata import annotated, dates, heif, xmp, xmp_people
from webapp.formats.metadata.annotated import Annotations
from webapp.formats.metadata.redaction import Redaction
from webapp.formats.stills.images import open_photo
from webapp.formats.video.opened_video import OpenedVideo

ADA = Annotations([FaceLabel(RED_BOX, "Ada")])
DATE = dates.from_parts([1975, 6, 21, 14, 30], dates.Source.USER)
SUFFIXES = ["jpg", "png", "webp", "tif", "heic", "avif"]


def tag(path, *arguments):
    subprocess.run(["exiftool", "-q", "-overwrite_original", *arguments, str(path)], check=True)
    return path


def write_sidecar(path, names):
    (target := path.with_name(f"{path.name}.xmp")).write_bytes(annotated.sidecar(open_photo(path), names))
    return target


def write_copy(path, names, turn=0, date=None):
    made = annotated.copy(open_photo(path, turn), replace(names, date=date))
    (target := path.with_name(f"copy{path.suffix}")).write_bytes(made.content or path.read_bytes())
    if made.sidecar:
        target.with_name(f"{target.name}.xmp").write_bytes(made.sidecar)
    return target


def pixels(path, turn=0):
    return np.asarray(open_photo(path, turn).picture.at_least(1))


@pytest.mark.parametrize("suffix", [*SUFFIXES, "bmp"])
@pytest.mark.parametrize(("orientation", "turn"), [(1, 1), (6, 3), (5, 1)])
def test_a_copy_has_the_same_pixels_the_right_way_up_with_name_and_date(tmp_path, suffix, orientation, turn):
    path = save_turned(tmp_path / f"a.{suffix}", orientation, tagged=orientation != 1)
    face = FaceLabel(tuple(map(float, red_box(open_photo(path, turn).picture))), "Zoë")
    copy = write_copy(path, Annotations([face]), turn, DATE)
    assert np.array_equal(pixels(copy), pixels(path, turn))
    [found] = open_photo(copy).labels()
    assert (found.name, found.box) == ("Zoë", pytest.approx(face.box, abs=0.01))
    assert open_photo(copy).capture_date().start == DATE.start
    assert (tmp_path / f"copy.{suffix}.xmp").exists() == (suffix == "bmp")


@pytest.mark.slow
@needs_exiftool
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_exiftool_reads_a_copy_and_finds_no_new_fault(tmp_path, suffix):
    path = tag(save_turned(tmp_path / f"a.{suffix}", 1), "-XMP:Rating=4", "-Make=Kodak", "-EXIF:DateTimeOriginal=now")
    tags = exiftool(copy := write_copy(path, ADA, 1, DATE))
    assert (tags["PersonInImage"], tags["Rating"], tags["Make"], tags["Orientation"]) == (["Ada"], 4, "Kodak", 6)
    assert exiftool(copy, "-EXIF:DateTimeOriginal")["DateTimeOriginal"] == "1975:06:21 14:30:00"
    assert exiftool(copy, "-validate")["Validate"] <= exiftool(path, "-validate")["Validate"]


@needs_exiftool
@needs_photos
@pytest.mark.parametrize(
    "name", ["pillow_heif/arrow.heic", "pillow/frozenpond.mpo", "exiv2/DSC_3079.jpg", "pillow/flower.webp"]
)
def test_copies_of_real_files_keep_all_their_other_tags(tmp_path, name):
    source = DATA / "formats/photos" / name
    (path := tmp_path / source.name).write_bytes(source.read_bytes())
    copy = write_copy(path, ADA, 1, DATE)
    groups = ("-G0", "-b", "-EXIF:all", "-MakerNotes:all", "-XMP:all", "-ICC_Profile:all", "-MPImage2", "-Warning")
    before, after = exiftool(path, *groups), exiftool(copy, *groups)
    changed = {key.split(":")[-1] for key in before if before[key] != after.get(key)}
    meant = {"Orientation", "DateTimeOriginal", "DateCreated", "Subject", "RegionInfo"}
    if path.suffix == ".mpo":  # when EXIF grows, exiv2 cannot move the notes of a maker that it does not know
        meant |= {"InternalSerialNumber", "ModelID", "Parallax", "TimeStamp"}
    assert changed - meant <= {"SourceFile", "XMPToolkit", "ThumbnailOffset", "Warning"}
    assert after.get("ExifTool:Warning") in (None, before.get("ExifTool:Warning")) or "ModelID" in meant
    assert open_photo(copy).picture.size == open_photo(path, 1).picture.size


def test_xmp_too_large_for_one_jpeg_segment_is_extended(tmp_path):
    crowd = [FaceLabel((n % 20 * 12, n // 20 * 10, 10, 9), f"Guest number {n} of the wedding") for n in range(300)]
    copy = write_copy(save_turned(tmp_path / "a.jpg", 1), Annotations(crowd))
    assert [face.name for face in open_photo(copy).labels()] == [face.name for face in crowd]
    assert b"http://ns.adobe.com/xmp/extension/" in copy.read_bytes()


@needs_exiftool
def test_a_corrected_name_is_nowhere_in_a_copy(tmp_path):
    path = save_turned(tmp_path / "a.jpg", 1, xmp=packet(mwg(("Wrong", "Face", 0.25, 0.25, 0.25, 0.25))))
    tag(path, "-Keywords=Wrong", "-Keywords=garden", "-PersonInImage=Wrong", "-HierarchicalSubject=Family|Wrong")
    copy = write_copy(path, ADA)
    assert b"Wrong" not in copy.read_bytes()
    tags = exiftool(copy)
    assert (tags["Keywords"], tags["Subject"], tags["TagsList"]) == ("garden", ["garden", "Ada"], ["People/Ada"])


@needs_exiftool
@pytest.mark.parametrize("from_first_release", [False, True])
def test_a_sidecar_repeats_what_the_photo_holds(tmp_path, from_first_release):
    path = save_turned(tmp_path / "a.jpg", 6)
    tag(path, "-XMP:Rating=4", "-EXIF:ImageDescription=Åsa's day", "-IPTC:Keywords=Café", "-IPTC:City=Oslo")
    tag(path, "-EXIF:DateTimeOriginal=2001:02:03 04:05:06", "-XMP:CreateDate=2020:01:01", "-XMP:Orientation#=1")
    if from_first_release:
        old = packet(mwg(("Ada", "Face", 0.25, 0.75, 0.25, 0.25))).replace(b'meta/"', b'meta/" x:xmptk="Face Album"')
        (tmp_path / "a.jpg.xmp").write_bytes(old)
    tags = exiftool(sidecar := write_sidecar(path, ADA))
    assert (tags["Rating"], tags["Description"], tags["City"]) == (4, "Åsa's day", "Oslo")
    assert (tags["Subject"], tags["TagsList"]) == (["Café", "Ada"], ["Café", "People/Ada"])
    assert (open_photo(path).picture.size, open_photo(path).capture_date().start) == (
        SIZE,
        datetime(2001, 2, 3, 4, 5, 6),
    )
    assert annotated.sidecar(open_photo(path), ADA) == sidecar.read_bytes()


def test_a_year_comes_back_from_a_copy_as_a_year(tmp_path):
    copy = write_copy(save_turned(tmp_path / "a.jpg", 1), ADA, date=dates.from_parts([1975], dates.Source.USER))
    assert open_photo(copy).capture_date().precision == "year"


def test_named_regions_come_first():
    document = xmp.parse(packet(mwg(("", "Face", 0.8, 0.8, 0.1, 0.1), ("Bo", "Face", 0.5, 0.5, 0.1, 0.1))))
    xmp_people.put_regions(document, SIZE, [FaceLabel((0, 0, 0.1, 0.1), "Ada")], [], lambda name: False)
    assert [region.name for region in xmp_people.regions(xmp.parse(xmp.serialise(document)))] == ["Bo", "Ada", None]


def test_a_guess_comes_back_as_a_guess_and_goes_when_it_is_dropped(tmp_path):
    path = save_turned(tmp_path / "a.jpg", 1)
    write_sidecar(path, Annotations([*ADA.faces, FaceLabel((150, 90, 40, 40), "Bo/Bob", name_is_guess=True)]))
    assert [(face.name, face.name_is_guess) for face in open_photo(path).labels()] == [("Ada", False), ("Bo/Bob", True)]
    assert b"Bob" not in write_sidecar(path, ADA).read_bytes()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_heic_is_turned_by_its_boxes_with_or_without_exif(tmp_path, orientation):
    with_exif = save_turned(tmp_path / "a.heic", orientation).read_bytes()
    assert heif.orientation(BytesIO(with_exif)) == orientation
    (path := tmp_path / "b.heic").write_bytes(with_exif.replace(b"\x01\x12\x00\x03", b"\x01\x13\x00\x03"))
    assert Image.open(path).info["original_orientation"] is None
    assert red_box(open_photo(path).picture) == pytest.approx(RED_BOX, abs=2)
    sidecars = [
        xmp.parse(write_sidecar(each, ADA).read_bytes())
        for each in (path, save_turned(tmp_path / "a.jpg", orientation))
    ]
    assert xmp_people.regions(sidecars[0]) == xmp_people.regions(sidecars[1])
    assert [int(each.get("tiff.Orientation", 1)) for each in sidecars] == [
        orientation,
        1,
    ]  # digiKam does not read the boxes
    opened = open_photo(path)
    assert red_box(opened.picture) == pytest.approx(RED_BOX, abs=2) and opened.labels()[0].box == pytest.approx(
        RED_BOX, abs=0.01
    )


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_a_file_whose_structure_is_damaged_is_copied_as_it_is_with_a_sidecar(tmp_path):
    upright().save(path := tmp_path / "a.jpg", exif=b"Exif\0\0MM\0*\xff\xff\xff\xff")
    made = annotated.copy(open_photo(path), ADA)
    assert made.content is None and b"Ada" in made.sidecar


SECRET = replace(ADA, secret=["Søren O'Hidden"])
EVERYWHERE = [
    *(f"-XMP:{field}=Søren O'Hidden" for field in ("Subject", "PersonInImage", "Keywords")),
    *("-TagsList=People/Søren O'Hidden", "-HierarchicalSubject=Family|SØREN O'HIDDEN|Portraits", "-XMP:Subject=garden"),
    "-XMP:Description=Ada and Søren O'Hidden in 1950",
    "-RegionInfo={RegionList=[{Name=Søren O'Hidden,Type=Face,Area={X=0.8,Y=0.8,W=0.1,H=0.1}}]}",
    "-RegionPersonDisplayName=Søren O'Hidden",
]
OUTSIDE_XMP = [
    *("-XPKeywords=garden;Søren O'Hidden", "-XPComment=With Søren O'Hidden", "-EXIF:UserComment=By Søren O'Hidden"),
    *("-IPTC:Keywords=Søren O'Hidden", "-IPTC:Keywords=Café", "-IPTC:Caption-Abstract=Søren O'Hidden, left"),
    *(f"-EXIF:{field}=Søren O'Hidden" for field in ("ImageDescription", "DocumentName", "OwnerName")),
]


def holds_the_secret(content):
    return any("hidden".encode(encoding) in content.lower() for encoding in ("ascii", "utf-16-le", "utf-16-be"))


@pytest.mark.slow
@needs_exiftool
@pytest.mark.parametrize("suffix", [*SUFFIXES, "dng", "gif", "mp4"])
def test_a_secret_name_is_nowhere_in_a_copy(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    {"dng": write_dng, "mp4": lambda path, image: write_clip(path, [image] * 3)}.get(suffix, save_plain)(
        path, upright()
    )
    tag(path, "-m", *EVERYWHERE, *(OUTSIDE_XMP if suffix not in ("gif", "mp4") else ()))
    tag(path, *(["-Comment=Søren O'Hidden"] if suffix == "jpg" else ["-XMP:Rating=1"]))
    opened = OpenedVideo(path) if suffix == "mp4" else open_photo(path)
    assert holds_the_secret(path.read_bytes())
    made = annotated.copy(opened, SECRET)
    assert not holds_the_secret(made.content + (made.sidecar or b""))
    (copy := tmp_path / f"copy.{suffix}").write_bytes(made.content)
    (tmp_path / "copy.xmp").write_bytes(made.sidecar or b"")
    assert bool(made.sidecar) == (suffix in ("gif", "mp4"))
    again = OpenedVideo(copy) if suffix == "mp4" else open_photo(copy)
    assert (again.caption(), again.tagged_names()) == ("" if suffix == "gif" else "Ada and … in 1950", ["Ada"])
    assert np.array_equal(again.picture.at_least(1), opened.picture.at_least(1))
    assert suffix == "gif" or "garden" in exiftool(tmp_path / "copy.xmp" if made.sidecar else copy)["Subject"]


@pytest.mark.parametrize(("comment", "caption"), [("By Søren O'Hidden".encode(), "By …"), (b"Ab\1\xfe\0cd", "")])
def test_a_comment_that_names_no_encoding_is_a_text_unless_it_is_binary(tmp_path, comment, caption):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9286] = bytes(8) + comment
    upright().save(path := tmp_path / "a.jpg", exif=exif)
    copy = write_copy(path, SECRET)
    assert not holds_the_secret(copy.read_bytes()) and open_photo(copy).caption() == caption


@pytest.mark.parametrize("suffix", [*SUFFIXES, "bmp"])
def test_xmp_that_states_a_property_twice_is_read_and_copied(tmp_path, suffix):
    people = [bag("dc:subject", f"People|{name}") for name in ("Bo", "Cy")]
    body = "".join(people) + mwg(("Di", "Face", 0.8, 0.8, 0.1, 0.1)) + "<xmp:CreateDate>1980</xmp:CreateDate>"
    second = '<rdf:Description xmlns:xap="http://ns.adobe.com/xap/1.0/" xap:CreateDate="1990"/></rdf:RDF>'
    twice = packet(body, 'xmp:CreateDate="1975"').replace(b"</rdf:RDF>", second.encode())
    (text := PngImagePlugin.PngInfo()).add_itxt("XML:com.adobe.xmp", twice.decode())
    upright().save(path := tmp_path / f"a.{suffix}", xmp=twice, pnginfo=text, tiffinfo={700: twice})
    if suffix == "bmp":
        path.with_suffix(".xmp").write_bytes(twice)
    for opened in (open_photo(path), open_photo(write_copy(path, Annotations()))):
        assert (opened.tagged_names(), opened.capture_date().start.year) == (["Bo", "Cy"], 1975)
        assert [face.name for face in opened.labels()] == ["Di"]


def test_a_new_caption_replaces_its_repeats_but_not_a_place_of_the_same_name(tmp_path):
    path = save_turned(tmp_path / "a.jpg", 1)
    old = {key: {"x-default": "Paris"} for key in ("dc.description", "dc.title")} | {"photoshop.City": "Paris"}
    path.with_suffix(".xmp").write_bytes(xmp.serialise(old))
    written = xmp.parse(annotated.sidecar(open_photo(path), Annotations(caption="Honeymoon")))
    assert written == {"dc.description": {"x-default": "Honeymoon"}, "photoshop.City": "Paris"}


def test_the_copy_of_a_photo_that_was_marked_as_undated_comes_back_undated(tmp_path):
    dated = write_copy(save_turned(tmp_path / "a.jpg", 1), ADA, date=DATE)
    undated = write_copy(dated, Annotations(dated_by_hand=True))
    assert open_photo(undated).capture_date() is None
    assert open_photo(write_copy(undated, ADA, date=DATE)).capture_date().start == DATE.start


def save_plain(path, image):
    image.save(path)


def test_a_file_that_would_keep_a_secret_name_is_refused(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", [upright()] * 3, tags={"title": "Søren O'Hidden dances"})
    with pytest.raises(UserError, match="cannot be taken out"):
        annotated.copy(OpenedVideo(clip), SECRET)
    assert annotated.copy(OpenedVideo(clip), ADA).content is None


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        ("Ann, Anna and ANN's dog", "…, Anna and …'s dog"),
        ("Ann Lee with Ann", "Ann Lee with …"),
        ("zoe\u0308_marsh_01", "…_01"),
        ("1975Zoe.Marsh2 ZoeMarsh Zoe Marshall", "1975…2 … Zoe Marshall"),
        ("Bo O’Hara", "…"),
        ("Joann 4ann9", "Joann 4ann9"),
        ("和李伟在家", "和…在家"),
        ("Class 2", "Class 2"),
        ("QUJD" * 20 + "/Ann+QUJD", "QUJD" * 20 + "/Ann+QUJD"),
    ],
)
def test_names_are_redacted_as_whole_words(text, redacted):
    assert Redaction(["Ann", "Zoë Marsh", "李伟", "2", "Bo O'Hara", "Jo Ann"], ["Ann Lee"]).text(text) == redacted


def test_a_name_that_differs_by_an_accent_is_somebody_elses():
    assert Redaction(["Zoë"], ["Zoe"]).text("Zoe and Zoë") == "Zoe and …"


@pytest.mark.parametrize("page", [0, 4])
def test_the_copy_of_a_page_holds_that_page_alone(tmp_path, page):
    pages = [Image.new("RGB", (300, 300), (number, 77, 99)) for number in range(6)]
    pages[0].save(path := tmp_path / "a.tif", save_all=True, append_images=pages[1:])
    content = annotated.copy(open_photo(path, page=page), ADA).content
    copy = open_photo(content)
    assert (copy.pages, copy.labels()[0].name, copy.picture.at_least(1).getpixel((0, 0))) == (1, "Ada", (page, 77, 99))
    assert len(content) < path.stat().st_size / 5


@pytest.mark.parametrize("suffix", ["jpg", "heic", "tif"])
@pytest.mark.parametrize(("orientation", "turn"), [(1, 1), (6, 3), (6, 2)])
def test_a_sidecar_carries_the_turn_and_gives_it_up_again(tmp_path, suffix, orientation, turn):
    path = save_turned(tmp_path / f"a.{suffix}", orientation)
    for quarters in (turn, 0):
        here = open_photo(path, quarters, orientation)
        shown, box = np.asarray(here.picture.at_least(1)), tuple(map(float, red_box(here.picture)))
        (tmp_path / "a.xmp").write_bytes(annotated.sidecar(here, Annotations([FaceLabel(box, "Ada")], former=["Ada"])))
        assert np.array_equal(pixels(path), shown)
        assert [face.box for face in open_photo(path).labels()] == [pytest.approx(box, abs=0.01)]


def test_a_sidecar_carries_a_date_that_was_set_by_hand_and_gives_it_up_again(tmp_path):
    path = save_turned(tmp_path / "IMG_20181222_180405.jpg", 1)
    assert annotated.sidecar(open_photo(path), Annotations(date=open_photo(path).capture_date())) is None
    for date in (DATE, dates.from_rough_words("1950s", dates.Source.USER), None):
        write_sidecar(path, Annotations(date=date, dated_by_hand=True))
        assert open_photo(path).capture_date() == (date and replace(date, source=dates.Source.METADATA))
    write_sidecar(path, Annotations())
    assert open_photo(path).capture_date().start.year == 2018


@needs_exiftool
def test_structs_and_the_usual_prefixes_survive_in_a_copy(tmp_path):
    path = tag(
        save_turned(tmp_path / "a.jpg", 1), "-CreatorCity=Oslo", "-LocationShownCity=Rome", "-IPTC:Sub-location=Pier"
    )
    tags = exiftool(copy := write_copy(path, ADA))
    assert (tags["CreatorContactInfo"], tags["LocationShown"]) == ({"CiAdrCity": "Oslo"}, [{"City": "Rome"}])
    assert tags["Location"] == "Pier" and b"<Iptc4xmpExt:PersonInImage>" in copy.read_bytes()
