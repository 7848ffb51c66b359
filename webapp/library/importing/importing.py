"""Labels in from a file that the user chose.

An import is written in batches, so that nobody's save waits long behind it. All the batches go into one entry of the
history, so one undo takes it back. An import that is cut short keeps its batches, and running it again completes it.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from facecore.work import Progress
from webapp.database import db, listed
from webapp.errors import ConflictError
from webapp.formats.labels import FaceLabel
from webapp.library.core.history import Decision, decision
from webapp.library.core.names import clean_name
from webapp.library.core.slices import Steps
from webapp.library.datasets import proposals
from webapp.library.importing import label_proposals, label_writing
from webapp.library.importing.import_options import ImportOptions
from webapp.library.importing.import_report import Report
from webapp.library.importing.label_matching import Matched
from webapp.library.importing.label_pairing import make_plan
from webapp.library.importing.label_plan import Plan
from webapp.library.importing.label_proposals import Labels
from webapp.models import Photo
from webapp.words import counted

Item = TypeVar("Item")

BATCH = 600  # faces and photos, where a dozen landmarks weigh as much as a face
ANSWERS_BATCH, TURNS_BATCH = 150, 30


def preview(matched: Matched, source: str, options: ImportOptions) -> Steps[Report]:
    """What `import_labels` would report."""
    return _Import(matched, source, options, writes=False).run()


def import_labels(matched: Matched, source: str, options: ImportOptions) -> Steps[Report]:
    """`source` is the name of the file, for the history and for a proposal set that has no other name."""
    return _Import(matched, source, options, writes=True).run()


def _batches(labels: Mapping[int, list[FaceLabel]]) -> Iterator[Labels]:
    batch, weight = {}, 0
    for photo_id, own in labels.items():
        batch[photo_id] = own
        weight += 1 + sum(1 + (len(label.landmarks.points) // 12 if label.landmarks else 0) for label in own)
        if weight >= BATCH:
            yield batch
            batch, weight = {}, 0
    if batch:
        yield batch


def _chunks(items: list[Item], size: int) -> Iterator[list[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


@dataclass
class _Import:
    matched: Matched
    source: str
    options: ImportOptions
    writes: bool
    report: Report = field(default_factory=Report)
    entry_id: int | None = None  # in the history

    def run(self) -> Steps[Report]:
        matched, options, report = self.matched, self.options, self.report
        report.problems, report.left_out = matched.problems, matched.left_out.copy()
        report.counts["photos"] = len(matched.labels)
        labels, predictions = label_proposals.sort_out(matched, options, report.left_out)
        yield from self._take_labels(labels)
        if predictions:
            name = options.proposals or label_proposals.name_for(self.source)
            yield from self._take_proposals(name, options.threshold, predictions)
        if not options.proposals:
            for name, boxes in matched.proposal_sets.items():
                yield from self._take_proposals(name, matched.thresholds.get(name), boxes, own_file=True)
            yield from self._take_photos()
        report.counts, report.left_out = +report.counts, +report.left_out
        return report

    @property
    def _label(self) -> str:
        return f"Imported {self.source} ({counted(len(self.matched.labels), 'photo')})"

    @contextmanager
    def _part(self) -> Iterator[Decision]:
        with decision(self._label, continues=self.entry_id) as made:
            yield made
        self.entry_id = made.entry.id if made.entry else self.entry_id

    @contextmanager
    def _writing(self, photo_ids: Labels) -> Iterator[Decision]:
        with self._part() as made:
            sizes = Photo.select(Photo.id, Photo.width, Photo.height).where(Photo.id.in_(listed(photo_ids)))
            if {row[0]: row[1:] for row in db.execute(sizes)} != {each: self.matched.sizes[each] for each in photo_ids}:
                raise ConflictError(
                    "The import stopped, because a photo was turned or removed meanwhile. Run it again."
                )
            yield made

    def _plan(self, batch: Labels) -> Plan:
        return make_plan(batch, self.options, complete=self.matched.complete)

    def _take_labels(self, labels: Labels) -> Steps[None]:
        people = label_writing.People(label for own in labels.values() for label in own)
        # Which namesake is meant may show only on a photo in a later batch.
        for batch in _batches({photo: own for photo, own in labels.items() if any(map(people.is_unclear, own))}):
            people.learn(self._plan(batch).bearers)
            yield Progress("Telling namesakes apart", 0, 0)
        done, answers = 0, dict[int, list[str]]()
        for batch in _batches(labels):
            version, plan = db.pragma("data_version"), self._plan(batch)
            if self.writes and plan.changes_anything:
                with self._writing(batch) as made:
                    if db.pragma("data_version") != version:  # a scan or another window wrote meanwhile
                        plan = self._plan(batch)
                    people.look_up(plan)
                    answers |= label_writing.apply(plan, people, made)
            else:
                people.look_up(plan)
            self.report.counts += plan.counts
            self.report.counts["refusals"] += sum(len(step.not_people) for step in plan.steps)
            self.report.left_out += plan.left_out
            yield Progress("Importing" if self.writes else "Comparing", done := done + len(batch), len(labels))
        self.report.new_people = sorted(filter(None, people.newcomers.values()))
        for some in _chunks(list(answers.items()), ANSWERS_BATCH):
            with self._part() as made:
                unknown = label_writing.refuse_people(dict(some), made)
            self.report.counts["refusals"] -= unknown
            self.report.left_out["a “not this person” answer whose name means nobody, or several people"] += unknown

    def _take_proposals(self, name: str, threshold: float | None, boxes: Labels, own_file: bool = False) -> Steps[None]:
        """A threshold that comes with the file does not replace the library's own."""
        name, existing = clean_name(name), proposals.find(name)
        if existing and own_file and not self.options.overwrite:
            threshold = None
        self.report.proposal_sets.append(existing.name if existing else name)
        if not existing or threshold not in (None, existing.threshold):
            self.report.counts["covered"] += 1
            if self.writes and existing and threshold is not None:
                self.entry_id = proposals.set_threshold(existing, threshold, label=self._label, continues=self.entry_id)
            elif self.writes:
                with self._part() as made:
                    proposals.find_or_make(made, name, threshold)
        done = 0
        for batch in _batches(boxes):
            changed = label_proposals.changed(name, batch)
            if self.writes and changed:
                with self._writing(changed) as made:
                    label_proposals.add(made, name, changed, faces_are_given=own_file)
            self.report.counts.update(covered=len(changed), proposals=sum(map(len, batch.values())))
            yield Progress("Adding proposals" if self.writes else "Comparing", done := done + len(batch), len(boxes))

    def _take_photos(self) -> Steps[None]:
        """Turning comes last, because the labels are in the frame that each photo had when they were matched."""
        turns, overwrite = self.matched.turns, self.options.overwrite
        for some in _chunks(sorted(self.matched.hidden | turns.keys()), TURNS_BATCH):
            photos = list(Photo.select().where(Photo.id.in_(listed(some))))
            to_hide = [photo.id for photo in photos if photo.id in self.matched.hidden and not photo.hidden]
            to_turn = [
                p for p in photos if turns.get(p.id, p.turn) != p.turn and (overwrite or p.turn_source != "user")
            ]
            if self.writes:
                with self._part() as made:
                    made.update(Photo, Photo.id.in_(listed(to_hide)), hidden=True)
                    for photo in to_turn:
                        quarters = (turns[photo.id] - photo.turn) % 4
                        label_writing.turn(made, photo, quarters, is_guess=photo.id in self.matched.guessed_turns)
            self.report.counts.update(hidden=len(to_hide), turned=len(to_turn))
            yield Progress("Turning and hiding photos", 0, 0)
