import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.library.accounts import accounts, credentials, local_token


@click.group("token")
def command() -> None:
    """Manage the tokens that scripts send as "Authorization: Bearer TOKEN".

    A library without accounts has one token. With accounts, each token belongs to one and has its role.
    """


@command.command()
@click.option("--renew", is_flag=True, help="Revoke the token, and print a new one.")
def show(renew: bool) -> None:
    """Print the token of a library without accounts."""
    library = common.library(must_exist=True)
    if accounts.exist():
        raise UserError("This library has accounts. Make a token for one with: facealbum token add ACCOUNT LABEL")
    click.echo(local_token.renew(library) if renew else local_token.get(library))


@command.command()
@click.argument("account")
@click.argument("label")
def add(account: str, label: str) -> None:
    """Make a token for an account, and print it. It cannot be shown again."""
    common.library(must_exist=True)
    click.echo(credentials.add_token(accounts.named(account), label))


@command.command("list")
def list_tokens() -> None:
    """List the accounts' tokens: id, account, label and the day it was made."""
    common.library(must_exist=True)
    for token in credentials.tokens():
        click.echo(f"{token.id}\t{token.account.name}\t{token.label}\t{token.created_at:%Y-%m-%d}")


@command.command()
@click.argument("token_id", metavar="ID", type=int)
def revoke(token_id: int) -> None:
    """Revoke an account's token."""
    common.library(must_exist=True)
    credentials.revoke_token(token_id)
