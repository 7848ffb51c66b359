"""Errors that a user can act on. Their text is shown as it is, in the page and on the command line."""

import errno


class UserError(Exception):
    """Bad input, or a request that cannot be met."""


class ConflictError(UserError):
    """The thing changed since the user last saw it."""


class NameInUseError(ConflictError):
    """Someone else has the name that a person was to be given."""


class BirthDatesDifferError(ConflictError):
    """People who were to be merged have different birth dates."""

    def __init__(self, names_by_date: dict[str, str]) -> None:
        super().__init__(f"Their birth dates differ: {' and '.join(names_by_date)}. Say which one holds.")
        self.names_by_date = names_by_date


class NotFoundError(UserError):
    """An id names nothing that may be seen."""


def cause_of(error: Exception) -> str:
    """Without the path that the system's errors repeat."""
    return getattr(error, "strerror", None) or str(error)


def explained(error: BaseException) -> str | None:
    """What to tell the user, or None for an error that is a fault of the program."""
    return str(error) if isinstance(error, UserError) else storage_problem(error)


def storage_problem(error: BaseException) -> str | None:
    """Plain words for an error that the disk caused, or None for any other."""
    # peewee and sqlite3 each have classes for these, so the message is what they have in common.
    text = str(error)
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "database or disk is full" in text:
        return "The disk is full. Free some space and try again; nothing that was saved is lost."
    if "disk I/O error" in text or "readonly database" in text:
        return "The library cannot be written to; its disk may be full or read-only. Nothing that was saved is lost."
    if "disk image is malformed" in text or "file is not a database" in text:
        return "The library's database is damaged. Restore it from a backup."
    # SQLite rolls back by itself when the disk is full, and the failure to roll back again then hides the cause.
    return storage_problem(error.__context__) if error.__context__ else None
