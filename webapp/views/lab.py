"""The Lab's pages. Each answers at once with its frame, and htmx then asks the same address for the exhibit."""

import math
from base64 import b64encode
from collections.abc import Callable
from typing import Any

from flask import Blueprint, Response, abort, current_app, make_response, render_template, request

from facecore.arrays import Pixels
from facecore.detectors.window.detector import inspect
from facecore.work import Finished, run_slice
from webapp.errors import UserError
from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.catalog import photos, rendering, visible
from webapp.library.core.slices import Steps
from webapp.library.lab import contenders, evaluation, groups, pictures, sweeps
from webapp.library.lab.contenders import Contender
from webapp.library.lab.memory import Experiment
from webapp.library.learning import training
from webapp.models import Photo
from webapp.views import lab_charts
from webapp.views.access import requires
from webapp.views.common import as_number, library, wants_fragment

blueprint = requires("annotator")(Blueprint("lab", __name__, url_prefix="/lab"))

Context = dict[str, Any]
PHOTOS_TO_CHOOSE_FROM = 24
MOST_COMPARED = 5
GROUP_COUNTS = (2, 4, 6, 8, 12)


@blueprint.app_template_filter()
def png(pixels: Pixels, height: int | None = None) -> str:
    """The address of an image that is part of the page, so that all of an exhibit comes from one run."""
    return f"data:image/png;base64,{b64encode(pictures.png(pixels, height)).decode()}"


@blueprint.errorhandler(photos.OfflineError)
@blueprint.errorhandler(UnreadablePhoto)
def offline(error: Exception) -> Response:
    """A drive may be unplugged between a page and its pictures."""
    response = current_app.send_static_file("offline.svg")
    response.headers["Cache-Control"] = "no-store"
    return response


def _page(name: str, exhibit: Callable[[Experiment], Context | Steps[Context]], **context: Any) -> Response:
    if not wants_fragment():
        html = render_template(f"lab/{name}.html", **context)
    else:
        try:
            # Each request starts the experiment over, and gets further on what the earlier ones remembered.
            steps = exhibit(Experiment(library()))
            outcome = Finished(steps) if isinstance(steps, dict) else run_slice(steps)
            if isinstance(outcome, Finished):
                html = render_template(f"lab/_{name}.html", draw=pictures, **context, **outcome.result)
            else:
                html = render_template("lab/_waiting.html", done=outcome.done)
        except UserError as error:
            html = render_template("lab/_problem.html", message=str(error))
    response = make_response(html)
    response.vary.add("HX-Request-Type")
    return response


def _choice(*families: str) -> Context:
    choices = contenders.available(library(), *families)
    return {"choices": choices, "chosen": contenders.pick(choices, request.args.get("detector")) if choices else None}


def _chosen_photo(photo_id: int | None) -> Photo | None:
    """Without an id, the newest photo that has faces and can be reached, or the nearest thing to that."""
    if photo_id is not None:
        return visible.photo(photo_id)
    online = Photo.availability == "online"
    stills = photos.timeline(Photo.duration.is_null())
    firsts = (stills.where(where).get_or_none() for where in (online & (Photo.face_count > 0), online, True))
    return next(filter(None, firsts), None)


def _picker(shown: Photo) -> Context:
    newer, older = photos.neighbours(shown, Photo.duration.is_null())
    strip = [shown, *photos.timeline(Photo.duration.is_null(), after=shown).limit(PHOTOS_TO_CHOOSE_FROM)]
    return {"photo": shown, "newer": newer, "older": older, "strip": strip}


@blueprint.get("")
@blueprint.get("/photos/<int:photo_id>")
def photo(photo_id: int | None = None) -> Response:
    shown = _chosen_photo(photo_id)
    if not shown:
        return make_response(render_template("lab/photo.html", photo=None))
    choices = contenders.available(library())
    in_use = [choice for choice in choices if choice.in_use]
    keys = [key for key in dict.fromkeys(request.args.getlist("detector")) if key][:MOST_COMPARED]
    compared = [contenders.pick(choices, key) for key in keys] or in_use
    faceness = next((contender for contender in compared if contender.family == "faceness"), None)

    def exhibit(experiment: Experiment) -> Context:
        picture, detector = photos.open_original(shown).picture, faceness and faceness.load(library())
        return {
            "findings": {one: one.findings(library(), shown, picture) for one in compared},
            "detector": detector,
            "maps": detector and detector.maps(picture),
            "highest_score": contenders.highest_score,
            "thresholds": {c.key: request.args.get(f"threshold-{c.key}", type=as_number) for c in compared},
        }

    context = {"choices": choices, "compared": compared, "faceness": faceness, "keys": keys}
    return _page("photo", exhibit, **_picker(shown), **context)


