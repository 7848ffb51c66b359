import re
from contextlib import suppress
from itertools import product

import pytest
from PIL import Image

from tests.formats.samples import (
    AWKWARD_NAMES,
    RED_BOX,
    SIZE,
    exiftool,
    microsoft,
    mwg,
    needs_exiftool,
    packet,
    save_turned,
)
from tests.support import DATA, needs_photos
from webapp.formats.labels import BadLabels, FaceLabel
from webapp.formats.metadata import xmp, xmp_people
from webapp.formats.orientation import to_stored
from webapp.formats.stills.images import open_photo
from webapp.library.core.processes import Workers

NEW = FaceLabel((0.0, 0.9, 0.1, 0.1), "New")


def write(existing, size, regions, withdrawn=()):
    document = xmp.parse(existing) if existing else {}
    xmp_people.put_regions(document, size, regions, withdrawn, lambda name: False)
    xmp_people.put_keywords(document, [face.name for face in regions], [], [])
    return xmp.serialise(document)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_written_regions_come_back_on_the_face(tmp_path, orientation):
    photo = open_photo(path := save_turned(tmp_path / "a.jpg", orientation))
    regions = to_stored([FaceLabel(RED_BOX, "Ada")], photo.sidecar_orientation, SIZE)
    (tmp_path / "a.jpg.xmp").write_bytes(write(None, photo.stored_size, regions))
    [face] = open_photo(path).labels()
    assert (face.name, face.box) == ("Ada", pytest.approx(RED_BOX, abs=0.01))


@needs_exiftool
def test_exiftool_reads_a_new_sidecar(tmp_path):
    regions = [FaceLabel((n / 10, 0.2, 0.1, 0.4), name) for n, name in enumerate(AWKWARD_NAMES)]
    (path := tmp_path / "a.xmp").write_bytes(write(None, SIZE, regions))
    tags = exiftool(path, "-validate", "-warning", "-RegionInfo")
    assert tags["Validate"] == "0 0 0"
    assert tags["RegionInfo"]["AppliedToDimensions"] == {"W": 240, "H": 160, "Unit": "pixel"}
    assert [region["Name"] for region in tags["RegionInfo"]["RegionList"]] == AWKWARD_NAMES
    assert tags["RegionInfo"]["RegionList"][0]["Area"] == {
        "X": 0.05,
        "Y": 0.4,
        "W": 0.1,
        "H": 0.4,
        "Unit": "normalized",
    }


@needs_exiftool
def test_only_our_faces_change_in_an_existing_sidecar(tmp_path):
    theirs = [
        ("Old", "Face", 0.2, 0.2, 0.2, 0.2),
        ("Rex", "Pet", 0.2, 0.2, 0.2, 0.2),
        ("Wrong", "Face", 0.6, 0.6, 0.2, 0.2),
        ("Unknown to us", "Face", 0.9, 0.2, 0.1, 0.1),
    ]
    existing = packet(
        mwg(*theirs) + microsoft(("Old", "0.1, 0.1, 0.2, 0.2"), ("Wrong", "0.5, 0.5, 0.2, 0.2")), 'xmp:Rating="3"'
    )
    ours = [FaceLabel((0.1, 0.1, 0.2, 0.2), "Renamed"), NEW]
    updated = write(existing, SIZE, ours, withdrawn=[(0.5, 0.5, 0.2, 0.2)])
    (path := tmp_path / "a.xmp").write_bytes(updated)
    tags = exiftool(path)
    assert [region["Name"] for region in tags["RegionInfo"]["RegionList"]] == ["Renamed", "Rex", "Unknown to us", "New"]
    assert [region["PersonDisplayName"] for region in tags["RegionInfoMP"]["Regions"]] == ["Renamed"]
    assert (tags["Rating"], tags["RegionInfo"]["RegionList"][0]["Rotation"]) == (3, 0.5)
    assert write(updated, SIZE, ours) == updated


@needs_exiftool
@needs_photos
@pytest.mark.parametrize("name", ["Chars.jpg.xmp", "testimagedesc1.xmp"])
def test_real_sidecars_keep_their_other_fields(tmp_path, name):
    original = DATA / "formats/photos/pigallery2" / name
    (path := tmp_path / name).write_bytes(write(original.read_bytes(), SIZE, [NEW]))
    before, after = (exiftool(file, "-XMP:all") for file in (original, path))
    assert after["RegionInfo"]["RegionList"][:-1] == before["RegionInfo"]["RegionList"]
    for key in before.keys() - {"SourceFile", "RegionInfo", "XMPToolkit"}:
        assert after[key] == before[key] or after[key][:-1] == before[key]
    assert after["PersonInImage"][-1] == after["Subject"][-1] == "New"


def test_characters_that_xml_forbids_do_not_break_the_sidecar():
    written = write(None, SIZE, [FaceLabel(NEW.box, "a\x01b")])
    assert xmp_people.regions(xmp.parse(written))[0].name == "a\ufffdb"


def test_a_damaged_sidecar_is_not_replaced():
    with pytest.raises(BadLabels):
        write(b"<x:xmpmeta", SIZE, [NEW])


def tagged_in(path):
    return open_photo(path).tagged_names()


def test_a_new_worker_reads_the_people_in_its_first_photo(tmp_path):
    Image.new("RGB", SIZE).save(tmp_path / "a.jpg", xmp=write(None, SIZE, [NEW]).replace(b"People", b"Things"))
    workers = Workers(1)
    assert workers.outcome(tagged_in, tmp_path / "a.jpg") == ["New"]
    workers.rest()


def test_a_file_with_a_misspelt_namespace_does_not_change_how_the_next_is_written():
    good = packet(mwg(("Ada", "Face", 0.5, 0.5, 0.1, 0.1)) + microsoft(("Ada", "0.1, 0.1, 0.1, 0.1")), 'xmp:Rating="3"')
    expected = write(good, SIZE, [NEW])
    for source, slips in ((good, (b"//a", b"//x")), (expected, (b"//b", b"//y"))):
        for namespace, slip in product(re.findall(rb'xmlns:\S+="([^"]+)"', source), slips):
            with suppress(BadLabels):
                xmp.parse(source.replace(namespace, namespace.replace(b"//", slip)))
            assert write(good, SIZE, [NEW]) == expected
