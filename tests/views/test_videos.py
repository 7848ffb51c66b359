from io import BytesIO

import av
import pytest
from PIL import Image

from tests.builders import make_face, make_person, make_photo, scan
from tests.clips import FACE_BOX, scene, write_clip
from webapp.library.annotating import review
from webapp.library.catalog import previews
from webapp.library.core import history
from webapp.library.identities import naming
from webapp.library.learning import examples
from webapp.models import Face, Photo


@pytest.fixture
def clip(library, tmp_path):
    path = write_clip(tmp_path / "card" / "a.mp4", [scene()] * 15 + [scene(0)] * 10, 5)
    scan(library, path.parent)
    return path


def in_video(video, spans, **columns):
    return make_face(video, moment=spans[0][0] + 1, spans=spans, **columns)


def test_a_result_shows_its_length_and_opens_where_the_person_appears(client):
    video, ann = make_photo("a.mov", duration=125), make_person("Ann")
    make_photo()
    in_video(video, [[2, 9]])
    face = in_video(video, [[61.5, 70], [100, 110]], person=ann)
    assert "2:05" in client.get("/search?q=is:video").text and "2:05" not in client.get("/search?q=is:photo").text
    assert "2:05" in client.get(f"/people/{ann.id}", follow_redirects=True).text
    for query, start in {"": 0, "q=Ann": 61.5, f"face={face.id}": 62.5, "t=7.5": 7.5, "t=999": 125.0}.items():
        assert f'data-start="{start}"' in client.get(f"/photos/{video.id}?{query}").text


def test_videos_are_not_counted_as_photos(client):
    ann = make_person("Ann")
    in_video(make_photo("a.mov", duration=125), [[2, 9]], person=ann)
    make_face(make_photo(), person=ann)
    for address in (f"/people/{ann.id}", "/search?q=Ann", "/search/count?q=Ann", "/download?q=Ann&all=1"):
        assert "1 photo and 1 video" in client.get(address).text, address


def test_a_video_is_dated_and_downloaded_from_its_page(clip, client):
    page = client.get("/photos/1").text
    assert 'href="/photos/1/download"' in page and '<input type="hidden" name="photo" value="1">' in page
    assert client.get("/photos/1/download").data == clip.read_bytes()


def test_naming_a_face_takes_the_guess_only_from_those_in_view_with_it(library):
    video, ann = make_photo("a.mov", duration=60), make_person("Ann")
    named, beside = in_video(video, [[0, 5], [50, 55]]), in_video(video, [[4, 9]], guess=ann)
    later = in_video(video, [[20, 30]], guess=ann)
    naming.name_faces([named.id], naming.Who(ann.id))
    assert [Face.get_by_id(face.id).guess_id for face in (beside, later)] == [None, ann.id]


def test_the_file_is_served_in_ranges_and_converted_in_cached_segments(client, library, clip, monkeypatch):
    video = Photo.get()
    with client.get(f"/videos/{video.id}/file", headers={"Range": "bytes=100-199"}) as part:
        assert (part.status_code, part.mimetype, part.data) == (206, "video/mp4", clip.read_bytes()[100:200])
    monkeypatch.setattr(previews, "MOST_CACHED_BYTES", 1)
    for number in (0, 1):
        with client.get(f"/videos/{video.id}/segment.mp4?number={number}") as segment:
            assert av.open(BytesIO(segment.data)).streams.video[0].width == 320
    assert client.get(f"/videos/{video.id}/segment.mp4?number=2").status_code == 404
    assert len(list(library.cache.glob("videos/*"))) == 1
    previews.discard(library, [video])
    assert not list(library.cache.glob("*/*"))
    crop = Image.open(BytesIO(client.get(f"/faces/{Face.get(Face.live == 1).id}.jpg").data))
    assert crop.convert("L").resize((1, 1)).getpixel((0, 0)) > 110  # the face, and not the night sky of the poster
    clip.unlink()
    assert "offline" in client.get(f"/videos/{video.id}/file").text


def test_a_face_is_marked_on_one_frame_and_is_not_trained_on(client, library, clip):
    video, found = Photo.get(), Face.get(Face.live == 1)
    box = ",".join(map(str, FACE_BOX))
    for moment in ("", "-1", "99"):
        assert "moment" in client.post(f"/photos/{video.id}/faces", data={"box": box, "moment": moment}).text
    drawn = client.post(f"/photos/{video.id}/faces", data={"box": box, "moment": 1.2}).headers["X-Face"]
    scan(library)
    drawn = Face.get_by_id(drawn)
    assert drawn != found and drawn.spans == [[1.2, 1.2]] and drawn.described
    history.undo()
    assert list(Face.select().where(Face.live == 1)) == [found]
    review.confirm([found.id])
    assert examples.counts() == examples.Counts(0, 0, 0, videos=1) and not any(vars(examples.annotated()).values())
    assert "1 video are left out" in client.get("/train", follow_redirects=True).text


def test_an_uploaded_video_that_cannot_be_read_is_answered_with_the_cause(client):
    answer = client.post("/api/v1/photos", data={"file": (BytesIO(b"words " * 99), "a.mp4")})
    assert answer.status_code == 422 and "Not a video" in answer.json["error"]["message"]
