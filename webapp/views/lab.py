"""The Lab's pages. Each answers at once with its frame, and htmx then asks the same address for the exhibit."""

from collections.abc import Callable
from typing import Any

from flask import Blueprint, Response, make_response, render_template, request

from facecore.work import Finished, run_slice
from webapp.errors import UserError
from webapp.formats.stills.images import UnreadablePhoto
from webapp.library.catalog import photos, visible
from webapp.library.core.slices import Steps
from webapp.library.lab import contenders, evaluation, groups, models, sweeps
from webapp.library.lab import photo as one_photo
from webapp.library.lab import window as window_stages
from webapp.library.lab.contenders import Contender
from webapp.library.lab.memory import Experiment
from webapp.library.learning import training
from webapp.models import Photo
from webapp.views import lab_charts
from webapp.views.access import requires
from webapp.views.common import as_number, library, wants_fragment

blueprint = Blueprint("lab", __name__, url_prefix="/lab")

Context = dict[str, Any]
PHOTOS_TO_CHOOSE_FROM = 24
MOST_COMPARED = 5
GROUP_COUNTS = (2, 4, 6, 8, 12)


def _page(name: str, exhibit: Callable[[Experiment], Context | Steps[Context]], **context: Any) -> Response:
    if not wants_fragment():
        html = render_template(f"lab/{name}.html", **context)
    else:
        try:
            # Each request starts the experiment over, and gets further on what the earlier ones remembered.
            steps = exhibit(Experiment(library()))
            outcome = Finished(steps) if isinstance(steps, dict) else run_slice(steps)
            if isinstance(outcome, Finished):
                html = render_template(f"lab/_{name}.html", **context, **outcome.result)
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
@requires("annotator")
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
        return {
            "findings": one_photo.findings(experiment.library, shown, compared),
            "maps": faceness and one_photo.maps_of(experiment.library, shown, faceness),
            "highest_score": contenders.highest_score,
            "thresholds": {c.key: request.args.get(f"threshold-{c.key}", type=as_number) for c in compared},
        }

    context = {"choices": choices, "compared": compared, "faceness": faceness, "keys": keys}
    return _page("photo", exhibit, **_picker(shown), **context)


@blueprint.get("/faceness")
@requires("annotator")
def faceness() -> Response:
    choice = _choice("faceness")

    def exhibit(experiment: Experiment) -> Context:
        if not choice["chosen"]:
            raise UserError("faceness has not been trained yet.")
        detector = models.faceness_of(experiment.library, choice["chosen"])
        held = detector.fit.basis.shares.cumsum()
        used = min(detector.settings.components, len(held))
        chart = lab_charts.variance(held, used)
        return {"detector": detector, "held": held, "used": used, "chart": chart, "faces": models.sample_faces(3)}

    return _page("faceness", exhibit, **choice)


@blueprint.get("/window")
@blueprint.get("/window/photos/<int:photo_id>")
@requires("annotator")
def window(photo_id: int | None = None) -> Response:
    choice, shown = _choice("window"), _chosen_photo(photo_id)

    def exhibit(experiment: Experiment) -> Context:
        found: Context = {"detector": models.window_of(library(), choice["chosen"]), "faces": models.sample_faces(10)}
        try:
            found["stages"] = shown and window_stages.stages(library(), shown, choice["chosen"])
        except (photos.OfflineError, UnreadablePhoto) as error:
            found["problem"] = str(error)
        return found | {"threshold": request.args.get(f"threshold-{choice['chosen'].key}", type=as_number)}

    return _page("window", exhibit, **choice, **_picker(shown) if shown else {})


@blueprint.get("/evaluation")
@requires("annotator")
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
@requires("annotator")
def sweep() -> Response:
    choice, setting = _choice("window", "faceness"), request.args.get("setting", "threshold")
    if setting not in sweeps.SWEEPS:
        raise UserError(f"There is no such sweep. Choose from: {', '.join(sweeps.SWEEPS)}.")

    def exhibit(experiment: Experiment) -> Steps[Context]:
        results = yield from sweeps.run(experiment, setting, choice["chosen"])
        return {"results": results, "charts": results and lab_charts.sweep(sweeps.SWEEPS[setting].title, results)}

    return _page("sweeps", exhibit, setting=setting, sweeps=sweeps.SWEEPS, **choice)


@blueprint.get("/versions")
@requires("annotator")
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


def grouping_choice() -> tuple[int, bool]:
    """How many groups to take, and whether to compare their faces' pixels rather than their embeddings."""
    count = request.args.get("groups", type=int)
    return count if count in GROUP_COUNTS else 6, request.args.get("space") == "pixels"


@blueprint.get("/grouping")
@requires("annotator")
def grouping() -> Response:
    count, pixels = grouping_choice()

    def exhibit(experiment: Experiment) -> Steps[Context]:
        sample = yield from groups.sample(experiment, count, pixels)
        return {
            "sample": sample,
            "attempts": sample and {name: groups.attempt(sample, name) for name in groups.METHODS},
        }

    return _page("grouping", exhibit, count=count, pixels=pixels, counts=GROUP_COUNTS)
