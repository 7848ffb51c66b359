"""Importing labels that `matching` has put onto photos, and the report on it.

An import is written in batches, so that nobody's save waits long behind it. All the batches go into one entry of the
history, so one undo takes it back. An import that is cut short keeps its batches, and running it again completes it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import PurePath

from facecore.work import Progress
from webapp.database import db, listed
from webapp.errors import ConflictError, UserError
from webapp.formats.labels import FaceLabel, PhotoLabels, SuggestedName
from webapp.library.catalog import suggestions, visible
from webapp.library.catalog.doubts import FROM_FILE
from webapp.library.catalog.faces import turn_photo
from webapp.library.catalog.suggestions import Suggested
from webapp.library.core.changes import Changes
from webapp.library.core.history import decision
from webapp.library.core.names import LONGEST_NAME, clean_name, name_key
from webapp.library.core.slices import Steps
from webapp.library.datasets import attributes, proposals
from webapp.library.exchange.rows import FaceRow, partners, rows_by_photo
from webapp.library.identities import audit
from webapp.library.importing.matching import Matched
from webapp.library.importing.merging import ImportOptions, Merge
from webapp.library.importing.names import People, key_of
from webapp.models import Photo
from webapp.models.faces import Suggestion
from webapp.words import counted

Photos = dict[int, PhotoLabels]  # by id

BATCH = 600  # faces and photos, where a dozen landmarks weigh as much as a face
TURN_WEIGHT = 20

_MEANINGS = {
    "photos": "Photos matched",
    "added": "Faces added",
    "joined": "Faces already found, now updated",
    "named": "Faces named",
    "unclear": "Faces left to grouping, because several people have their name",
    "new_people": "New people",
    "renamed": "People renamed",
    "born": "Birth dates",
    "landmarks": "Faces given landmarks",
    "attributes": "Faces given attributes",
    "defined": "Attributes defined or extended",
    "proposals": "Boxes in the proposal set, none of them confirmed",
    "without_boxes": "Other photos of your export, in which the model found nothing",
    "suggested": "Names that are only suggested",
    "rejections": "Rejected and doubtful boxes taken over",
    "refusals": "“Not this person” answers",
    "rejected": "Other proposals rejected",
    "completed": "Photos marked complete",
    "turned": "Photos turned",
    "hidden": "Photos hidden",
    "unchanged": "Faces that are the same already",
    "echoed": "Of those, the library's own proposals, which stay unconfirmed",
    "guessed": "Names that were only guesses, and stay so",
    "kept": "Faces where the library's own decision is kept",
}
_NO_CHANGES = {"photos", "unclear", "proposals", "unchanged", "echoed", "guessed", "kept"}


@dataclass
class Report:
    """What an import did or would do, and what it left out."""

    counts: Counter[str]
    problems: list[tuple[str, str]]  # an entry's name, and why it was left out
    left_out: Counter[str]  # how often, by what it is
    new_people: list[str] = field(default_factory=list)
    proposal_sets: list[str] = field(default_factory=list)
    entry_id: int | None = field(default=None, compare=False)  # in the history, for a caller that has more to add

    @property
    def changes_anything(self) -> bool:
        return any(self.counts[key] for key in self.counts.keys() - _NO_CHANGES)

    def lines(self) -> list[tuple[str, int]]:
        """The counts that are not zero, each with its meaning."""
        counts = self.counts + Counter(new_people=len(self.new_people))
        return [(words, counts[key]) for key, words in _MEANINGS.items() if counts[key]]

    def some_problems(self, most: int) -> list[tuple[str, str]]:
        """At most this many. The reasons take turns, so that a common one does not hide the rest."""
        turns = {reason: count() for _, reason in self.problems}
        return sorted(self.problems, key=lambda problem: next(turns[problem[1]]))[:most]


def import_labels(matched: Matched, source: str, options: ImportOptions, *, preview: bool = False) -> Steps[Report]:
    """`source` is the name of the file, for the history and for a proposal set that has no other name."""
    return _Import(matched, source, options, preview).run()


class _Import:
    def __init__(self, matched: Matched, source: str, options: ImportOptions, preview: bool) -> None:
        self.matched, self.source, self.options, self.preview = matched, source, options, preview
        self.label = f"Imported {_legible(source)} ({counted(len(matched.photos), 'photo')})"
        problems = [(_legible(name), _legible(reason)) for name, reason in dict.fromkeys(matched.problems)]
        left_out = Counter({_legible(what): times for what, times in matched.context.left_out.items()})
        self.report = Report(Counter(photos=len(matched.photos)), problems, left_out)

    def run(self) -> Steps[Report]:
        matched, options, report = self.matched, self.options, self.report
        own_set = options.proposals or _set_name(self.source)
        photos, done = self._with_predictions_in(own_set), 0
        sets = list(dict.fromkeys(name for photo in photos.values() for name in photo.proposal_sets))
        if options.threshold is not None and photos and own_set not in sets:
            raise UserError("A threshold belongs to a proposal set, and these labels go into none.")
        for name in sets:
            self._make_set(name, options.threshold if name == own_set else None)
        with self._part({}) as made:
            report.counts["defined"] = len(lacking := attributes.lacking(matched.context.attributes))
            if made:
                attributes.define_from(made, ({name: value} for name in lacking for value in lacking[name]))
        people = People(photos, matched.people)
        for batch in _batches(photos):
            with self._part(batch) as made:
                merge = Merge(batch, people, options, matched.renamable)
                if made:
                    merge.write(made)
                for name in sets:
                    self._add_proposals(made, name, batch, from_library=name in matched.context.thresholds)
                if made and merge.giving_way:
                    proposals.settle(made, merge.giving_way)
                self._suggest(made, batch)
                self._hide_and_turn(made, {} if options.proposals else batch)
            report.counts += merge.counts
            report.left_out += merge.left_out
            yield Progress("Comparing" if self.preview else "Importing", done := done + len(batch), len(photos))
        report.new_people = sorted(filter(None, people.newcomers.values()))
        report.counts, report.left_out = +report.counts, +report.left_out
        return report

    @contextmanager
    def _part(self, batch: Photos) -> Iterator[Changes | None]:
        """A transaction in the import's entry of the history. A preview gets nothing to write with."""
        with nullcontext() if self.preview else decision(self.label, continues=self.report.entry_id) as made:
            sizes = Photo.select(Photo.id, Photo.width, Photo.height).where(Photo.id.in_(listed(batch)))
            if {row[0]: row[1:] for row in db.execute(sizes)} != {key: photo.size for key, photo in batch.items()}:
                raise ConflictError("The import stopped: a photo was turned or removed meanwhile. Run it again.")
            yield made
        if made and made.entry:
            self.report.entry_id = made.entry.id

    def _with_predictions_in(self, name: str) -> Photos:
        """The photos, with a model's boxes moved into this set. One with no box at all is where it found none."""
        options, left_out = self.options, self.report.left_out
        if options.proposals and (options.complete or options.confirm):
            raise UserError("The boxes cannot both go into a proposal set and be confirmed.")

        def is_models(label: FaceLabel) -> bool:
            is_box = not (label.rejected or label.ignore)
            return is_box and bool(options.proposals or (label.predicted and not options.confirm))

        def sorted_out(photo: PhotoLabels) -> PhotoLabels:
            rest = [face for face in photo.faces if not is_models(face)]
            boxes = [
                replace(box, suggested=(SuggestedName(box.name),)) if box.name else box
                for box in filter(is_models, photo.faces)
            ]
            left_out["the attributes of a predicted box"] += sum(bool(label.attributes) for label in boxes)
            if options.proposals:
                left_out["a rejected box or an area to ignore, which a proposal set cannot hold"] += len(rest)
                return replace(photo, faces=[], complete=False, proposal_sets={name: boxes})
            sets = {**photo.proposal_sets, name: boxes}
            return photo if rest and not boxes else replace(photo, faces=rest, proposal_sets=sets)

        photos = self.matched.photos
        if not (options.proposals or any(is_models(label) for photo in photos.values() for label in photo.faces)):
            return photos
        if options.complete:
            raise UserError(
                "These boxes have scores, so they are a model's predictions and cannot list every face. "
                "If a person has checked them, confirm them as well (--confirm)."
            )
        # Results may come in several files, so the boxes that an earlier one brought stay.
        covered = proposals.on_photos(existing, self.matched.ran_on) if (existing := proposals.find(name)) else {}
        unseen = visible.photos().select(Photo.id, Photo.width, Photo.height)
        rows = db.execute(unseen.where(Photo.id.in_(listed(self.matched.ran_on - covered.keys()))))
        empty = {photo_id: PhotoLabels("", (width, height)) for photo_id, width, height in rows}
        self.report.counts["without_boxes"] = len(empty)
        return {photo_id: sorted_out(photo) for photo_id, photo in (photos | empty).items()}

    def _make_set(self, name: str, threshold: float | None) -> None:
        """A threshold that comes with the file does not replace the library's own."""
        existing, report = proposals.find(name), self.report
        if threshold is None and (self.options.overwrite or not existing):
            threshold = self.matched.context.thresholds.get(name)
        report.proposal_sets.append(existing.name if existing else clean_name(name))
        report.counts["covered"] += not existing or threshold not in (None, existing.threshold)
        if existing and threshold is not None and not self.preview:
            report.entry_id = proposals.set_threshold(existing, threshold, label=self.label, continues=report.entry_id)
        with self._part({}) as made:
            if made:
                proposals.find_or_make(made, name, threshold)

    def _add_proposals(self, made: Changes | None, name: str, batch: Photos, *, from_library: bool) -> None:
        boxes = {key: photo.proposal_sets[name] for key, photo in batch.items() if name in photo.proposal_sets}
        changed = proposals.differing(name, boxes)
        self.report.counts.update(covered=len(changed), proposals=sum(map(len, boxes.values())))
        if made and changed:
            proposals.add(made, proposals.named(clean_name(name)), changed, faces_are_given=from_library)

    def _suggest(self, made: Changes | None, batch: Photos) -> None:
        """Names that nobody vouches for are asked about. The name on any box of a proposal set is one."""
        wanted: dict[str, list[Suggested]] = defaultdict(list)  # by source
        lists = [(key, own) for key, photo in batch.items() for own in (photo.faces, *photo.proposal_sets.values())]
        lists = [(photo_id, labels) for photo_id, labels in lists if any(label.suggested for label in labels)]
        stored = rows_by_photo(photo_id for photo_id, _ in lists)
        face_ids = listed(face.id for own in stored.values() for face in own)
        known = set(
            db.execute(Suggestion.select(Suggestion.face, Suggestion.name_key).where(Suggestion.face.in_(face_ids)))
        )
        for photo_id, labels in lists:
            marked = {label: stored[photo_id][face] for label, face in partners(labels, stored[photo_id]).items()}
            for index, label in enumerate(labels):
                face = marked.get(index) or FaceRow(0, photo_id)  # in a preview, it may not be there yet
                for name, score, file_name in label.suggested:
                    if key_of(name) and not face.forgotten and (face.id, key_of(name)) not in known:
                        source = FROM_FILE + file_name[-150:] if file_name else self.options.proposals or self.source
                        wanted[source[:LONGEST_NAME]].append(Suggested(face.id, name[:LONGEST_NAME], score))
        for source, suggested in wanted.items():
            self.report.counts["suggested"] += len(suggested)
            if made:
                suggestions.add(made, (one for one in suggested if one.face_id), source)
                audit.request()

    def _hide_and_turn(self, made: Changes | None, batch: Mapping[int, PhotoLabels]) -> None:
        """Turning comes last, because the labels are in the frame that each photo had when they were matched."""
        concerned = listed(photo_id for photo_id, labels in batch.items() if labels.hidden or labels.turn)
        for photo in list(Photo.select().where(Photo.id.in_(concerned))):
            labels, may_turn = batch[photo.id], self.options.overwrite or photo.turn_source != "user"
            hides, quarters = labels.hidden and not photo.hidden, (labels.turn - photo.turn) % 4 if labels.turn else 0
            self.report.counts.update(hidden=hides, turned=bool(quarters and may_turn))
            if made and hides:
                made.update(Photo, Photo.id == photo.id, hidden=True)
            if made and quarters and may_turn:
                source = "faces" if labels.turn_is_guess else "user"
                turn_photo(made, photo, quarters, turn_source=source, redetect=not photo.complete)


def _legible(text: str) -> str:
    return text.encode(errors="replace").decode()  # JSON can spell what is not text


def _set_name(source: str) -> str:
    stem = PurePath(source).stem.strip()[: LONGEST_NAME - 20] or "predictions"
    return f"{stem} (imported)" if name_key(stem) in proposals.RESERVED_NAMES else stem


def _batches(photos: Photos) -> Iterator[Photos]:
    batch, weight = {}, 0
    for photo_id, photo in photos.items():
        batch[photo_id] = photo
        boxes = (label for labels in (photo.faces, *photo.proposal_sets.values()) for label in labels)
        weight += sum(1 + (len(label.landmarks.points) // 12 if label.landmarks else 0) for label in boxes)
        if (weight := weight + (TURN_WEIGHT if photo.turn or photo.hidden else 1)) >= BATCH:
            yield batch
            batch, weight = {}, 0
    if batch:
        yield batch
