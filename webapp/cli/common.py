"""What the commands share."""

from collections.abc import Iterable
from itertools import groupby

import click
from tqdm import tqdm

from webapp.errors import UserError
from webapp.library.engines import methods, networks
from webapp.library.progress import Progress
from webapp.library.store import Library, open_library
from webapp.words import readable


def library(*, must_exist: bool = False) -> Library:
    """Open the library that the options name. A command that only reads must not take a typo for a new one."""
    options = click.get_current_context().find_root().params
    if must_exist and not Library(options["library"].expanduser()).database.exists():
        raise UserError(f"There is no library in {options['library']}. Make one with: facealbum add FOLDER")
    return open_library(options["library"], options["models"])


def show_progress(steps: Iterable[Progress]) -> None:
    """Run a long operation to its end, with a bar for each step where there is a terminal to show it."""
    for step, updates in groupby(steps, key=lambda progress: progress.step):
        with tqdm(desc=step, unit="", leave=False, disable=None) as bar:
            for progress in updates:
                bar.total = progress.total or None
                bar.update(progress.done - bar.n)


def list_problems(problems: Iterable[tuple[str, str]]) -> None:
    """What was left out and why, one a line."""
    for name, problem in problems:
        click.echo(f"{readable(name)}: {problem}", err=True)


def mention_fallback() -> None:
    if methods.should_mention_fallback("terminal"):
        click.echo(
            f"{networks.problem()}\nUsing the built-in methods instead, which find and group faces less well. "
            "Each run tries again; or give the two files with --models, or in the app's Settings.",
            err=True,
        )
        methods.acknowledge_fallback("terminal")
