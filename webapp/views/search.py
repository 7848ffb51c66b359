"""Search results, completion in the search box, and searching by a photo."""

import secrets
import threading

from flask import Blueprint, Response, abort, render_template, request, url_for

from webapp.formats.stills.images import MAX_BYTES
from webapp.library import search
from webapp.library.catalog import people, photos, visible
from webapp.library.search.by_photo import Example, examples_in, matches
from webapp.views.access import requires
from webapp.views.common import done, library, wants_fragment
from webapp.views.photo_lists import photo_page, tiles

blueprint = Blueprint("search", __name__, url_prefix="/search")

PEOPLE_SHOWN, MATCHES_SHOWN = 12, 96
MOST_HELD, HELD_SECONDS = 20, 900


class _Held(dict[str, list[Example]]):
    """The faces of the photos that were just searched by. They stay in memory for a while, so that Back works."""

    def add(self, examples: list[Example]) -> str:
        self[token := secrets.token_urlsafe()] = examples
        for oldest in list(self)[:-MOST_HELD]:
            self.pop(oldest, None)
        timer = threading.Timer(HELD_SECONDS, self.pop, (token, None))
        timer.daemon = True
        timer.start()
        return token


@blueprint.get("")
def results() -> str | tuple[str, int]:
    query = request.args.get("q", "").strip()
    if not query:
        return render_template("search/start.html", people=search.completions("", PEOPLE_SHOWN))
    try:
        found = search.understand(query)
    except search.QueryError as error:
        return render_template("search/start.html", search_text=query, error=error), 422
    page = photo_page(found.where, search=query)
    if wants_fragment():
        return tiles(page)
    return render_template(
        "search/results.html",
        search_text=query,
        page=page,
        remark=found.remark,
        people=people.by_id(found.people[:PEOPLE_SHOWN]).values(),
        unnamed=people.unnamed().count(),
    )


@blueprint.get("/count")
def count() -> str:
    """Apart from the results, which need only look as far as their first page."""
    return photos.count_in_words(photos.timeline(search.condition(request.args.get("q", ""))))


@blueprint.get("/completions")
def completions() -> str:
    return render_template("search/_completions.html", completions=search.completions(request.args.get("q", "")))


@blueprint.post("/like")
@requires("viewer")
def take_photo() -> Response:
    request.max_content_length = MAX_BYTES
    token = library().state(_Held).add(examples_in(library(), request.get_data()))
    return done(go=url_for(".by_photo", token=token))


@blueprint.get("/like/<token>")
def by_photo(token: str) -> str:
    examples, chosen = library().state(_Held).get(token, []), request.args.get("face", 0, type=int)
    if not 0 <= chosen < len(examples):
        return render_template("search/by_photo.html", count=0)
    found = matches(examples[chosen])
    faces, near_misses = visible.faces_by_id(found.faces[:MATCHES_SHOWN]), visible.faces_by_id(found.near_misses)
    groups = people.by_id(face.group_id for face in faces + near_misses if face.group_id)
    likely = [person for person, _ in found.people] or [groups[face.group_id] for face in faces if face.group_id][:1]
    shown = {"faces": faces, "near_misses": near_misses, "everywhere": [(one, search.term_for(one)) for one in likely]}
    place = {"token": token, "chosen": chosen, "count": len(examples)}
    return render_template("search/by_photo.html", found=found, groups=groups, **shown, **place)


@blueprint.get("/like/<token>/<int:number>.jpg")
def example(token: str, number: int) -> Response:
    examples = library().state(_Held).get(token, [])
    return Response(examples[number].crop, mimetype="image/jpeg") if number < len(examples) else abort(404)
