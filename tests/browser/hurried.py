"""A user in a hurry, a server in trouble, and a record of what each decision's press had on the screen."""

import json
import random
import time
from collections import Counter, defaultdict
from pathlib import Path

from flask import abort, request
from playwright.sync_api import Error

from tests.browser.waiting import look
from webapp.library.catalog import people
from webapp.library.core import history
from webapp.models import Change

NAMES = ("Daniel", "Suzanne", "Xan Noor")  # full of letters that are shortcuts somewhere
REFUSAL = "Refused for the test."


class Trouble:
    """Slows and refuses some saves, and slows and fails some pictures."""

    def __init__(self, app, seed):
        self.chance, self.active = random.Random(seed), True
        app.before_request(self.strike)

    @staticmethod
    def is_broken(row_id):
        return row_id % 7 == 3

    def strike(self):
        is_picture = request.blueprint == "pictures"
        if self.active and is_picture and self.is_broken(next(iter(request.view_args.values()))):
            abort(404)
        if self.active and (is_picture or "X-Request" in request.headers):
            luck = self.chance.random()
            time.sleep(0.5 if luck < (0.03 if is_picture else 0.3) else 0)
            if not is_picture and luck > 0.85:
                abort(422, REFUSAL)


def judged_by(entry):
    """The faces and photos that an entry says somebody has looked at. A merge moves faces without judging them."""
    steps = [step for step in Change.select().where(Change.entry == entry) if step.before != step.after]
    merges = any(step.before and "merged_into_id" in step.columns for step in steps)
    judgements = {
        "face": {"verdict", "left_out", "attributes", "landmarks", *([] if merges else ["person_id"])},
        "photo": {"complete", "hidden", "favourite"},
    }
    found = set()
    for step in steps:
        if judgements.get(step.table_name, set()) & set(step.columns):
            found |= {f"{step.table_name} {row[0]}" for row in step.before}
        elif step.table_name == "not_person" and not step.before and not merges:
            found |= {f"face {row[step.columns.index('face_id') + 1]}" for row in step.after}
    return found


class Witness:
    """Pairs each decision with the press that made it; see witness.js."""

    def __init__(self, app):
        self.presses, self.decisions, self.covers = {}, [], defaultdict(set)
        app.before_request(self._note_cover)
        app.after_request(self._note_decision)

    def watch(self, context):
        context.add_init_script(path=Path(__file__).with_name("witness.js"))
        context.on("console", self._note_press)

    def _note_press(self, message):
        if message.text.startswith("witness "):
            press = json.loads(message.text.removeprefix("witness "))
            self.presses[press["request"]] = press

    def _note_cover(self):
        if request.endpoint == "pictures.cover":
            person = request.view_args["person_id"]
            if face := people.cover_face(people.current(person)):
                self.covers[f"person {person}"].add(f"face {face.id}")

    def _note_decision(self, response):
        if request.method == "POST" and (entry := history.current_actor().decided):
            self.decisions.append((request.headers["X-Request"], entry.label, judged_by(entry)))
        return response

    def faults(self):
        found, made = [], Counter(self.presses[token].get("id") for token, _, _ in self.decisions)
        for token, label, judged in self.decisions:
            press = self.presses[token]
            unseen = sorted(judged.difference(press["shown"], *(self.covers[name] for name in press["shown"])))
            if unseen or not press["shown"]:
                found.append(f"{press.get('key')}: “{label}” judged {unseen} unseen")
            if press["repeat"] or made[press.get("id")] > 1:
                found.append(f"{press.get('key')}: “{label}” came from a held or replayed key")
        return found


class HurriedUser:
    """Plays one deciding page. The pauses here are the user's pace; no check depends on them."""

    def __init__(self, page, address, seed, keys, *, marks=None, name_key=None, caption=None, comes_back=False):
        """`name_key` opens the name field, or is "" if that is always open. With `comes_back`, deciding leaves."""
        self.page, self.address, self.chance = page, address, random.Random(seed)
        self.caption, self.named = caption, 0
        self.keys, self.marks, self.name_key, self.comes_back = keys, marks, name_key, comes_back

    def ask(self, function, *arguments):
        """Like `evaluate`, but it outlasts the page being left."""
        script = f"(given) => JSON.stringify(({function})(...given))"
        return json.loads(self.page.wait_for_function(script, arg=arguments).json_value())

    def visit(self, address):
        wait_until_saved(self.page)
        try:
            self.page.goto(address)
        except Error:  # the page was leaving by itself, as it does after some undos
            look(self.page).goto(address)

    def prepare(self):
        """Mark something, and type a name, as far as the page has those."""
        for place in self.ask(PLACES, self.marks, self.chance.random()) if self.marks else []:
            self.page.mouse.click(*place)
        if self.caption:  # another name each time
            self.named += 1
            names = [f"Ann {chr(65 + place)}a" if place == self.named % 12 else "?" for place in range(12)]
            self.page.fill(self.caption, ", ".join(names))
        if self.name_key is not None:
            if self.name_key:
                look(self.page).keyboard.press(self.name_key)
            if not self.name_key or self.ask("() => document.activeElement.matches('main [role=combobox]')"):
                self.page.keyboard.type(self.chance.choice(NAMES))
                self.page.keyboard.press("Enter")

    def press(self, times, pause_ms):
        key = self.chance.choice(self.keys)
        for _ in range(times):
            self.page.keyboard.press(key)
            self.page.wait_for_timeout(pause_ms)

    def calmly(self):
        look(self.page)
        self.prepare()
        self.page.wait_for_selector("#preview[aria-busy=true]", state="detached")
        look(self.page)
        self.press(1, 0)

    def at_once(self):
        self.prepare()
        self.press(1, 0)
        self.prepare()

    def twice(self):
        look(self.page)
        self.prepare()
        self.press(2, 60)

    def drumming(self):
        self.press(4, self.chance.choice([150, 450]))

    def holding(self):
        keys = self.chance.choice(self.keys).split("+")
        look(self.page)
        for key in keys + keys[-1:] * 11:
            self.page.keyboard.down(key)
            self.page.wait_for_timeout(80)
        for key in keys:
            self.page.keyboard.up(key)

    def undoing(self):
        self.page.keyboard.press("Control+z")
        self.press(1, 0)

    def away_and_back(self):
        self.prepare()
        self.visit("/more")
        self.page.go_back(wait_until="commit")
        self.press(1, 0)
        self.page.wait_for_load_state()

    def in_a_second_tab(self):
        first, self.page = self.page, self.page.context.new_page()
        self.page.goto(first.url)
        self.calmly()
        wait_until_saved(self.page)
        self.page.close()
        self.page = first
        self.calmly()

    def play(self):
        moves = [self.at_once, self.twice, self.drumming, self.holding, self.undoing, self.away_and_back]
        moves += [self.calmly, self.in_a_second_tab]
        for move in self.chance.sample(moves, len(moves)):
            if self.comes_back:
                self.visit(self.address)
            move()
        wait_until_saved(self.page)


# The middle of one of the tiles that are in the window.
PLACES = """(selector, luck) => {
    const tiles = [...document.querySelectorAll(selector)];
    const boxes = tiles.map((tile) => tile.getBoundingClientRect());
    const places = boxes.map((box) => [box.x + box.width / 2, box.y + box.height / 2]);
    const open = places.filter((place, index) => tiles[index].contains(document.elementFromPoint(...place)));
    return open.length ? [open[Math.floor(luck * open.length)]] : [];
}"""


def wait_until_saved(page):
    look(page).wait_for_function("() => document.getElementById('saving').textContent !== 'Saving…'")
