"""What changed between two periods: first the problems that rose, and then the move in net."""

from datetime import datetime

from msgspec.structs import asdict, replace
from sqlalchemy import Connection

from earful.errors import EarfulError
from earful.insights.alerts.bursts import LEAST_COUNT
from earful.insights.alerts.messages import Naming, naming_of, shown_incidents
from earful.insights.overview import MOST_SEARCHED
from earful.insights.periods import is_incomplete, period_before, recent_period
from earful.insights.theme_changes import (
    QUOTES,
    Interval,
    Risen,
    ThemeChange,
    describe_rise,
    earlier_history,
    rise_over,
    rises_in,
)
from earful.insights.topic_changes import NetChanges, net_changes
from earful.insights.words import counted, link, moment_words
from earful.storage.alerts import Incident, count_comments
from earful.storage.queries.filters import Filter
from earful.storage.queries.model_versions import are_alike, readers
from earful.storage.queries.volume import comments_around
from earful.storage.state import read_state
from earful.storage.themes.catalog import incomparable, is_recounting, list_themes
from earful.storage.themes.counts import theme_counts
from earful.storage.themes.groups import READ

MOST_RISES = 5


class Changes(NetChanges, kw_only=True):
    """`summary` is the clearest rise of a problem or, if there is none, `net_summary`."""

    # The clearest first.
    themes: list[ThemeChange]
    theme_summary: str
    net_summary: str
    # False where the data begins inside the earlier period, so that only shares can be compared.
    comparable: bool


def _causes(risen: Risen, problems: list[ThemeChange]) -> list[ThemeChange]:
    """The new problems under a theme, if they make up most of its rise."""
    during = [p for p in problems if p.since < risen.span.until and risen.span.since < p.until]
    extra = risen.comments * (1 - risen.previous_share / risen.share)
    return during if 2 * sum(problem.comments for problem in during) >= extra else []


class _Comparison:
    def __init__(self, connection: Connection, chosen: Filter, now: datetime) -> None:
        self._connection, self._now = connection, now
        self._is_default = not chosen.since
        self._is_versus = bool(chosen.versus_since or chosen.versus_until)
        self._zone = read_state(connection).zone
        chosen = replace(chosen, topic=None, theme=None)
        if not chosen.since:
            chosen, _ = recent_period(connection, chosen, now)
        earlier = period_before(chosen, self._zone, now)
        if not (earlier and earlier.since and earlier.until and chosen.since):
            raise EarfulError("That period has not begun, so there is nothing to compare.")
        self._before = Interval(earlier.since, earlier.until)
        self._after = Interval(chosen.since, min(chosen.until or now, now))
        self.earlier = earlier
        self.later = replace(chosen, until=self._after.until, versus_since=None, versus_until=None)
        spans = self._before, self._after
        if chosen.search and max(comments_around(connection, *s) for s in spans) > MOST_SEARCHED:
            raise EarfulError(
                f"A search is counted in up to {MOST_SEARCHED:,} comments. Take fewer days."
            )
        reads = [*readers(connection, earlier, "day"), *readers(connection, chosen, "day")]
        self.model_changed = not are_alike(reads)
        # The alerts that the filter's comments took part in, with the number of those comments.
        self.alerts = [
            (found, naming_of(connection, found), count)
            for found in shown_incidents(connection, now)
            if found.kind in ("burst", "problem")
            and (count := count_comments(connection, found.id, self.later)) >= LEAST_COUNT
        ]

    def _new_problem(self, found: Incident, naming: Naming, count: int) -> ThemeChange:
        span = self._span_of(found)
        read = theme_counts(self._connection, replace(self.later, **span._asdict()))[READ]
        name, share = naming.name or "", count / max(read, count)
        theme = naming.theme.id if naming.theme else "no theme"
        since = moment_words(span.since, self._zone, self._now)
        sentence = f"{name}: {counted(count, 'comment')} in a burst, since {since}."
        return ThemeChange(
            name,
            None,
            sentence + naming.counted_under,
            count,
            share,
            share * found.expected / found.observed,
            *span,
            span.until < self._after.until,
            None,
            naming.typical_points(QUOTES),
            link(theme=theme, since=span.since, until=found.ended_at),
        )

    def _span_of(self, found: Incident) -> Interval:
        since, until = self._after
        return Interval(max(found.since, since), min(found.ended_at or until, until))

    def themes(self) -> tuple[list[ThemeChange], str]:
        """The rises, and a sentence for when there are none."""
        connection, later = self._connection, self.later
        names = {t.id: t.name for t in list_themes(connection) if t.side == "problem"}
        for theme in incomparable(connection, min(self._before.since, self._after.since)):
            names.pop(theme, None)
        if is_recounting(connection):
            return [], "Themes are being counted again, so they are not compared just now."
        spans, rises = [self._before, self._after], []
        if self._is_default and not (self._is_versus or later.search):
            history = earlier_history(connection, later, self._before)
            if history and not names.keys() & incomparable(connection, history[0].since):
                spans = history + spans
        if not self.model_changed:
            in_order = self._before.until == self._after.since
            rises = list(rises_in(connection, later, spans, list(names), in_order))[:MOST_RISES]
        # A burst of an hour may not show in a week's share, but it is no noise.
        new = []
        for found, naming, count in self.alerts:
            if naming.is_new or not naming.theme:
                if naming.problem:
                    new.append((naming.theme, self._new_problem(found, naming, count)))
            elif naming.theme.id in names.keys() - {risen.theme for risen in rises}:
                span = self._span_of(found)
                risen = rise_over(connection, later, naming.theme.id, span, self._before)
                rises += [risen] if risen else []
        end, now = self._after.until, self._now
        changes = []
        for risen in rises:
            within = [problem for theme, problem in new if theme and theme.id == risen.theme]
            changes += _causes(risen, within) or [
                describe_rise(connection, later, risen, names[risen.theme], end, now)
            ]
        changes += [problem for _, problem in new if problem not in changes]
        if not names:
            otherwise = "There are no themes to compare yet."
        elif self.model_changed:
            otherwise = "Different models read these comments, so themes are not compared."
        else:
            otherwise = "No problem's share of comments rose beyond chance."
        return changes, otherwise


def theme_changes(
    connection: Connection, chosen: Filter, now: datetime
) -> tuple[list[ThemeChange], str]:
    """The problems that rose, as in `what_changed`, and a sentence for when there are none."""
    return _Comparison(connection, chosen, now).themes()


def what_changed(connection: Connection, chosen: Filter, now: datetime, listed: int = 6) -> Changes:
    """Compares the filter's period with `period_before`. Its topic and theme are not used."""
    periods = _Comparison(connection, chosen, now)
    comparable = not is_incomplete(connection, periods.earlier, periods.later)
    bursting = {naming.topic for _, naming, _ in periods.alerts if naming.topic}
    net = net_changes(
        connection,
        periods.earlier,
        periods.later,
        listed,
        comparable,
        periods.model_changed,
        bursting,
    )
    themes, otherwise = periods.themes()
    return Changes(
        **asdict(replace(net, summary=themes[0].sentence) if themes else net),
        themes=themes,
        theme_summary=themes[0].sentence if themes else otherwise,
        net_summary=net.summary,
        comparable=comparable,
    )
