"""What the commands share."""

from collections.abc import Iterable
from contextlib import closing

import click
from tqdm import tqdm

from facecore.work import Progress, finish
from webapp.errors import UserError
from webapp.library.catalog import doubts
from webapp.library.core.slices import Result, Steps
from webapp.library.core.store import Library
from webapp.library.engines import methods, networks
from webapp.words import readable


def unopened_library() -> Library:
    options = click.get_current_context().find_root().params
    named = Library(options["library"], options["models"])
    click.get_current_context().call_on_close(named.close)
    return named


def library(*, must_exist: bool = False) -> Library:
    """Open the library that the options name. A command that only reads must not take a typo for a new one."""
    named = unopened_library()
    if must_exist and not named.database.exists():
        raise UserError(f"There is no library in {named.root}. Make one with: facealbum add FOLDER")
    named.activate()
    return named


def show_progress(steps: Steps[Result]) -> Result:
    """Run long work to its end, with a bar where there is a terminal to show it."""
    with closing(steps), tqdm(unit="", leave=False, disable=None) as bar:

        def show(progress: Progress) -> None:
            is_fraction = isinstance(progress.done, float) and progress.total == 1
            done, total = (round(100 * progress.done), 100) if is_fraction else (progress.done, progress.total)
            if getattr(bar, "desc", None) != progress.step:
                bar.set_description_str(progress.step, refresh=False)
                if not is_fraction:
                    bar.reset()
            if progress.loss is not None:
                bar.set_postfix(loss=f"{progress.loss:.4f}", refresh=False)
            bar.total = total or None
            bar.update(done - bar.n)

        return finish(steps, show)


def list_problems(problems: Iterable[tuple[str, str]]) -> None:
    """What was left out and why, one a line."""
    for name, problem in problems:
        click.echo(f"{readable(name)}: {problem}", err=True)


def mention_doubts() -> None:
    if doubtful := doubts.summary():
        click.echo(f"{doubtful} List them with: facealbum audit")


def mention_fallback() -> None:
    if methods.should_mention_fallback("terminal"):
        click.echo(
            f"{networks.problem()}\nUsing the built-in methods instead, which find and group faces less well. "
            "Each run tries again; or give the two files with --models, or in the app's Settings.",
            err=True,
        )
        methods.acknowledge_fallback("terminal")
