"""What users do to themes. Each edit applies to all history, and can be undone.

Commit after one, and then call `recount`, which returns at once if there is nothing to count.
"""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct
from sqlalchemy import Connection, text

from earful import themes as arrays
from earful.errors import EarfulError
from earful.storage.themes.assigning import CommentPoints, reassign, stored_points
from earful.storage.themes.catalog import (
    Action,
    Catalog,
    EditRow,
    Floats,
    StoredTheme,
    apply_edits,
    comments_read,
    lock_themes,
    start_recount,
)
from earful.storage.themes.points import Points, ShownPoint, sample, share_drawn
from earful.storage.themes.saving import (
    OriginErased,
    absorb,
    delete_themes,
    members_of,
    new_theme,
    save_centres,
    save_found,
)
from earful.storage.themes.tables import name_key, number_in
from earful.storage.write.locks import lock_sources
from earful.storage.write.versions import Key
from earful.types import Side, storable

LONGEST_NAME = 100
MOST_PARTS = 10
MOST_EXAMPLES = 100
# Smaller than the sample for finding themes, since a user is waiting.
SAMPLE = 10_000
PREVIEW_QUOTES = 8
ERASED = "A comment was deleted just now. Try again."

Typed = str | int


class Edit(Struct):
    id: int
    action: Action
    summary: str
    made_at: datetime
    # The theme acted on comes first, then those merged, split off or moved from.
    themes: list[int]


class ThemePreview(Struct):
    # An estimate, where there are more points than the sample holds.
    comments: int
    share: float
    quotes: list[ShownPoint]
    # The themes that it would take points from, with how many comments. None is no theme.
    taken_from: list[tuple[str | None, int]]


def _summary(catalog: Catalog, edit: EditRow) -> str:
    def named(id: int | None) -> str:
        theme = catalog.themes.get(id or 0)
        if theme and theme.absorbed_by:
            theme = catalog.root(theme)
        return f"“{theme.name}”" if theme else "no theme"

    theme, others = named(edit.theme), ", ".join(map(named, edit.others))
    point = f"a point of comment {edit.comment_id} in {edit.source}"
    return {
        "add": f"Added “{edit.name}”.",
        "rename": f"Renamed theme {edit.theme} to “{edit.name}”.",
        "merge": f"Merged {others} into {theme}.",
        "split": f"Split {theme} into {others}.",
        "hide": f"Hid {theme}.",
        "show": f"Showed {theme} again.",
        "move": f"Moved {point} from {others or 'no theme'} to {theme}.",
    }[edit.action]


def _shown(catalog: Catalog, edit: EditRow) -> Edit:
    return Edit(edit.id, edit.action, _summary(catalog, edit), edit.made_at, edit.themes)


def history(connection: Connection) -> list[Edit]:
    """The edits in force, the newest first."""
    catalog = Catalog(connection)
    return [_shown(catalog, edit) for edit in reversed(catalog.edits)]


def _locked(connection: Connection) -> Catalog:
    lock_themes(connection)
    return Catalog(connection)


def _record(
    connection: Connection,
    action: Action,
    theme: int | None,
    others: Iterable[int] = (),
    **more: Any,
) -> Edit:
    values = {"action": action, "theme": theme, "others": list(others), **more}
    statement = f"""
        INSERT INTO earful.theme_edits ({", ".join(values)})
        VALUES ({", ".join(f":{name}" for name in values)})
    """
    connection.execute(text(statement), values)
    catalog = apply_edits(connection)
    return _shown(catalog, catalog.edits[-1])


def _checked_name(catalog: Catalog, typed: str, theme: StoredTheme | None = None) -> str:
    name = " ".join(storable(typed).split())
    visible = any(unicodedata.category(letter)[0] not in "CZ" for letter in name)
    if not visible or len(name) > LONGEST_NAME:
        raise EarfulError(f"A theme's name has 1 to {LONGEST_NAME} characters.")
    if number_in(name) is not None:
        raise EarfulError(f"{name!r} already means something in a filter. Choose another name.")
    for other in catalog.roots():
        if other is not theme and name_key(other.name) == name_key(name):
            advice = "Merge into it instead." if theme else "Choose another name."
            raise EarfulError(f"There is a theme named {other.name!r} already. {advice}")
    return name


def check_name(connection: Connection, name: str) -> None:
    """Refuses a name that a new theme cannot have."""
    _checked_name(Catalog(connection), name)


def _whole(catalog: Catalog, typed: Typed) -> StoredTheme:
    if (theme := catalog.find(typed)).was_split:
        raise EarfulError(f"{theme.name!r} has been split. Use one of its parts, or undo that.")
    return theme


