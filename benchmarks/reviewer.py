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
# The share of faces to name, and the most decisions.
TARGETS = {"album": (0.99, 49), "lifetimes": (0.98, 110), "relatives": (0.96, 280)}
REGULAR = 5  # faces, in the other sets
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


def _seen(html):
    return _numbers(r'name="seen" value="(\d+)"', html)


class Reviewer:
    """Knows who each face is, but follows the queue of questions, and sends only what its forms and links offer.

    A name typed, a question answered, a page saved and a face picked out each count as one decision. Unlabelled faces
    are strangers. Skipping a group of somebody who is not to be named is counted apart.
    """

    def __init__(self, library, people, wanted, goal):
        self.library, self.client = library, create_app(library).test_client()
        self.client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {local_token.get(library)}"
        self.people, self.wanted = people, wanted  # `wanted` counts the faces of those to be named
        self.goal, self.named = goal, {}
        self.decisions, self.skipped, self.address = Counter(), 0, "/people/questions"

    def work(self):
        """Until the goal is reached and the guesses have been looked through, or the questions run out."""
        while True:
            is_reached = len(self.named) == len(self.wanted) and self.progress()[0] >= self.goal
            if not self.answer(self.get("/people/guesses" if is_reached else self.address)):
                return

    def name_lone_faces(self):
        """What the queue does not ask about can still be named under "Lone faces", at one decision for each face."""
        pages = [self.get("/people/alone")]
        while more := re.search(r'class="more" hx-get="([^"]+)"', pages[-1]):
            pages.append(_text(self.client.get(unescape(more[1]), headers={"HX-Request-Type": "partial"}), 200))
        for face in _seen("".join(pages)):
            if self.people.get(face) in self.wanted and not Face[face].group_id and self.progress()[0] < self.goal:
                self.post("/faces/name", face=face, name=self.people[face])
                self.named.setdefault(self.people[face], Face[face].group_id)
                self.decisions["lone faces named"] += 1
        self.work()

    def progress(self):
        """The share of the wanted faces that bear the right name, and the number of faces that bear a wrong one."""
        named = Face.select(Face.id, Person.name).join(Person, on=Face.group == Person.id)
        right = [self.people.get(face) == name for face, name in db.execute(named.where(Person.name.is_null(False)))]
        return sum(right) / sum(self.wanted.values()), right.count(False)

    def get(self, url):
        return _text(self.client.get(url, follow_redirects=True), 200)

    def post(self, url, **fields):
        _text(self.client.post(unescape(url), data=fields), 204)
        list(grouping.group_new_faces(self.library))  # as the open page would

    def mostly(self, face_ids):
        return Counter(self.people.get(face) for face in face_ids).most_common(1)[0][0]

    def others(self, face_ids, name):
        wrong = [face for face in face_ids if self.people.get(face) != name]
        self.decisions["faces picked out"] += len(wrong)
        return wrong

    def skip(self, page):
        self.address = unescape(re.search(r'href="([^"]+)" data-next', page)[1])
        self.skipped += 1

    def answer(self, page):
        for kind, answer in (("who", self.name_group), ("pair", self.compare), ("sheet", self.mark_sheet)):
            if f'id="{kind}"' in page:
                answer(page)
                return True
        return False

    def name_group(self, page):
        shown, (group,) = _seen(page), _numbers(r'action="/people/(\d+)/name"', page)
        if (name := self.mostly(shown)) not in self.wanted:
            return self.skip(page)
        listed = _numbers(f'data-value="{name}" data-person="(\\d+)"', self.get(f"/people/complete?q={name}"))
        self.post(f"/people/{group}/name", seen=shown, face=self.others(shown, name), name=name, person=listed)
        self.named.setdefault(name, group)
        self.decisions["names"] += 1
        return None

    def compare(self, page):
        sides = page.split('<section class="card')[1:]
        names = [re.search('<h2 dir="auto">(.*?)</h2>', side)[1] for side in sides]
        first, second = (
            self.mostly(_seen(side)) if name == "Unnamed" else name for side, name in zip(sides, names, strict=True)
        )
        if first not in self.wanted and second not in self.wanted:
            return self.skip(page)
        yes, no, _ = re.findall(r'data-post="([^"]+)"', page)
        self.post(
            yes if first == second else no,
            seen=_seen(page),
            face=self.others(_seen(page), first) if first == second else [],
        )
        self.decisions["questions"] += 1
        return None

    def mark_sheet(self, page):
        offers = re.findall(r'name="offer" value="([\d,]+)"', page)
        boxes = re.findall(r'type="(\w+)" name="yes" value="(\d+),(\d+)" ?(checked)?', page)
        yes, wrong, changed = [], [], set()
        for kind, face, person, checked in boxes:
            is_right = self.named.get(self.people.get(int(face))) == int(person)
            yes += [f"{face},{person}"] * (is_right or kind == "hidden")
            wrong += [face] * (kind == "hidden" and not is_right)
            if is_right != bool(checked or kind == "hidden"):
                changed.add(face)  # ticking one person takes the tick off the other
        self.post(re.search(r'id="sheet" action="([^"]+)"', page)[1], offer=offers, yes=yes, face=wrong)
        self.decisions.update({"pages": 1, "faces picked out": len(changed)})


def review(bench, name, scanned):
    """Name a set's regulars in a copy of the library that it was scanned into."""
    library = open_library(shutil.copytree(scanned, bench.work / f"reviewed-{name}"), bench.models)
    people, sizes = true_people(bench.truth(name))
    goal, most = TARGETS[name]
    regulars = REGULARS if name == "album" else [one for one, size in sizes.items() if one and size >= REGULAR]
    reviewer = Reviewer(library, people, {one: sizes[one] for one in regulars}, goal)
    reviewer.work()
    if (share := reviewer.progress()[0]) < goal:
        note = f"{share:.1%} of their faces named"
        bench.report(f"{name}: decisions until no question is left", reviewer.decisions.total(), note=note)
        reviewer.name_lone_faces()
    share, wrong = reviewer.progress()
    db.close()
    kinds = ", ".join(f"{count} {kind}" for kind, count in reviewer.decisions.items())
    note = f"{kinds}; {reviewer.skipped} questions about others skipped"
    bench.report(f"{name}: decisions to name {len(regulars)} people", reviewer.decisions.total(), most=most, note=note)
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
