"""The Data set page: the report, proposal sets, the landmark scheme and attributes."""

from flask import Blueprint, Response, render_template, request

from facecore.schemes import THREE
from facecore.work import finish
from webapp.errors import UserError
from webapp.library.datasets import attributes, proposals, report, schemes
from webapp.library.learning import landmarks as learning
from webapp.views.access import requires
from webapp.views.common import as_number, done, ids, library

blueprint = requires("annotator")(Blueprint("datasets", __name__))

FEW_ROWS, MOST_ROWS = 10, 1_000_000


def _field(name: str) -> str:
    return request.form.get(name, "")


@blueprint.get("/dataset")
def index() -> str:
    scheme = schemes.current()
    return render_template(
        "datasets/index.html",
        summaries=proposals.summaries(),
        schemes=schemes.by_name().values(),
        scheme=scheme,
        only_three=scheme == THREE,
        placed=learning.placed(scheme).count(),
        version=learning.version_for(scheme),
        options=attributes.options(),
    )


@blueprint.get("/dataset/report", endpoint="report")
def show_report() -> str:
    most = MOST_ROWS if "all" in request.args else FEW_ROWS
    return render_template("datasets/_report.html", tables=report.tables(), most=most)


@blueprint.post("/dataset/sets/threshold")
def set_threshold() -> Response:
    threshold = request.form.get("threshold", type=as_number)
    if threshold is None:
        raise UserError("The threshold must be a number, such as 0.5.")
    proposals.set_threshold(proposals.named(_field("name")), threshold)
    return done()


@blueprint.post("/dataset/sets/remove")
@requires("admin")
def remove_set() -> Response:
    proposals.remove(proposals.named(_field("name")))
    return done()


@blueprint.post("/dataset/schemes/use")
@requires("admin")
def use_scheme() -> Response:
    schemes.use(schemes.named(_field("name")))
    return done()


@blueprint.post("/dataset/schemes")
@requires("admin")
def define_scheme() -> Response:
    schemes.define(_field("name"), _field("points").split(","))
    return done()


@blueprint.post("/dataset/landmarks/train")
@requires("admin")
def train_landmarks() -> Response:
    return done(finish(learning.train(library())).in_words())


@blueprint.post("/dataset/attributes")
@requires("admin")
def define_attribute() -> Response:
    attributes.define(_field("name"), _field("choices").split(","))
    return done()


@blueprint.post("/dataset/attributes/remove")
@requires("admin")
def remove_attribute() -> Response:
    attributes.remove(attributes.named(_field("name")))
    return done()


@blueprint.post("/faces/attributes")
def assign() -> Response:
    """`set` is "name=value", or "name=" to clear it."""
    attributes.assign(ids("face"), *attributes.parse(_field("set")))
    return done()
