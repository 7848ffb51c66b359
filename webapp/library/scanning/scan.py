"""Catching up with the folders. What is left to do is read from the library, so a scan can stop anywhere."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from time import monotonic
from typing import Any, TypeVar

from peewee import ModelSelect

from facecore.work import Progress
from webapp.database import db, listed
from webapp.formats.filenames import Kind
from webapp.library.catalog.photos import best_files, files_with_paths
from webapp.library.catalog.recognising import KnownPicture
from webapp.library.core.slices import Steps
from webapp.library.core.store import Library
from webapp.library.engines import methods
from webapp.library.engines.engine import Engine
from webapp.library.identities import grouping, index, tagged_names
from webapp.library.scanning import appearances, closer, companions, examine, intake, metadata, stacking
from webapp.library.scanning.examine import FileJob, PhotoJob
from webapp.library.scanning.workers import LOCAL, Workers
from webapp.library.sources import folders, removal, subtrees, uploads, walk
from webapp.models import Directory, Face, File, Photo

Job = TypeVar("Job", bound=FileJob | PhotoJob)
Result = TypeVar("Result")

PAGE = 64  # jobs read from the database at a time
FIRST_GROUPING, LARGEST_GROUPING = 150, 5000  # faces between groupings while someone is watching
SLOW_GROUPING_SECONDS = 10  # between groupings during the closer pass and videos
SHORT_CLOSER_PASS = 500  # photos; grouping can wait for so few
NEW_STEPS = {Kind.PHOTO: "Finding faces", Kind.RAW: "Finding faces in RAW files", Kind.VIDEO: "Reading videos"}


def _files(state: str) -> ModelSelect[File]:
    return files_with_paths().where(File.state == state, File.reachable == 1)


def _to_redetect() -> ModelSelect[Photo]:
    return Photo.select().where(Photo.redetect == 1, Photo.availability == "online", Photo.duration.is_null())


def _to_describe() -> ModelSelect[Photo]:
    waiting = Face.select(Face.photo).where(Face.awaits == "description")
    return Photo.select().where(Photo.id.in_(waiting), Photo.availability == "online")


def _to_group() -> ModelSelect[Face]:
    return Face.select().where(Face.awaits == "grouping")


def _has_urgent_work() -> bool:
    queues: tuple[ModelSelect[Any], ...] = (
        Directory.select().where(Directory.due == 1),
        File.select().where(File.state.in_(["new", "touched", "edited"]), File.reachable == 1),
        metadata.waiting(),
        _to_redetect(),
        _to_describe(),
    )
    return any(queue.exists() for queue in queues) or bool(folders.being_removed())


def has_work(*, quick: bool = False) -> bool:
    queues: list[ModelSelect[Any]] = [stacking.waiting(), _to_group(), appearances.waiting()]
    queues += [] if quick else [closer.waiting()]
    return _has_urgent_work() or any(queue.exists() for queue in queues) or tagged_names.is_due()


def catch_up(
    library: Library, workers: Workers = LOCAL, *, group_early: bool = False, quick: bool = False
) -> Steps[None]:
    """Do all that is waiting, committing as it goes. No transaction or cursor stays open across a yield.

    With `group_early`, groups appear while photos are still being read. `quick` leaves the closer pass waiting.
    """
    uploads.follow_library(library)
    while has_work(quick=quick):
        yield from removal.finish_removals(library)
        yield from walk.walk(library)
        subtrees.follow_renamed_exclusions()
        engine = methods.apply(library)
        # Moved files must claim their photos before an edited one is taken for a new version of its own.
        for kind, step in NEW_STEPS.items():
            new = _read_files(library, workers, engine, "new", kind, step)
            yield from _with_early_grouping(library, new) if group_early else new
        yield from _recognise_touched(library, workers, engine)
        for kind in NEW_STEPS:
            yield from _read_files(library, workers, engine, "edited", kind, "Reading changed photos")
        companions.notice_lost_mains()
        walk.drop_stale_paths()
        old = metadata.jobs(library, _photo_jobs(metadata.waiting(), engine))
        yield from _run(library, workers, metadata.STEP, metadata.waiting(), old, metadata.read, metadata.store)
        jobs = _photo_jobs(_to_redetect(), engine)
        yield from _run(
            library, workers, "Finding faces again", _to_redetect(), jobs, examine.redetect, intake.store_redetection
        )
        jobs = _photo_jobs(_to_describe(), engine)
        yield from _run(
            library, workers, "Describing faces", _to_describe(), jobs, examine.describe, intake.store_descriptions
        )
        if group_early or not grouping.is_large():
            yield from _group(library)
        elif quick or not 0 < closer.waiting().count() <= SHORT_CLOSER_PASS:
            # A command holds a large library's vector index and the workers' networks one after the other, not at once.
            workers.rest()
            yield from _group(library)
        else:
            yield from stacking.stack_copies(library)
        if not quick and closer.waiting().exists():
            yield from _giving_way(library, _closer_pass(library, workers, engine), group_early)
        else:
            yield from _giving_way(library, appearances.scan(library, workers, engine), group_early)
    index.save_if_behind()


def _group(library: Library) -> Iterator[Progress]:
    """Copies are stacked first, or a stranger and their own copy would make a group."""
    yield from stacking.stack_copies(library)
    if waited := _to_group().exists():
        yield from grouping.group_new_faces(library)
    if waited or tagged_names.is_due():
        tagged_names.suggest_names()


def _closer_pass(library: Library, workers: Workers, engine: Engine) -> Iterator[Progress]:
    """Its progress counts all photos, so that it goes on from where it was after giving way or a restart."""
    jobs, photos = closer.jobs(_photo_jobs(closer.waiting(), engine)), Photo.select().count()
    for progress in _run(library, workers, closer.STEP, closer.waiting(), jobs, closer.look_closer, closer.store):
        yield Progress(closer.STEP, max(0, photos - progress.total) + progress.done, max(photos, progress.total))


def _run(
    library: Library,
    workers: Workers,
    step: str,
    queue: ModelSelect[Any],
    jobs: Iterator[Job],
    work: Callable[[Job], Result],
    store: Callable[[Library, Job, Result], None],
) -> Iterator[Progress]:
    done, total = 0, queue.count()
    for batch in workers.run(work, jobs) if total else ():
        with db.atomic():
            if batch and not methods.is_applied(batch[0][0].engine):
                return  # another model came into use meanwhile; the next round starts with it
            for job, result in batch:
                if isinstance(result, BaseException):
                    intake.store_failure(job.file_id, result)
                else:
                    store(library, job, result)
        if intake.drive_has_hung(library, batch):
            return
        done += len(batch)
        yield Progress(step, done, max(done, total))


def _pages(queue: ModelSelect[Any]) -> Iterator[list[Any]]:
    """The queue in order of id, each row once, without holding a cursor."""
    key, last = queue.model.id, 0
    while rows := list(queue.where(key > last).order_by(key).limit(PAGE)):
        last = rows[-1].id
        yield rows


def _read_files(
    library: Library, workers: Workers, engine: Engine, state: str, kind: Kind, step: str
) -> Iterator[Progress]:
    """First those that may belong to another file's photo; those that do not are then read with the rest."""
    queue = _files(state).where(File.kind.concat("") == kind)  # not by the index of kinds, which holds every file
    paired = queue.where(companions.may_pair(kind))
    pairs = (job for files in _pages(paired) for job in companions.jobs_for(library, files, engine))
    if kind is Kind.VIDEO:
        yield from _run(library, workers, step, paired, pairs, companions.examine_clip, companions.store_clip)
    else:
        yield from _run(
            library, workers, "Pairing RAW files", paired, pairs, examine.examine_file, companions.store_still
        )
    alone = queue.where(File.role == "main")
    jobs = (job for files in _pages(alone) for job in _file_jobs(library, files, engine))
    yield from _run(library, workers, step, alone, jobs, examine.examine_file, intake.store_file)


