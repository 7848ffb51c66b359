"""Errors that a user can act on. Their text is shown as it is, in the page and on the command line."""


class UserError(Exception):
    """Bad input, or a request that cannot be met."""


class ConflictError(UserError):
    """The thing changed since the user last saw it."""
