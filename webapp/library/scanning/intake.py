"""Taking a file in: what a worker needs to read it, and which photo it then belongs to.

Each `store` function runs inside the scan's transaction, and may be run twice.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from peewee import fn

from webapp.database import db
from webapp.errors import UserError
from webapp.formats.filenames import Kind, is_edit
from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.catalog import captions, dating, tags, work
from webapp.library.catalog.matching import Look
from webapp.library.core.processes import CrashError, StalledError
from webapp.library.core.store import Library
from webapp.library.engines.engine import Engine
from webapp.library.importing import absorbing
from webapp.library.scanning import joining
from webapp.library.scanning.examine import (
    LONGEST_CLIP,
    ChangedMeanwhileError,
    ExaminedFile,
    FileJob,
    Identity,
    Metadata,
    PhotoJob,
    Relative,
)
from webapp.library.sources import folders, walk
from webapp.models import File, Photo, Rendition

MOST_NAMESAKES = 10
_NAMESAKE = "directory_id = ? AND shot = ? AND id != ? AND page = 0 AND state != 'excluded'"


def jobs(library: Library, files: list[File], engine: Engine) -> Iterator[FileJob]:
    """A new file waits for a later round while a file of the same shot should be read before it."""
    for file in files:
        namesakes = _namesakes(file) if file.state in ("new", "edited") else []
        if file.state == "new" and any(_comes_before(other, file) for other in namesakes):
            continue
        held = Rendition.first_where("digest = ?", file.digest) if file.digest and file.state != "new" else None
        # Two plain photos that differ only in their extension may be copies, but neither was made from the other.
        partners = [one for one in namesakes if one.kind != file.kind or is_edit(one.name) or is_edit(file.name)]
        related = [(one, one.photo) for one in [file] * (file.state == "edited") + partners]
        yield FileJob(
            file.id,
            file.path,
            file.page,
            engine,
            dict(db.execute_sql("SELECT digest, photo_id FROM rendition WHERE length = ? LIMIT 200", (file.length,))),
            (held.digest, held.length) if held else None,
            (file.length, file.modified_ns) if file.state == "read" else None,
            {
                photo.id: Relative(Look.of(library, photo), one.path)
                for one, photo in related
                if photo and _may_join(file, photo)
            },
            _dating_folders(library, file),
        )


def _namesakes(file: File) -> list[File]:
    """The other files of the same shot, in the same folder."""
    query = f"SELECT * FROM file WHERE {_NAMESAKE} LIMIT {MOST_NAMESAKES}"
    return [] if file.page else list(File.raw(query, file.directory_id, os.fsencode(file.shot), file.id))


def _comes_before(other: File, file: File) -> bool:
    def place(one: File) -> tuple[int, bool, int]:
        return walk.MEDIA.index(Kind(one.kind)), is_edit(one.name), one.id

    return other.state == "new" and bool(other.reachable) and place(other) < place(file)


def _may_join(file: File, photo: Photo) -> bool:
    """A clip belongs to its still only while that is there."""
    if photo.duration is not None:
        return file.kind == Kind.VIDEO
    return file.kind != Kind.VIDEO or photo.availability == "online"


def _dating_folders(library: Library, file: File) -> list[str]:
    """The names from the added folder down to the file's own. Uploads are filed by the day they came, so have none."""
    top = Path(file.directory.folder.path)
    return [] if top == library.uploads else [top.name, *Path(file.directory.path).parts]


def store_identity(library: Library, job: FileJob, identity: Identity) -> None:
    """Settle a touched file whose bytes are a known rendition's. Any other, or one that was half copied, is read."""
    if not (file := File.first_where("id = ? AND state = 'touched'", job.file_id)):
        return
    if not identity.completes and (known := Rendition.first_where("digest = ?", identity.digest)):
        _settle(file, known.photo, identity, metadata_due=file.metadata_due or file.digest != identity.digest)
    else:
        File.update(state="edited").where(File.id == file.id).execute()


def store_file(library: Library, job: FileJob, examined: ExaminedFile) -> None:
    """A file that is left as it was stays in the queue, and is read again."""
    waits = "(state IN ('new', 'edited') OR (state = 'read' AND metadata_due))"
    if not (file := File.first_where(f"id = ? AND {waits}", job.file_id)):
        return
    if examined.withheld:
        File.update(state="excluded", problem=walk.WITHHELD, metadata_due=False).where(File.id == file.id).execute()
        return
    if file.state == "read" and file.digest != examined.identity.digest:
        File.update(state="touched").where(File.id == file.id).execute()
        return
    if not (photo := joining.photo_for(library, file, job, examined)):
        return
    _settle(file, photo, examined.identity)
    rendition = joining.follow(library, file, photo, examined)
    if rendition.photo_id != photo.id:  # a crop that cut off work has become a photo of its own
        _keep_trace(file)
    photo = Photo.first_where("id = ?", rendition.photo_id)
    assert photo
    labels = joining.in_frame_of(photo, rendition, examined)
    _store_metadata(file, photo, replace(examined.metadata, labels=labels), is_main=rendition.digest == photo.digest)
    if file.page == 0 and file.kind == Kind.PHOTO:
        _list_pages(file, examined.pages)
    if file.state != "read" and file.kind != Kind.VIDEO:
        _ask_for_clips(file)


