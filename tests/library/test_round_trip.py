"""Whatever a library has been through, an export of everything brings its labels into one with the same photos."""

import json
from contextlib import suppress

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import rule

from tests.builders import portrait, run, scan
from tests.library import test_data_rules
from tests.library.test_data_rules import PICK, Album, pick
from webapp.database import db
from webapp.errors import UserError
from webapp.library.annotating import marking
from webapp.library.catalog import faces, visible
from webapp.library.catalog.people import exists
from webapp.library.core import history
from webapp.library.core.changes import Changes
from webapp.library.core.store import open_library
from webapp.library.datasets import attributes, proposals
from webapp.models import Face, File, NotPerson, Person, Photo


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 1), parse_int=float)


def labels():
    """Read from the tables, so that what an export forgets cannot go unnoticed. Of people, who shares one counts."""
    found, people = {"attributes": {one.name: one.choices for one in attributes.listing()}}, {None: None}
    # No other library can have a photo that has no file.
    for photo in visible.photos().where(Photo.id.in_(File.select(File.photo))).order_by(Photo.id):
        own = list(Face.select().where(Face.photo == photo).order_by(Face.x, Face.y, Face.status, Face.score))
        if any(face.flagged for face in own):
            continue  # its picture has changed, so its faces go out as proposals
        sets = {one.name: proposals.on_photos(one, [photo.id]).get(photo.id) for one in proposals.listing()}
        found[photo.id] = [photo.complete, photo.hidden, photo.turn]
        found[photo.id] += [{name: sorted(both[1].tolist()) for name, both in sets.items() if both}]
        for face in own:
            # Someone whose last face was taken away is nobody, and the import reports answers about them as left out.
            answers = NotPerson.select().join(Person).where(NotPerson.face == face, exists())
            refused = sorted(filter(None, (one.person.name for one in answers)))
            who = [people.setdefault(face.person_id, len(people)), face.person_id and face.person.name, refused]
            marks = rounded([face.box, face.points if face.clicked else None, face.landmarks])
            found[photo.id].append([face.status, face.left_out and not face.verdict, face.attributes, *marks, *who])
    return found


class ExportedAlbum(Album):
    @rule(face=PICK, shift=st.sampled_from([0, 2]))
    def place_points(self, face, shift):
        with self.decision():
            chosen = pick(visible.faces().where(Face.points.is_null(False)), face)
            marking.move_points(chosen, [[x + shift, y] for x, y in chosen.points])

    @rule(photo=PICK)
    def complete(self, photo):
        with self.decision():
            chosen = pick(visible.photos(), photo)
            marking.complete(chosen, [face.id for face in Face.select().where(Face.photo == chosen, Face.live == 1)])

    @rule(face=PICK)
    def choose(self, face):
        with suppress(UserError):
            attributes.define("pose", ["left", "never chosen"])
            attributes.assign([pick(visible.faces(), face).id], *attributes.parse("pose=left"))

    def teardown(self):
        try:
            self.round_trip()
        finally:
            super().teardown()

    def round_trip(self):
        before, path = labels(), self.root / "all.json"
        assert run(self.library, "export", "coco", path, "--everything").exit_code == 0
        (self.root / "other").mkdir()
        db.execute_sql("VACUUM INTO ?", [str(self.root / "other" / self.library.database.name)])
        other = open_library(self.root / "other", self.root)
        for table in ("entry", "face", "covered_photo", "proposal_set", "attribute", "landmark_scheme"):
            db.execute_sql(f"DELETE FROM {table}")
        for photo in Photo.select().where(Photo.turn != 0):
            faces.turn_photo(Changes(), photo, -photo.turn, turn_source=None)
        Photo.update(complete=False, hidden=False).execute()
        assert run(other, "import", path).exit_code == (0 if visible.photos().exists() else 1)
        after = labels()
        assert {key: after[key] for key in before} == before
        assert not visible.photos().exists() or "Nothing changed" in run(other, "import", path).stdout
        other.close()


def test_a_sets_box_comes_back_where_the_other_librarys_detector_found_the_face_too(library, tmp_path):
    scan(library, portrait(tmp_path / "photos/1.jpg").parent)
    found = Face.get(Face.live == 1)
    (tmp_path / "mine.csv").write_text("file,x,y,width,height,score\n1.jpg,{},{},90,110,0.8".format(*found.box))
    run(library, "import", tmp_path / "mine.csv")
    run(library, "export", "coco", tmp_path / "all.json", "--everything")
    history.undo()
    run(library, "import", tmp_path / "all.json")
    face = Face.get(Face.live == 1)
    assert (face.source, face.score, face.width) == ("mine", 0.8, 90)
    run(library, "set", "remove", "mine")
    assert Face.get(Face.live == 1).box == found.box


@pytest.mark.slow
def test_everything_comes_back(library, monkeypatch):
    monkeypatch.setattr(test_data_rules, "Album", ExportedAlbum)
    monkeypatch.setattr("webapp.cli.exchange.scanner", type("Idle", (), {"run": lambda _: (step for step in ())}))
    test_data_rules.test_the_rules_hold_through_any_sequence(library, monkeypatch)
