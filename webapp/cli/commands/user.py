import sys

import click

from webapp.cli import common
from webapp.library.accounts import accounts

ROLE = click.Choice(accounts.ROLES)


@click.group("user")
def command() -> None:
    """Manage accounts. Once one exists, every page needs a login.

    Viewers look and search, annotators also edit, and admins also add folders and users and train.
    Passwords are asked for, or read from the first line of standard input.
    """


def _password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True))


@command.command()
@click.argument("name")
@click.option("--role", type=ROLE, help="[default: admin for the first account, then annotator]")
def add(name: str, role: str | None) -> None:
    """Add an account."""
    common.library()
    account = accounts.create(name, _password(), role or ("annotator" if accounts.exist() else "admin"))
    click.echo(f"Added {account.name} as {account.role}.")


@command.command("list")
def list_accounts() -> None:
    """List the accounts and their roles."""
    common.library()
    for account in accounts.active():
        click.echo(f"{account.name}\t{account.role}")


@command.command()
@click.argument("name")
def password(name: str) -> None:
    """Set a new password, and sign the account out everywhere."""
    common.library()
    accounts.set_password(accounts.named(name), _password())


@command.command("role")
@click.argument("name")
@click.argument("role", type=ROLE)
def set_role(name: str, role: str) -> None:
    """Change what an account may do."""
    common.library()
    accounts.set_role(accounts.named(name), role)


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove an account. Its decisions stay."""
    common.library()
    accounts.remove(accounts.named(name))
