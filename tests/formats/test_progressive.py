from io import BytesIO

import numpy as np
import pytest

from tests.builders import astronaut
from webapp.formats.stills.images import open_photo
from webapp.formats.stills.partial_jpeg import coarse_part


def jpeg(mode="RGB", **options):
    out = BytesIO()
    astronaut().resize((1024, 1024)).convert(mode).save(out, "JPEG", quality=92, **options)
    return out.getvalue()


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_the_coarse_scans_give_the_small_copy(mode):
    progressive, plain = jpeg(mode, progressive=True, restart_marker_rows=1), jpeg(mode)
    assert len(coarse_part(progressive)) < 0.7 * len(progressive)
    for scale, tolerance in ((0.25, 2.5), (0.5, 0)):
        first, second = (np.asarray(open_photo(file).picture.at_least(scale), int) for file in (progressive, plain))
        assert np.abs(first - second).mean() <= tolerance


def test_other_files_are_left_whole():
    for file in (jpeg(), b"", b"\xff\xd8\xff\xc2\x00"):
        assert coarse_part(file) == file


def test_a_file_cut_short_is_still_noticed():
    photo = open_photo(jpeg(progressive=True)[:-2000])
    photo.picture.at_least(0.25)
    assert photo.damaged
