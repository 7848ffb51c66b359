from pathlib import Path

import click

from facecore.embedders.arcface import PIXEL_RANGES
from webapp.cli import common
from webapp.library.engines import methods, own_networks


@click.group("network")
def command() -> None:
    """Compare faces with your own ONNX network of the ArcFace kind."""


@command.command()
@click.argument("source")
@click.option("--name", help="What to call it.  [default: the file's name]")
@click.option(
    "--pixels", type=click.Choice(list(PIXEL_RANGES)), help="The range that it expects.  [default: tried out]"
)
@click.option("--bgr", is_flag=True, help="It expects blue first, not red.")
def add(source: str, name: str | None, pixels: str | None, bgr: bool) -> None:
    """Add a network and use it from now on.

    SOURCE is an .onnx file, or OWNER/REPOSITORY[/FILE.onnx] on huggingface.co. Names and other decisions stay; run
    `add` afterwards to describe and group the faces again.
    """
    library, path = common.library(), Path(source).expanduser()
    choices = own_networks.Choices(name, pixels, bgr)
    if path.exists() or not own_networks.is_hub_name(source):
        added = own_networks.add_file(library, path, choices)
    else:
        added = own_networks.add_from_hub(library, source, choices)
    methods.get_ready(library, embedder=added.name)
    click.echo(f"Added {added.name}: {added.in_words()}. To describe and group the faces with it, run: add")


@command.command("list")
def list_networks() -> None:
    """List your networks. A star marks the one in use."""
    common.library(must_exist=True)
    for network in own_networks.listing().values():
        mark = "*" if network.name == methods.embedder_name() else " "
        click.echo(f"{mark} {network.name}\t{network.in_words()}\t{network.source}")


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a network that is not in use."""
    own_networks.remove(common.library(must_exist=True), name)
