"""The data set in numbers. It counts what an export would hold: the photos that are shown, and no videos."""

from collections import Counter
from typing import NamedTuple

from webapp.database import db
from webapp.library.catalog import doubts
from webapp.library.core.touches import IN_FORCE, Role
from webapp.library.datasets import attributes

SIZES = (24, 48, 96, 192)  # heights in pixels, between which faces are counted
STATES = ("confirmed", "proposed", "doubtful", "left out", "rejected")

_STILL = "shown = 1 AND +photo_id NOT IN (SELECT id FROM photo WHERE shown = 1 AND duration IS NOT NULL)"
_FACES = f"""
    SELECT iif(status = 'doubtful' AND left_out, 'left out', status), {" + ".join(f"(height >= {n})" for n in SIZES)},
        count(*) FROM face INDEXED BY face_status WHERE {_STILL} GROUP BY 1, 2"""
_PEOPLE = f"""
    SELECT name, count(person_id), count(*) - count(person_id) FROM person JOIN face ON group_id = person.id
    WHERE name IS NOT NULL AND {_STILL} GROUP BY person.id ORDER BY count(*) DESC, name"""
_ATTRIBUTES = f"""
    SELECT key, CASE type WHEN 'true' THEN 'yes' WHEN 'false' THEN 'no' ELSE value END, count(*)
    FROM face INDEXED BY face_attributes, json_each(attributes) WHERE attributes IS NOT NULL AND live AND {_STILL}
    GROUP BY 1, 2"""
_ACCOUNTS = f"""
    WITH done AS (SELECT id, account_id, at, label FROM entry WHERE state IN {IN_FORCE})
    SELECT coalesce(name, '(no account)'), count(*), (
        SELECT count(DISTINCT row_id) FROM done AS own CROSS JOIN touch ON entry_id = own.id
        WHERE own.account_id IS done.account_id AND table_name = 'face' AND role >= {Role.DECIDED.value}
    ), sum(label LIKE 'Completed a photo%'), substr(max(at), 1, 10)
    FROM done LEFT JOIN account ON account.id = account_id GROUP BY account_id ORDER BY 2 DESC"""


class Table(NamedTuple):
    title: str
    columns: tuple[str, ...]
    rows: list[tuple[str | int, ...]]


def tables() -> dict[str, Table]:
    """The first, "totals", has a name and a number in each row."""
    by_size = Counter({(state, size): count for state, size, count in db.execute_sql(_FACES)})
    by_state = {state: sum(by_size[state, size] for size in range(len(SIZES) + 1)) for state in STATES}
    people, accounts = list(db.execute_sql(_PEOPLE)), list(db.execute_sql(_ACCOUNTS))
    values = {(name, str(value)): count for name, value, count in db.execute_sql(_ATTRIBUTES)}
    options = [option for own in attributes.options().values() for option in own]
    unused = {(option.attribute.name, attributes.as_text(option.value)): 0 for option in options}
    stills = "SELECT count(*), total(complete) FROM photo WHERE shown = 1 AND duration IS NULL"
    photos, complete = db.execute_sql(stills).fetchone()
    faces, named = by_state["confirmed"] + by_state["proposed"], sum(row[1] for row in people)
    totals = {"photos": photos, "photos complete": int(complete), "faces": faces, "faces named": named}
    totals |= {"people": len(people), "doubts open": doubts.count()}
    bands = [f"{least} to {most - 1}" for least, most in zip((1, *SIZES), SIZES, strict=False)] + [
        f"{SIZES[-1]} or more"
    ]
    sizes = [(band, by_size["confirmed", size], by_size["proposed", size]) for size, band in enumerate(bands)]
    return {
        "totals": Table("Totals", ("what", "count"), list(totals.items())),
        "states": Table("Boxes by state", ("state", "boxes"), list(by_state.items())),
        "sizes": Table("Faces by height", ("pixels", "confirmed", "proposed"), list(sizes)),
        "people": Table("Faces by person", ("person", "named", "guessed"), people),
        "attributes": Table(
            "Faces by attribute",
            ("attribute", "value", "faces"),
            sorted((*key, count) for key, count in (unused | values).items()),
        ),
        "accounts": Table("Work by account", ("account", "decisions", "faces", "photos completed", "last"), accounts),
    }


def as_json() -> dict[str, list[dict[str, str | int]]]:
    """Each table as a list of records."""
    return {name: [dict(zip(one.columns, row, strict=True)) for row in one.rows] for name, one in tables().items()}
