"""Who may use the library. With no accounts it belongs to whoever sits at the machine."""

import secrets
import threading
import time
from functools import cache

from werkzeug.security import check_password_hash, generate_password_hash

from webapp.database import db
from webapp.errors import UserError
from webapp.library.accounts import credentials
from webapp.library.core.names import clean_name, name_key
from webapp.models import Account, Entry

ROLES = ("viewer", "annotator", "admin")  # each may do all that the ones before it may
SHORTEST_PASSWORD, LONGEST_PASSWORD = 8, 1000
FREE_FAILURES = 5
FIRST_WAIT, LONGEST_WAIT = 15, 900  # seconds; each further failure doubles the wait
FORGET_AFTER = 3600


def exist() -> bool:
    return bool(Account.select().exists())


def active() -> list[Account]:
    return list(Account.select().where(Account.active == 1).order_by(Account.name_key))


def named(name: str) -> Account:
    if account := Account.get_or_none(Account.name_key == name_key(name), Account.active == 1):
        return account
    raise UserError(f"There is no account called {name}.")


def create(name: str, password: str, role: str) -> Account:
    name, password_hash = clean_name(name), _hashed(password)
    with db.atomic():
        is_first = not exist()
        _free_name(name)
        account: Account = Account.create(
            name=name,
            name_key=name_key(name),
            role=_checked_role(role),
            password_hash=password_hash,
            token=secrets.token_urlsafe(24),
            active=True,
        )
        _require_an_admin("The first account must be an admin.")
        if is_first:  # undo acts on one's own decisions, and those made so far are this person's
            Entry.update(account=account.id).where(Entry.account.is_null()).execute()
    return account


def _free_name(name: str) -> None:
    """A removed account gives up its name and keeps its history, so that a newcomer starts with none."""
    holder = Account.get_or_none(Account.name_key == name_key(name))
    if holder is None:
        return
    if holder.active:
        raise UserError(f"There is already an account called {holder.name}.")
    holder.name, holder.name_key = f"{holder.name} (removed)", f"removed {secrets.token_hex()}"
    holder.save()


def set_password(account: Account, password: str) -> None:
    """Also ends the account's sessions and revokes its tokens, since whoever knew the old password could make both."""
    account.password_hash = _hashed(password)
    with db.atomic():
        account.save()
        credentials.end_all(account)


def set_role(account: Account, role: str) -> None:
    with db.atomic():
        Account.update(role=_checked_role(role)).where(Account.id == account.id).execute()
        _require_an_admin("The library needs at least one admin.")


def remove(account: Account) -> None:
    with db.atomic():
        Account.update(active=False, password_hash="").where(Account.id == account.id).execute()
        credentials.end_all(account)
        _require_an_admin("The library needs at least one admin.")


def verify(name: str, password: str) -> Account | None:
    account = Account.get_or_none(Account.name_key == name_key(name), Account.active == 1)
    # An unknown name takes as long as a wrong password, so timing does not reveal who has an account.
    right = check_password_hash(account.password_hash if account else _decoy_hash(), password[:LONGEST_PASSWORD])
    return account if right else None


@cache
def _decoy_hash() -> str:
    return generate_password_hash(secrets.token_hex())


def _hashed(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise UserError(f"A password needs {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters.")
    return generate_password_hash(password)


def _checked_role(role: str) -> str:
    if role not in ROLES:
        raise UserError(f"The role must be one of {', '.join(ROLES)}.")
    return role


def _require_an_admin(message: str) -> None:
    if not Account.select().where(Account.role == "admin", Account.active == 1).exists():
        raise UserError(message)


class Throttle:
    """Counts attempts by key, such as an account's name or a network address."""

    def __init__(self, free: int = FREE_FAILURES) -> None:
        self._free = free
        self._failures: dict[str, tuple[int, float]] = {}  # how many, and when last
        self._lock = threading.Lock()

    def attempt(self, key: str) -> float:
        """Seconds to wait; or 0, and the attempt counts as a failure until `succeeded`, so parallel tries count too."""
        now = time.monotonic()
        with self._lock:
            self._failures = {k: entry for k, entry in self._failures.items() if now - entry[1] < FORGET_AFTER}
            count, last = self._failures.get(key, (0, now))
            if count >= self._free and (left := last + min(FIRST_WAIT << (count - self._free), LONGEST_WAIT) - now) > 0:
                return left
            self._failures[key] = count + 1, now
            return 0

    def succeeded(self, key: str) -> None:
        with self._lock:
            self._failures.pop(key, None)
