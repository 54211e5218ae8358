"""Gathers what the brief says. Every string in it is plain text."""

from datetime import datetime, timedelta

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from earful.insights.chance import share_moved
from earful.insights.changes import theme_changes
from earful.insights.cost import Cost, costs_in_stars
from earful.insights.periods import period_before
from earful.insights.theme_changes import MOST_DAYS, ThemeChange
from earful.insights.words import counted, percent, period_words, shortened
from earful.storage.queries.filters import Filter, Grain, midnight
from earful.storage.queries.model_versions import are_alike, readers
from earful.storage.queries.volume import volumes
from earful.storage.state import read_state
from earful.storage.themes.counts import RankedTheme, Ranking, ranked_themes
from earful.storage.themes.quotes import theme_quotes

PROBLEMS, OTHERS, CHANGES = 8, 3, 3
LONGEST_QUOTE = 110
# A trend has up to this many stretches, and each needs about this many comments.
STRETCHES, PER_STRETCH = 12, 60
MOST_NAMED_SOURCES = 4


class Headline(Struct):
    figure: str
    label: str
    # The earlier figure, where the difference is beyond chance.
    note: str = ""


class Row(Struct):
    name: str
    comments: int
    share: float
    # Such as "up from 12%". Empty unless the move is beyond chance.
    change: str
    rose: bool
    # Its share from the earliest comments to the latest. Empty where they span too few days.
    trend: list[float]
    cost: str
    quotes: list[str]


class Brief(Struct):
    title: str
    period: str
    # The sources, and any other filter.
    scope: str
    headlines: list[Headline]
    # Sentences. Empty where the comments span too little time to compare.
    changes: list[str]
    problems: list[Row]
    requests: list[Row]
    praise: list[Row]
    notes: list[str]


def fine_percent(share: float) -> str:
    """As the dashboard writes it, so that small shares can be told apart."""
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def _scope(chosen: Filter, sources: list[str]) -> str:
    named = ", ".join(sources) if len(sources) <= MOST_NAMED_SOURCES else f"{len(sources)} sources"
    parts = [
        named and f"From {named}",
        chosen.subject and f"about {chosen.subject}",
        *(f"{key} {value}" for key, value in chosen.tags),
        chosen.ratings and f"rated {' or '.join(map(str, chosen.ratings))}",
        chosen.search and f"with the words “{chosen.search}”",
    ]
    return "; ".join(part for part in parts if part)


