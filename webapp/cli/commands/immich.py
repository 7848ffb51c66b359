import sys

import click

from webapp.cli import common
from webapp.cli.commands.import_ import say_what_was_left_out
from webapp.library.exchange.selection import Export
from webapp.library.immich import client, sending, taking
from webapp.library.scanning import scanner
from webapp.words import counted, readable


@click.group("immich")
def command() -> None:
    """Take names from an Immich server, and send corrections back."""


@command.command()
@click.argument("address")
def connect(address: str) -> None:
    """Keep Immich's address and an API key. The key is asked for, or read from standard input."""
    library = common.library(must_exist=True)
    key = click.prompt("API key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline()
    click.echo(f"Connected to Immich {client.connect(library, address, key)}.")


@command.command()
def disconnect() -> None:
    """Forget the address and the key. The names that were taken stay."""
    client.disconnect(common.library(must_exist=True))


@command.command()
@click.option("--list-all", is_flag=True, help="List every photo that was left out.")
def take(list_all: bool) -> None:
    """Take the names and birth dates that are new or have changed in Immich."""
    library = common.library(must_exist=True)
    report = common.show_progress(taking.take(library))
    say_what_was_left_out(report, list_all)
    for words, count in report.lines():
        click.echo(f"{words}: {count:,}")
    if report.changes_anything:
        common.show_progress(scanner.run(library))
        common.mention_doubts()
    else:
        click.echo("Nothing changed.")


@command.command()
@click.option("--write", is_flag=True, help="Make the changes that were shown last, or go on with them.")
def send(write: bool) -> None:
    """Show the corrections that would be made in Immich, and with --write make them."""
    library = common.library(must_exist=True)
    if not (write and sending.waiting().exists()):
        common.list_problems(common.show_progress(sending.plan(library)))
        files = Export().names
        for face, words in sending.described(sending.waiting()):
            click.echo(f"{readable(files.get(face.photo_id, ''))}: {words}")
    if not (count := sending.waiting().count()):
        click.echo("There is nothing to send.")
    elif write:
        click.echo(common.show_progress(sending.send(library)))
    else:
        click.echo(f"Nothing was sent. To make {counted(count, 'change')} in Immich, add --write.")


@command.command("take-back")
def take_back() -> None:
    """Give the faces of the last sending their earlier names in Immich."""
    click.echo(common.show_progress(sending.take_back(common.library(must_exist=True))))
