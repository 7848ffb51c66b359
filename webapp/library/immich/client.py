"""The few calls of Immich's API that Face Album makes, and the key to them. None of them deletes or merges."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from typing import Any, NamedTuple
from uuid import UUID

from webapp.database import db
from webapp.errors import UserError
from webapp.files import replacing
from webapp.formats.labels import Box, Size
from webapp.library.core import settings
from webapp.library.core.names import name_key
from webapp.library.core.store import Library
from webapp.models import ImmichChange, ImmichFace, ImmichPerson

KEY_FILE = "immich.json"  # outside the database, so no backup holds the key, and no restore gives it another address
OLDEST = 2  # the major version from which these calls are stable
PAGE, TIMEOUT = 1000, 60


class GoneError(UserError):
    """Immich answers alike for what it no longer has and for what is another user's."""


class RemotePerson(NamedTuple):
    id: str
    name: str  # empty for an unnamed group
    born: str | None
    hidden: bool


class RemoteFace(NamedTuple):
    id: str
    box: Box  # in pixels of `frame`
    frame: Size  # of the upright picture that the box was found in, which is usually a preview
    person: RemotePerson | None

    @property
    def named_as(self) -> str | None:
        """The id of its person, if they have a name."""
        return self.person.id if self.person and self.person.name else None


class Asset(NamedTuple):
    id: str
    checksum: str
    path: str
    length: int | None
    is_external: bool  # its checksum is then that of its path
    is_edited: bool  # its boxes are then in the frame of the edit
    has_names: bool


class Client:
    def __init__(self, address: str, key: str) -> None:
        import httpx2

        # Neither a redirect nor a proxy from the environment may take the key anywhere else.
        options: dict[str, Any] = {"follow_redirects": False, "trust_env": False, "timeout": TIMEOUT}
        self.address, self._key = address, key
        self.http = httpx2.Client(base_url=f"{address}/api", headers={"x-api-key": key}, **options)

    @contextmanager
    def _answer(self, method: str, path: str, **options: Any) -> Iterator[Any]:
        """The answer's JSON. If the block cannot read it, that becomes an error for the user too."""
        import httpx2

        try:
            response = self.http.request(method, path, **options)
        except httpx2.HTTPError as error:
            raise UserError(f"Immich cannot be reached at {self.address}: {error}") from error
        if 300 <= response.status_code < 400:
            raise UserError(f"{self.address} redirects elsewhere, which is not followed. Give the final address.")
        try:
            if response.is_error:
                said = str(response.json()["message"]).replace(self._key, "…")[:200]
                refusal = GoneError if response.status_code in (400, 404) else UserError
                raise refusal(f"Immich refused {method} {path} ({response.status_code}): {said}")
            yield response.json() if response.content else None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise UserError(f"{self.address} does not answer as Immich does ({response.status_code}).") from error

    def version(self) -> tuple[int, ...]:
        with self._answer("GET", "/server/version") as answer:
            return tuple(int(answer[part]) for part in ("major", "minor", "patch"))

    def user(self) -> str:
        with self._answer("GET", "/users/me") as answer:
            return _id(answer)

    def assets(self) -> Iterator[Asset]:
        """The user's own photos. A search also finds a partner's, and in version 2 leaves out the archive."""
        user, query = self.user(), {"type": "IMAGE", "withExif": True, "withPeople": True, "order": "asc", "size": PAGE}
        for visibility in ("timeline", "archive"):
            page = 1
            while page:
                body = query | {"visibility": visibility, "page": page}
                with self._answer("POST", "/search/metadata", json=body) as answer:
                    found = [_asset(item) for item in answer["assets"]["items"] if item["ownerId"] == user]
                    page = int(answer["assets"]["nextPage"] or 0)
                yield from found

    def faces(self, asset: str) -> list[RemoteFace] | None:
        """None if the photo has gone."""
        with suppress(GoneError), self._answer("GET", "/faces", params={"id": asset}) as answer:
            return [_face(item) for item in answer]
        return None

    def person(self, person: str) -> RemotePerson | None:
        """None if they have gone. Immich's list of people is no guide: it lacks those with no face in the timeline."""
        with suppress(GoneError), self._answer("GET", f"/people/{person}") as answer:
            return _person(answer)
        return None

    def people_called(self, name: str) -> list[RemotePerson]:
        with self._answer("GET", "/search/person", params={"name": name, "withHidden": True}) as answer:
            return [one for one in map(_person, answer) if name_key(one.name) == name_key(name)]

    def create_person(self, name: str = "", born: str | None = None) -> RemotePerson:
        with self._answer("POST", "/people", json={"name": name, "birthDate": born}) as answer:
            return _person(answer)

    def assign(self, face: str, person: str) -> None:
        with self._answer("PUT", f"/faces/{person}", json={"id": face}):  # the path does take the person's id
            pass

    def add_face(self, asset: str, person: str, box: Box, frame: Size) -> None:
        place = dict(zip(("x", "y", "width", "height", "imageWidth", "imageHeight"), (*box, *frame), strict=True))
        with self._answer("POST", "/faces", json={"assetId": asset, "personId": person, **place}):
            pass


