import click

from webapp.cli import common
from webapp.library.datasets import schemes


@click.group("scheme")
def command() -> None:
    """Choose which landmarks a face has: three, five, ibug68, or a list of your own."""


@command.command("list")
def list_schemes() -> None:
    """List the schemes and their points. A star marks the one in use."""
    common.library(must_exist=True)
    for scheme in schemes.by_name().values():
        click.echo(f"{'*' if scheme == schemes.current() else ' '} {scheme.name}\t{', '.join(scheme.point_names)}")


@command.command()
@click.argument("name")
def use(name: str) -> None:
    """Use a scheme from now on. Faces keep their points of other schemes."""
    common.library()
    schemes.use(schemes.named(name))


@command.command()
@click.argument("name")
@click.argument("points", metavar="POINT...", nargs=-1, required=True)
def add(name: str, points: tuple[str, ...]) -> None:
    """Define a scheme by the names of its points, and use it."""
    common.library()
    schemes.define(name, points)
