"""Laying the names of a caption on the rows of a group photo, and saving them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import combinations, islice, pairwise, zip_longest

from webapp.errors import ConflictError
from webapp.formats import group_captions
from webapp.formats.group_captions import Caption, Mention, Row
from webapp.library.catalog import people, rows, suggestions
from webapp.library.catalog.rows import Rows
from webapp.library.core.history import decision
from webapp.library.core.names import clean_name, name_key, search_key
from webapp.library.identities import naming
from webapp.models import Face, Person, Photo
from webapp.words import counted

SOURCE = "A caption (not sure)"  # its sure names are saved as names
MOST_CHOICES = 200  # of the rows that a partial caption may mean
ANCHOR_WORTH, WRONG_END = 2, 3  # against 1 for each face or name that is left over


@dataclass(frozen=True)
class Corrections:
    """What the user has changed in the preview."""

    gaps: Collection[int] = ()  # faces that the caption passes over
    faceless: Collection[str] = ()  # the keys of names whose face was not found
    flipped: Collection[int] = ()  # rows of the photo
    upside_down: bool = False


@dataclass
class Place:
    """A face with the name that is laid on it. Either may be missing."""

    face: Face | None = None
    mention: Mention | None = None
    key: str = ""
    is_open: bool = False  # the counts differ here, so the name may be a neighbour's
    outcome: str = ""  # saved: new, known, doubtful or shared; not saved: same, noted or clash
    person: Person | None = None


@dataclass
class LaidRow:
    places: list[Place]
    heading: str = ""
    from_right: bool = False
    fit: int = 0


@dataclass
class Preview:
    rows: list[LaidRow]
    count: int | None = None  # the number of rows, where the caption has set it
    left_out: list[str] = field(default_factory=list)


def preview(photo: Photo, text: str, corrections: Corrections) -> Preview:
    faces, caption = rows.faces_in(photo), group_captions.read(text)
    found = rows.in_rows(faces)
    caption = _along_the_numbers(caption, found)
    names = Counter(mention.name for row in caption.rows for mention in row.mentions if mention.name)
    bearers = {name: _bearers(clean_name(name)) for name in names}
    anchors = _anchors(faces, bearers, [name for name, count in names.items() if count == 1])
    options = [_fitted(found, caption, anchors, corrections)]
    if faces and caption.rows and len(caption.rows) != len(found) and not rows.are_settled(faces):
        count = len(caption.rows)
        options.append(replace(_fitted(rows.in_rows(faces, count), caption, anchors, corrections), count=count))
    best = max(options, key=lambda option: sum(row.fit for row in option.rows))
    _judge([place for row in best.rows for place in row.places], bearers, anchors)
    return best


def _bearers(name: str) -> list[Person]:
    """The caption has straight apostrophes, but a phone types curly ones."""
    return [person for spelt in {name, name.replace("'", "’")} for person in people.bearers(spelt)]


def _along_the_numbers(caption: Caption, found: Rows) -> Caption:
    """A list of everyone that has no heading runs as the numbers do."""
    if len(caption.rows) != 1 or caption.rows[0].heading or not found:
        return caption
    if not caption.by_number and len(caption.rows[0].mentions) != sum(map(len, found)):
        return caption
    mentions = iter(caption.rows[0].mentions)
    by_row = [Row("", [next(mentions, Mention()) for _ in row]) for row in found]
    left_out = caption.left_out + [mention.name for mention in mentions if mention.name]
    return Caption(by_row, order_is_stated=True, left_out=left_out)


def _anchors(faces: Sequence[Face], bearers: dict[str, list[Person]], names: list[str]) -> dict[int, str]:
    """For the faces that are recognised already, the one name in the caption that can mean them."""
    by_word, by_person = defaultdict(set), defaultdict(set)
    for name in names:
        for person in bearers[name]:
            by_person[person.id].add(name)
        for word in _words(name) if not bearers[name] else ():
            by_word[word].add(name)
    found = {}
    for face in faces:
        if face.who and face.who.name:
            words = _words(face.who.name)
            alike = {name for word in words if len(word) > 1 for name in by_word[word]}
            fitting = by_person[face.who.id] or {name for name in alike if _is_short_for(_words(name), words)}
            if len(fitting) == 1:
                found[face.id] = min(fitting)
    claims = Counter(found.values())
    return {face_id: name for face_id, name in found.items() if claims[name] == 1}


def _words(name: str) -> list[str]:
    return re.findall(r"\w+", search_key(name))


def _is_short_for(short: list[str], full: list[str]) -> bool:
    """As "A. Lee" and "Ann" are for Ann Lee."""
    remaining = iter(full)
    return all(any(word in (other, other[0]) for other in remaining) for word in short)


def _fitted(found: Rows, caption: Caption, anchors: dict[int, str], corrections: Corrections) -> Preview:
    """Give each row of the caption the row of the photo that its heading, its count and its anchors speak for."""

    @cache
    def laid(said: int, index: int) -> LaidRow:
        row = caption.rows[said]
        ways = [
            _lay(found[index], row, said, side, anchors, corrections) for side in (row.from_right, not row.from_right)
        ]
        ways.sort(key=lambda way: -way.fit)
        depth = -1 if row.depth is None else row.depth
        misplaced = (depth == 0 and index > 0) or (depth >= group_captions.FRONT and index < len(found) - 1)
        return replace(ways[index in corrections.flipped], fit=ways[0].fit - WRONG_END * misplaced)

    def fit(pairs: dict[int, int]) -> int:
        return sum(laid(said, index).fit for index, said in pairs.items())

    order = list(range(len(caption.rows)))
    choices = list(islice(combinations(range(len(found)), min(len(order), len(found))), MOST_CHOICES))
    ways = [max((dict(zip(one, way, strict=False)) for one in choices), key=fit) for way in (order, order[::-1])]
    if not caption.order_is_stated:
        ways.sort(key=fit, reverse=True)
    pairs = ways[corrections.upside_down]
    result = [
        laid(pairs[i], i) if i in pairs else LaidRow([Place(face) for face in row]) for i, row in enumerate(found)
    ]
    for said in sorted(set(order) - set(pairs.values())):
        result.append(_lay([], caption.rows[said], said, False, anchors, corrections))
    return Preview(result, left_out=caption.left_out)


def _lay(
    faces: list[Face], row: Row, said: int, from_right: bool, anchors: dict[int, str], corrections: Corrections
) -> LaidRow:
    """Between two anchors, the names go on the faces in turn."""
    named = [Place(None, one, f"{said} {at} {one.name}") for at, one in enumerate(row.mentions)]
    named = named[::-1] if from_right else named
    wanting = [face for face in faces if face.id not in corrections.gaps]
    given = [place for place in named if place.key not in corrections.faceless]
    chain, fit = _chain(wanting, given, anchors), 0
    for (face, name), (next_face, next_name) in pairwise([(-1, -1), *chain, (len(wanting), len(given))]):
        between, names = wanting[face + 1 : next_face], given[name + 1 : next_name]
        fit -= abs(len(between) - len(names))
        for one, place in zip_longest(between, names):
            if place:
                place.face, place.is_open = one, len(between) != len(names)
    for face, name in chain:
        given[name].face = wanting[face]
    return LaidRow(_in_order(faces, named), row.heading, from_right, fit + ANCHOR_WORTH * len(chain))


def _chain(faces: list[Face], names: list[Place], anchors: dict[int, str]) -> list[tuple[int, int]]:
    """The most anchors that come in one order in both lists, as their places in each."""
    places = {place.mention.name: at for at, place in enumerate(names) if place.mention}
    chains: list[list[tuple[int, int]]] = [[]]
    for at, face in enumerate(faces):
        if (name := places.get(anchors.get(face.id, "?"))) is not None:
            chains.append([*max((one for one in chains if not one or one[-1][1] < name), key=len), (at, name)])
    chain = max(chains, key=len)
    if len(faces) != len(names):
        return chain
    # One guess may be a sister's. It does not overrule a count that agrees.
    shifts = Counter(at - name for at, name in chain)
    return [(at, name) for at, name in chain if at == name or faces[at].person_id or shifts[at - name] > 1]


def _in_order(faces: list[Face], named: list[Place]) -> list[Place]:
    """Every face, with each name that has none after the name before it."""
    following, last = defaultdict(list), None
    for place in named:
        last = place.face or last
        following[last].append(place)
    return following[None] + [place for face in faces for place in following[face] or [Place(face)]]


def _judge(places: list[Place], bearers: dict[str, list[Person]], anchors: dict[int, str]) -> None:
    """Say what saving would do with each name. A name that is confirmed already is never replaced."""
    confirmed = {place.face.person_id for place in places if place.face}
    suggested = suggestions.of_faces(place.face.id for place in places if place.face)
    uses = Counter(name_key(place.mention.name) for place in places if place.mention)
    for place in places:
        if not (face := place.face) or not (mention := place.mention) or not mention.name or place.is_open:
            continue
        meant = [face.who] if face.who and anchors.get(face.id) == mention.name else bearers[mention.name]
        meant = [face.who] if face.who and face.who in meant else meant
        place.person = meant[0] if len(meant) == 1 else None
        if face.person_id and face.who and face.who.name:
            place.outcome = "same" if place.person == face.who else "clash"
        elif mention.doubtful:
            place.outcome = "doubtful"
        elif len(meant) > 1 or uses[name_key(mention.name)] > 1 or (meant and meant[0].id in confirmed):
            place.outcome = "shared"
        else:
            place.outcome = "known" if meant else "new"
        is_suggested = any(one.name_key == name_key(mention.name) for one in suggested.get(face.id, ()))
        if is_suggested and place.outcome in ("doubtful", "shared"):
            place.outcome = "noted"


def save(photo: Photo, sure: dict[int, naming.Who], doubtful: dict[int, naming.Who], count: int | None) -> None:
    """Save what a preview showed, with its rows, as one decision."""
    with decision("") as made:
        faces = rows.faces_in(photo)
        if not {*sure, *doubtful} <= {face.id for face in faces}:
            raise ConflictError("Not saved. The faces of this photo have changed meanwhile. Look again.")
        for face_id, who in sure.items():
            naming.introduce_within(made, face_id, who)
        guesses = (suggestions.Suggested(face, who.name, person_id=who.person_id) for face, who in doubtful.items())
        suggestions.add(made, guesses, SOURCE)
        if made.changed_anything:
            rows.keep(made, rows.in_rows(faces, count))
        done = {"named": len(sure), "suggested names for": len(doubtful)}
        said = " and ".join(f"{verb} {counted(number, 'face')}" for verb, number in done.items() if number)
        made.label = f"{said.capitalize()} from a caption"
