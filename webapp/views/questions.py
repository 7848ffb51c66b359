"""The page that leads through the questions about who is who, and the answers to them."""

from typing import Any

from flask import Blueprint, Response, render_template, request, url_for

from webapp.errors import UserError
from webapp.library.catalog import doubts, people, suggestions, visible
from webapp.library.identities import audit, grouping, merging, naming, questions, ranking
from webapp.models import Person
from webapp.views.access import requires
from webapp.views.common import as_id, done, ids

blueprint = Blueprint("questions", __name__, url_prefix="/people")

FILTERS = {"questions": list(questions.SOURCES), "same": ["pairs", "matches"]}  # any other is one kind
MOST_SAID = 5


@blueprint.get("/questions", defaults={"only": "questions"})
@blueprint.get("/<any(who, same, guesses, doubts, suggestions):only>")
@requires("annotator")
def ask(only: str) -> str:
    each = request.args.get("skip", 0, type=as_id)
    skipped = {kind: request.args.get(kind, each, type=as_id) for kind in FILTERS.get(only, [only])}
    question = questions.next_question(skipped)

    def after_skipping(kind: str, step: int) -> str:
        counts: dict[str, Any] = skipped | {kind: skipped[kind] + step}
        return url_for(".ask", only=only, **{kind: count for kind, count in counts.items() if count})

    back = [kind for kind in (question and question.kind, *skipped) if kind and skipped[kind]]
    return render_template(
        "people/questions.html",
        only=only,
        question=question,
        left=questions.what_is_left(),
        skip_url=question and after_skipping(question.kind, 1),
        back_url=back and after_skipping(back[0], -1),
        **(_shown_for(question) if question else {"in_the_background": people.in_the_background().count()}),
    )


def _said_of(group: Person) -> list[tuple[str, str, Person | None]]:
    """Who says that the group has what name, and the one person who bears it."""
    sources = {group.suggested_name: "Your photos’ tags"} if group.suggested_name else {}
    sources |= {one.name: one.source for one in suggestions.of_groups([group.id]).get(group.id, [])[:MOST_SAID]}
    bearers = {name: list(people.bearers(name)) for name in sources}
    return [(source, name, bearers[name][0] if len(bearers[name]) == 1 else None) for name, source in sources.items()]


def _shown_for(question: questions.Question) -> dict[str, Any]:
    grouping.hold(question.groups)
    if len(question.groups) == 2:
        return {"sides": ranking.sides_to_compare(*question.groups), "people": people.by_id(question.groups)}
    if question.groups:
        group = people.current(question.groups[0])
        said = _said_of(group)
        alike = [found.person for found in ranking.completions("", group=group.id, limit=3) if found.likely]
        alike = [person for person in alike if person not in (meant for *_, meant in said)]
        return {"group": group, "faces": ranking.faces_to_name_by(group.id), "likely": alike, "said": said}
    pairs: list[tuple[int, Any]] = [(face, person) for face, offer in question.offers.items() for person in offer]
    pairs += [
        (row.face_id, one) for row in question.rows for one in (row.person_id, getattr(row, "suggested_id", None))
    ]
    others = [row.other_face_id for row in question.rows if getattr(row, "other_face_id", None)]
    faces = {face.id: face for face in visible.faces_by_id([face for face, _ in pairs] + others)}
    pairs += [(face.id, face.person_id) for face in faces.values()]
    named = people.by_id(person for _, person in pairs if person)
    examples = ranking.examples({(face, person) for face, person in pairs if person})
    return {"faces": faces, "people": named, "examples": examples, "doubts": doubts, "sure": questions.SURE}


@blueprint.post("/<any(different, unsure):answer>")
def tell_apart(answer: str) -> Response:
    if len(pair := ids("person")) != 2:
        raise UserError("Select exactly two people.")
    merging.tell_apart(*pair, sure=answer == "different", seen=sorted(set(ids("seen")) - set(ids("face"))))
    return done()


def _pairs(field: str) -> set[tuple[int, int]]:
    if len(numbers := ids(field)) % 2:
        raise UserError("Each face needs one person.")
    return set(zip(numbers[::2], numbers[1::2], strict=True))


@blueprint.post("/offers")
def answer_offers() -> Response:
    """A `face` that is selected is someone else, whatever comes with it as `yes`."""
    wrong = set(ids("face"))
    naming.answer_offers(_pairs("offer"), {pair for pair in _pairs("yes") if pair[0] not in wrong})
    return done()


@blueprint.post("/doubts")
def settle_doubts() -> Response:
    audit.settle(accept=ids("yes"), keep=set(ids("offer")) - set(ids("yes")))
    return done()


@blueprint.post("/doubts/again")
def check_again() -> Response:
    audit.request()
    return done("The names are being checked.")


@blueprint.post("/suggestions")
def answer_suggestions() -> Response:
    naming.answer_suggestions(ids("offer"), ids("yes"))
    return done()
