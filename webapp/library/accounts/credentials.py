"""Sessions and API tokens: random secrets that stand for an account until they are ended.

The database holds only their digests, so a backup lets nobody in.
"""

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Any

from peewee import AutoField, DateTimeField, ForeignKeyField, SqliteDatabase, TextField

from webapp.database import Table, db
from webapp.errors import UserError
from webapp.library.core.names import clean_name
from webapp.models import Account

SESSION_LIFETIME = timedelta(days=30)


class Credential(Table):
    """A session, which expires, or an API token, which has a label and lasts until it is revoked."""

    id = AutoField()
    account = ForeignKeyField(Account)
    account_id: int
    digest = TextField()
    label = TextField(null=True)
    created_at = DateTimeField(default=datetime.now)
    expires_at = DateTimeField(null=True)


def start_session(account: Account) -> str:
    """The secret for the browser's cookie."""
    with db.atomic():
        Credential.delete().where(Credential.expires_at < datetime.now()).execute()
        return _issue(account, expires_at=datetime.now() + SESSION_LIFETIME)


def end_session(secret: str) -> None:
    Credential.delete().where(Credential.digest == digest_of(secret), Credential.label.is_null()).execute()


def add_token(account: Account, label: str) -> str:
    """The token itself, which cannot be shown again."""
    return _issue(account, label=clean_name(label))


def tokens(owner: Account | None = None) -> list[Credential]:
    """One account's tokens, or everyone's."""
    query = Credential.select(Credential, Account).join(Account).where(Credential.label.is_null(False))
    return list((query.where(Account.id == owner.id) if owner else query).order_by(Credential.id))


def revoke_token(token_id: int, owner: Account | None = None) -> None:
    """With `owner`, only that account's tokens can be revoked."""
    token = next((token for token in tokens(owner) if token.id == token_id), None)
    if token is None:
        raise UserError(f"There is no token with the id {token_id}.")
    token.delete_instance()


def end_all(account: Account) -> None:
    Credential.delete().where(Credential.account == account.id).execute()


def account_for(secret: str) -> Account | None:
    """Whose session or token this is. Every request asks, so the query is plain SQL."""
    return Account.first_where(
        "active AND id = (SELECT account_id FROM credential WHERE digest = ? AND coalesce(expires_at > ?, 1))",
        digest_of(secret),
        datetime.now().isoformat(" "),
    )


def carry_over(restored: SqliteDatabase) -> None:
    """Replace a backup's sessions and tokens with the present ones, so that a restore revives none that was ended.

    The present accounts must already be in the restored database.
    """
    account_ids = dict(restored.execute_sql("SELECT name_key, id FROM account").fetchall())
    Credential.delete().execute(restored)
    present: Any = Credential.select(Credential, Account.name_key).join(Account).dicts()
    for row in present:
        row["account"] = account_ids[row.pop("name_key")]
        Credential.insert(row).execute(restored)


def _issue(account: Account, *, label: str | None = None, expires_at: datetime | None = None) -> str:
    secret = secrets.token_hex(24)
    with db.atomic():
        # Checking a password takes time, and the password may have been changed meanwhile.
        if not Account.first_where("id = ? AND password_hash = ?", account.id, account.password_hash):
            raise UserError("This account's password has just been changed. Sign in again.")
        Credential.create(account=account.id, digest=digest_of(secret), label=label, expires_at=expires_at)
    return secret


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
