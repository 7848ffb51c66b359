"""How much work naming takes: a simulated reviewer at the real pages, and an album added in ten batches."""

import json
import re
import shutil
from collections import Counter, defaultdict
from html import unescape

import numpy as np

from facecore.geometry import pair_up
from webapp.app import create_app
from webapp.database import db
from webapp.library.accounts import local_token
from webapp.library.catalog import faces, photos
from webapp.library.core.store import open_library
from webapp.library.identities import grouping
from webapp.models import Face, Person, Photo

REGULARS = frozenset(f"p{number:03}" for number in range(40))
TARGETS = {"album": (0.99, 49), "lifetimes": (0.98, 110)}  # the share of faces to name, and the most decisions
BATCHES = 10


def true_people(truth_file):
    """Who each face of the open library is, by id, and how many faces each person really has."""
    truth, labelled = json.loads(truth_file.read_text(encoding="utf-8")), defaultdict(list)
    file_names = {image["id"]: image["file_name"] for image in truth["images"]}
    for label in truth["annotations"]:
        labelled[file_names[label["image_id"]]].append(label)
    people = {}
    for photo_id, file in photos.best_files(photo.id for photo in Photo.select()).items():
        found, labels = list(Face.select().where(Face.photo == photo_id, Face.live == 1)), labelled[file.name]
        boxes = np.array([label["bbox"] for label in labels]).reshape(-1, 4)
        for face, label in pair_up(faces.boxes_of(found), boxes):
            people[found[face].id] = labels[label]["attributes"]["person"]
    return people, Counter(label["attributes"]["person"] for label in truth["annotations"])


def _text(response, status):
    if response.status_code != status:
        raise RuntimeError(f"{response.request.path} answered {response.status_code}: {response.text}")
    return response.text


def _numbers(pattern, html):
    return [int(number) for number in re.findall(pattern, html)]


def _crops(html):
    return _numbers(r"/faces/(\d+)\.jpg", html)


class Reviewer:
    """Knows who each face is, but acts only on what the pages show, in their order. Unlabelled faces are strangers.

    A name typed, a question answered, a page accepted and a face picked out each count as one decision.
    """

    def __init__(self, library, people, wanted, goal):
        self.library, self.client = library, create_app(library).test_client()
        self.client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {local_token.get(library)}"
        self.people, self.wanted = people, wanted  # `wanted` counts the faces of those to be named
        self.goal, self.named = goal, {}
        self.decisions = Counter()

    def work(self):
        self.name_groups()
        self.check_people()
        while self.progress()[0] < self.goal and self.answer_question():
            self.check_people()

    def progress(self):
        """The share of the wanted faces that bear the right name, and the number of faces that bear a wrong one."""
        named = Face.select(Face.id, Person.name).join(Person, on=Face.group == Person.id)
        right = [self.people.get(face) == name for face, name in db.execute(named.where(Person.name.is_null(False)))]
        return sum(right) / sum(self.wanted.values()), right.count(False)

    def get(self, url):
        return _text(self.client.get(url, follow_redirects=True), 200)

    def post(self, url, **fields):
        _text(self.client.post(url, data=fields), 204)
        list(grouping.group_new_faces(self.library))  # as the open page would

    def mostly(self, face_ids):
        return Counter(self.people.get(face) for face in face_ids).most_common(1)[0][0]

    def name_groups(self):
        skipped = 0
        while len(self.named) < len(self.wanted) or self.progress()[0] < self.goal:
            page = self.get(f"/people/who?skip={skipped}")
            if not (group := _numbers(r'action="/people/(\d+)/name"', page)):
                return
            shown = _crops(page)
            if (name := self.mostly(shown)) not in self.wanted:
                skipped += 1
                continue
            wrong = [face for face in shown if self.people.get(face) != name]
            answer = {"person": self.named[name]} if name in self.named else {"name": name}
            self.post(f"/people/{group[0]}/name", seen=shown, face=wrong, **answer)
            self.named.setdefault(name, group[0])
            self.decisions.update({"names": 1, "faces picked out": len(wrong)})

    def check_people(self):
        """Look over the first screen of each person's page."""
        for name, person in self.named.items():
            shown = _crops(self.get(f"/people/{person}/faces"))[:24]
            if wrong := [face for face in shown if self.people.get(face) != name]:
                self.post("/faces/remove", face=wrong, person=person)
                self.decisions["faces picked out"] += len(wrong)

    def answer_question(self):
        page = self.get("/people/same")
        if 'id="pair"' in page:
            first, second = (self.mostly(_crops(side)) for side in page.split('<section class="card')[1:])
            yes, no, _ = re.findall(r'data-post="([^"]+)"', page)
            self.post(unescape(yes if first and first == second else no))
            self.decisions["questions"] += first in self.wanted or second in self.wanted
        elif 'id="sheet"' in page:
            shown, suggested = _crops(page), _numbers(r'name="suggested" value="(\d+)"', page)
            pairs = zip(shown, suggested, strict=True)
            right = {face for face, person in pairs if self.named.get(self.people.get(face)) == person}
            ticked = set(_numbers(r'name="face" value="(\d+)"[^>]* checked', page))
            self.post("/people/suggestions", seen=shown, suggested=suggested, face=sorted(right))
            self.decisions.update({"pages": 1, "faces picked out": len(right ^ ticked)})
        else:
            return False
        return True


def review(bench, name, scanned):
    """Name the regulars of `album`, or everyone in `lifetimes`, in a copy of the library that it was scanned into."""
    library = open_library(shutil.copytree(scanned, bench.work / f"reviewed-{name}"), bench.models)
    people, sizes = true_people(bench.truth(name))
    goal, most = TARGETS[name]
    reviewer = Reviewer(library, people, {one: sizes[one] for one in (REGULARS if name == "album" else sizes)}, goal)
    reviewer.work()
    share, wrong = reviewer.progress()
    db.close()
    kinds = ", ".join(f"{count} {kind}" for kind, count in reviewer.decisions.items())
    bench.report(
        f"{name}: decisions to name {len(reviewer.wanted)} people", reviewer.decisions.total(), most=most, note=kinds
    )
    bench.report(f"{name}: their faces named rightly", 100 * share, "%", least=100 * goal)
    bench.report(f"{name}: faces named wrongly", wrong, most=0)


def in_batches(bench, fixes_at_once):
    """Add `album` to an empty library a tenth at a time."""
    files, folder, library = sorted(bench.photos("album").iterdir()), bench.work / "arriving", bench.work / "batches"
    folder.mkdir()
    for batch in np.array_split(files, BATCHES):
        for file in batch:
            shutil.copy(file, folder)
        bench.run(library, "add", folder)
    fixes = bench.score_library("album", library)["fixes"]
    bench.report("album: fixes when added in ten batches", fixes, most=fixes_at_once + 10)
