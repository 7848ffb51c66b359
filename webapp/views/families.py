"""Keeping up with a family: the summary of a scan, confirming guesses, and birth dates."""

from datetime import date

from flask import Blueprint, Response, render_template, request

from webapp.errors import UserError
from webapp.library.catalog import additions, births, people
from webapp.library.identities import guesses, naming
from webapp.library.search.periods import first_and_last_day
from webapp.views.access import requires
from webapp.views.common import as_id, done

blueprint = Blueprint("families", __name__)
blueprint.add_app_template_global(births.age_in)
blueprint.add_app_template_global(births.age_label)
blueprint.add_app_template_global(additions.latest, "latest_additions")
blueprint.add_app_template_filter(births.born_in_words)


def given_period(text: str) -> tuple[date, date]:
    """The first and last day of a year, month or day as somebody typed it."""
    try:
        return first_and_last_day(text[:100])
    except ValueError as error:
        raise UserError(str(error)) from error


@blueprint.get("/people/guesses")
@requires("annotator")
def confirm() -> str:
    skipped = request.args.get("skip", 0, type=as_id)
    context = {"batch": guesses.batch(skipped), "waiting": guesses.waiting(), "unnamed": people.unnamed().count()}
    return render_template("people/guesses.html", skipped=skipped, **context)


@blueprint.post("/people/<int:person_id>/born")
def set_born(person_id: int) -> Response:
    given = request.form.get("born", "").strip()
    naming.set_born(person_id, births.stored_form(*given_period(given)) if given else None)
    return done()


@blueprint.post("/scan/dismiss")
def dismiss_summary() -> Response:
    additions.dismiss()
    return done()