def _file_jobs(library: Library, files: list[File], engine: Engine) -> Iterator[FileJob]:
    for file in files:
        previous = KnownPicture.of(library, file.photo) if file.photo_id and file.photo else None
        alike = db.execute_sql("SELECT digest, turn, orientation FROM photo WHERE length = ? LIMIT 200", (file.length,))
        known = {digest: (turn, orientation) for digest, turn, orientation in alike}
        known.pop(previous.digest if previous else None, None)
        yield FileJob(file.id, file.path, engine, known, previous, metadata.dating_folders(library, file))


def _photo_jobs(queue: ModelSelect[Photo], engine: Engine) -> Iterator[PhotoJob]:
    for photos in _pages(queue):
        ids = [photo.id for photo in photos]
        files = best_files(ids)
        waiting = list(Face.select().where(Face.photo.in_(listed(ids)), Face.awaits == "description"))
        for photo in photos:
            if (file := files.get(photo.id)) and file.role == "main":
                own = [face for face in waiting if face.photo_id == photo.id]
                for moment in {face.moment for face in own} or [None]:
                    faces = {face.id: (face.box, face.points) for face in own if face.moment == moment}
                    stamp = file.length, file.modified_ns
                    yield PhotoJob(file.id, file.path, engine, photo.id, photo.pose, stamp, faces, moment)


def _recognise_touched(library: Library, workers: Workers, engine: Engine) -> Iterator[Progress]:
    """Files whose date or length changed: most hold the same bytes as before, or another known photo's."""
    queue = _files("touched")
    jobs = (FileJob(file.id, file.path, engine, {}) for files in _pages(queue) for file in files)
    return _run(library, workers, "Checking changed files", queue, jobs, examine.identify, intake.store_identity)


def _giving_way(library: Library, slow: Iterator[Progress], group_early: bool) -> Iterator[Progress]:
    """The closer pass and videos take long, so they stop for any other work that turns up."""
    grouped_at = monotonic()
    for progress in slow:
        yield progress
        if _has_urgent_work():
            return
        if group_early and monotonic() - grouped_at > SLOW_GROUPING_SECONDS:
            for _ in _group(library):
                yield progress
            grouped_at = monotonic()


def _with_early_grouping(library: Library, reading: Iterator[Progress]) -> Iterator[Progress]:
    enough = FIRST_GROUPING
    for progress in reading:
        yield progress
        if progress.done < progress.total and _to_group().count() >= enough:
            enough = min(enough * 2, LARGEST_GROUPING)
            for _ in _group(library):
                yield progress
