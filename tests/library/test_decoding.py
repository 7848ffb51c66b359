"""Decoding happens once, and within one budget."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from tests.builders import astronaut, make_face, photo_on_disk, portrait
from webapp.formats.stills import colour, images, memory
from webapp.library.catalog import previews


def test_a_page_of_one_photos_faces_costs_one_decode(library, tmp_path, monkeypatch):
    photo = photo_on_disk(portrait(tmp_path / "a.jpg"))
    faces = [make_face(photo, (20 * number, 50, 30 + 20 * number, 40)) for number in range(12)]
    decodes, decode = [], images._Decoder.__call__
    monkeypatch.setattr(images._Decoder, "__call__", lambda self, scale: decodes.append(scale) or decode(self, scale))
    with ThreadPoolExecutor(6, initializer=library.activate) as pool:
        crops = list(pool.map(lambda face: previews.crop(library, face), faces))
    assert (len(set(crops)), len(decodes)) == (12, 1)


def test_a_decode_waits_until_others_have_given_their_pixels_back(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "BUDGET", 1_500_000)
    path, waiting = portrait(tmp_path / "a.jpg"), threading.Event()
    wait = memory._changed.wait
    monkeypatch.setattr(memory._changed, "wait", lambda seconds: waiting.set() or wait(seconds))
    held = images.open_photo(path).picture.at_least(1)
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(lambda: images.open_photo(path).picture.at_least(1).size)
        assert waiting.wait(60) and not second.done()
        del held
        assert second.result() == (512, 512)


@pytest.mark.parametrize("mode", ["RGBA", "P", "I;16", "CMYK"])
def test_strips_give_the_same_picture_as_the_whole(mode, monkeypatch):
    source = astronaut().crop((0, 0, 301, 203))
    image = (
        Image.fromarray(np.asarray(source.convert("L")).astype(np.uint16) * 9)
        if mode == "I;16"
        else source.convert(mode)
    )
    if mode == "RGBA":
        image.putalpha(source.convert("L"))
    whole = colour.to_srgb(image)
    monkeypatch.setattr(colour, "STRIP_PIXELS", 10_000)
    assert colour.to_srgb(image).tobytes() == whole.tobytes()
    assert colour.to_srgb(image, 2).tobytes() == whole.reduce(2).tobytes()


def test_a_progressive_jpeg_that_would_not_fit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(images, "MAX_PROGRESSIVE_BYTES", 1_000_000)
    assert images.open_photo(portrait(tmp_path / "a.jpg", progressive=True)).picture.at_least(1)
    with pytest.raises(images.UnreadablePhoto, match="progressive"):
        images.open_photo(portrait(tmp_path / "b.jpg", progressive=True, subsampling=0))
