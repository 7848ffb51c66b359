from tests.builders import make_photo
from webapp.models import Photo


def test_a_new_date_for_the_last_photo_of_a_page_neither_repeats_nor_skips_others(client):
    for year in (2020, 2019, 2018, 2017):
        make_photo(taken_at=f"{year}-06-01 12:00:00")
    make_photo(taken_at=None)
    first = client.get("/api/v1/photos?limit=2").json
    Photo.update(taken_at="2024-01-01 00:00:00").where(Photo.id == 2).execute()
    rest = client.get("/api/v1/photos", query_string={"after": first["next"]}).json
    assert [photo["id"] for photo in first["items"] + rest["items"]] == [1, 2, 3, 4, 5]
    assert [photo["id"] for photo in client.get("/api/v1/photos?after=4").json["items"]] == [5]
    assert client.get("/api/v1/photos?after=1@junk").status_code == 422
