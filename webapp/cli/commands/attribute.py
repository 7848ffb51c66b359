import click

from webapp.cli import common
from webapp.library.datasets import attributes


@click.group("attribute")
def command() -> None:
    """Define what can be said about a face, such as "occluded" or its pose."""


@command.command("list")
def list_attributes() -> None:
    """List the attributes and their values."""
    common.library(must_exist=True)
    for attribute in attributes.listing():
        values = attribute.choices or attributes.FLAG_VALUES.values()
        click.echo(f"{attribute.name}\t{', '.join(map(attributes.as_text, values))}")


@command.command()
@click.argument("name")
@click.argument("choices", metavar="[CHOICE]...", nargs=-1)
def add(name: str, choices: tuple[str, ...]) -> None:
    """Define a flag, or with choices a choice. For an existing choice, add to its choices."""
    common.library()
    attributes.define(name, choices)


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove an attribute from the library and from every face. It can be undone in the app."""
    common.library(must_exist=True)
    attributes.remove(attributes.named(name))
