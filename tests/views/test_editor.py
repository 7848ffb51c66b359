import re

import pytest

from tests.builders import ASTRONAUT_BOX, make_face, make_person, make_photo, portrait, scan, snapshot
from webapp.models import Embedding, Face, File, Photo


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({}, 422),
        ({"box": "1,2,3"}, 422),
        ({"box": "10,10,nan,50"}, 422),
        ({"box": "10,10,-50,50"}, 422),
        ({"points": "1,2,3,4"}, 422),
        ({"box": "10,10,50,50", "frame": "before it was turned"}, 409),
    ],
)
def test_bad_geometry_changes_nothing(client, fields, status):
    face = make_face(make_photo())
    before = snapshot()
    for path in (f"/photos/{face.photo_id}/faces", f"/faces/{face.id}/move"):
        assert client.post(path, data=fields).status_code == status
    assert snapshot() == before


def test_the_page_tells_guesses_from_names_and_shows_a_doubtful_box_only_on_request(client):
    photo = make_photo()
    make_face(photo, person=make_person("<Ann>"), verdict="confirmed")
    make_face(photo, (300, 100, 60, 80), guess=make_person("Bo"))
    doubtful = make_face(photo, (500, 100, 60, 80), doubtful=True)
    File.update(reachable=False).execute()
    page = client.get(f"/photos/{photo.id}").text
    assert re.findall(r'class="tag (named|guessed)"[^>]*>([^<]*)', page) == [
        ("named", "&lt;Ann&gt;"),
        ("guessed", "Bo?"),
    ]
    assert "This photo is offline" in page
    assert f'data-face="{doubtful.id}"' not in page
    assert f'data-face="{doubtful.id}"' in client.get(f"/photos/{photo.id}?face={doubtful.id}").text


def test_review_does_not_confirm_by_default_a_box_that_it_cannot_show(client):
    make_face(make_photo())
    assert 'data-unmarked="confirm"' in client.get("/review").text
    File.update(reachable=False).execute()
    assert 'data-unmarked=""' in client.get("/review").text


def test_a_moved_face_is_described_and_grouped_again(library, client, tmp_path):
    for variant in range(3):
        portrait(tmp_path / "photos" / f"{variant}.jpg", variant)
    scan(library, tmp_path / "photos")
    face = Face.select().where(Face.live == 1).order_by(Face.score.desc()).get()
    described = Embedding.get(Embedding.face == face).id
    answer = client.post(f"/faces/{face.id}/move", data={"box": ",".join(map(str, ASTRONAUT_BOX))})
    assert answer.headers["X-Scan"] == "due"
    scan(library)
    assert Embedding.get(Embedding.face == face).id != described
    assert (Face.get_by_id(face.id).awaits, Face.get_by_id(face.id).group.face_count) == (None, Photo.select().count())


def test_the_viewer_stays_in_the_list_of_hidden_photos(client):
    older, _, newer = (make_photo(hidden=hidden) for hidden in (True, False, True))
    address = f"/photos/{newer.id}?hidden=1"
    assert address in client.get("/photos?hidden=1").text
    assert f'rel="next" href="/photos/{older.id}?hidden=1"' in client.get(address).text
