"""A made-up library of any size, with real files on disk: `python -m benchmarks.generated FOLDER`.

For each 100 photos it has 200 live faces, 5 named people and 1 unnamed group, besides doubtful and rejected boxes.
Three people have a twentieth of the faces each, and a twentieth of the photos have no date. The files are hard links
to a few pictures, so they take no room.
"""

import json
import shutil
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

import click
import numpy as np
from PIL import Image

from facecore.alignment import points_from_boxes
from webapp.database import db
from webapp.library.catalog import additions
from webapp.library.core.names import name_columns
from webapp.library.core.store import open_library
from webapp.library.engines import methods
from webapp.library.identities.index import save_if_behind
from webapp.library.sources import folders, walk

SIZE = (640, 480)
BOXES = np.array([[x, y, 95, 118] for y in (46, 286) for x in (112, 432)], float)
FACES_PER_PHOTO = np.array([0, 1, 1, 2, 2, 2, 2, 3, 3, 4])
PHOTOS_PER_FOLDER = 250
LINKS_PER_FILE = 60_000  # ext4 allows 65,000
REGULARS, REGULAR_SHARE, STRANGER_SHARE = 3, 0.05, 0.05
SYLLABLES = ["al", "be", "ca", "do", "él", "fi", "gu", "ha", "jo", "ki", "lu", "ma", "no", "pe", "ri", "sa", "to", "vi"]


def generate(folder, photos, models, seed=0):
    """Fill `folder` with `photos/`, `library/` and `truth.npy`: who each live face is, in order of id."""
    random = np.random.default_rng(seed)
    counts = random.permutation(np.resize(FACES_PER_PHOTO, photos))
    _write_files(folder, counts)
    library = open_library(folder / "library", models)
    folders.add(library, folder / "photos")
    methods.get_ready(library)
    engine = methods.current(library)
    for _ in walk.walk(library):
        pass
    photo_of = np.repeat(np.arange(photos), counts)
    slots = np.arange(len(photo_of)) - (counts.cumsum() - counts)[photo_of]
    named, groups = photos // 20, photos // 20 + photos // 100
    who = _identities(photo_of, groups, random)
    with db.atomic():
        _insert_photos(photos, engine.detector.signature)
        _insert_people(named, groups, random)
        decided = (who < named) & (random.random(len(who)) < 0.5)
        guessed = (who < groups) & ~decided
        _insert_faces(
            photo_of,
            BOXES[slots],
            score=random.uniform(0.66, 0.96, len(who)),
            verdict=np.where(decided, "confirmed", None),
            person_id=np.where(decided, who + 1, None),
            guess_id=np.where(guessed, who + 1, None),
        )
        _insert_embeddings(who, engine.embedder.name, random)
        db.execute_sql("UPDATE face SET grouped = 1")
        stray = random.choice(photos, photos // 10, replace=False)
        _insert_faces(
            stray,
            np.tile([290.0, 200, 60, 80], (len(stray), 1)),
            score=random.uniform(0.45, 0.66, len(stray)),
            doubtful=np.ones(len(stray), int),
            verdict=np.where(random.random(len(stray)) < 0.2, "rejected", None),
        )
    additions.note_end_of_scan()  # as a scan would, which also caches the vector index
    save_if_behind()
    db.execute_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    db.close()
    np.save(folder / "truth.npy", who)
    return library


def _write_files(folder, counts):
    from skimage import data

    head = Image.fromarray(data.astronaut()).crop((115, 20, 335, 240))
    (folder / "pictures").mkdir(parents=True)
    for count in range(len(BOXES) + 1):
        picture = Image.fromarray(data.coffee()).resize(SIZE)
        for x, y in BOXES[:count, :2].astype(int).tolist():
            picture.paste(head, (x - 62, y - 46))
        picture.save(folder / "pictures" / f"{count}.jpg")
    for index, count in enumerate(counts):
        directory = folder / "photos" / f"roll {index // PHOTOS_PER_FOLDER:04}"
        if index % PHOTOS_PER_FOLDER == 0:
            directory.mkdir(parents=True)
        source = folder / "pictures" / f"{count}-{index // LINKS_PER_FILE}.jpg"
        if not source.exists():
            shutil.copy(folder / "pictures" / f"{count}.jpg", source)
        (directory / f"IMG_{index:06}.jpg").hardlink_to(source)


def _identities(photo_of, groups, random):
    """Who each face is. Numbers from `groups` on are strangers, seen once; so is anyone's double in a photo."""
    tail = 1 / (np.arange(groups - REGULARS) + groups / 30)
    tail *= (1 - REGULARS * REGULAR_SHARE - STRANGER_SHARE) / tail.sum()
    # The regulars get a little more, for what they lose as doubles.
    shares = np.concatenate([np.full(REGULARS, REGULAR_SHARE * 1.05), tail, [STRANGER_SHARE]])
    who = random.choice(groups + 1, len(photo_of), p=shares / shares.sum())
    first = np.zeros(len(who), bool)
    first[np.unique(photo_of * (groups + 1) + who, return_index=True)[1]] = True
    strangers = (who == groups) | ~first
    who[strangers] = groups + np.arange(strangers.sum())
    return who


def _insert(table, **columns):
    rows = zip(*(np.asarray(column, object).tolist() for column in columns.values()), strict=True)
    marks = ", ".join("?" * len(columns))
    db.cursor().executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows)


