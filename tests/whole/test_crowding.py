import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, count

from tests.builders import make_face, make_photo, portrait
from tests.whole.processes import FULL_STRESS, Visitor, facealbum, serving
from webapp.library.accounts import accounts
from webapp.library.engines import methods
from webapp.library.upkeep import checkup
from webapp.models import Account, Entry, Face, File, Photo

SECONDS = 60 if FULL_STRESS else 8
ANNOTATORS = 8
PASSWORD = "correct horse"


def test_annotators_a_browser_scan_and_a_command_at_once(library, tmp_path):
    methods.get_ready(library)
    accounts.create("admin", PASSWORD, "admin")
    own_faces = {
        accounts.create(f"annotator {number}", PASSWORD, "annotator").name: make_face(
            make_photo(), vector=range(384)
        ).id
        for number in range(ANNOTATORS)
    }
    variants = count()

    def more_photos(folder):
        return [portrait(tmp_path / f"{folder}/{(variant := next(variants))}.jpg", variant) for _ in range(12)][
            -1
        ].parent

    def signed_in(name):
        visitor = Visitor(address)
        visitor.post("/sign-in", name=name, password=PASSWORD)
        return visitor

    def until_the_end():
        """At least once, however slow the machine is."""
        return chain([True], iter(lambda: time.monotonic() < end, False))

    def annotate(name):
        visitor, edits = visitors[name], 0
        for _ in until_the_end():
            visitor.post("/faces/name", face=own_faces[name], name=f"{name} says {edits + 1}")
            edits += 1
            visitor.get(("/review", "/people", "/photos")[edits % 3])
        return edits

    def scan_in_the_browser():
        for _ in until_the_end():
            visitors["admin"].post("/folders", path=more_photos("browser"))
            visitors["admin"].finish_scan()

    def add_by_command():
        for _ in until_the_end():
            subprocess.run(facealbum(library, "add", more_photos("command")), check=True, capture_output=True)

    with (
        (tmp_path / "log").open("w") as log,
        serving(facealbum(library, "serve"), stderr=log) as address,
        ThreadPoolExecutor(ANNOTATORS + 2) as pool,
    ):
        visitors = {name: signed_in(name) for name in ("admin", *own_faces)}
        end = time.monotonic() + SECONDS
        scans = [pool.submit(scan_in_the_browser), pool.submit(add_by_command)]
        edits = dict(zip(own_faces, pool.map(annotate, own_faces), strict=True))
        for scan in scans:
            scan.result()
        visitors["admin"].post("/folders/rescan")
        visitors["admin"].finish_scan()

    # On a busy machine a writer waits long enough to say so, which is no fault.
    assert [line for line in (tmp_path / "log").read_text().splitlines() if "Waiting for another" not in line] == []
    for name, face_id in own_faces.items():
        assert Face.get_by_id(face_id).person.name == f"{name} says {edits[name]}"
        assert Entry.select().join(Account).where(Account.name == name).count() == edits[name]
    assert Photo.select().count() == ANNOTATORS + next(variants)
    assert not File.select().where(File.state != "read").exists()
    assert checkup.database_faults() == []
