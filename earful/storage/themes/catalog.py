"""The themes as they stand: those that were found, with users' edits applied in order.

An edit never overwrites what was found, so undoing one only takes deleting it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from sqlalchemy import Connection, text

from earful.errors import EarfulError
from earful.storage.queries.filters import Filter, midnight
from earful.storage.queries.volume import without_points
from earful.storage.state import read_state
from earful.storage.tables import compose
from earful.storage.themes.groups import GROUPS, READ
from earful.storage.themes.tables import LACKS_POINTS, name_key, number_in
from earful.storage.write.locks import FROZEN_SECONDS
from earful.storage.write.plan import execute
from earful.themes import Theme, ThemeSet
from earful.types import VECTOR_WIDTH, Side

SIDES: tuple[Side, ...] = ("problem", "praise")
ThemeKind = Literal["complaint", "request", "praise"]
Action = Literal["add", "rename", "merge", "split", "hide", "show", "move"]
Floats = NDArray[np.float32]


class ThemeInfo(Struct):
    id: int
    name: str
    side: Side
    kind: ThemeKind
    hidden: bool
    # A user has shaped it, so finding themes again leaves it alone.
    edited: bool
    # The names of the themes that a user merged into it.
    includes: list[str]


class ThemeStatus(NamedTuple):
    themes: int
    # While history is being counted again, a change in a theme's share means nothing.
    recounting: bool
    # Comments stored before there were points, which `earful rescore` would read.
    without_points: int
    found_at: datetime | None


class EditRow(NamedTuple):
    id: int
    action: Action
    theme: int | None
    others: list[int]
    name: str | None
    source: str | None
    comment_id: str | None
    start_char: int | None
    made_at: datetime

    @property
    def themes(self) -> list[int]:
        return [self.theme, *self.others] if self.theme else self.others


@dataclass
class StoredTheme:
    id: int
    side: Side
    kind: ThemeKind = field(compare=False)
    found_name: str | None
    centres: bytes | None
    description: bytes | None
    absorbed_by: int | None
    erased_from: bool
    # The rest follows from the edits.
    given_name: str | None = None
    merged_into: int | None = None
    hidden: bool = False
    was_split: bool = False
    edited: bool = False

    @property
    def name(self) -> str:
        return self.given_name or self.found_name or f"Theme {self.id}"

    @property
    def parent(self) -> int | None:
        return self.absorbed_by or self.merged_into


def to_bytes(floats: Floats) -> bytes:
    return floats.astype("<f4").tobytes()


def to_floats(stored: bytes | None) -> Floats:
    return np.frombuffer(stored or b"", "<f4").reshape(-1, VECTOR_WIDTH)


def lock_themes(connection: Connection) -> None:
    """Waits for the writers that are using the present themes, and holds up new ones."""
    statement = f"""
        SET LOCAL idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s';
        SELECT pg_advisory_xact_lock(hashtext('earful themes'));
        INSERT INTO earful.theme_state VALUES (true) ON CONFLICT DO NOTHING
    """
    connection.execute(text(statement))


def start_recount(connection: Connection) -> None:
    """Call under `lock_themes`, after a change that may put a point under another theme."""
    connection.execute(
        text("UPDATE earful.theme_state SET revision = gen_random_uuid(), recounting = true")
    )


def side_mean(connection: Connection, side: Side) -> Floats:
    """What is subtracted from vectors before they are compared. Zero until themes are found."""
    stored = connection.scalar(text(f"SELECT {side}_mean FROM earful.theme_state"))
    return to_floats(stored)[0] if stored else np.zeros(VECTOR_WIDTH, np.float32)


class Catalog:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        edits = f"SELECT {', '.join(EditRow._fields)} FROM earful.theme_edits ORDER BY id"
        self.edits = [EditRow(*row) for row in connection.execute(text(edits))]
        themes = """
            SELECT id, side, kind, found_name, centres, description, absorbed_by, erased_from
            FROM earful.themes ORDER BY id
        """
        self.themes = {row.id: StoredTheme(*row) for row in connection.execute(text(themes))}
        for theme in self.themes.values():
            theme.centres = bytes(theme.centres) if theme.centres else None
            theme.description = bytes(theme.description) if theme.description else None
        for edit in self.edits:
            self._apply(edit)

    def _apply(self, edit: EditRow) -> None:
        if not (theme := self.themes.get(edit.theme or 0)):
            return
        others = [self.themes[other] for other in edit.others if other in self.themes]
        for touched in (theme, *others):
            touched.edited = True
        if edit.name:
            theme.given_name = edit.name
        elif edit.action in ("hide", "show"):
            theme.hidden = edit.action == "hide"
        elif edit.action == "merge":
            for other in others:
                other.merged_into = theme.id
        elif edit.action == "split":
            for member in self.family(theme):
                member.was_split = True

    def root(self, theme: StoredTheme) -> StoredTheme:
        while theme.parent:
            theme = self.themes[theme.parent]
        return theme

    def family(self, root: StoredTheme) -> list[StoredTheme]:
        """The theme and all that count under it."""
        return [theme for theme in self.themes.values() if self.root(theme) is root]

    def roots(self) -> list[StoredTheme]:
        return [theme for theme in self.themes.values() if not theme.parent]

    def find(self, typed: str | int) -> StoredTheme:
        """By id, or by name in any case. A merged theme leads to the one that it counts under."""
        number, key = number_in(typed), name_key(str(typed))
        for theme in (*self.roots(), *self.themes.values()):
            if theme.id == number or name_key(theme.name) == key:
                return self.root(theme)
        raise EarfulError(f"No theme is named {str(typed)!r}. `earful themes` lists them.")

    def info(self, root: StoredTheme) -> ThemeInfo:
        merged = [t.name for t in self.themes.values() if t.merged_into and self.root(t) is root]
        return ThemeInfo(root.id, root.name, root.side, root.kind, root.hidden, root.edited, merged)

    def open_themes(self, side: Side) -> list[StoredTheme]:
        """Those that take points. One that was split keeps only the points that have no vector."""
        return [t for t in self.themes.values() if t.side == side and t.centres and not t.was_split]

    def theme_set(self, side: Side, themes: Iterable[StoredTheme] | None = None) -> ThemeSet:
        """Merged themes stay apart here, so that a point remembers which of them it is in."""
        chosen = self.open_themes(side) if themes is None else themes
        return ThemeSet(
            side_mean(self._connection, side),
            [
                Theme(t.id, t.given_name or t.found_name or "", to_floats(t.centres), t.edited)
                for t in chosen
            ],
        )

    def names(self, leaving_out: Iterable[int | None] = ()) -> list[str]:
        """The names that a new theme must avoid, with those that an undo would bring back."""
        left_out = set(leaving_out)
        names = [t.found_name for t in self.themes.values() if t.id not in left_out]
        return [*GROUPS, *filter(None, names), *(edit.name for edit in self.edits if edit.name)]


def apply_edits(connection: Connection) -> Catalog:
    """Brings the derived columns of `earful.themes` up to date. Call under `lock_themes`."""
    catalog = Catalog(connection)
    owners: dict[str, int] = {}
    for theme in catalog.roots():
        if owners.setdefault(name_key(theme.name), theme.id) != theme.id:
            raise EarfulError(f"Two themes would be named {theme.name!r}. Rename the other first.")
    rows = [
        {
            "id": theme.id,
            "name": theme.name,
            # The name of a merged theme goes on working, unless another theme has taken it.
            "name_key": key if owners.setdefault(key, theme.id) == theme.id else None,
            "renamed": bool(theme.given_name),
            "hidden": catalog.root(theme).hidden,
            "counted_as": catalog.root(theme).id,
        }
        for theme in catalog.themes.values()
        for key in [name_key(theme.name)]
    ]
    statement = """
        UPDATE earful.themes SET (name, name_key, renamed, hidden, counted_as)
            = (new.name, new.name_key, new.renamed, new.hidden, new.counted_as)
        FROM json_populate_recordset(NULL::earful.themes, :rows) AS new WHERE themes.id = new.id
    """
    execute(connection, statement, rows)
    return catalog


def list_themes(connection: Connection, hidden: bool = False) -> list[ThemeInfo]:
    """By name. With `hidden`, the hidden ones too."""
    catalog = Catalog(connection)
    split = {theme.id for theme in catalog.roots() if theme.was_split}
    counted = text("SELECT DISTINCT theme FROM earful.theme_days WHERE theme = ANY(:split)")
    emptied = split.difference(connection.scalars(counted, {"split": list(split)}))
    shown = [t for t in catalog.roots() if t.id not in emptied and (hidden or not t.hidden)]
    return sorted(map(catalog.info, shown), key=lambda theme: name_key(theme.name))


def find_theme(connection: Connection, typed: str | int) -> ThemeInfo:
    catalog = Catalog(connection)
    return catalog.info(catalog.find(typed))


def is_recounting(connection: Connection) -> bool:
    return bool(connection.scalar(text("SELECT recounting FROM earful.theme_state")))


def incomparable(connection: Connection, since: datetime | None) -> set[int]:
    """The themes whose counts from `since` on are incomplete, so that a change means nothing.

    Comments whose vectors retention had removed could not be counted for a theme that came later.
    They also stay with a theme that was split, while the newer ones leave it.
    """
    statement = """
        SELECT counted_as FROM earful.themes
        WHERE complete_after > '-infinity' AND complete_after >= coalesce(:since, complete_after)
        UNION SELECT theme FROM earful.theme_edits WHERE action = 'split'
    """
    return set(connection.scalars(text(statement), {"since": since}))


def comments_read(connection: Connection) -> int:
    statement = f"SELECT coalesce(sum(comments), 0) FROM earful.theme_days WHERE theme = {READ}"
    return int(connection.execute(text(statement)).scalar_one())


def _to_be_read(connection: Connection) -> int:
    if not (found := without_points(connection)):
        return 0
    # Retention takes the oldest texts first. If the latest such day has lost them, all have.
    zone, (day, count) = read_state(connection).zone, found
    latest = Filter(since=midnight(day, zone), until=midnight(day + timedelta(1), zone))
    readable = f"""
        SELECT true FROM earful.comments
        WHERE {{where}} AND blanked_at IS NULL AND {LACKS_POINTS} LIMIT 1
    """
    return count if connection.scalar(compose(readable, where=latest.where())) else 0


def theme_status(connection: Connection) -> ThemeStatus:
    statement = """
        SELECT (SELECT count(*) FROM earful.themes WHERE counted_as = id AND NOT hidden),
            (SELECT found_at FROM earful.theme_state)
    """
    themes, found_at = connection.execute(text(statement)).one()
    return ThemeStatus(themes, is_recounting(connection), _to_be_read(connection), found_at)
