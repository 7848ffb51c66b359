"""A stand-in for Immich, on loopback. `immichpy`, generated from Immich's OpenAPI description, checks the bodies.

It follows Immich's server in what that description leaves open: a search also finds a partner's photos and by default
only the timeline's, an external library's checksum is of the path, and what is missing or another's is a 400.
"""

import base64
import hashlib
import json
import threading
from contextlib import contextmanager
from uuid import uuid4

from flask import Flask, abort, jsonify, request
from immichpy.client.generated import models
from werkzeug.serving import make_server

KEY = "k3yOfTheStandInServer0123456789"
MOMENT = "2020-06-01T12:00:00Z"
PERMISSIONS = {
    "GET /api/users/me": "user.read",
    "POST /api/search/metadata": "asset.read",
    "GET /api/faces": "face.read",
    "POST /api/faces": "face.create",
    "PUT /api/faces/<person>": "face.update",
    "GET /api/people/<person>": "person.read",
    "GET /api/search/person": "person.read",
    "POST /api/people": "person.create",
}


def checked(model, body):
    assert set(body) <= {field.alias or name for name, field in model.model_fields.items()}
    model.model_validate_json(json.dumps(body))
    return body


def refuse(status, message):
    response = jsonify(message=message, statusCode=status)
    response.status_code = status
    abort(response)


class Immich:
    def __init__(self):
        self.user, self.version, self.permissions = str(uuid4()), 3, set(PERMISSIONS.values())
        self.assets, self.faces, self.people = {}, {}, {}
        self.requests, self.writes = [], 0
        self.before = self.after_write = lambda: None
        self.page_size = 2  # less than was asked for, so that every list has several pages

    def add_person(self, name="", birthDate=None, isHidden=False):
        person = {"id": str(uuid4()), "name": name, "birthDate": birthDate, "isHidden": isHidden, "thumbnailPath": ""}
        self.people[person["id"]] = person | {"otherPeople": [], "sharedBy": [], "sharedWith": []}
        return person["id"]

    def add_asset(self, path, external_path=None, **fields):
        hashed = f"path:{external_path}".encode() if external_path else path.read_bytes()
        asset = {
            "id": str(uuid4()),
            "checksum": base64.b64encode(hashlib.sha1(hashed).digest()).decode(),
            "originalPath": external_path or f"/data/upload/{uuid4()}.jpg",
            "originalFileName": path.name,
            "libraryId": external_path and str(uuid4()),
            "exifInfo": {"fileSizeInByte": path.stat().st_size},
            **{"ownerId": self.user, "type": "IMAGE", "visibility": "timeline"},
            **dict.fromkeys(("createdAt", "fileCreatedAt", "fileModifiedAt", "localDateTime", "updatedAt"), MOMENT),
            **dict.fromkeys(("hasMetadata", "isArchived", "isEdited", "isFavorite", "isOffline", "isTrashed"), False),
            **dict.fromkeys(("duration", "width", "height", "thumbhash")),
        }
        self.assets[asset["id"]] = asset | fields
        return asset["id"]

    def add_face(self, asset, person, box, frame):
        x, y, width, height = box
        corners = {"boundingBoxX1": x, "boundingBoxY1": y, "boundingBoxX2": x + width, "boundingBoxY2": y + height}
        face = {"id": str(uuid4()), "imageWidth": frame[0], "imageHeight": frame[1], **corners}
        self.faces[face["id"]] = face | {"asset": asset, "person": person}
        return face["id"]

    def name_of(self, face):
        return self.people.get(self.faces[face]["person"], {}).get("name")

    def _faces_in(self, asset):
        own = (face | {"person": self.people.get(face["person"])} for face in self.faces.values())
        return [face for face in own if face.pop("asset") == asset]

    def _page(self, items, page):
        return items[(page - 1) * self.page_size : page * self.page_size], len(items) > page * self.page_size

    def _need(self, table, key):
        return table.get(key) or refuse(400, "Not found or no access")

    def app(self):
        app = Flask(__name__)

        @app.before_request
        def admit():
            self.requests.append((request.method, request.path))
            if permission := PERMISSIONS.get(f"{request.method} {request.url_rule}"):
                if request.headers.get("x-api-key") != KEY:
                    refuse(401, "Invalid API key")
                if permission not in self.permissions:
                    refuse(403, f"Missing required permission: {permission}")
            return self.before()

        def wrote(answer, status):
            self.writes += 1
            self.after_write()
            return answer, status

        @app.get("/api/server/version")
        def version():
            numbers = {"major": self.version, "minor": 3, "patch": 5, "prerelease": None}
            return checked(models.ServerVersionResponseDto, numbers)

        @app.get("/api/users/me")
        def user():
            return {"id": self.user}

        @app.post("/api/search/metadata")
        def search():
            query = checked(models.MetadataSearchDto, request.json)
            found = [one for one in self.assets.values() if one["visibility"] == query.get("visibility", "timeline")]
            found, more = self._page(found, page := query.get("page", 1))
            items = []
            for asset in found:
                people = [face["person"] for face in self._faces_in(asset["id"]) if face["person"]]
                item = asset | {"people": people if query.get("withPeople") else []}
                items.append({key: value for key, value in item.items() if key != "exifInfo" or query.get("withExif")})
            paging = {"nextPage": str(page + 1) if more else None, "nextCursor": None, "facets": []}
            answer = {"items": items, "count": len(items), "total": len(items), **paging}
            return {"assets": checked(models.SearchAssetResponseDto, answer)}

        @app.get("/api/faces")
        def faces():
            asset = self._need(self.assets, request.args["id"])
            return [checked(models.AssetFaceResponseDto, face) for face in self._faces_in(asset["id"])]

        @app.post("/api/faces")
        def create_face():
            body = checked(models.AssetFaceCreateDto, request.json)
            asset, person = self._need(self.assets, body["assetId"]), self._need(self.people, body["personId"])
            box = [body[side] for side in ("x", "y", "width", "height")]
            self.add_face(asset["id"], person["id"], box, (body["imageWidth"], body["imageHeight"]))
            return wrote("", 201)

        @app.put("/api/faces/<person>")
        def reassign(person):
            face = self._need(self.faces, checked(models.FaceDto, request.json)["id"])
            face["person"] = self._need(self.people, person)["id"]
            return wrote(self.people[person], 200)

        @app.get("/api/people/<person>")
        def person(person):
            return checked(models.PersonResponseDto, self._need(self.people, person))

        @app.get("/api/search/person")
        def search_people():
            found = [one for one in self.people.values() if request.args["withHidden"] == "true" or not one["isHidden"]]
            alike = [one for one in found if request.args["name"].lower() in one["name"].lower()]
            return [checked(models.PersonResponseDto, one) for one in alike]

        @app.post("/api/people")
        def create_person():
            return wrote(self.people[self.add_person(**checked(models.PersonCreateDto, request.json))], 201)

        return app


@contextmanager
def running():
    immich = Immich()
    server = make_server("127.0.0.1", 0, immich.app(), threaded=True)
    immich.address = f"http://127.0.0.1:{server.port}"
    thread = threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True)
    thread.start()
    try:
        yield immich
    finally:
        server.shutdown()
        thread.join()
        server.server_close()