def _insert_photos(count, detector):
    start, apart = datetime(2005, 1, 1), timedelta(days=20 * 365) / count
    db.cursor().executemany(
        """INSERT INTO photo (digest, length, width, height, taken_at, date_precision, date_source, picture_digest,
               detector)
           SELECT printf('%032x', id), length, ?, ?, ?, 'time', 'metadata', printf('%016x', id), ?
           FROM file WHERE id = ?""",
        [(*SIZE, f"{start + apart * index:%Y-%m-%d %H:%M:%S}", detector, index + 1) for index in range(count)],
    )
    db.execute_sql("UPDATE photo SET favourite = id % 100 = 7, added_at = datetime('2025-01-01', id || ' seconds')")
    db.execute_sql("UPDATE photo SET found_date = NULL WHERE id % 20 = 3")
    db.execute_sql("UPDATE photo SET fingerprint = abs(random() >> 3)")
    db.execute_sql(
        """INSERT INTO rendition (photo_id, digest, length, width, height, likeness)
           SELECT id, digest, length, width, height, randomblob(576) FROM photo"""
    )
    db.execute_sql("UPDATE file SET photo_id = id, digest = printf('%032x', id), shot = name, state = 'read'")


def _insert_people(named, groups, random):
    words = [(first + second).title() for first, second in product(SYLLABLES, repeat=2)]
    pairs = random.choice(len(words) ** 2, named, replace=False)
    rows = [name_columns(f"{words[pair // len(words)]} {words[pair % len(words)]}") for pair in pairs]
    _insert("person", **{key: [row[key] for row in rows] + [None] * (groups - named) for key in rows[0]})
    db.execute_sql("UPDATE person SET born = '2004-06' WHERE id <= 20 AND name IS NOT NULL")


def _insert_faces(photo_of, boxes, **columns):
    kinds, kind_of = np.unique(boxes, axis=0, return_inverse=True)
    points = np.array([json.dumps(three.round(2).tolist()) for three in points_from_boxes(kinds)])[kind_of]
    geometry = dict(zip(("x", "y", "width", "height"), boxes.T, strict=True))
    _insert("face", photo_id=photo_of + 1, **geometry, points=points, source=["yunet"] * len(boxes), **columns)


def _insert_embeddings(who, model, random):
    """Like SFace's: two faces of one person have a cosine of about 0.55, and less where they are poor."""
    quality = random.beta(5, 2, len(who))
    centres = random.standard_normal((who.max() + 1, 128), np.float32)
    noise = random.standard_normal((len(who), 128), np.float32) * (1.45 - 0.75 * quality[:, None]).astype(np.float32)
    vectors = centres[who] + noise
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("<f4")
    ids = np.arange(len(who)) + 1
    _insert("embedding", face_id=ids, model=[model] * len(who), quality=quality, vector=list(map(bytes, vectors)))


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--photos", default=100_000, show_default=True, type=click.IntRange(min=200))
@click.option("--models", envvar="FACEALBUM_MODELS", required=True, type=click.Path(exists=True, path_type=Path))
def main(folder, photos, models):
    """Make FOLDER/photos and FOLDER/library."""
    if folder.exists():
        raise click.UsageError(f"{folder} exists already.")
    generate(folder.resolve(), photos, models)


if __name__ == "__main__":
    main()
