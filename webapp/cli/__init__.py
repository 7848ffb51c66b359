"""The `facealbum` command. A module is imported only when one of its commands is needed."""

import importlib
import io
import signal
import sys
import threading
from itertools import islice
from pathlib import Path
from typing import Any

import click
from platformdirs import user_data_path

from webapp.errors import explained
from webapp.words import readable

COMMANDS = {
    "scanning": ("serve", "add"),
    "queries": ("search", "audit", "report"),
    "exchange": ("import", "export", "detect", "immich"),
    "datasets": ("set", "scheme", "attribute"),
    "models": ("train", "network"),
    "upkeep": ("backup", "restore", "check", "user", "token"),
}
MODULE_OF = {name: module for module, names in COMMANDS.items() for name in names}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(MODULE_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULE_OF:
            return None
        found = vars(importlib.import_module(f"{__name__}.{MODULE_OF[cmd_name]}")).values()
        return next(one for one in found if isinstance(one, click.Command) and one.name == cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Take --library and --models after the command too, where people tend to put them."""
        shared: list[str] = []
        rest, words = [], iter(args)
        for word in words:
            if word.partition("=")[0] in ("--library", "--models"):
                shared += [word, *islice(words, 0 if "=" in word else 1)]
            else:
                rest += [word, *words] if word == "--" else [word]
        return super().parse_args(ctx, args if shared[-1:] in (["--library"], ["--models"]) else shared + rest)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # the locale may lack a letter of someone's name
        if threading.current_thread() is threading.main_thread():
            # A service manager's stop is as tidy as Ctrl+C: workers end, and no half-written file stays.
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, before))
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this
        except Exception as error:
            message = explained(error)
            if not message and isinstance(error, OSError) and error.strerror:
                message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
            if not message:
                raise
            raise click.ClickException(readable(message)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "--library",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="FACEALBUM_LIBRARY",
    default=lambda: user_data_path("facealbum", appauthor=False),
    show_default="your data folder",
    show_envvar=True,
    help="Where faces, names and history are kept.",
)
@click.option(
    "--models",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="FACEALBUM_MODELS",
    show_envvar=True,
    help="A folder with the YuNet and SFace files. With it, nothing is downloaded.",
)
@click.version_option(package_name="facealbum")
def main(library: Path, models: Path | None) -> None:
    """Put names to the faces in a photo collection, then find photos by person.

    Start with: facealbum serve ~/Pictures
    """
