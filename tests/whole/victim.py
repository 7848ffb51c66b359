"""Does one kind of work over and over, and makes decisions beside it, until it is killed.

Usage: victim.py LIBRARY WORK FOLDER. It prints the id of each history entry once that is acknowledged.
"""

import sys
import threading
from itertools import count
from pathlib import Path

from facecore.work import finish
from webapp.formats.datasets import readers
from webapp.library.annotating import marking
from webapp.library.core import history
from webapp.library.core.store import open_library
from webapp.library.identities.merging import merge
from webapp.library.importing import importing, matching
from webapp.library.importing.merging import ImportOptions
from webapp.library.learning import training
from webapp.library.scanning import scanner
from webapp.models import Embedding, Face, Person, Photo

QUICK_TRAINING = {"rounds": 0, "epochs": 2}


def scan_to_the_end(library):
    for _ in scanner.run(library):
        pass


def scanning(library, folder):
    from tests.builders import portrait, scan

    for _ in range(6):
        variant = len(list(folder.glob("*.jpg")))
        portrait(folder / "next.part", variant, format="JPEG").rename(folder / f"{variant}.jpg")
    scan(library, folder)


def grouping(library, folder):
    Face.update(guess=None, grouped=False).where(Face.id.in_(Embedding.select(Embedding.face))).execute()
    scan_to_the_end(library)


def learning(library, folder):
    finish(training.train(library, "window", QUICK_TRAINING))


def importing_labels(library, folder):
    matched = matching.match(readers.read_path(folder / "labels.json"), folder)
    finish(importing.import_labels(matched, "labels.json", ImportOptions()))
    history.undo()


def merging(library, folder):
    first, second = (Person.get(Person.name == name).id for name in ("Ann", "Bob"))
    merge([first, second], first)
    history.undo()


WORK = {work.__name__: work for work in (scanning, grouping, learning, importing_labels, merging)}


def decide(library, account_id):
    library.activate()
    history.act_as(actor := history.Actor(account_id))
    photo = Photo.get(Photo.picture_digest == "notepad")
    for step in count():
        marking.delete(Face.get_by_id(marking.add(photo, (10, 10, 40 + step % 50, 50))))
        print(actor.decided.id, flush=True)
        threading.Event().wait(0.02)


if __name__ == "__main__":
    library = open_library(Path(sys.argv[1]), Path(sys.argv[3]))
    threading.Thread(target=decide, args=[library, 1], daemon=True).start()
    while True:
        WORK[sys.argv[2]](library, Path(sys.argv[3]))
