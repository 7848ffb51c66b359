"""What a data set is made of, besides its boxes."""

import click

from webapp.cli import common
from webapp.library.datasets import attributes, proposals, schemes
from webapp.words import counted


@click.group("set")
def set_() -> None:
    """Manage the proposal sets that `import --proposals` makes of your own model's boxes."""


@set_.command("list")
def list_sets() -> None:
    """List each set with its threshold and size."""
    common.library(must_exist=True)
    for one in proposals.listing():
        click.echo(f"{one.name}\tthreshold {one.threshold:g}\t{proposals.size_in_words(one)}")


@set_.command("threshold")
@click.argument("name")
@click.argument("value", type=float)
def threshold_set(name: str, value: float) -> None:
    """Change the score from which the set's boxes are proposed. Those below it are doubtful."""
    common.library(must_exist=True)
    proposals.set_threshold(proposals.named(name), value)


@set_.command("score")
@click.argument("name")
def score_set(name: str) -> None:
    """Score a set on the completed photos that it covers."""
    from webapp.library.lab import evaluation

    common.library(must_exist=True)
    result = evaluation.of_set(proposals.named(name))
    if result is None:
        raise click.ClickException(
            "None of this set's photos is complete, so its mistakes cannot be counted. "
            "Complete some in the app, or import their labels with --complete."
        )
    click.echo(f"On {counted(len(result.outcomes), 'completed photo')} with {counted(result.faces, 'face')}:")
    precisions = result.average_precisions
    click.echo(f"  AP {precisions[0]:.3f} at 0.5 IoU, and {precisions.mean():.3f} from 0.5 to 0.95")
    missed, false = len(result.misses()), counted(len(result.false_boxes()), "false box", "false boxes")
    click.echo(f"  At threshold {result.threshold:g}: recall {result.recall:.3f}, {missed:,} missed, {false}")


@set_.command("remove")
@click.argument("name")
def remove_set(name: str) -> None:
    """Remove a set and its boxes, except those that someone has judged. It can be undone in the app."""
    common.library(must_exist=True)
    proposals.remove(proposals.named(name))


@click.group("scheme")
def scheme() -> None:
    """Choose which landmarks a face has: three, five, ibug68, or a list of your own."""


@scheme.command("list")
def list_schemes() -> None:
    """List the schemes and their points. A star marks the one in use."""
    common.library(must_exist=True)
    for scheme in schemes.by_name().values():
        click.echo(f"{'*' if scheme == schemes.current() else ' '} {scheme.name}\t{', '.join(scheme.point_names)}")


@scheme.command("use")
@click.argument("name")
def use_scheme(name: str) -> None:
    """Use a scheme from now on. Faces keep their points of other schemes."""
    common.library()
    schemes.use(schemes.named(name))


@scheme.command("add")
@click.argument("name")
@click.argument("points", metavar="POINT...", nargs=-1, required=True)
def add_scheme(name: str, points: tuple[str, ...]) -> None:
    """Define a scheme by the names of its points, and use it."""
    common.library()
    schemes.define(name, points)


@click.group("attribute")
def attribute() -> None:
    """Define what can be said about a face, such as "occluded" or its pose."""


@attribute.command("list")
def list_attributes() -> None:
    """List the attributes and their values."""
    common.library(must_exist=True)
    for attribute in attributes.listing():
        values = attribute.choices or attributes.FLAG_VALUES.values()
        click.echo(f"{attribute.name}\t{', '.join(map(attributes.as_text, values))}")


@attribute.command("add")
@click.argument("name")
@click.argument("choices", metavar="[CHOICE]...", nargs=-1)
def add_attribute(name: str, choices: tuple[str, ...]) -> None:
    """Define a flag, or with choices a choice. For an existing choice, add to its choices."""
    common.library()
    attributes.define(name, choices)


@attribute.command("remove")
@click.argument("name")
def remove_attribute(name: str) -> None:
    """Remove an attribute from the library and from every face. It can be undone in the app."""
    common.library(must_exist=True)
    attributes.remove(attributes.named(name))