def _trend(counts: list[int], read: list[int]) -> list[float]:
    """Stretches hold about equal numbers of comments, so that a quiet one cannot look dramatic."""
    stretches = min(STRETCHES, sum(read) // PER_STRETCH)
    places = ((np.cumsum(read) - np.array(read) / 2) * stretches // sum(read)).astype(int)
    own, whole = (np.bincount(places, values).tolist() for values in (counts, read))
    shares = [count / of for count, of in zip(own, whole, strict=True) if of]
    return shares if len(shares) >= 3 else []


def _moved(before: int, of_before: int, after: int, of_after: int, tests: int) -> str:
    if not (move := share_moved(before, of_before, after, of_after, tests)):
        return ""
    earlier = fine_percent(before / of_before) if before else "none"
    return f"{'up' if move > 0 else 'down'} from {earlier}"


def _headlines(ranking: Ranking, ratings: dict[str, float]) -> list[Headline]:
    now, before = ranking.headlines, ranking.before

    def share(name: str, label: str) -> Headline:
        count = getattr(now, name)
        note = before and _moved(getattr(before, name), before.comments, count, now.comments, 1)
        return Headline(fine_percent(count / now.comments), label, note or "")

    # Sources may rate on different scales, so their ratings are never averaged together.
    rated = [
        Headline(f"{mean:.1f}", f"mean rating in {source}" if len(ratings) > 1 else "mean rating")
        for source, mean in list(ratings.items())[:2]
    ]
    return [
        Headline(f"{now.comments:,}", "comments" if now.comments > 1 else "comment"),
        share("complaining", "complain"),
        share("leaving", "threaten to leave"),
        *rated,
    ]


def _notes(ranking: Ranking, costs: list[Cost], not_read: int, has_trend: bool) -> list[str]:
    counts, notes = ranking.headlines, ["A comment counts once for each theme that it raises."]
    if counts.complaining:
        vague, unthemed = (percent(n / counts.complaining) for n in (counts.vague, counts.no_theme))
        notes.append(
            f"Of the comments that complain, {vague} give no reason, "
            f"and {unthemed} raise something that fits no theme."
        )
    if has_trend:
        notes.append("A trend is the share from the earliest comments to the latest.")
    if costs:
        notes.append(
            "Cost is how much the mean rating loses to a problem, allowing for what else the same "
            "comments say. It is left out where it is not clear of noise."
        )
    if not_read:
        notes.append(f"Left out: {counted(not_read, 'comment')} not in English, or not yet read.")
    if ranking.recounting:
        notes.append("Themes were being counted again, so these counts may still move.")
    return notes


def make_brief(connection: Connection, chosen: Filter, now: datetime) -> Brief:
    """Without a period, the brief is on all comments. The filter's topic and theme are not used."""
    chosen, zone = replace(chosen, topic=None, theme=None), read_state(connection).zone
    volume = volumes(connection, chosen, "day", ("start", "source"))
    days = sorted(volume.start)
    since = chosen.since or (midnight(days[0], zone) if days else now)
    until = chosen.until or (midnight(days[-1] + timedelta(1), zone) if days else now)
    sources = sorted(volume.source, key=lambda name: (-volume.source[name].comments, name))
    # Comments without dates all bear the day of their import, which says nothing about them.
    period = period_words(since, until, zone) if len(days) > 1 or chosen.since else "All comments"
    brief = Brief("What to fix first", period, _scope(chosen, sources), [], [], [], [], [], [])

    before = period_before(chosen, zone, now)
    if before and not are_alike(
        [r for p in (before, chosen) for r in readers(connection, p, "year")]
    ):
        before = None
    grain: Grain = "day" if len(days) <= MOST_DAYS else "week"
    ranking = ranked_themes(connection, chosen, before, grain, PROBLEMS, quotes=False)
    if not (read := ranking.headlines.comments):
        return replace(brief, notes=["There are no comments to report on."])
    rises: list[ThemeChange] = []
    if (len(days) > 1 or before) and since < now:
        rises, otherwise = theme_changes(connection, chosen, now)
        brief.changes = [rise.sentence for rise in rises[:CHANGES]] or [otherwise]
    costs = costs_in_stars(connection, chosen)

    def row(theme: RankedTheme, quotes: int) -> Row:
        change = ""
        if ranking.before and theme.before is not None:
            tests = PROBLEMS + 2 * OTHERS
            change = _moved(theme.before, ranking.before.comments, theme.comments, read, tests)
        if not change and (rise := next((r for r in rises if r.id == theme.id), None)):
            change = "had a spike" if rise.is_over else "up lately"
        points = theme_quotes(connection, chosen, theme.id, quotes + 1)
        different = [p.quote for p in points if p.quote.casefold() != theme.theme.casefold()]
        return Row(
            theme.theme,
            theme.comments,
            theme.share,
            change,
            change.startswith("up"),
            _trend(theme.trend, ranking.read),
            costs[theme.id].text if theme.id in costs else "",
            [shortened(quote, LONGEST_QUOTE) for quote in different[:quotes]],
        )

    means = {name: volume.source[name].rating for name in sources}
    brief.headlines = _headlines(ranking, {k: v for k, v in means.items() if v is not None})
    brief.problems = [row(theme, 2) for theme in ranking.problems]
    brief.requests = [row(theme, 1) for theme in ranking.requests[:OTHERS]]
    brief.praise = [row(theme, 1) for theme in ranking.praise[:OTHERS]]
    shown = [costs[theme.id] for theme in ranking.problems if theme.id in costs]
    has_trend = any(problem.trend for problem in brief.problems)
    brief.notes = _notes(ranking, shown, volume.total.comments - read, has_trend)
    return brief
