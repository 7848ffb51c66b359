"""Handing photos to one annotator at a time, so that two people do not do the same work."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from webapp.database import db
from webapp.library.core.history import current_actor
from webapp.models import Account, Claim

CLAIM_LASTS = timedelta(minutes=10)


def _held_by_others() -> Any:
    return (Claim.account != current_actor().account_id) & (Claim.until > datetime.now())


def free(photo_id: Any) -> Any:
    """A condition on a column of photo ids: nobody else is working on that photo."""
    if current_actor().account_id is None:
        return True
    return photo_id.not_in(Claim.select(Claim.photo).where(_held_by_others()))


def holder(photo_id: int) -> Account | None:
    """The other annotator who is working on this photo, if any."""
    if current_actor().account_id is None:
        return None
    return Account.select().join(Claim).where(Claim.photo == photo_id, _held_by_others()).get_or_none()


def claim(photo_ids: Iterable[int]) -> bool:
    """Take these photos for a while. False, and none taken, if another annotator was quicker to one of them."""
    account_id, photo_ids = current_actor().account_id, list(set(photo_ids))
    if account_id is None or not photo_ids:
        return True
    with db.atomic():
        if Claim.select().where(Claim.photo.in_(photo_ids), _held_by_others()).exists():
            return False
        Claim.delete().where(Claim.until <= datetime.now()).execute()
        until = datetime.now() + CLAIM_LASTS
        rows = [{"photo": photo, "account": account_id, "until": until} for photo in photo_ids]
        Claim.insert_many(rows).on_conflict_replace().execute()
    return True
