"""Random sequences of everything that can happen to a library, with the rules of its data checked after each step."""

import os
import shutil
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from peewee import fn
from PIL import Image

from facecore.geometry import same_face
from facecore.schemes import FIVE
from tests import drawn_faces
from tests.builders import scan
from webapp.database import Table, db
from webapp.errors import UserError
from webapp.formats.digests import digest_of
from webapp.formats.labels import FaceLabel
from webapp.formats.metadata.dates import Source, from_parts
from webapp.formats.stills.images import open_photo
from webapp.library import search
from webapp.library.annotating import landmarks, redetection, review, typed_dates
from webapp.library.catalog import dating, faces, objections, people, photos, renditions, visible
from webapp.library.core import history
from webapp.library.core.store import open_library
from webapp.library.datasets import attributes, proposals
from webapp.library.identities import details, forgetting, merging, naming, questions
from webapp.library.identities.naming import Who
from webapp.library.sources import folders
from webapp.library.upkeep import backups
from webapp.models import (
    Different,
    Directory,
    Embedding,
    Entry,
    Face,
    File,
    NotPerson,
    Person,
    Photo,
    Proposal,
    Rendition,
)

EXAMPLES = int(os.environ.get("FACEALBUM_SEQUENCES", 25 if os.environ.get("FACEALBUM_FULL_STRESS") else 4))
NAMES = st.sampled_from(["Ann", "ann", "Ann Lee", "Bob", "Cy"])
PICK = st.integers(0, 1000)
SITTERS = st.lists(st.sampled_from([1, 2, 3, 4, drawn_faces.DOUBTFUL]), min_size=1, max_size=3, unique=True)
SUBFOLDERS = st.sampled_from(["", "trip", "trip/day", "party"])


def decided(*, exactly=True):
    """Everything that a person has decided or brought in. A scan may move a face into another rendition's frame."""
    found = {"Proposal": set(db.execute(Proposal.select(Proposal.face, Proposal.proposal_set, Proposal.score)))}
    for model in (Photo, Face, Person, NotPerson, Different):
        place = {Face: [Face.photo, Face.x, Face.y], Photo: [Photo.picture_digest]}.get(model, [])
        columns = [field for field in model.marked("decided") if exactly or field.name not in ("landmarks", "turn")]
        rows = model.select(model.id, *place[: 3 if exactly else model is Face], *columns).where(model.has_decisions())
        found[model.__name__] = set(db.execute(rows))
    return found


def sitters_of_decided_faces():
    """Who is at the place of each decided face, going by the pixels of the file that the photo is shown from."""
    found = {}
    for face in Face.select().where(Face.has_decisions()):
        with suppress(UserError):
            pixels = photos.open_original(face.photo).picture.at_least(1)
            red, green, blue = pixels.getpixel((face.x + face.width / 2, face.y + face.height / 2))
            found[face.id] = round(red / 20) if green - blue > 200 else None
    return found


def pick(rows, number):
    rows = list(rows.order_by(rows.model.id)) if hasattr(rows, "model") else rows
    if not rows:
        raise UserError("There is nothing to pick.")
    return rows[number % len(rows)]


