"""The library's faces as the labels that an export's options ask for."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from facecore.schemes import THREE, Scheme
from webapp.database import listed
from webapp.formats.labels import FaceLabel, Frame, Landmarks, PhotoLabels, Vocabulary, as_box
from webapp.library.datasets import attributes, proposals, schemes
from webapp.library.exchange import files
from webapp.library.exchange.rows import FaceRow, refusals_by_face, rows_by_photo
from webapp.library.exchange.selection import Export
from webapp.models import Photo

PAGE = 500  # photos read from the database at a time; no cursor is left open between them

Labelled = Iterator[tuple[int, PhotoLabels]]  # with each photo's id


def vocabulary(export: Export) -> Vocabulary:
    sets = {one.name: one.threshold for one in proposals.listing() if export.options.everything}
    return Vocabulary(export.scheme.point_names, {one.name: one.choices for one in attributes.listing()}, sets)


def for_files(export: Export, photo_ids: list[int], frame: Frame = Frame.PIXELS) -> Iterator[PhotoLabels]:
    """Labels that fit the original files, counted as they are taken."""
    for start in range(0, len(photo_ids), PAGE):
        page = photo_ids[start : start + PAGE]
        poses = files.poses([export.file_of(photo_id) for photo_id in page])
        for photo_id, photo in upright(export, page):
            export.count(photo)
            yield files.out_of_photo(photo, poses[export.file_of(photo_id)], frame)


def upright(export: Export, photo_ids: list[int], *, doubtful: bool = False) -> Labelled:
    """Labels in the library's own frame, not yet counted."""
    everything, known = export.options.everything, schemes.by_name()
    for start in range(0, len(photo_ids), PAGE):
        page = photo_ids[start : start + PAGE]
        photos = {photo.id: photo for photo in Photo.select().where(Photo.id.in_(listed(page))).namedtuples()}
        rows, refusals = rows_by_photo(page), refusals_by_face(page if everything else ())
        sets = {one.name: proposals.on_photos(one, page) for one in proposals.listing() if everything}
        for photo in filter(None, map(photos.get, page)):
            taken = [row for row in rows[photo.id] if _takes(export, row, doubtful)]
            # A photo whose labels lack one of its faces must not say that every face is marked.
            whole = all(not row.flagged and _takes(export, row, doubtful) for row in rows[photo.id] if row.live)
            faces = [_label(export, row, known, refusals[row.id]) for row in taken]
            name, size = export.names[photo.id], (photo.width, photo.height)
            labels = PhotoLabels(name, size, faces, complete=photo.complete and whole, id=files.image_id(photo.digest))
            if everything:
                own = {name: _predictions(*found[photo.id]) for name, found in sets.items() if photo.id in found}
                labels = replace(labels, turn=photo.turn, turn_is_guess=photo.turn_source == "faces")
                labels = replace(labels, hidden=photo.hidden, proposal_sets=own)
            yield photo.id, labels


def _takes(export: Export, row: FaceRow, doubtful: bool) -> bool:
    options = export.options
    if not row.live:
        judged = (row.verdict or row.left_out) and export.with_rejections and not options.only_searched
        return bool(judged or (row.status == "doubtful" and (doubtful or options.everything)))
    if options.only_searched and (row.person or (not options.confirmed and row.guess)) not in export.search.people:
        return False
    return _is_confirmed(row) or not options.confirmed


def _is_confirmed(row: FaceRow) -> bool:
    """A flagged face was confirmed on a picture that has since changed, so it is only a proposal."""
    return row.status == "confirmed" and not row.flagged


def _label(export: Export, row: FaceRow, known: dict[str, Scheme], refusals: list[Any]) -> FaceLabel:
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
        left_out=row.left_out and row.status == "doubtful",
        source=row.source if options.everything else None,
        landmarks=landmarks,
        points_are_guess=bool(decided and points and not row.clicked),
        landmarks_are_guess=bool(decided and landmarks and not own),
        other_landmarks=tuple(placed.values()) if options.everything else (),
        group_is_decided=bool(row.person and not name),
        attributes=row.attributes or {},
        not_people=tuple(one.name for one in refusals if one.name),
    )


def _predictions(boxes: Any, scores: Any) -> list[FaceLabel]:
    pairs = zip(boxes.tolist(), scores.tolist(), strict=True)
    return [FaceLabel(as_box(box), score=score, confirmed=False, predicted=True) for box, score in pairs]
