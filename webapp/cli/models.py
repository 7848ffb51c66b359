"""Training a detector, and bringing a network of one's own."""

from pathlib import Path

import click

from facecore.embedders.arcface import PIXEL_RANGES
from webapp.cli import common
from webapp.library.engines import methods, networks
from webapp.library.engines.registry import TRAINABLE
from webapp.library.learning import landmarks, training, versions
from webapp.models import Version
from webapp.words import counted, duration


@click.command()
@click.argument("kind", type=click.Choice([*TRAINABLE, landmarks.KIND]))
@click.option(
    "--seed",
    default=0,
    type=click.IntRange(min=0),
    show_default=True,
    help="The same annotations and seed give the same model.",
)
@click.option("--published", is_flag=True, help="Start from the published recipe, not the tuned defaults.")
@click.option("--set", "changes", metavar="NAME=VALUE", multiple=True, help="Change a setting, such as rounds=4.")
def train(kind: str, seed: int, published: bool, changes: tuple[str, ...]) -> None:
    """Train a detector on your confirmed faces, rejected boxes and completed photos.

    window and faceness are the built-in detectors; rescoring corrects YuNet's scores. The result is saved as a version
    and scored on held-out photos. It is chosen if it beats the one that it would replace on the completed ones.
    landmarks learns the library's landmark scheme from the faces whose points you placed.
    Ctrl+C cancels, and changes nothing.
    """
    if kind == landmarks.KIND:
        if published or changes:
            raise click.UsageError("landmarks has no settings but --seed.")
        click.echo(common.show_progress(landmarks.train(common.library(), seed)).in_words())
        return
    settings = {name: value for name, _, value in (change.partition("=") for change in changes)}
    _report(common.show_progress(training.train(common.library(), kind, settings, seed, published)))


def _report(version: Version) -> None:
    score = version.details["score"]
    click.echo(f"Learned from {training.learned_from(version)}, in {duration(version.details['seconds'])}.")
    click.echo(f"On {counted(score['photos'], 'held-out photo')} with {counted(score['faces'], 'face')}:")
    for row in training.comparison(version):
        recall, false, f1 = map(row["score"].get, ("recall", "false_per_photo", "f1"))
        false = "false boxes not measured" if false is None else f"{false:.2f} false boxes per photo"
        click.echo(
            f"  {row['title']}: recall {recall:.3f}, {false}, F1 {'not measured' if f1 is None else f'{f1:.3f}'}"
        )
    click.echo(training.outcome(version))
    if version.in_use and not versions.finds_faces(version.kind):
        click.echo(f"To find this library's faces with it, run: add --detector {TRAINABLE[version.kind].name}")


@click.group()
def network() -> None:
    """Compare faces with another ONNX network of the ArcFace kind."""


@network.command()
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


@network.command("list")
def list_networks() -> None:
    """List your networks. A star marks the one in use."""
    for model in networks.optional(common.library(must_exist=True)):
        click.echo(f"{'*' if model.name == methods.embedder_name() else ' '} {model.name}\t{model.about}")


@network.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove a network that is not in use."""
    networks.remove(common.library(must_exist=True), name)