class Album(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.library, self.top = open_library(self.root / "library", self.root), self.root / "photos"
        self.seeds, self.saved = count(), None
        history.act_as(history.Actor())

    def teardown(self):
        self.library.close()
        shutil.rmtree(self.root)

    def files(self):
        return sorted(path for path in self.top.rglob("*") if path.is_file())

    def group(self, number):
        return pick(Person.select().where(people.is_listed()), number)

    @contextmanager
    def no_decision(self, **models):
        """Whatever happens on disk or to the models, the scan that follows leaves every decision as it is."""
        before, sitters = decided(exactly=False), sitters_of_decided_faces()
        with suppress(UserError):
            yield
        scan(self.library, self.top, **models)
        after = decided(exactly=False)
        assert all(before[table] <= after[table] for table in before)
        assert all(sitters.get(face, now) in (now, None) for face, now in sitters_of_decided_faces().items())
        for file in photos.files_with_paths().where(File.state == "read", File.reachable == 1):
            assert Rendition.get(Rendition.digest == digest_of(file.path)).photo == file.photo
        for photo in Photo.select().where(Photo.availability == "online"):
            assert photos.open_original(photo).picture.size == (photo.width, photo.height)
            assert renditions.best(photo).digest == photo.digest
            boxes = faces.boxes_of(list(Face.select().where(Face.photo == photo, Face.live == 1)))
            assert same_face(boxes, boxes).sum() == len(boxes), "a face is doubled"

    @contextmanager
    def decision(self):
        """A decision is one entry that undo and redo retrace, and a refusal changes nothing."""
        before, clock = decided(), history.clock()
        with suppress(UserError):
            yield
        after = decided()
        if history.clock() != clock:
            history.undo()
            assert decided() == before
            history.redo()
        assert decided() == (after if history.clock() != clock else before)

    @initialize()
    def start(self):
        for subfolder, sitters in (("", [1, 2]), ("trip", [1, 3]), ("party", [2, 3, drawn_faces.DOUBTFUL])):
            self.add(subfolder, sitters, 2)
        for file in (0, 3):
            self.copy_picture(file, "other bytes" if file else "cropped")

    @rule(subfolder=SUBFOLDERS, sitters=SITTERS, copies=st.sampled_from([1, 2, 8]))
    def add(self, subfolder, sitters, copies):
        with self.no_decision():
            for _ in range(copies):
                drawn_faces.draw(self.top / subfolder / f"{(number := next(self.seeds))}.png", number, sitters)

    @rule(file=PICK, subfolder=SUBFOLDERS, how=st.sampled_from([shutil.move, shutil.copy]))
    def move(self, file, subfolder, how):
        with self.no_decision():
            (self.top / subfolder).mkdir(parents=True, exist_ok=True)
            how(path := pick(self.files(), file), self.top / subfolder / f"{next(self.seeds)}{path.suffix}")

    @rule(file=PICK, how=st.sampled_from(["cropped", "cropped in place", "other bytes", "larger"]))
    def copy_picture(self, file, how):
        with self.no_decision():
            path, number = pick(self.files(), file), next(self.seeds)
            image, elsewhere = open_photo(path).picture.at_least(1), self.top / f"{number}.png"
            if how == "other bytes":
                image.save(elsewhere, dpi=(number, number))
            elif how == "larger" and image.height == 72:
                image.resize((2 * image.width, 144), Image.Resampling.NEAREST).save(elsewhere)
            elif image.width == 120:
                image.crop((0, 0, 116, 72)).save(path.with_stem(path.stem + "-edited" * (how == "cropped")), "PNG")

    @rule(sitters=SITTERS, name=NAMES)
    def name_a_face_while_its_file_is_being_copied(self, sitters, name):
        path = self.top / f"{(number := next(self.seeds))}.jpg"
        with self.no_decision():
            drawn_faces.draw(path, number, [sitter for sitter in sitters if sitter != drawn_faces.DOUBTFUL] or [1])
            Image.open(path).save(path, "JPEG", quality=100, subsampling=0)
            path.write_bytes((whole := path.read_bytes())[:-300])
        face = Face.select().where(Face.photo == File.get(File.name == path.name).photo).order_by(Face.x).get()
        with self.decision():
            naming.name_faces([face.id], Who(name=name))
        with self.no_decision():
            path.write_bytes(whole)
        assert Face.get_by_id(face.id).photo == File.get(File.name == path.name).photo

    @rule(subfolder=st.sampled_from(["trip", "party"]))
    def unplug_or_plug_in(self, subfolder):
        here, away = self.top / subfolder, self.root / subfolder
        with self.no_decision():
            if away.exists():
                shutil.copytree(away, here, dirs_exist_ok=True)
                shutil.rmtree(away)
            elif here.exists():
                here.rename(away)

    @rule()
    def scan_again(self):
        with self.no_decision():
            pass

    @rule(rendition=PICK)
    def unstack(self, rendition):
        with self.decision():
            chosen = pick(Rendition.select().join(Photo).where(Rendition.digest != Photo.digest), rendition)
            renditions.unstack(chosen.photo_id, chosen.id)

    @rule(photo=PICK)
    def favourite(self, photo):
        with self.decision():
            photos.toggle_favourite([pick(visible.photos(), photo).id])

    @rule(photo=PICK)
    def turn(self, photo):
        with self.decision():
            redetection.turn(self.library, [pick(visible.photos(), photo)], 2)

    @rule(photo=PICK, typed=st.sampled_from(["1975", "2019-07-04 14:30", "+1 year", None]))
    def date(self, photo, typed):
        with self.decision():
            chosen = Photo.id == pick(visible.photos(), photo).id
            typed_dates.apply(chosen, typed) if typed else dating.restore(chosen)

    @rule(file=PICK, sitters=SITTERS)
    def replace(self, file, sitters):
        with self.no_decision():
            drawn_faces.draw(pick(self.files(), file), next(self.seeds), sitters)

    @rule(file=PICK)
    def delete(self, file):
        with self.no_decision():
            pick(self.files(), file).unlink()

    @rule(directory=PICK)
    def exclude_or_include(self, directory):
        with self.no_decision():
            chosen = pick(Directory.select().where(Directory.parent.is_null(False)), directory)
            folders.set_excluded(chosen, not chosen.excluded)

    @rule(detector=st.sampled_from(["yunet", "window"]), embedder=st.sampled_from(["sface", "eigenfaces"]))
    def switch_models(self, detector, embedder):
        with self.no_decision(detector=detector, embedder=embedder):
            pass

    @rule(photo=PICK)
    def hide_or_show(self, photo):
        with self.decision():
            chosen = pick(visible.photos(), photo)
            photos.set_hidden([chosen.id], not chosen.hidden)

    @rule(face=PICK, verdict=st.integers(0, 2))
    def judge(self, face, verdict):
        with self.decision():
            review.judge(*([pick(visible.faces(), face).id] if kind == verdict else [] for kind in range(3)))

    @rule(who=PICK, name=NAMES, whole_group=st.booleans())
    def name(self, who, name, whole_group):
        bearers = people.bearers(name).count()
        with self.decision():
            if whole_group:
                naming.name_group(self.group(who).id, Who(name=name))
            else:
                naming.name_faces([pick(visible.faces(), who).id], Who(name=name))
        assert people.bearers(name).count() <= max(bearers, 1), "a namesake came unasked"

    @rule(face=PICK)
    def remove_face(self, face):
        with self.decision():
            naming.remove_faces([pick(Face.select().where(Face.group.is_null(False)), face).id])

    @rule(first=PICK, second=PICK, same=st.booleans())
    def merge_or_tell_apart(self, first, second, same):
        with self.decision():
            pair = self.group(first).id, self.group(second).id
            merging.merge(pair) if same else merging.tell_apart(*pair)

    @rule(group=PICK, face=PICK)
    def split(self, group, face):
        with self.decision():
            person = self.group(group)
            merging.split_off(person.id, [pick(Face.select().where(Face.group == person), face).id])

    @rule(photo=PICK, name=st.sampled_from("ab"), scores=st.lists(st.sampled_from([0.1, 0.9]), max_size=3))
    def propose(self, photo, name, scores):
        boxes = [(x, 8, drawn_faces.SIDE, drawn_faces.SIDE) for x in drawn_faces.PLACES]
        labels = [FaceLabel(box, score=score, confirmed=False) for box, score in zip(boxes, scores, strict=False)]
        with self.decision(), history.decision("Imported") as made:
            proposals.add(made, proposals.find_or_make(made, name), {pick(visible.photos(), photo).id: labels})

    @rule(name=st.sampled_from("ab"), threshold=st.sampled_from([None, 0.05, 0.95]))
    def change_or_remove_a_set(self, name, threshold):
        with self.decision():
            chosen = proposals.named(name)
            proposals.set_threshold(chosen, threshold) if threshold else proposals.remove(chosen)

    @rule(face=PICK, value=st.sampled_from([True, False, None, "landmarks"]))
    def describe(self, face, value):
        with suppress(UserError):
            attributes.define("occluded")
        with self.decision():
            chosen = pick(visible.faces(), face)
            if value == "landmarks":
                landmarks.place(chosen, FIVE, [[chosen.x, chosen.y, 2]] * 5)
            else:
                attributes.assign([chosen.id], attributes.named("occluded"), value)

    @rule(group=PICK)
    def forget(self, group):
        with suppress(UserError):
            person = self.group(group)
            forgetting.forget(person.id)
            if person.name == "Bob" and not people.bearers("Bob").exists():
                assert not Entry.select().where(Entry.label.contains("Bob")).exists()
                assert not Person.select().where(Person.name == "Bob").exists()

    @rule(group=PICK, born=st.sampled_from([None, "1990", "2005-06"]))
    def set_birth_date(self, group, born):
        with self.decision():
            details.set_born(self.group(group).id, born)

    @rule(photo=PICK, year=st.sampled_from([1980, 2000, 2020]))
    def set_date(self, photo, year):
        with self.decision():
            dating.set_date(Photo.id == pick(visible.photos(), photo).id, from_parts([year], Source.USER))

    @rule(wrong=st.integers(0, 1))
    def confirm_guesses(self, wrong):
        if sheet := questions.next_question({"guesses": 0}):
            pairs = [(face, next(iter(offer))) for face, offer in sheet.offers.items()]
            with self.decision():
                naming.answer_offers(pairs, right=pairs[wrong:])

    @rule(steps=st.lists(st.sampled_from([history.undo, history.undo, history.redo]), min_size=1, max_size=4))
    def travel(self, steps):
        for step in steps:
            with suppress(UserError):
                step()

    @rule()
    def back_up_or_restore(self):
        if self.saved is None:
            backups.write(self.library, self.root / "backup.zip")
            self.saved = decided()
        else:
            backups.restore(self.library, self.root / "backup.zip")
            assert decided() == self.saved
            self.saved = None

    @invariant()
    def derived_columns_are_true(self):
        assert not db.execute_sql("PRAGMA foreign_key_check").fetchall()
        for model in Table.__subclasses__():
            for column, truth in model.truths().items():
                wrong = f"SELECT 1 FROM {model._meta.table_name} WHERE {column} != ({truth})"
                assert not db.execute_sql(wrong).fetchall(), column

    @invariant()
    def every_link_leads_to_someone_and_only_they_have_faces(self):
        for person in Person.select().where(fn.COALESCE(Person.merged_into, Person.absorbed_by) | Person.forgotten):
            assert not (person.name or Face.select().where(Face.belongs_to(person.id)).exists())
            heir = Person.get_by_id(people.successor(person.id))
            assert not (heir.merged_into or heir.absorbed_by)

    @invariant()
    def a_search_finds_each_named_person(self):
        for person in Person.select().where(Person.name.is_null(False), people.is_listed()):
            found = photos.timeline(search.condition(search.term_for(person))).select(Photo.id).scalars()
            assert set(found) == set(Face.select(Face.photo).where(Face.group == person).scalars())
            assert person.id in search.understand(f'"{person.name}"').people

    @invariant()
    def each_photo_has_its_main_rendition(self):
        for photo in Photo.select():
            main = Rendition.get(Rendition.digest == photo.digest)
            assert main.photo == photo and np.allclose(main.placement, np.eye(3))

    @invariant()
    def guesses_obey_decisions(self):
        too_early = Face.person.is_null() & objections.unborn(Face.guess)
        assert not NotPerson.select().join(Face).where(Face.group == NotPerson.person).exists()
        assert not Face.select().where(too_early, Face.grouped == 1, Face.shown == 1).exists()
        assert not Embedding.select().join(Face).where(Face.forgotten == 1).exists()
        assert not Face.select().where(Face.person.is_null(False), Face.status != "confirmed").exists()


@pytest.mark.slow
def test_the_rules_hold_through_any_sequence(library, monkeypatch):
    drawn_faces.stand_in_for_the_models(monkeypatch)
    # Hypothesis also draws the numbers that it finds in imported code, so the seed alone would not fix the sequences.
    monkeypatch.setattr(providers, "_get_local_constants", providers.Constants)
    unhurried = {"deadline": None, "suppress_health_check": list(HealthCheck), "phases": [Phase.generate]}
    options = settings(max_examples=EXAMPLES, stateful_step_count=40, database=None, **unhurried)
    run_state_machine_as_test(seed(0)(Album), settings=options)
