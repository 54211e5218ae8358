"""Writes themes, each with the comments that it owes its name or its centres to.

Call all of these under `lock_themes`.
"""

from collections.abc import Collection
from typing import Literal

import numpy as np
from sqlalchemy import Connection, text

from earful.storage.themes.catalog import Floats, to_bytes
from earful.storage.themes.points import Points
from earful.storage.write.plan import execute
from earful.storage.write.versions import Key
from earful.themes import Theme, ThemeSet
from earful.types import Side

# The mean of fewer comments than this may give one of them away, so erasing one makes it again.
FEW_COMMENTS = 30


class OriginErased(Exception):
    """A comment was deleted after it was sampled. Nothing that was made from it may be saved."""


def new_theme(connection: Connection, side: Side, description: bytes | None = None) -> int:
    statement = """
        INSERT INTO earful.themes (side, kind, description) VALUES (:side, :kind, :description)
        RETURNING id
    """
    kind = "praise" if side == "praise" else "complaint"
    values = {"side": side, "kind": kind, "description": description}
    return int(connection.execute(text(statement), values).scalar_one())


def _set_origins(
    connection: Connection, theme: int, gave: Literal["name", "centre"], keys: Collection[Key]
) -> None:
    statement = f"""
        DELETE FROM earful.theme_origins WHERE theme = {theme} AND gave = '{gave}';
        INSERT INTO earful.theme_origins SELECT source, id, {theme}, '{gave}'
        FROM json_array_elements(:rows) AS key, LATERAL (
            SELECT source, id FROM earful.comments
            WHERE source = key->>0 AND id = key->>1 LIMIT 1
        ) AS found
    """
    if execute(connection, statement, list(keys)).rowcount < len(keys):
        raise OriginErased


def save_name(connection: Connection, theme: int, name: str | None, origin: Key | None) -> None:
    statement = "UPDATE earful.themes SET found_name = :name WHERE id = :id"
    connection.execute(text(statement), {"id": theme, "name": name})
    _set_origins(connection, theme, "name", [origin] if origin else [])


def save_centres(
    connection: Connection,
    theme: int,
    centres: Floats | None,
    members: Collection[Key] = (),
    examples: Collection[Key] = (),
) -> None:
    """`examples` weigh heavily in the centres, however many `members` there are."""
    statement = "UPDATE earful.themes SET centres = :centres, erased_from = false WHERE id = :id"
    stored = None if centres is None else to_bytes(centres)
    connection.execute(text(statement), {"id": theme, "centres": stored})
    few = members if len(members) < FEW_COMMENTS else ()
    _set_origins(connection, theme, "centre", {*few, *examples})


def absorb(connection: Connection, theme: int, into: int) -> None:
    """The row stays, so that links, alerts and points without vectors lead to the other theme."""
    statement = "UPDATE earful.themes SET absorbed_by = :into WHERE id = :id"
    connection.execute(text(statement), {"id": theme, "into": into})
    save_name(connection, theme, None, None)
    save_centres(connection, theme, None)


def delete_themes(connection: Connection, themes: Collection[int]) -> None:
    statement = "DELETE FROM earful.themes WHERE id = ANY(CAST(:ids AS integer[]))"
    connection.execute(text(statement), {"ids": list(themes)})


def members_of(themes: ThemeSet, points: Points) -> list[Points]:
    """The points of each theme."""
    nearest = themes.assign(points.vectors)[0]
    return [points.only(np.flatnonzero(nearest == at)) for at in range(len(themes.themes))]


def save_found(
    connection: Connection, side: Side, theme: Theme, points: Points, members: Points
) -> int:
    """Saves a theme that was found among `points`, and returns its id."""
    id = theme.id or new_theme(connection, side)
    stored = connection.scalar(text(f"SELECT found_name FROM earful.themes WHERE id = {id}"))
    if theme.named_by is not None or theme.name != stored:
        origin = None if theme.named_by is None else points.shown[theme.named_by].key
        save_name(connection, id, theme.name, origin)
    # A theme with no point in the sample keeps its centres, and so their origins.
    if members.shown or not theme.id:
        save_centres(connection, id, theme.centres, members.keys())
    return id
