import json
import zipfile
from io import BytesIO

import pytest

from tests.builders import make_face, make_person, make_photo
from webapp.library.exporting import exporting
from webapp.models import Face

CSV = b"file,person,x,y,width,height\n1.jpg,<i>Ada</i>,10,10,50,60\n<b>.jpg,,1,1,5,5\n"


def upload(client, data=CSV, name="../faces.csv"):
    return client.post("/labels", data={"files": (BytesIO(data), name)})


def test_an_upload_is_previewed_as_text_and_imported_once(client):
    make_photo()
    address = upload(client).location
    page = client.get(address).text
    assert "&lt;i&gt;Ada&lt;/i&gt;" in page
    assert "&lt;b&gt;.jpg" in page
    assert not Face.select().exists()
    assert client.post(address).status_code == 204
    assert Face.get().person.name == "<i>Ada</i>"
    assert client.post(address).status_code == 422


def test_a_bad_upload_says_why(client):
    assert "needs a header" in client.get(upload(client, b"a,b").location).text
    assert "Choose a label file" in client.post("/labels").text
    assert client.get("/labels/import/*").status_code == 422


@pytest.mark.parametrize("name", exporting.FORMATS)
def test_every_format_downloads(client, name):
    make_face(make_photo(), verdict="confirmed", person=make_person("Ada"), points=[[110, 130], [150, 130], [130, 150]])
    response, kind = client.get(f"/labels/export?format={name}"), exporting.FORMATS[name]
    assert kind.file_name in response.headers["Content-Disposition"]
    assert zipfile.ZipFile(BytesIO(response.data)).namelist() if ".zip" in kind.file_name else b"110" in response.data


def test_a_search_is_exported(client):
    make_photo()
    make_face(make_photo(), verdict="confirmed", person=make_person("Ada"))
    assert "1 photo</a>" in client.get("/labels?q=Ada").text
    images = json.loads(client.get("/labels/export?format=coco&q=Ada").data)["images"]
    assert [image["file_name"] for image in images] == ["2.jpg"]
    assert client.get("/labels/export?format=doc").status_code == 422
