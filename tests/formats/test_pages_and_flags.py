"""The pages of a TIFF, and what Takeout says is not to be shown."""

import json

import pytest
from PIL import Image, TiffImagePlugin

from webapp.formats.stills.images import UnreadablePhoto, open_photo


def tiff_of(path, *images):
    """Each image is a size, a colour and its tags."""
    with TiffImagePlugin.AppendingTiffWriter(path, new=True) as file:
        for size, colour, tags in images:
            Image.new("RGB", size, colour).save(file, "TIFF", tiffinfo=tags)
            file.newFrame()
    return path


def test_each_page_of_a_tiff_is_a_picture_but_thumbnails_and_masks_are_not(tmp_path):
    path = tiff_of(
        tmp_path / "album.tif",
        ((800, 600), "red", {}),
        ((400, 300), "red", {254: 1}),
        ((800, 600), "white", {254: 4}),
        ((600, 500), "blue", {254: 2, 274: 6}),
        ((160, 120), "blue", {}),
    )
    first, second = open_photo(path), open_photo(path, page=1)
    assert first.pages == second.pages == 2
    assert (first.picture.size, first.picture.at_least(1).getpixel((0, 0))) == ((800, 600), (255, 0, 0))
    assert (second.picture.size, second.picture.at_least(1).getpixel((0, 0))) == ((500, 600), (0, 0, 255))
    assert second.picture.at_least(1).size == (500, 600)
    with pytest.raises(UnreadablePhoto, match="no page 3"):
        open_photo(path, page=2)


def test_a_tiff_that_is_cut_off_keeps_its_first_pages(tmp_path):
    path = tiff_of(tmp_path / "album.tif", *[((300, 300), colour, {}) for colour in ("red", "green", "blue")])
    path.write_bytes(path.read_bytes()[:530_000])
    assert open_photo(path).pages == 2
    assert open_photo(path).picture.at_least(1).getpixel((0, 0)) == (255, 0, 0)


@pytest.mark.parametrize(
    ("record", "withheld"),
    [
        ({}, False),
        ({"trashed": False, "archived": True}, False),
        ({"trashed": True}, True),
        ({"inLockedFolder": True}, True),
    ],
)
def test_takeout_withholds_what_was_in_the_bin_or_locked(tmp_path, record, withheld):
    Image.new("RGB", (40, 30)).save(tmp_path / "a.jpg")
    (tmp_path / "a.jpg.supplemental-metadata.json").write_text(json.dumps(record))
    assert open_photo(tmp_path / "a.jpg").withheld is withheld