@blueprint.get("/photos/<int:photo_id>/<key>/components.png")
def components(photo_id: int, key: str) -> Response:
    detector = contenders.pick(contenders.available(library(), "faceness"), key).load(library())
    maps = detector.maps(photos.open_original(visible.photo(photo_id)).picture)
    threshold = request.args.get("threshold", detector.threshold, type=as_number)
    return Response(pictures.png(pictures.components(detector, maps, threshold)), mimetype="image/png")


@blueprint.get("/photos/<int:photo_id>/cut.jpg")
def cut(photo_id: int) -> Response:
    photo = visible.photo(photo_id)
    x, y, width, height = (request.args.get(name, math.inf, type=as_number) for name in "xywh")
    if min(width, height) < 1 or max(abs(x), abs(y), width, height) > 2 * max(photo.width, photo.height):
        abort(404, "That box is not in the photo.")
    picture = photos.open_original(photo).picture
    return Response(rendering.face_crop(picture, (x, y, width, height)), mimetype="image/jpeg")


@blueprint.get("/faceness")
def faceness() -> Response:
    choice = _choice("faceness")

    def exhibit(experiment: Experiment) -> Context:
        if not choice["chosen"]:
            raise UserError("faceness has not been trained yet.")
        detector = choice["chosen"].load(library())
        held = detector.fit.basis.shares.cumsum()
        used = min(detector.settings.components, len(held))
        chart = lab_charts.variance(held, used)
        return {"detector": detector, "held": held, "used": used, "chart": chart, "faces": pictures.sample_faces(3)}

    return _page("faceness", exhibit, **choice)


@blueprint.get("/window")
@blueprint.get("/window/photos/<int:photo_id>")
def window(photo_id: int | None = None) -> Response:
    choice, shown = _choice("window"), _chosen_photo(photo_id)

    def exhibit(experiment: Experiment) -> Context:
        found: Context = {"detector": choice["chosen"].load(library()), "faces": pictures.sample_faces(10)}
        try:
            found["stages"] = shown and inspect(found["detector"], photos.open_original(shown).picture)
        except (photos.OfflineError, UnreadablePhoto) as error:
            found["problem"] = str(error)
        return found | {"threshold": request.args.get(f"threshold-{choice['chosen'].key}", type=as_number)}

    return _page("window", exhibit, **choice, **_picker(shown) if shown else {})


@blueprint.get("/evaluation")
def evaluate() -> Response:
    choice = _choice()
    chosen: Contender = choice["chosen"]
    held_out = request.args.get("photos", "held-out" if chosen.version else "all") == "held-out"

    def exhibit(experiment: Experiment) -> Steps[Context]:
        result = (yield from evaluation.side_by_side(experiment, [chosen], held_out)).get(chosen)
        if not result:
            return {"result": None}
        result = result.at(request.args.get("threshold", type=as_number))
        return {"result": result, "chart": lab_charts.curves({chosen.title: result})}

    return _page("evaluation", exhibit, held_out=held_out, **choice)


@blueprint.get("/sweeps")
def sweep() -> Response:
    choice, setting = _choice("window", "faceness"), request.args.get("setting", "threshold")
    if setting not in sweeps.SWEEPS:
        raise UserError(f"There is no such sweep. Choose from: {', '.join(sweeps.SWEEPS)}.")

    def exhibit(experiment: Experiment) -> Steps[Context]:
        results = yield from sweeps.run(experiment, setting, choice["chosen"])
        return {"results": results, "charts": results and lab_charts.sweep(sweeps.SWEEPS[setting].title, results)}

    return _page("sweeps", exhibit, setting=setting, sweeps=sweeps.SWEEPS, **choice)


@blueprint.get("/versions")
def compare() -> Response:
    choices = contenders.available(library())
    wanted = [contenders.pick(choices, key) for key in dict.fromkeys(request.args.getlist("detector"))]
    compared = (wanted or sorted(choices, key=lambda choice: not choice.in_use))[:MOST_COMPARED]
    # A set is usually compared with detectors that learned nothing here, and then every completed photo is fair.
    held_out = any(one.version for one in compared) or not any(one.proposal_set for one in compared)

    def exhibit(experiment: Experiment) -> Steps[Context]:
        results = yield from evaluation.side_by_side(experiment, compared, held_out)
        chart = results and lab_charts.curves({contender.title: result for contender, result in results.items()})
        return {"results": results, "chart": chart, "learned_from": training.learned_from}

    return _page("versions", exhibit, choices=choices, compared=compared, most=MOST_COMPARED, held_out=held_out)


@blueprint.get("/grouping")
def grouping() -> Response:
    """Of the largest groups, by their embeddings or else by their faces' pixels."""
    count, pixels = request.args.get("groups", type=int), request.args.get("space") == "pixels"
    count = count if count in GROUP_COUNTS else 6

    def exhibit(experiment: Experiment) -> Steps[Context]:
        sample = yield from groups.sample(experiment, count, pixels)
        return {"sample": sample, "attempts": sample and groups.attempts(sample)}

    return _page("grouping", exhibit, count=count, pixels=pixels, counts=GROUP_COUNTS)