def rename(connection: Connection, theme: Typed, name: str) -> Edit:
    catalog = _locked(connection)
    found = catalog.find(theme)
    return _record(connection, "rename", found.id, name=_checked_name(catalog, name, found))


def hide(connection: Connection, theme: Typed, hidden: bool = True) -> Edit:
    """A hidden theme still takes its points, so that they do not spill into others."""
    found = _locked(connection).find(theme)
    if found.hidden == hidden:
        raise EarfulError(f"{found.name!r} is {'already' if hidden else 'not'} hidden.")
    return _record(connection, "hide" if hidden else "show", found.id)


def merge(connection: Connection, themes: Iterable[Typed], into: Typed) -> Edit:
    catalog = _locked(connection)
    target = _whole(catalog, into)
    merged = {found.id: found for found in map(catalog.find, themes) if found is not target}
    if not merged:
        raise EarfulError(f"Name at least one theme that is not yet part of {target.name!r}.")
    if any(theme.side != target.side for theme in merged.values()):
        raise EarfulError("A problem and a praise cannot be merged.")
    start_recount(connection)
    return _record(connection, "merge", target.id, merged)


def split(connection: Connection, theme: Typed, parts: int = 2) -> Edit:
    """The parts are new themes. Points that have lost their vectors stay under the old one."""
    if not 2 <= parts <= MOST_PARTS:
        raise EarfulError(f"A theme is split into 2 to {MOST_PARTS} parts.")
    # The slow part comes before the lock, since that holds up writers.
    catalog = Catalog(connection)
    found = _whole(catalog, theme)
    whole = catalog.theme_set(found.side, catalog.family(found))
    # A point that a user moved here may be far from the rest, and would become a part by itself.
    points = sample(connection, found.side, SAMPLE // 2, found.id)
    points = points.only(np.flatnonzero(whole.assign(points.vectors)[0] >= 0))
    new = arrays.split(points.vectors, points.quotes, whole.mean, parts, catalog.names())
    if len(new) < 2:
        raise EarfulError(f"The points of {found.name!r} are too few or too alike to split.")
    pairs = zip(new, members_of(arrays.ThemeSet(whole.mean, new), points), strict=True)
    if _locked(connection).themes != catalog.themes:
        raise EarfulError("The themes changed just now. Try again.")
    try:
        ids = [save_found(connection, found.side, part, points, its) for part, its in pairs]
    except OriginErased:
        raise EarfulError(ERASED) from None
    start_recount(connection)
    return _record(connection, "split", found.id, ids)


def _find_point(connection: Connection, key: Key, start: int) -> tuple[CommentPoints, int]:
    """The comment, and the index of its point that holds the character at `start`."""
    if not (comments := stored_points(connection, [key])):
        raise EarfulError(f"No comment {key[1]!r} of {key[0]!r} has been read for points.")
    for at, point in enumerate(comments[0].points):
        if point.start <= start < point.end:
            return comments[0], at
    raise EarfulError(f"Comment {key[1]!r} has no point at character {start}.")


def point_vector(connection: Connection, source: str, comment_id: str, start: int) -> bytes:
    comment, at = _find_point(connection, (storable(source), storable(comment_id)), start)
    if not (vector := comment.points[at].vector):
        raise EarfulError("Retention has removed this comment's text.")
    return vector


def move(
    connection: Connection, source: str, comment_id: str, start: int, to: Typed | None = None
) -> Edit:
    """Puts one point under the theme `to`, or under none. It holds until the text changes."""
    key = source, comment_id = storable(source), storable(comment_id)
    lock_sources(connection, {source})
    catalog = _locked(connection)
    comment, at = _find_point(connection, key, start)
    point, before = comment.points[at], catalog.themes.get(comment.assigned[at] or 0)
    target = None if to is None else _whole(catalog, to)
    if target and target.side != point.side:
        raise EarfulError(f"This point is a {point.side}, and {target.name!r} is not.")
    if target is (before and catalog.root(before)):
        raise EarfulError("The point is there already." if target else "The point has no theme.")
    span = {"start_char": point.start, "end_char": point.end}
    others = [before.id] if before else []
    theme = target.id if target else None
    edit = _record(connection, "move", theme, others, source=source, comment_id=comment_id, **span)
    reassign(connection, [comment])
    return edit


class _Draft(NamedTuple):
    centres: Floats
    caught: Points
    sampled: Points


def _draft(connection: Connection, side: Side, examples: Sequence[bytes]) -> _Draft:
    if not 1 <= len(examples) <= MOST_EXAMPLES:
        raise EarfulError(f"Give 1 to {MOST_EXAMPLES} descriptions or examples.")
    known, points = Catalog(connection).theme_set(side), sample(connection, side, SAMPLE)
    centres = arrays.describe(arrays.matrix(examples), points.vectors, known)
    with_it = arrays.ThemeSet(known.mean, [*known.themes, arrays.Theme(None, "", centres)])
    return _Draft(centres, members_of(with_it, points)[-1], points)


def preview(connection: Connection, side: Side, examples: Sequence[bytes]) -> ThemePreview:
    """What `add` would catch. Nothing is saved."""
    _, caught, sampled = _draft(connection, side, examples)
    read, scale = comments_read(connection), 1.0
    if len(sampled.shown) == SAMPLE:
        scale = 1 / share_drawn(connection, sampled)
    comments = round(scale * len(caught.keys()))
    mean = Catalog(connection).theme_set(side, []).mean
    rows = arrays.typical(caught.vectors, caught.quotes, mean, PREVIEW_QUOTES)
    sources = Counter(name for name, _ in dict.fromkeys((p.theme, p.key) for p in caught.shown))
    taken_from = [(name, round(scale * count)) for name, count in sources.most_common()]
    return ThemePreview(comments, comments / max(read, 1), caught.only(rows).shown, taken_from)


def add(
    connection: Connection,
    name: str,
    side: Side,
    examples: Sequence[bytes],
    from_comments: Collection[Key] = (),
) -> Edit:
    """A theme for the points that mean the same as `examples`.

    If any of those is the vector of a stored point, `from_comments` must name its comment, so that
    erasing the comment reaches the theme.
    """
    centres, caught, _ = _draft(connection, side, examples)
    name = _checked_name(_locked(connection), name)
    stored = {p.vector for c in stored_points(connection, from_comments) for p in c.points}
    description = b"".join(vector for vector in examples if vector not in stored)
    theme = new_theme(connection, side, description or None)
    try:
        save_centres(connection, theme, centres, caught.keys(), from_comments)
    except OriginErased:
        raise EarfulError(ERASED) from None
    start_recount(connection)
    return _record(connection, "add", theme, name=name)


def _to_undo(catalog: Catalog, id: int | None) -> EditRow:
    if not catalog.edits:
        raise EarfulError("There is no edit to undo.")
    for edit in reversed(catalog.edits):
        if id in (None, edit.id):
            return edit
    raise EarfulError(f"There is no edit {id}. `earful themes history` lists them.")


def _refuse_if_built_on(catalog: Catalog, edit: EditRow) -> None:
    if edit.action not in ("add", "split", "merge"):
        return
    made = {"add": edit.themes, "split": edit.others}.get(edit.action, [])
    for later in reversed(catalog.edits[catalog.edits.index(edit) + 1 :]):
        roots = {catalog.root(catalog.themes[id]).id for id in edit.themes}
        splits_it = later.action == "split" and later.theme in roots
        if set(made) & set(later.themes) or (edit.action == "merge" and splits_it):
            raise EarfulError(f"Undo edit {later.id} first: {_summary(catalog, later)}")


def undo(connection: Connection, edit: int | None = None) -> Edit:
    """Takes back an edit, by default the latest, and returns it."""
    seen = _to_undo(Catalog(connection), edit)
    lock_sources(connection, {seen.source} if seen.source else set())
    catalog = _locked(connection)
    row = _to_undo(catalog, seen.id)
    _refuse_if_built_on(catalog, row)
    connection.execute(text("DELETE FROM earful.theme_edits WHERE id = :id"), {"id": row.id})
    if row.action == "add":
        if any(theme.absorbed_by == row.theme for theme in catalog.themes.values()):
            # The themes that had become part of it go with it, so they must be found again.
            connection.execute(text("UPDATE earful.theme_state SET found_among = 0"))
        delete_themes(connection, row.themes)
    elif row.action == "split" and row.theme:
        for part in row.others:
            absorb(connection, part, row.theme)
    apply_edits(connection)
    if row.action in ("add", "split", "merge"):
        start_recount(connection)
    elif row.source and row.comment_id and row.start_char is not None:
        for comment in stored_points(connection, [(row.source, row.comment_id)]):
            # Where the point has lost its vector, only the edit remembers its old theme.
            before = row.others[0] if row.others else None
            assigned = [
                before if point.start <= row.start_char < point.end else theme
                for point, theme in zip(comment.points, comment.assigned, strict=True)
            ]
            reassign(connection, [comment._replace(assigned=assigned)])
    return _shown(catalog, row)