def _store_metadata(file: File, photo: Photo, metadata: Metadata, *, is_main: bool) -> None:
    """A file that is alone in holding the photo also corrects its date, and removes tags. A lesser copy does not."""
    others = """SELECT 1 FROM file WHERE photo_id = :photo AND id != :file AND +reachable AND +kind != 'video' UNION ALL
        SELECT 1 FROM rendition WHERE photo_id = :photo AND width * height > :pixels AND duration IS NULL LIMIT 1"""
    values = {"photo": photo.id, "file": file.id, "pixels": photo.width * photo.height}
    alone = not db.cursor().execute(others, values).fetchone()
    dating.note_found(photo, metadata.date, alone=alone)
    captions.note_found(photo, metadata.caption, is_main=is_main, alone=alone)
    names = absorbing.new_names(photo.id, metadata.names)
    tags.absorb(photo.id, names, {label.name for label in metadata.labels if label.name}, alone=alone)
    if metadata.labels:
        absorbing.absorb(photo, metadata.labels)


def _settle(file: File, photo: Photo, identity: Identity, *, metadata_due: bool = False) -> None:
    db.execute_sql(
        """UPDATE file SET photo_id = ?, digest = ?, state = 'read', problem = NULL, length = ?, modified_ns = ?,
           metadata_due = ? WHERE id = ?""",
        (photo.id, identity.digest, identity.length, identity.modified_ns, metadata_due, file.id),
    )
    if file.photo_id not in (None, photo.id) and (left := Photo.first_where("id = ?", file.photo_id)):
        if identity.completes:
            joining.hand_over(left, photo)
        _keep_trace(file)


def _keep_trace(file: File) -> None:
    """A photo whose last file holds another picture now goes offline like a deleted one, with all the work on it.

    A missing file under a changed name keeps it in its folder. A photo that nobody has worked on or named just goes.
    """
    has_file = fn.EXISTS(File.select().where(File.photo == Photo.id, File.digest == Photo.digest))
    if Photo.select().where(Photo.id == file.photo_id, ~has_file, work.keeps_photo()).exists():
        name = f"{Path(file.name).stem} (replaced {file.photo_id}){Path(file.name).suffix}"
        trace = {"name": name, "kind": file.kind, "length": 0, "modified_ns": 0, "state": "read", "reachable": False}
        File.insert(directory=file.directory_id, photo=file.photo_id, **trace).on_conflict_ignore().execute()


def _list_pages(file: File, pages: int) -> None:
    if pages > 1:
        columns = "directory_id, name, shot, kind, length, modified_ns, sidecars"
        add = f"INSERT OR IGNORE INTO file ({columns}, page) SELECT {columns}, ? FROM file WHERE id = ?"
        db.cursor().executemany(add, [(page, file.id) for page in range(1, pages)])
    if file.digest:
        for gone in list(
            File.select().where(File.directory == file.directory_id, File.name == file.name, File.page >= pages)
        ):
            gone.delete_instance()
            _keep_trace(gone)


def _ask_for_clips(still: File) -> None:
    """A Live Photo's clip that came before its still is a video so far."""
    for file in _namesakes(still):
        if file.kind == Kind.VIDEO and file.photo and 0 < (file.photo.duration or 0) <= LONGEST_CLIP:
            File.update(state="edited").where(File.id == file.id, File.state == "read").execute()


def store_failure(file_id: int, error: BaseException) -> None:
    """Note why a file gave no result, or raise the error if the file is not its cause."""
    columns: dict[str, Any]
    files = File.select().where(File.id == file_id)
    if isinstance(error, FileNotFoundError | NotADirectoryError) and not any(file.path.exists() for file in files):
        columns = {"reachable": False}
    elif isinstance(error, ChangedMeanwhileError):
        columns = {"state": "touched"}
    else:
        columns = {"state": "unreadable", "problem": reason_for(error)}
    File.update(**columns).where(File.id == file_id, File.state != "excluded").execute()


def drive_has_hung(library: Library, batch: Sequence[tuple[FileJob | PhotoJob, object]]) -> bool:
    """Whether a file stalled because its whole drive hangs. Its folder is then due to be listed, and so to go offline.

    It may wait for the drive, so it runs outside the transaction.
    """
    stalled = [job.file_id for job, result in batch if isinstance(result, StalledError)]
    for file in list(File.select().where(File.id.in_(stalled))) if stalled else ():
        if walk.Lister(library).listing_of(file.directory).problem == walk.NO_ANSWER:
            folders.queue_rescan(file.directory.folder)
            return True
    return False


def reason_for(error: BaseException) -> str:
    if isinstance(error, UnreadablePhoto):
        return str(error)
    if isinstance(error, UserError):
        raise error  # about a model, so it would be the same for every photo
    if isinstance(error, CrashError | StalledError):
        return error.reason
    if isinstance(error, OSError) and error.strerror:
        return f"The file cannot be read: {error.strerror}."
    return f"The file could not be examined ({type(error).__name__}: {error})."
