"""What surrounds every page: the rail, the scan that it advances, and what each answer to a change tells it."""

from urllib.parse import quote

from flask import Blueprint, Response, g, redirect, render_template, request, url_for
from werkzeug.wrappers import Response as BaseResponse

from webapp.errors import explained
from webapp.library.catalog import additions, doubts
from webapp.library.core import history, settings
from webapp.library.identities import questions
from webapp.library.scanning import scan, scanner
from webapp.library.sources import folders
from webapp.views.access import may, requires
from webapp.views.common import done, library
from webapp.views.security import SAFE_METHODS

blueprint = Blueprint("frame", __name__)
blueprint.add_app_template_global(settings.purpose)

# By section: the endpoint, the icon, the title, and the least role.
PLACES = {
    "photos": ("photos.timeline", "images", "Photos", "viewer"),
    "people": ("people.index", "users", "People", "viewer"),
    "review": ("review.index", "scan-face", "Review", "annotator"),
    "dataset": ("datasets.index", "square-dashed", "Data set", "annotator"),
    "train": ("train.index", "graduation-cap", "Train", "admin"),
    "lab": ("lab.photo", "flask-conical", "Lab", "annotator"),
    "history": ("history.index", "history", "History", "annotator"),
    "folders": ("folders.index", "folder", "Folders", "admin"),
    "labels": ("labels.index", "arrow-left-right", "Import & export", "annotator"),
    "settings": ("settings.index", "settings", "Settings", "viewer"),
}
FOR_DATA_SETS = ("review", "dataset", "train", "lab")  # naming a family's photos needs none of these
UPKEEP = ("history", "folders", "labels", "settings")
PHONE_TABS = 4  # the rest are under "More"
blueprint.add_app_template_global(additions.latest, "latest_additions")
blueprint.add_app_template_global(doubts.summary, "doubts_summary")


@blueprint.app_template_global()
def places() -> dict[str, list[tuple[str, ...]]]:
    """The sections that this user may open, in the rail's groups. The library's purpose decides what is in front."""
    forward, advanced = (FOR_DATA_SETS, ()) if settings.purpose() == "dataset" else ((), FOR_DATA_SETS)
    front = ("photos", "people", *forward)
    groups = {"tabs": front[:PHONE_TABS], "front": front[PHONE_TABS:], "upkeep": UPKEEP, "advanced": advanced}
    links = {
        name: (name, url_for(page), icon, title) for name, (page, icon, title, role) in PLACES.items() if may(role)
    }
    return {group: [links[name] for name in names if name in links] for group, names in groups.items()}


@blueprint.before_app_request
def read_clock() -> None:
    # Before the view reads anything, so that a page never claims to be newer than what it shows.
    if request.method in SAFE_METHODS and request.blueprint not in (None, "pictures"):
        g.clock = history.clock()


@blueprint.app_template_global()
def page_frame() -> dict[str, object]:
    status = scanner.status()
    return {
        "clock": g.clock if "clock" in g else history.clock(),
        "to_confirm": questions.guesses_waiting() if may("annotator") else 0,
        "scan": status,
        "scan_due": status is not None or scanner.should_rescan(library()),
    }


@blueprint.after_app_request
def announce(response: Response) -> Response:
    if "clock" in g:
        response.headers["X-Seen"] = str(g.clock)
    if request.method not in SAFE_METHODS and response.status_code < 400:
        if entry := history.current_actor().decided:
            response.headers["X-Decision"] = quote(entry.label[:500])
            response.headers["X-Entry"] = str(entry.id)
        if "X-Scan" not in response.headers and scan.has_work():
            response.headers["X-Scan"] = "due"
    return response


@blueprint.get("/")
def home() -> BaseResponse:
    welcome = may("admin") and not folders.any_added()
    return redirect(url_for("folders.picker" if welcome else "photos.timeline"))


@blueprint.get("/more")
def more() -> str:
    return render_template("more.html")


@blueprint.post("/scan")
@requires("viewer")
def advance_scan() -> Response:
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
def dismiss_scan_summary() -> Response:
    additions.dismiss()
    return done()


@blueprint.post("/scan/retry")
@requires("viewer")
def retry_scan() -> Response:
    library().state(scanner.Readiness).ready = False
    response = done(refresh=False)
    response.headers["X-Scan"] = "due"
    return response