def _id(item: Any) -> str:
    return str(UUID(item["id"]))


def _asset(item: Any) -> Asset:
    length, named = (
        (item.get("exifInfo") or {}).get("fileSizeInByte"),
        any(one["name"] for one in item.get("people", ())),
    )
    kinds = bool(item.get("libraryId")), bool(item.get("isEdited"))
    return Asset(_id(item), str(item["checksum"]), str(item["originalPath"]), length and int(length), *kinds, named)


def _person(item: Any) -> RemotePerson:
    born = item["birthDate"] and date.fromisoformat(item["birthDate"][:10]).isoformat()
    return RemotePerson(_id(item), item["name"].strip(), born, bool(item["isHidden"]))


def _face(item: Any) -> RemoteFace:
    left, top, right, bottom = (int(item[f"boundingBox{corner}"]) for corner in ("X1", "Y1", "X2", "Y2"))
    frame, person = (int(item["imageWidth"]), int(item["imageHeight"])), item["person"] and _person(item["person"])
    return RemoteFace(_id(item), (left, top, right - left, bottom - top), frame, person)


def connect(library: Library, address: str, key: str) -> str:
    """Try the address and the key, and keep them. Returns Immich's version."""
    address, key = address.strip().rstrip("/").removesuffix("/api"), key.strip()
    if not re.fullmatch(
        r"https?://(\w[\w.-]*|\[[0-9a-f:]+\])(:\d{1,5})?(/[\w./~-]*)?", address, re.IGNORECASE | re.ASCII
    ):
        raise UserError("Give Immich's address as in the browser, such as http://nas.local:2283.")
    if not re.fullmatch(r"[!-~]{8,200}", key):
        raise UserError("That is no API key. Make one in Immich, under Account Settings.")
    with (client := Client(address, key)).http:
        version = ".".join(map(str, numbers := client.version()))
        if numbers[0] < OLDEST:
            raise UserError(f"This is Immich {version}. Face Album needs version {OLDEST} or later.")
        user = client.user()
    with db.atomic():
        if settings.get("immich_user", user) != user:  # what is known of the other account would mislead
            for table in (ImmichChange, ImmichFace, ImmichPerson):
                table.delete().execute()
        settings.put("immich_user", user)
    with replacing(library.root / KEY_FILE) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_text(json.dumps({"address": address, "key": key}))
    return version


def disconnect(library: Library) -> None:
    (library.root / KEY_FILE).unlink(missing_ok=True)


def address_of(library: Library) -> str | None:
    path = library.root / KEY_FILE
    return str(json.loads(path.read_text())["address"]) if path.exists() else None


@contextmanager
def connected(library: Library) -> Iterator[Client]:
    if not address_of(library):
        raise UserError("Give Immich's address and an API key first: in Settings, or with: facealbum immich connect")
    with (client := Client(**json.loads((library.root / KEY_FILE).read_text()))).http:
        yield client
