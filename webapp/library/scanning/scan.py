"""Catching up with the folders. What is left to do is read from the library, so a scan can stop anywhere.

`STAGES` says what there is to do, the most urgent first. The scan always runs the first stage that has work.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any

from peewee import ModelSelect

from facecore.work import Progress
from webapp.database import db, listed
from webapp.formats.filenames import Kind
from webapp.library.catalog import renditions
from webapp.library.catalog.photos import best_files, files_with_paths
from webapp.library.core import settings
from webapp.library.core.processes import LOCAL, LONGEST_JOB, Workers
from webapp.library.core.slices import Steps
from webapp.library.core.store import Library
from webapp.library.engines import methods
from webapp.library.engines.engine import Engine
from webapp.library.identities import audit, grouping, index, tagged_names
from webapp.library.scanning import appearances, closer, examine, intake, merging
from webapp.library.scanning.examine import PhotoJob
from webapp.library.sources import folders, removal, subtrees, uploads, walk
from webapp.models import Directory, Face, File, Photo

PAGE = 64  # rows read from the database at a time
FIRST_GROUPING, LARGEST_GROUPING = 150, 5000  # new faces between groupings while someone is watching
SLOW_GROUPING_SECONDS = 10  # between groupings during a slow stage
SHORT_CLOSER_PASS = 500  # photos; grouping can wait for so few


@dataclass(frozen=True)
class Scan:
    library: Library
    workers: Workers
    engine: Engine
    step: str
    quick: bool

    def run(
        self,
        jobs: Iterable[Any],
        work: Callable[[Any], Any],
        store: Callable[[Library, Any, Any], None],
        total: int,
        done: int = 0,
        longest: float = LONGEST_JOB,
        stores_failures: bool = False,
    ) -> Iterator[Progress]:
        """Have the workers do the jobs, and store each batch of results in one transaction."""
        for batch in self.workers.run(work, jobs, longest):
            with db.atomic():
                if not methods.is_applied(self.engine):
                    return  # another model came into use meanwhile; the stage starts again with it
                for job, result in batch:
                    if isinstance(result, BaseException) and not stores_failures:
                        intake.store_failure(job.file_id, result)
                    else:
                        store(self.library, job, result)
            if intake.drive_has_hung(self.library, batch):
                return
            done += len(batch)
            yield Progress(self.step, done, max(done, total))


@dataclass(frozen=True)
class Stage:
    step: str
    is_due: Callable[[], object]
    run: Callable[[Scan], Iterable[Progress]]
    finds_faces: bool = False  # so that groups can be shown while it runs
    slow: bool = False  # it stops for any other work that turns up


def _pages(queue: ModelSelect[Any]) -> Iterator[list[Any]]:
    """The queue in order of id, each row once, without holding a cursor."""
    key, last = queue.model.id, 0
    while rows := list(queue.where(key > last).order_by(key).limit(PAGE)):
        last = rows[-1].id
        yield rows


def _file_stage(step: str, state: str, *conditions: Any, finds_faces: bool = False) -> Stage:
    queue = files_with_paths().where(File.state == state, File.reachable == 1, *conditions)

    def run(scan: Scan) -> Iterator[Progress]:
        jobs = (job for files in _pages(queue) for job in intake.jobs(scan.library, files, scan.engine))
        jobs = (replace(job, quick=scan.quick) for job in jobs)
        if state == "touched":  # most hold the same bytes as before, or another known photo's
            return scan.run(jobs, examine.identify, intake.store_identity, queue.count())
        return scan.run(jobs, examine.examine_file, intake.store_file, queue.count())

    return Stage(step, queue.exists, run, finds_faces)


def _new_files(step: str, kind: Kind) -> Stage:
    # Not by the index of kinds, which holds every file.
    return _file_stage(step, "new", File.kind.concat("") == kind, finds_faces=True)


def _photo_stage(step: str, condition: Any, work: Callable[[PhotoJob], Any], store: Callable[..., None]) -> Stage:
    queue = Photo.select().where(condition, Photo.availability == "online")
    return Stage(step, queue.exists, lambda scan: scan.run(_photo_jobs(queue, scan.engine), work, store, queue.count()))


def _photo_jobs(queue: ModelSelect[Photo], engine: Engine) -> Iterator[PhotoJob]:
    """A job for each frame that has faces to describe. A still has one frame."""
    for photos in _pages(queue):
        ids = [photo.id for photo in photos]
        files = best_files(ids)
        waiting = list(Face.select().where(Face.photo.in_(listed(ids)), Face.awaits == "description"))
        for photo in photos:
            if (file := files.get(photo.id)) and file.digest == photo.digest:
                own = [face for face in waiting if face.photo_id == photo.id]
                for moment in {face.moment for face in own} or [None]:
                    faces = {face.id: (face.box, face.points) for face in own if face.moment == moment}
                    stamp = file.length, file.modified_ns
                    yield PhotoJob(file.id, file.path, engine, photo.id, photo.pose, stamp, faces, moment)


def _walk(scan: Scan) -> Iterator[Progress]:
    yield from walk.walk(scan.library)
    subtrees.follow_renamed_exclusions()


def _tidy(scan: Scan) -> Iterable[Progress]:
    walk.drop_stale_paths()
    return ()


def _choose_mains(scan: Scan) -> Iterator[Progress]:
    done, total = 0, _MAIN_DUE.count()
    for page in _pages(_MAIN_DUE.select(Photo.id)):
        with db.atomic():
            for photo in list(_MAIN_DUE.where(Photo.id.in_([one.id for one in page]))):
                renditions.choose_main(scan.library, photo)
        yield Progress(scan.step, done := done + len(page), max(done, total))


def _group(scan: Scan) -> Iterator[Progress]:
    if _TO_GROUP.exists():
        yield from grouping.group_new_faces(scan.library)
    tagged_names.suggest_names()


def _look_closer(scan: Scan) -> Iterator[Progress]:
    """Its progress counts all photos, so that it goes on from where it was after giving way or a restart."""
    jobs, total = closer.jobs(_photo_jobs(closer.waiting(), scan.engine)), Photo.select().count()
    return scan.run(jobs, closer.look_closer, closer.store, total, total - closer.waiting().count())


def _watch_videos(scan: Scan) -> Iterator[Progress]:
    jobs, done, total = appearances.stretches(scan.engine)
    return scan.run(jobs, appearances.watch, appearances.store, total, done, appearances.LONGEST_STRETCH, True)


_MAIN_DUE = Photo.select().where(Photo.main_due == 1)
_TO_GROUP = Face.select().where(Face.awaits == "grouping")
_TO_DESCRIBE = Photo.id.in_(Face.select(Face.photo).where(Face.awaits == "description"))
_TO_REDETECT = (Photo.redetect == 1) & Photo.duration.is_null()

GROUPING = Stage("Grouping", lambda: _TO_GROUP.exists() or tagged_names.is_due(), _group)
CLOSER_PASS = Stage("Looking closer for small faces", closer.waiting().exists, _look_closer, slow=True)
STAGES = (
    Stage("Removing a folder", folders.being_removed, lambda scan: removal.finish_removals(scan.library)),
    Stage("Looking for photos", Directory.select().where(Directory.due == 1).exists, _walk),
    # Moved files must claim their photos before an edited one is taken for a new version of its own.
    _new_files("Finding faces", Kind.PHOTO),
    _new_files("Finding faces in RAW files", Kind.RAW),
    _new_files("Reading videos", Kind.VIDEO),
    _file_stage("Checking changed files", "touched"),
    _file_stage("Reading changed photos", "edited"),
    Stage("Sorting out copies", _MAIN_DUE.exists, _choose_mains),
    Stage("Forgetting old paths", lambda: settings.get(walk.WALKED), _tidy),
    _file_stage("Reading dates and names", "read", File.metadata_due == 1),
    _photo_stage("Finding faces again", _TO_REDETECT, examine.redetect, merging.store_redetection),
    _photo_stage("Describing faces", _TO_DESCRIBE, examine.describe, merging.store_descriptions),
    Stage("Checking names", audit.is_due, lambda scan: audit.check_names()),
    GROUPING,
    CLOSER_PASS,
    Stage("Finding faces in videos", appearances.waiting().exists, _watch_videos, slow=True),
)


def _next_stage(*, but: Iterable[Stage] = ()) -> Stage | None:
    return next((stage for stage in STAGES if stage not in but and stage.is_due()), None)


def has_work(*, quick: bool = False) -> bool:
    return _next_stage(but=[CLOSER_PASS] * quick) is not None


def catch_up(
    library: Library, workers: Workers = LOCAL, *, group_early: bool = False, quick: bool = False
) -> Steps[None]:
    """Do all that is waiting, committing as it goes. No transaction or cursor stays open across a yield.

    With `group_early`, groups appear while photos are still being read. `quick` leaves the closer pass waiting.
    """
    uploads.follow_library(library)
    while stage := _next_stage(but=[CLOSER_PASS] * quick):
        if stage is GROUPING and not group_early and grouping.is_large():
            # A command holds a large library's vector index and the workers' networks one after the other, not at once.
            if not quick and 0 < closer.waiting().count() <= SHORT_CLOSER_PASS:
                stage = CLOSER_PASS
            else:
                workers.rest()
        yield from _run(stage, Scan(library, workers, methods.apply(library), stage.step, quick), group_early)
    index.save_if_behind()


def _run(stage: Stage, scan: Scan, group_early: bool) -> Iterator[Progress]:
    enough, grouped_at = FIRST_GROUPING, monotonic()
    for progress in stage.run(scan):
        yield progress
        if stage.slow and (urgent := _next_stage(but=[GROUPING])) and not urgent.slow:
            return
        if not group_early or progress.done >= progress.total:
            continue
        is_time = stage.slow and monotonic() - grouped_at > SLOW_GROUPING_SECONDS and GROUPING.is_due()
        if is_time or (stage.finds_faces and _TO_GROUP.count() >= enough):
            for _ in _group(scan):
                yield progress
            enough, grouped_at = min(enough * 2, LARGEST_GROUPING), monotonic()
