"""Run on demand, as docs/handing-over.md describes. The file's name keeps it out of the ordinary suite."""

import re

import pytest

from tests.builders import make_face, make_person, photo_on_disk, run
from tests.formats.samples import RED_BOX, mwg, packet, save_turned
from tests.formats.test_annotated import tag
from tests.on_demand import digikam
from webapp.formats.digests import digest_of
from webapp.formats.metadata.dates import Source, from_parts
from webapp.library.catalog import dating
from webapp.models import Photo

OWN = ["-XMP:Rating=4", "-EXIF:ImageDescription=In the garden", "-EXIF:AllDates=2020:01:01 10:00:00"]


def with_region(*region):
    """digiKam finds regions only under their usual prefixes."""
    return re.sub(
        rb"\b([ra])(?=:|=\"http)", lambda found: {b"r": b"mwg-rs", b"a": b"stArea"}[found[1]], packet(mwg(region))
    )


UNNAMED_REGION = with_region("", "Face", 0.85, 0.85, 0.1, 0.1)
FIRST_RELEASE = with_region("Zoë", "Face", 0.25, 0.25, 0.25, 0.25).replace(b'/"', b'/" x:xmptk="Face Album"', 1)


def test_digikam_reads_our_sidecars_and_copies(library, tmp_path):
    (folder := tmp_path / "scanned" / "with sidecars").mkdir(parents=True)
    paths = [
        tag(save_turned(folder / f"{kind}.{kind}", 6), *OWN, "-Subject=garden")
        for kind in ("heic", "png", "tif", "webp")
    ]
    paths.append(tag(save_turned(folder / "unnamed.jpg", 8, xmp=UNNAMED_REGION), *OWN, "-IPTC:Keywords=garden"))
    paths.append(tag(save_turned(folder / "only irot.heic", 8), *OWN, "-Subject=garden", "-EXIF:Orientation="))
    paths.append(tag(save_turned(folder / "mended.jpg", 1), *OWN, "-Subject=garden"))
    for name in ("mended.jpg.xmp", "../as it was.jpg.xmp"):
        (folder / name).write_bytes(FIRST_RELEASE)
    # Of another quality, because digiKam gives identical files the same metadata.
    tag(save_turned(folder / "../as it was.jpg", 1, quality=50), *OWN, "-Subject=garden")
    zoe = make_person("Zoë")
    for path in paths:
        make_face(photo := photo_on_disk(path, digest=digest_of(path)), RED_BOX, person=zoe, verdict="confirmed")
    run(library, "export", "xmp")
    dating.set_date(Photo.id > 0, from_parts([1975, 6, 21], Source.USER))
    run(library, "export", "photos", folder.with_name("copies"), "--by-date")

    scanned = digikam.scan(folder.parent, tmp_path / "home", 2 * len(paths) + 1)
    lost = scanned.pop("as it was.jpg")
    assert (lost.rating, lost.tags) == (-1, {"Zoë"}), "a sidecar that holds only regions hides the photo's metadata"
    assert len(scanned) == 2 * len(paths)
    for name, photo in scanned.items():
        assert photo.faces == {"Zoë": pytest.approx(RED_BOX, abs=1)}, name
        assert (photo.rating, photo.captions, photo.tags) == (4, {"In the garden"}, {"garden", "Zoë"}), name
        assert photo.taken_at.startswith("1975-06-21" if name.startswith("1975") else "2020-01-01T10:00"), name
