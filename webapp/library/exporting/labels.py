"""The library's faces as the labels that an export's options ask for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from peewee import JOIN, chunked

from facecore.schemes import THREE, Scheme
from webapp.database import Table, db, listed
from webapp.formats.datasets.fields import Vocabulary
from webapp.formats.labels import Decisions, FaceLabel, Frame, Landmarks, PhotoLabels, as_box
from webapp.library.core import touches
from webapp.library.datasets import attributes, proposals, schemes
from webapp.library.exchange import files
from webapp.library.exchange.rows import FaceRow, refusals_by_face, rows_by_photo
from webapp.library.exchange.selection import Export
from webapp.models import Account, Entry, Face, Photo, Touch

PAGE = 500  # photos read from the database at a time; no cursor is left open between them

Labelled = Iterator[tuple[int, PhotoLabels]]  # with each photo's id


def vocabulary(export: Export) -> Vocabulary:
    sets = {one.name: one.threshold for one in proposals.listing() if export.options.everything}
    return Vocabulary(export.scheme.point_names, {one.name: one.choices for one in attributes.listing()}, sets)


def for_files(export: Export, photo_ids: list[int], frame: Frame = Frame.PIXELS) -> Iterator[PhotoLabels]:
    """Labels that fit the original files, counted as they are taken. A copy has an entry of its own."""
    for page in chunked(photo_ids, PAGE):
        poses = files.poses([file for photo_id in page for file in export.files_of(photo_id)])
        for photo_id, photo in upright(export, page):
            for rank, (file, name) in enumerate(export.files_of(photo_id).items()):
                if rank:
                    photo = PhotoLabels(
                        name, photo.size, photo.faces, complete=photo.complete, id=files.image_id(file.digest)
                    )
                export.count(fitted := files.out_of_photo(photo, poses[file], frame))
                yield fitted


def upright(export: Export, photo_ids: list[int], *, doubtful: bool = False) -> Labelled:
    """Labels in the library's own frame, not yet counted."""
    everything, known = export.options.everything, schemes.by_name()
    state = Photo.complete, Photo.turn, Photo.turn_source, Photo.hidden
    query = Photo.select(Photo.id, Photo.digest, Photo.width, Photo.height, *state)
    for page in chunked(photo_ids, PAGE):
        photos = {photo.id: photo for photo in query.where(Photo.id.in_(listed(page))).namedtuples()}
        rows, refusals = rows_by_photo(page), refusals_by_face(page if everything else ())
        sets = {one.name: proposals.on_photos(one, page) for one in proposals.listing() if everything}
        on_faces = _decisions(Face, (row.id for own in rows.values() for row in own if everything))
        on_photos = _decisions(Photo, page if everything else ())
        for photo in filter(None, map(photos.get, page)):
            taken = [row for row in rows[photo.id] if _takes(export, row, doubtful)]
            # A photo whose labels lack one of its faces must not say that every face is marked.
            left_out = (row.flagged or not _takes(export, row, doubtful) for row in rows[photo.id] if row.live)
            faces = [_label(export, row, known, refusals[row.id], on_faces[row.id]) for row in taken]
            name, size = export.names[photo.id], (photo.width, photo.height)
            whole = photo.complete and not any(left_out)
            labels = PhotoLabels(name, size, faces, complete=whole, id=files.image_id(photo.digest))
            if everything:
                own = {name: _predictions(*found[photo.id]) for name, found in sets.items() if photo.id in found}
                labels = replace(labels, turn=photo.turn, turn_is_guess=photo.turn_source == "faces")
                labels = replace(labels, hidden=photo.hidden, proposal_sets=own, decisions=on_photos[photo.id])
            yield photo.id, labels


def _decisions(model: type[Table], ids: Iterable[int]) -> dict[int, Decisions]:
    """The entries of the history that changed each of these rows and still stand, oldest first."""
    query = touches.entries_about(model, ids, touches.Role.DECIDED).select(
        Touch.row_id, Account.name, Entry.label, Entry.at
    )
    query = query.join(Entry).join(Account, JOIN.LEFT_OUTER).where(Entry.state.in_(touches.IN_FORCE))
    found: dict[int, Decisions] = defaultdict(tuple)
    for row_id, who, what, when in db.execute(query.order_by(Entry.id)):
        found[row_id] += ({"who": who, "what": what, "when": when[:19].replace(" ", "T")},)
    return found


def _takes(export: Export, row: FaceRow, doubtful: bool) -> bool:
    options = export.options
    if not row.live:
        judged = (row.verdict or row.left_out) and export.is_coco and not options.only_searched
        return bool(judged or (row.status == "doubtful" and (doubtful or options.everything)))
    if options.only_searched and (row.person or (not options.confirmed and row.guess)) not in export.search.people:
        return False
    return _is_confirmed(row) or not options.confirmed


def _is_confirmed(row: FaceRow) -> bool:
    """A flagged face was confirmed on a picture that has since changed, so it is only a proposal."""
    return row.status == "confirmed" and not row.flagged


def _label(
    export: Export, row: FaceRow, known: dict[str, Scheme], refusals: list[Any], decisions: Decisions
) -> FaceLabel:
    def by_scheme(stored: dict[str, Any] | None) -> dict[str, Landmarks]:
        usable = ((name, points) for name, points in (stored or {}).items() if name in known)
        return {name: Landmarks(known[name].point_names, tuple(map(tuple, points))) for name, points in usable}

    options, confirmed, name, cluster = export.options, _is_confirmed(row), row.name, row.person or row.guess
    if not row.live or (options.confirmed and name and not row.person):
        name = cluster = None
    points = row.points if row.clicked or not options.placed_points else None
    placed, decided = by_scheme(row.landmarks), confirmed or row.status == "rejected"
    guessed = {} if options.placed_points or export.scheme == THREE else by_scheme(row.landmark_guesses)
    landmarks = (own := placed.pop(export.scheme.name, None)) or guessed.get(export.scheme.name)
    return FaceLabel(
        row.box,
        name,
        points,
        1.0 if row.score is None else row.score,
        confirmed,
        cluster,
        name_is_guess=bool(name and confirmed and not row.person),
        rejected=row.status == "rejected",
        doubtful=row.status == "doubtful",
        left_out=bool(row.left_out) and row.status == "doubtful",
        source=row.source if options.everything else None,
        landmarks=landmarks,
        points_are_guess=bool(decided and points and not row.clicked),
        landmarks_are_guess=bool(decided and landmarks and not own),
        other_landmarks=tuple(placed.values()) if options.everything else (),
        group_is_decided=bool(row.person and not name),
        attributes=row.attributes or {},
        not_people=tuple(one.name for one in refusals if one.name),
        decisions=decisions,
    )


def _predictions(boxes: Any, scores: Any) -> list[FaceLabel]:
    pairs = zip(boxes.tolist(), scores.tolist(), strict=True)
    return [FaceLabel(as_box(box), score=score, confirmed=False, predicted=True) for box, score in pairs]
