"""How many comments each theme has: in all, step by step, and ranked against an earlier period."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from datetime import date
from itertools import starmap
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    FromClause,
    Select,
    any_,
    case,
    cast,
    false,
    func,
    literal,
    null,
    select,
    text,
    union_all,
)
from sqlalchemy.dialects.postgresql import array

from earful.storage.queries.filters import Condition, Filter, Grain, step_of
from earful.storage.queries.planner import add_up
from earful.storage.queries.remembering import answers_of
from earful.storage.state import read_state
from earful.storage.tables import aspects, compose
from earful.storage.themes.catalog import Catalog, ThemeKind, incomparable, is_recounting
from earful.storage.themes.choosing import chosen_rows, on_topic
from earful.storage.themes.groups import COMPLAINING, LEAVING, NO_THEME, READ, VAGUE
from earful.storage.themes.quotes import one_quote_each
from earful.storage.themes.tables import comment_themes, theme_days, theme_totals
from earful.types import Polarity, Side

# Opening a topic into its themes looks at no more of its mentions than this.
MOST_MENTIONS = 10_000


class Count(Struct, gc=False):
    start: date
    source: str | None
    theme: int
    comments: int


class Step(Struct):
    start: date
    comments: int
    # All the comments of the step that were read for points.
    read: int


class Headlines(Struct):
    """Counts of comments. `comments` is those that were read for points."""

    comments: int
    complaining: int
    leaving: int
    vague: int
    no_theme: int


class RankedTheme(Struct):
    id: int
    theme: str
    side: Side
    kind: ThemeKind
    comments: int
    share: float
    # In the period compared with. None if there is none, or its counts cannot be compared.
    before: int | None = None
    share_before: float | None = None
    # The share over the earlier share, whether or not that is beyond chance.
    change: float | None = None
    trend: list[int] = []
    quote: str | None = None


class Ranking(Struct):
    headlines: Headlines
    before: Headlines | None
    problems: list[RankedTheme]
    requests: list[RankedTheme]
    praise: list[RankedTheme]
    starts: list[date]
    # Along `starts`, as each theme's trend is.
    read: list[int]
    complaining: list[int]
    leaving: list[int]
    recounting: bool


class TopicTheme(Struct):
    id: int
    theme: str
    side: Side
    comments: int


class TopicThemes(Struct):
    themes: list[TopicTheme]
    # How many mentions were looked at, if that was not all of them.
    latest_only: int | None


def theme_series(
    connection: Connection,
    chosen: Filter,
    grain: Grain | None,
    themes: Collection[int] | None = None,
    by_source: bool = False,
) -> list[Count]:
    """The counts that are not 0, of all themes and groups or of `themes`. READ is always there."""
    zone = read_state(connection).zone
    totals = theme_totals if chosen.subject or chosen.ratings else theme_days
    whole_days, rest = chosen.split(totals, comment_themes, zone, grain or "day")
    if chosen.topic:
        whole_days, rest = false(), chosen_rows(connection, chosen)

    def keys(table: FromClause) -> list[ColumnElement[Any]]:
        source: list[ColumnElement[Any]] = [table.c.source] if by_source else []
        if grain == "hour":
            return [*source, step_of(table, grain, zone).label("hour")]
        return [*source, table.c.day] if grain else source

    total = (totals.c.theme, *keys(totals))
    # Each side is added up by day first, so that the step is worked out for few rows.
    parts = union_all(
        select(*total, func.sum(totals.c.comments).label("n")).where(whole_days).group_by(*total),
        _count_rows(rest, keys(comment_themes), themes),
    ).subquery()
    start = parts.c.hour if grain == "hour" else step_of(parts, grain, zone) if grain else null()
    source = parts.c.source if by_source else null()
    comments = cast(func.sum(parts.c.n), BigInteger)
    statement = select(start, source, parts.c.theme, comments).group_by(text("1, 2, 3"))
    if themes is not None:
        statement = statement.where(parts.c.theme.in_([READ, *themes]))
    return list(starmap(Count, add_up(connection, statement)))


def _count_rows(
    where: Condition, keys: list[ColumnElement[Any]], themes: Collection[int] | None
) -> Select[Any]:
    """Rows of theme, `keys` and comments, which may include other themes than those asked for."""
    counted = comment_themes.c.counted
    if themes is None or len(themes) > 1:
        vote = select(func.unnest(counted), *keys).where(where).subquery().c
        return select(*vote, func.count()).group_by(*vote)
    # A test of each row is quicker than listing all that it counts for.
    theme = next(iter(themes), READ)
    has = (literal(theme) == any_(counted)).label("has")
    holds, *rest = select(has, *keys, func.count()).where(where).group_by(has, *keys).subquery().c
    return select(func.unnest(case((holds, array({READ, theme})), else_=array([READ]))), *rest)


def theme_counts(connection: Connection, chosen: Filter) -> Counter[int]:
    """Comments by theme, with groups and hidden themes."""
    if (theme_counts, chosen) not in (answers := answers_of(connection)):
        return _steps_and_counts(connection, chosen, None)[1]
    return Counter(answers[theme_counts, chosen])


def _steps_and_counts(
    connection: Connection, chosen: Filter, grain: Grain | None
) -> tuple[dict[int, Counter[date]], Counter[int]]:
    """The counts are the same at any grain, so they are remembered for `theme_counts`."""
    steps = _by_step(theme_series(connection, chosen, grain))
    counts = {theme: by_step.total() for theme, by_step in steps.items()}
    answers_of(connection)[theme_counts, chosen] = counts
    return steps, Counter(counts)


def _by_step(series: list[Count]) -> dict[int, Counter[date]]:
    steps: dict[int, Counter[date]] = defaultdict(Counter)
    for count in series:
        steps[count.theme][count.start] += count.comments
    return steps


def theme_trend(connection: Connection, chosen: Filter, theme: int, grain: Grain) -> list[Step]:
    """For each step that has comments."""
    chosen = replace(chosen, theme=None)
    if chosen.needs_the_comment(theme_totals):
        # Single rows are slow to read, so all themes are counted, which serves `theme_counts` too.
        steps = _steps_and_counts(connection, chosen, grain)[0]
    else:
        steps = _by_step(theme_series(connection, chosen, grain, [theme]))
    return [Step(start, steps[theme][start], read) for start, read in sorted(steps[READ].items())]


def _headlines(counts: Counter[int]) -> Headlines:
    return Headlines(*(counts[group] for group in (READ, COMPLAINING, LEAVING, VAGUE, NO_THEME)))


def ranked_themes(
    connection: Connection,
    chosen: Filter,
    before: Filter | None = None,
    grain: Grain | None = None,
    limit: int | None = None,
    quotes: bool = True,
    starts: Sequence[date] | None = None,
) -> Ranking:
    """The largest first, and at most `limit` in each list. Without a grain there are no trends."""
    steps, counts = _steps_and_counts(connection, chosen, grain)
    earlier = theme_counts(connection, before) if before else Counter()
    starts = list(starts or sorted(steps[READ]) if grain else [])
    recounting = is_recounting(connection)
    incomplete = incomparable(connection, before.since) if before else set()

    def along(theme: int) -> list[int]:
        return [steps[theme][start] for start in starts]

    lists: dict[ThemeKind, list[RankedTheme]] = {"complaint": [], "request": [], "praise": []}
    themes = [t for t in Catalog(connection).roots() if counts[t.id] and not t.hidden]
    for theme in sorted(themes, key=lambda theme: (-counts[theme.id], theme.name)):
        if len(lists[theme.kind]) == limit:
            continue
        comments = counts[theme.id]
        row = RankedTheme(
            theme.id, theme.name, theme.side, theme.kind, comments, comments / counts[READ]
        )
        row.trend = along(theme.id)
        if earlier[READ] and not recounting and theme.id not in incomplete:
            row.before = earlier[theme.id]
            row.share_before = row.before / earlier[READ]
            row.change = row.share / row.share_before if row.before else None
        lists[theme.kind].append(row)
    if quotes:
        listed = [row for rows in lists.values() for row in rows]
        found = one_quote_each(connection, chosen, [row.id for row in listed])
        for row in listed:
            row.quote = found.get(row.id)
    return Ranking(
        _headlines(counts),
        _headlines(earlier) if earlier[READ] else None,
        problems=lists["complaint"],
        requests=lists["request"],
        praise=lists["praise"],
        starts=starts,
        read=along(READ),
        complaining=along(COMPLAINING),
        leaving=along(LEAVING),
        recounting=recounting,
    )


def topic_themes(
    connection: Connection, chosen: Filter, polarity: Polarity | None = None
) -> TopicThemes:
    """The themes of the points that hold a mention of the filter's topic, the largest first."""
    own, aspect = comment_themes.c, aspects.c
    mentions = (
        select(own.source, own.comment_id, own.assigned, aspect.start_char)
        .where(own.source == aspect.source, own.comment_id == aspect.comment_id)
        .where(on_topic(connection, chosen.topic or ""), chosen.place().where(aspects))
        .where(chosen.where(comment_themes), *([aspect.polarity == polarity] if polarity else []))
        .order_by(aspect.created_at.desc())
        .limit(MOST_MENTIONS)
    )
    statement = """
        SELECT counted_as, count(DISTINCT (source, comment_id)), count(*) FROM (
            SELECT source, comment_id, (
                SELECT assigned[place] FROM earful.points
                WHERE (source, comment_id) = (mention.source, mention.comment_id)
                AND start_char <= mention.start_char AND mention.start_char < end_char LIMIT 1
            ) AS theme FROM ({latest}) AS mention OFFSET 0
        ) AS holding LEFT JOIN earful.themes ON id = theme GROUP BY counted_as
    """
    rows = connection.execute(compose(statement, latest=mentions)).all()
    known = {theme.id: theme for theme in Catalog(connection).roots() if not theme.hidden}
    found = [TopicTheme(id, known[id].name, known[id].side, n) for id, n, _ in rows if id in known]
    found.sort(key=lambda theme: (-theme.comments, theme.theme))
    cut_short = sum(row[2] for row in rows) == MOST_MENTIONS
    return TopicThemes(found, MOST_MENTIONS if cut_short else None)
