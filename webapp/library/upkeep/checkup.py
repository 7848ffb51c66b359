"""Verifying a library, and rebuilding whatever can be worked out again."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from peewee import chunked

from facecore.work import Progress
from webapp.database import Table, db, listed
from webapp.formats.labels import Box
from webapp.formats.video.opened_video import open_media
from webapp.library.catalog import photos, previews, rendering
from webapp.library.core.processes import LOCAL
from webapp.library.core.slices import Steps
from webapp.library.core.store import Library
from webapp.library.engines import methods, networks
from webapp.library.engines.registry import NETWORKS
from webapp.models import Face, Photo, Version
from webapp.words import counted

PHOTOS_AT_A_TIME = 500


@dataclass
class Report:
    faults: list[str] = field(default_factory=list)  # need the user
    mended: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Redraw:
    path: Path
    frame: tuple[int, int, int, float | None]  # the photo's pose, and the moment in a video
    previews: dict[Path, Box | None]  # None for the thumbnail


def check(library: Library, report: Report) -> Steps[None]:
    yield Progress("Checking the database", 0, 0)
    report.faults += database_faults()
    if report.faults:
        return
    for model in Table.__subclasses__():
        table = model._meta.table_name
        for column, truth in model.truths().items():
            if wrong := db.execute_sql(f"UPDATE {table} SET {column} = ({truth}) WHERE {column} != ({truth})").rowcount:
                report.mended.append(f"Recounted {counted(wrong, table)}.")
    report.faults += _model_faults(library)
    yield from _rebuild_cache(library, report)


def database_faults() -> list[str]:
    damage = [row[0] for row in db.execute_sql("PRAGMA integrity_check(10)") if row[0] != "ok"]
    damage += [f"{row[0]} {row[1]} refers to a missing {row[2]}" for row in db.execute_sql("PRAGMA foreign_key_check")]
    return [f"The database is damaged: {line}. Restore it from a backup." for line in damage[:10]]


def _model_faults(library: Library) -> Iterator[str]:
    for name in networks.missing(library):
        if (path := library.models / NETWORKS[name].file_name).exists():
            yield f"{path} is damaged. The next `add` or `serve` fetches it again."
    for version in Version.select():
        path = methods.version_file(library, version)
        try:
            with zipfile.ZipFile(path) as arrays:
                sound = arrays.testzip() is None
        except (OSError, zipfile.BadZipFile, zlib.error):
            sound = False
        if not sound:
            yield f"{path} is missing or damaged. Train again, or restore a backup."


def _rebuild_cache(library: Library, report: Report) -> Iterator[Progress]:
    """Offline photos keep their previews, since those cannot be made again."""
    sound = {path for path in library.cache.glob("??/*") if path.read_bytes().endswith(b"\xff\xd9")}
    wanted: set[Path] = set()
    jobs = list(_redraws(library, sound, wanted))
    useless = [path for path in library.cache.glob("??/*") if path not in sound or path not in wanted]
    for path in useless:
        path.unlink(missing_ok=True)
    done = made = 0
    for batch in LOCAL.run(_redraw, jobs):
        done += len(batch)
        made += sum(result for _, result in batch if isinstance(result, int))
        yield Progress("Rebuilding the cache", done, len(jobs))
    if made or useless:
        report.mended.append(f"Tidied the cache: {counted(made, 'preview')} drawn, {len(useless):,} cleared away.")


def _redraws(library: Library, sound: set[Path], wanted: set[Path]) -> Iterator[Redraw]:
    for some in chunked(list(Photo.select()), PHOTOS_AT_A_TIME):
        files = photos.best_files(photo.id for photo in some)
        faces = defaultdict(list)
        for face in Face.select().where(Face.photo.in_(listed(photo.id for photo in some))):
            faces[face.photo_id].append(face)
        for photo in some:
            own: dict[float | None, dict[Path, Box | None]] = {None: {previews.thumbnail_path(library, photo): None}}
            for face in faces[photo.id]:
                own.setdefault(face.moment, {})[previews.crop_path(library, photo, face.box, face.moment)] = face.box
            file = files.get(photo.id)
            for moment, paths in own.items():
                wanted.update(paths)
                lacking = {path: box for path, box in paths.items() if path not in sound}
                if lacking and file and file.digest == photo.digest and photos.is_as_read(file):
                    yield Redraw(file.path, (*photo.pose, moment), lacking)


def _redraw(job: Redraw) -> int:
    picture = open_media(job.path, *job.frame).picture
    for path, box in job.previews.items():
        previews.keep(path, rendering.face_crop(picture, box) if box else previews.draw_thumbnail(picture))
    return len(job.previews)
