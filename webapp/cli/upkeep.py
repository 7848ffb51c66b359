"""Looking after a library: backups, checks, and who may use it."""

import sys
from pathlib import Path

import click

from webapp.cli import common
from webapp.errors import UserError
from webapp.library.accounts import accounts, credentials, local_token
from webapp.library.catalog import additions
from webapp.library.upkeep import backups, checkup
from webapp.words import readable

ROLE = click.Choice(accounts.ROLES)


@click.command()
@click.argument("out", required=False, type=click.Path(path_type=Path))
def backup(out: Path | None) -> None:
    """Write the library to one ZIP file, and print its path. Safe while the server runs.

    It holds all decisions, accounts, trained models and uploaded photos, but not the photos in your own folders.
    OUT is a file or a folder; the default is the library's `backups` folder.
    """
    library = common.library(must_exist=True)
    if out is None:
        out = library.backups
        out.mkdir(exist_ok=True)
    target = out / backups.suggested_name() if out.is_dir() else out
    if not target.parent.is_dir():
        raise UserError(f"There is no folder {target.parent}.")
    if target.exists() and not backups.is_backup(target):
        raise UserError(f"{target} exists and is not a backup, so it is left alone.")
    backups.write(library, target)
    click.echo(readable(target))


@click.command()
@click.argument("backup", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(backup: Path) -> None:
    """Make the library what a backup holds. Safe while the server runs.

    The library as it stands is backed up first, and its accounts stay as they are.
    """
    click.echo(" ".join(backups.restore(common.unopened_library(), backup)))


@click.command()
def check() -> None:
    """Verify the library and rebuild its cache of previews. Exits with 1 if something is damaged."""
    report = checkup.Report()
    common.show_progress(checkup.check(common.library(must_exist=True), report))
    for line in report.mended:
        click.echo(line)
    if report.faults:
        raise UserError("\n".join(report.faults))
    click.echo(f"All is well. {additions.total_in_words()}")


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
    common.library(must_exist=True)
    for account in accounts.active():
        click.echo(f"{account.name}\t{account.role}")


@user.command()
@click.argument("name")
def password(name: str) -> None:
    """Set a new password, and sign the account out everywhere."""
    common.library(must_exist=True)
    accounts.set_password(accounts.named(name), _password())


@user.command("role")
@click.argument("name")
@click.argument("role", type=ROLE)
def set_role(name: str, role: str) -> None:
    """Change what an account may do."""
    common.library(must_exist=True)
    accounts.set_role(accounts.named(name), role)


@user.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove an account. Its decisions stay."""
    common.library(must_exist=True)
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
