"""Small facts that a library keeps about itself."""

from typing import Any

from webapp.models import Setting

RESTORED_AT = "restored_at"  # the clock when a backup was last restored; whatever is held from before is void
REDATED = "redated"  # how many faces have had their photo's date changed so far; a trigger counts them
PURPOSES = ("archive", "dataset")


def purpose() -> str | None:
    """Which job the library is for. It only decides what is put forward, and until someone says, that is an archive."""
    answer: str | None = get("purpose")
    return answer


def get(key: str, default: Any = None) -> Any:
    setting = Setting.first_where("key = ?", key)
    return default if setting is None else setting.value


def put(key: str, value: Any) -> None:
    """Store a JSON value; None removes the setting."""
    if value is None:
        Setting.delete().where(Setting.key == key).execute()
    elif get(key) != value:
        Setting.insert(key=key, value=value).on_conflict_replace().execute()
