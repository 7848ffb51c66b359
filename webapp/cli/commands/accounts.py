"""Who may use a library."""

import sys

import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.library.accounts import accounts, credentials, local_token

ROLE = click.Choice(accounts.ROLES)


@click.group()
def user() -> None:
    """Manage accounts. Once one exists, every page needs a login.

    Viewers look and search, annotators also edit, and admins also add folders and users and train.
    Passwords are asked for, or read from the first line of standard input.
    """


def _password() -> str:
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True))


@user.command()
@click.argument("name")
@click.option("--role", type=ROLE, help="[default: admin for the first account, then annotator]")
def add(name: str, role: str | None) -> None:
    """Add an account."""
    common.library()
    account = accounts.create(name, _password(), role or ("annotator" if accounts.exist() else "admin"))
    click.echo(f"Added {account.name} as {account.role}.")


@user.command("list")
def list_accounts() -> None:
    """List the accounts and their roles."""
    common.library()
    for account in accounts.active():
        click.echo(f"{account.name}\t{account.role}")


@user.command()
@click.argument("name")
def password(name: str) -> None:
    """Set a new password, and sign the account out everywhere."""
    common.library()
    accounts.set_password(accounts.named(name), _password())


@user.command("role")
@click.argument("name")
@click.argument("role", type=ROLE)
def set_role(name: str, role: str) -> None:
    """Change what an account may do."""
    common.library()
    accounts.set_role(accounts.named(name), role)


@user.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove an account. Its decisions stay."""
    common.library()
    accounts.remove(accounts.named(name))


@click.group()
def token() -> None:
    """Manage the tokens that scripts send as "Authorization: Bearer TOKEN".

    A library without accounts has one token. With accounts, each token belongs to one and has its role.
    """


@token.command()
@click.option("--renew", is_flag=True, help="Revoke the token, and print a new one.")
def show(renew: bool) -> None:
    """Print the token of a library without accounts."""
    library = common.library(must_exist=True)
    if accounts.exist():
        raise UserError("This library has accounts. Make a token for one with: facealbum token add ACCOUNT LABEL")
    click.echo(local_token.renew(library) if renew else local_token.get(library))


@token.command("add")
@click.argument("account")
@click.argument("label")
def add_token(account: str, label: str) -> None:
    """Make a token for an account, and print it. It cannot be shown again."""
    common.library(must_exist=True)
    click.echo(credentials.add_token(accounts.named(account), label))


@token.command("list")
def list_tokens() -> None:
    """List the accounts' tokens: id, account, label and the day it was made."""
    common.library(must_exist=True)
    for one in credentials.tokens():
        click.echo(f"{one.id}\t{one.account.name}\t{one.label}\t{one.created_at:%Y-%m-%d}")


@token.command()
@click.argument("token_id", metavar="ID", type=int)
def revoke(token_id: int) -> None:
    """Revoke an account's token."""
    common.library(must_exist=True)
    credentials.revoke_token(token_id)
