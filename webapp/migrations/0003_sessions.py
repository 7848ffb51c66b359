"""Sessions and API tokens are kept on the server, so that each can be ended."""

from typing import Any


def up(migrator: Any, db: Any) -> None:
    db.execute_sql(
        """CREATE TABLE credential (
            id INTEGER PRIMARY KEY AUTOINCREMENT, account_id INTEGER NOT NULL REFERENCES account ON DELETE CASCADE,
            digest TEXT NOT NULL UNIQUE, label TEXT, created_at DATETIME NOT NULL, expires_at DATETIME
        )"""
    )
    db.execute_sql("CREATE INDEX credential_account ON credential (account_id)")
    # What was decided before there were accounts goes to the first one, so that somebody can undo it. An entry that
    # has a page but no account was made in a browser with no login, which dates it and all entries before it.
    db.execute_sql(
        """UPDATE entry SET account_id = (SELECT min(id) FROM account) WHERE account_id IS NULL
        AND id <= (SELECT max(id) FROM entry WHERE account_id IS NULL AND page IS NOT NULL)"""
    )
