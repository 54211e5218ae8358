"""Keeps the themes up to date: finds them again as comments arrive, and after an erasure."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

import numpy as np
from sqlalchemy import Connection, Engine, text

from earful import themes as arrays
from earful.storage.themes.catalog import (
    SIDES,
    Catalog,
    StoredTheme,
    apply_edits,
    comments_read,
    lock_themes,
    start_recount,
    to_bytes,
)
from earful.storage.themes.points import Points, sample, sample_with_latest
from earful.storage.themes.recounting import Progress, recount
from earful.storage.themes.saving import (
    OriginErased,
    absorb,
    delete_themes,
    members_of,
    save_centres,
    save_found,
    save_name,
)
from earful.themes.space import unit
from earful.types import VECTOR_WIDTH, Side

__all__ = ["recount", "update_themes"]

log = logging.getLogger(__name__)

# Themes are found again when the comments have grown or shrunk by this share, or after a day
# in which at least FEWEST_NEW arrived.
GROWTH = 0.2
FEWEST_NEW = 20
DAY = timedelta(1)
# An import, rescoring or erasure that changes this share of the comments does not wait for that.
CHANGED = 0.01
# An edit or an erasure during the search spoils its result.
ATTEMPTS = 3

Save = Callable[[Connection], None]


def update_themes(
    engine: Engine,
    stop: threading.Event | None = None,
    force: bool = False,
    changed: int = 0,
    progress: Progress | None = None,
) -> bool:
    """Does what is due, and returns whether that included finding themes.

    `changed` is the number of comments that the caller has just added, rescored or removed.
    When nothing is due it costs a few small queries.
    """
    # A process that ended early may have left an edit to themes half counted.
    recount(engine, stop, progress)
    if _save_unless_changed(engine, _plan_repairs):
        recount(engine, stop, progress)
    with engine.connect() as connection:
        due = force or _is_due(connection, changed)
    found = due and _save_unless_changed(engine, _plan_finding)
    recount(engine, stop, progress)
    return found


def _is_due(connection: Connection, changed: int) -> bool:
    state = "SELECT found_among, now() - found_at FROM earful.theme_state"
    before, age = connection.execute(text(state)).first() or (0, DAY)
    now = comments_read(connection)
    if changed and changed >= CHANGED * now:
        return True
    new = abs(now - before)
    return bool(new >= FEWEST_NEW and (new >= GROWTH * before or age >= DAY))


def _save_unless_changed(
    engine: Engine, plan: Callable[[Connection, Catalog], Save | None]
) -> bool:
    """Plans with no lock held, since that is slow, and saves if the themes are still the same."""
    for _ in range(ATTEMPTS):
        with engine.connect() as connection:
            catalog = Catalog(connection)
            if not (save := plan(connection, catalog)):
                return False
        with suppress(OriginErased), engine.begin() as connection:
            lock_themes(connection)
            if Catalog(connection).themes == catalog.themes:
                save(connection)
                apply_edits(connection)
                return True
    log.info("The themes kept changing while they were being found. The next run will try again.")
    return False


def _plan_finding(connection: Connection, catalog: Catalog) -> Save:
    among = comments_read(connection)
    # Themes that nobody has shaped go with their last comment.
    unused = """
        SELECT id FROM earful.themes WHERE counted_as = id
        AND NOT EXISTS (SELECT FROM earful.theme_days WHERE theme = id)
        AND NOT (SELECT recounting FROM earful.theme_state)
    """
    empty = {id for id in connection.scalars(text(unused)) if not catalog.themes[id].edited}
    results: dict[Side, tuple[arrays.Found, Points]] = {}
    new_names: list[str] = []
    for side in SIDES:
        kept = [theme for theme in catalog.open_themes(side) if theme.id not in empty]
        known = catalog.theme_set(side, kept)
        free = [theme.id for theme in kept if not theme.edited]
        points = sample_with_latest(connection, side)
        taken = catalog.names(leaving_out=[*free, *empty]) + new_names
        found = arrays.find(points.vectors, points.quotes, known, taken)
        new_names += [theme.name for theme in found.themes.themes]
        results[side] = found, points

    def save(connection: Connection) -> None:
        delete_themes(connection, empty)
        for side, (found, points) in results.items():
            _save_side(connection, side, found, points)
        statement = "UPDATE earful.theme_state SET found_at = now(), found_among = :among"
        connection.execute(text(statement), {"among": among})
        start_recount(connection)

    return save


def _save_side(connection: Connection, side: Side, found: arrays.Found, points: Points) -> None:
    for theme, members in zip(found.themes.themes, members_of(found.themes, points), strict=True):
        if not theme.fixed:
            save_found(connection, side, theme, points, members)
    for theme_id, into in found.merged.items():
        absorb(connection, theme_id, into)
    mean = to_bytes(found.themes.mean) if found.themes.themes else None
    connection.execute(text(f"UPDATE earful.theme_state SET {side}_mean = :mean"), {"mean": mean})


def _plan_repairs(connection: Connection, catalog: Catalog) -> Save | None:
    """New names and centres for the themes that an erased comment had given theirs."""
    damaged = [
        theme
        for theme in catalog.themes.values()
        if theme.erased_from or (theme.centres and not theme.found_name and not theme.given_name)
    ]
    taken = catalog.names()
    saves = [save for theme in damaged for save in _repair(connection, catalog, theme, taken)]

    def save_all(connection: Connection) -> None:
        for save in saves:
            save(connection)

    return save_all if saves else None


def _repair(
    connection: Connection, catalog: Catalog, theme: StoredTheme, taken: list[str]
) -> list[Save]:
    alone = catalog.theme_set(theme.side, [theme])
    # The points of a theme that was split are counted under its parts.
    within = None if theme.was_split else catalog.root(theme).id
    (members,) = members_of(alone, sample(connection, theme.side, arrays.SAMPLE // 10, within))
    saves: list[Save] = []
    if members.shown and not theme.found_name and not theme.given_name:
        name, row = arrays.name(members.vectors, members.quotes, alone.mean, taken)
        origin = None if row is None else members.shown[row].key
        taken.append(name)
        saves.append(lambda connection: save_name(connection, theme.id, name, origin))
    if theme.erased_from:
        centres = None
        if theme.description:
            described = np.frombuffer(theme.description, np.int8).reshape(-1, VECTOR_WIDTH)
            centres = arrays.describe(described, members.vectors, replace(alone, themes=[]))
        elif members.shown:
            centres = unit(members.vectors).mean(0, keepdims=True)
        saves.append(lambda connection: save_centres(connection, theme.id, centres, members.keys()))
        saves.append(start_recount)
    return saves
