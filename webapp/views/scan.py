"""The scan, one slice to a request."""

from flask import Blueprint, Response, render_template

from webapp.errors import explained
from webapp.library.catalog import additions, doubts
from webapp.library.scanning import scanner
from webapp.views.access import requires
from webapp.views.common import done, library

blueprint = Blueprint("scan", __name__)
blueprint.add_app_template_global(additions.latest, "latest_additions")
blueprint.add_app_template_global(doubts.summary, "doubts_summary")


@blueprint.post("/scan")
@requires("viewer")
def advance() -> Response:
    try:
        worked = scanner.advance(library())
    except Exception as error:
        problem = explained(error)
        if not problem:
            raise
        return Response(render_template("scan/_status.html", scan_problem=problem), headers={"X-Scan": "stopped"})
    status = scanner.status()
    state = "finished" if status is None else "working" if worked else "waiting"
    return Response(render_template("scan/_status.html", status=status), headers={"X-Scan": state})


@blueprint.post("/scan/dismiss")
def dismiss_summary() -> Response:
    additions.dismiss()
    return done()


@blueprint.post("/scan/retry")
@requires("viewer")
def retry() -> Response:
    library().state(scanner.Readiness).ready = False
    response = done(refresh=False)
    response.headers["X-Scan"] = "due"
    return response
