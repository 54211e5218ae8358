"""The tables of points and themes, and how a theme is looked up by what a user typed."""

import re
import unicodedata
from typing import Any

from sqlalchemy import ColumnElement, Integer, any_, cast, select

from earful.storage.tables import define
from earful.storage.themes.groups import GROUPS
from earful.types import storable

points = define("points", "source comment_id place start_char end_char kind vague leaving vector")
comment_themes = define(
    "comment_themes",
    "source comment_id created_at day subject stars tag_hashes rating survey_row assigned counted",
)
theme_totals = define("theme_totals", "day source subject stars theme comments")
theme_days = define("theme_days", "day source theme comments")
theme_hours = define("theme_hours", "hour source theme comments")
themes = define("themes", "id side kind name name_key hidden counted_as")
themed_points = define(
    "themed_points",
    "source comment_id subject created_at stars tag_hashes place start_char end_char kind vague "
    "leaving vector theme",
)

# True of a row of `earful.comments` that was stored before there were points. A comment that is
# scored only by a label is not English to the model, and would get none.
LACKS_POINTS = """(
    scored AND (
        SELECT true FROM earful.comment_themes AS own
        WHERE (own.source, own.comment_id) = (comments.source, comments.id)
    ) IS NULL AND NOT (labelled AND (
        SELECT aspects IS NULL FROM earful.overruled AS own
        WHERE (own.source, own.comment_id) = (comments.source, comments.id)
    ))
)"""
# True of the other comments that have no row in `earful.comment_themes`. An index holds them.
NEEDS_NO_POINTS = """(
    NOT scored OR labelled AND (
        SELECT true FROM earful.comment_themes AS own
        WHERE (own.source, own.comment_id) = (comments.source, comments.id)
    ) IS NULL
)"""


def name_key(name: str) -> str:
    """Names with the same key count as the same name."""
    return " ".join(unicodedata.normalize("NFC", storable(name)).casefold().split())


def number_in(typed: str | int) -> int | None:
    """The id in "12", in "Theme 12" or in a group's name. No theme may have such a name."""
    key = name_key(str(typed))
    if match := re.fullmatch(r"(?:theme )?(-?[0-9]{1,9})", key):
        return int(match[1])
    return GROUPS.get(key)


def id_of(typed: str | int) -> ColumnElement[Any]:
    """The id that a theme or group is counted under, or null if there is no such theme."""
    number = number_in(typed)
    if number is not None and number <= 0:
        return cast(number, Integer)
    known = themes.alias()
    test = known.c.name_key == name_key(str(typed)) if number is None else known.c.id == number
    return select(known.c.counted_as).where(test).scalar_subquery()


def counts_for(counted: ColumnElement[Any], theme: str | int) -> ColumnElement[bool]:
    return id_of(theme) == any_(counted)
