"""Training detectors, and choosing between their versions."""

import json
from collections.abc import Iterator

from flask import Blueprint, Response, render_template, request, stream_with_context, url_for

from facecore.training import Training
from facecore.work import Finished, Progress, run_slice
from webapp.errors import explained
from webapp.library.engines import methods
from webapp.library.engines.registry import TRAINABLE
from webapp.library.learning import examples, training, versions
from webapp.models import Version
from webapp.views.access import requires
from webapp.views.common import as_id, done, fetch, library
from webapp.words import readable

blueprint = requires("admin")(Blueprint("train", __name__, url_prefix="/train"))

KIND = f"/<any({', '.join(TRAINABLE)}):kind>"
VERSIONS_SHOWN = 50
SECONDS_BETWEEN_REPORTS = 0.2


@blueprint.get("")
@blueprint.get(KIND)
def index(kind: str = "window") -> str:
    listed = versions.listed(kind)
    wanted = request.args.get("version", type=as_id)
    return render_template(
        "train/index.html",
        kind=kind,
        counts=examples.counts(),
        versions=[version for rank, version in enumerate(listed) if rank < VERSIONS_SHOWN or version.in_use],
        shown=next((version for version in listed if wanted in (None, version.id)), None),
        untrained=TRAINABLE[kind].untrained_title,
        usable=TRAINABLE[kind].name in methods.usable(library()),
        finds_faces=versions.finds_faces(kind),
        title_of=versions.title,
        as_text=training.as_text,
        comparison=training.comparison,
        learned_from=training.learned_from,
    )


@blueprint.get(f"{KIND}/settings")
def options(kind: str) -> str:
    """The form's fields, fetched again when the recipe is changed."""
    published = request.args.get("recipe") == "published"
    recipe = training.settings_for(kind, published, {})
    fields = [
        (name, option, training.as_text(getattr(recipe, name))) for name, option in training.OPTIONS[kind].items()
    ]
    return render_template("train/_options.html", kind=kind, published=published, fields=fields)


@blueprint.post(KIND)
def start(kind: str) -> Response:
    """Train within this request, and report in lines of JSON. Dropping the connection cancels."""
    changes = {name: value for name in training.OPTIONS[kind] if (value := request.form.get(name))}
    seed = request.form.get("seed", -1, type=int) if request.form.get("seed") else 0
    steps = training.train(library(), kind, changes, seed, request.form.get("recipe") == "published")
    first = next(steps)  # so that a refusal comes with an error status
    lines = (f"{json.dumps(report)}\n" for report in _reports(first, steps))
    response = Response(stream_with_context(lines), mimetype="application/x-ndjson")
    response.headers["X-Accel-Buffering"] = "no"  # or nginx would hold the progress back
    response.call_on_close(steps.close)
    return response


def _reports(first: Progress, steps: Training[Version]) -> Iterator[dict[str, str]]:
    losses = training.Losses()
    outcome: Progress | Finished[Version] = first
    try:
        while isinstance(outcome, Progress):
            yield {"progress": render_template("train/_progress.html", step=outcome, losses=losses)}
            outcome = run_slice(steps, SECONDS_BETWEEN_REPORTS, losses.note)
        yield {"done": training.outcome(outcome.result), "address": url_for(".index", kind=outcome.result.kind)}
    except Exception as error:
        if not (message := explained(error)):
            raise
        yield {"error": readable(message)}


@blueprint.post("/versions/<int:version_id>/use")
def use_version(version_id: int) -> Response:
    version = fetch(Version, version_id)
    versions.use(library(), version.kind, version)
    return done(versions.now_chosen(version.kind, versions.title(version)))


@blueprint.post("/<any(window, rescoring):kind>/untrained")
def use_untrained(kind: str) -> Response:
    versions.use(library(), kind, None)
    return done(versions.now_chosen(kind, str(TRAINABLE[kind].untrained_title)))


@blueprint.post(f"{KIND}/scan-with")
def scan_with(kind: str) -> Response:
    methods.get_ready(library(), detector=TRAINABLE[kind].name)
    return done("Your photos will be looked at again. Your decisions stay.")
