from pathlib import Path

import click

from facecore.embedders.arcface import PIXEL_RANGES
from webapp.cli import common
from webapp.library.engines import methods, networks


@click.group("network")
def command() -> None:
    """Compare faces with another ONNX network of the ArcFace kind."""


@command.command()
@click.argument("source")
@click.option("--name", help="What to call it.  [default: the file's name]")
@click.option(
    "--pixels", type=click.Choice(list(PIXEL_RANGES)), help="The range that it expects.  [default: tried out]"
)
@click.option("--bgr", is_flag=True, help="It expects blue first, not red.")
@click.option("--yes", is_flag=True, help="Accept the licence of an offered network without being asked.")
def add(source: str, name: str | None, pixels: str | None, bgr: bool, yes: bool) -> None:
    """Add a network and use it from now on.

    SOURCE is an .onnx file, or OWNER/REPOSITORY[/FILE.onnx] on huggingface.co, such as immich-app/buffalo_l. Names and
    other decisions stay; run `add` afterwards to describe and group the faces again.
    """
    library, path = common.library(), Path(source).expanduser()
    choices = networks.Choices(name, pixels, bgr)
    if path.exists() or not networks.HUB_NAME.fullmatch(source):
        added = networks.add_file(library, path, choices)
    else:
        if offered := networks.OFFERED.get(source):
            click.echo(offered.about)
            if not yes:
                click.confirm("Download it and use it?", abort=True)
        added = networks.add_from_hub(library, source, choices)
    methods.get_ready(library, embedder=added.name)
    click.echo(f"Added {added.name}. {added.about}\nTo describe and group the faces with it, run: add")


@command.command("list")
def list_networks() -> None:
    """List your networks. A star marks the one in use."""
    for network in networks.optional(common.library(must_exist=True)):
        mark = "*" if network.name == methods.embedder_name() else " "
        click.echo(f"{mark} {network.name}\t{network.about}")


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a network that is not in use."""
    networks.remove(common.library(must_exist=True), name)
