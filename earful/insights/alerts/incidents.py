"""Begins and ends incidents. Bursts that share their comments or their meaning are one incident."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection

from earful.insights.alerts import bursts
from earful.insights.alerts.bursts import HISTORY_DAYS, HOLD, RAISE, WINDOWS
from earful.insights.alerts.history import COMPLAINTS, HOUR, MENTIONS, History, Window, WindowCounts
from earful.insights.alerts.problems import (
    LATEST,
    Complaints,
    Problem,
    is_new_to_theme,
    main_problem,
)
from earful.storage import alerts
from earful.storage.alerts import Incident, Kind
from earful.storage.queries import activity
from earful.storage.queries.activity import Subject, problem_points
from earful.storage.themes.catalog import Catalog, incomparable, is_recounting
from earful.storage.themes.groups import COMPLAINING
from earful.storage.topics.merges import Rules
from earful.storage.write.versions import Key

# A topic is new while it has fewer mentions than this from before the last day.
KNOWN_FROM = 5
# An incident is over after a calm as long as it lasted, within these bounds.
CALM = HOUR, 12 * HOUR
# Points, or the centres of two bursts, that are this similar are about the same incident.
RELATED = 0.4


class _Burst(NamedTuple):
    kind: Kind
    # None for a problem that was found by meaning alone.
    subject: Subject | None
    hours: int
    counts: WindowCounts
    comments: list[Key]
    problem: Problem | None = None


def _measure(kind: Kind) -> int:
    return MENTIONS if kind == "new" else COMPLAINTS


def problem_of(connection: Connection, found: Incident, theme: int | None) -> Problem | None:
    """What the incident's first comments complain about."""
    keys = alerts.comments_of(connection, found.id, most=min(found.observed, LATEST))
    return main_problem(connection, problem_points(connection, keys), theme)


class BurstCheck:
    """One look at the themes, at complaints that fit no theme, and at the topics."""

    def __init__(
        self, connection: Connection, history: History, now: datetime, destinations: Sequence[str]
    ) -> None:
        self._connection, self._now, self._destinations = connection, now, destinations
        self._rules, self._catalog = Rules(connection), Catalog(connection)
        recent = alerts.incidents(connection, now - max(WINDOWS) * HOUR)
        self._known = [found for found in recent if found.kind in ("burst", "new", "problem")]
        named = [(s, found) for found in reversed(self._known) if (s := self._subject(found))]
        self._ended = {subject: found.ended_at for subject, found in named if found.ended_at}
        going = [COMPLAINING, *(subject for subject, found in named if not found.ended_at)]

        recounting = is_recounting(connection)
        # While the counts cannot be trusted, a calm is no sign that an incident is over.
        self._blind = history.settling or recounting
        problems = [t.id for t in self._catalog.roots() if t.side == "problem" and not t.hidden]
        # A theme whose history is incomplete is still watched by its meaning, as a new problem is.
        incomplete = incomparable(connection, now - timedelta(HISTORY_DAYS + 1))
        themes = set() if recounting else {*problems, COMPLAINING} - incomplete
        self._themes = {h: history.window(h, themes, self._ended, going) for h in WINDOWS}
        self._topics = {h: history.window(h, None, self._ended, going) for h in WINDOWS}
        self._complaints = {h: Complaints(connection, self._themes[h]) for h in WINDOWS}

    def run(self) -> None:
        for found in self._known:
            if not found.ended_at:
                self._follow(found)
        for burst in self._bursts():
            if not self._joins_an_incident(burst):
                self._begin(burst)

    def _subject(self, found: Incident) -> Subject | None:
        """By today's names, so that a merge during an incident does not raise it again."""
        if theme := self._catalog.themes.get(found.theme or 0):
            return self._catalog.root(theme).id
        return found.topic and self._rules.counted_as(found.topic)

    def _problem(self, found: Incident) -> Problem | None:
        subject = self._subject(found)
        return problem_of(self._connection, found, subject if isinstance(subject, int) else None)

    def _comments(self, window: Window, subject: Subject, kind: Kind) -> list[Key]:
        live = window.live
        if ended := self._ended.get(subject):
            live = live._replace(span=(max(live.span[0], ended), live.span[1]))
        return activity.recent_comments(self._connection, live, subject, kind != "new")

    def _still_bursting(self, found: Incident) -> list[Key]:
        """Its latest comments if it goes on, and else none."""
        at = _measure(found.kind)
        if subject := self._subject(found):
            window = (self._topics if found.topic else self._themes)[found.hours]
            if (counts := window.counts.get(subject)) and bursts.reaches(HOLD, *counts)[at]:
                return self._comments(window, subject, found.kind)
        elif problem := self._problem(found):
            counted = self._complaints[found.hours].count(problem)
            if counted and bursts.reaches(HOLD, *counted[1])[at]:
                return sorted(counted[0])
        return []

    def _follow(self, found: Incident) -> None:
        subject, connection = self._subject(found), self._connection
        lasted = found.seen_at - found.raised_at
        calm = CALM[1] if self._blind else min(max(lasted, CALM[0]), CALM[1])
        if isinstance(subject, int):
            dismissed = self._catalog.themes[subject].hidden
        else:
            dismissed = bool(subject and self._rules.is_ignored(subject))
        if not dismissed and (comments := self._still_bursting(found)):
            alerts.still_going(connection, found.id, self._now)
            alerts.add_comments(connection, found.id, comments)
        elif dismissed or self._now - found.seen_at >= calm:
            alerts.end(connection, found.id, self._now, () if dismissed else self._destinations)
            found.ended_at = self._now
            if subject:
                self._ended[subject] = self._now

    def _bursts(self) -> Iterator[_Burst]:
        """Themes come first, since a theme names an incident best."""
        for hours in WINDOWS:
            for burst in self._rising(self._themes[hours]):
                yield self._new_problem_within(burst) or burst
            yield from self._new_problems(hours)
            yield from self._rising(self._topics[hours])

    def _rising(self, window: Window) -> Iterator[_Burst]:
        def surprise(subject: Subject) -> float:
            return float(bursts.surprise(*window.counts[subject]).max())

        for subject in sorted(
            window.counts.keys() - {COMPLAINING}, key=lambda s: (-surprise(s), s)
        ):
            if any(self._subject(found) == subject for found in self._known if not found.ended_at):
                continue
            reached = bursts.reaches(RAISE[window.hours], *window.counts[subject])
            kind: Kind = "problem"
            if isinstance(subject, str):
                kind = "new" if reached[MENTIONS] and self._is_new(subject) else "burst"
            if reached[_measure(kind)] and (comments := self._comments(window, subject, kind)):
                yield _Burst(kind, subject, window.hours, window.counts[subject], comments)

    def _is_new(self, topic: str) -> bool:
        members, eve = self._rules.under(topic), self._now - timedelta(1)
        return activity.mentions_before(self._connection, members, eve, KNOWN_FROM) < KNOWN_FROM

    def _new_problems(self, hours: int) -> Iterator[_Burst]:
        complaints = self._complaints[hours]
        if not complaints.counts:
            return
        # When complaints as a whole are up, one problem may also be spread over several themes.
        are_up = bursts.reaches(HOLD, *complaints.counts)[COMPLAINTS]
        for problem in complaints.groups(unthemed_only=not are_up):
            if burst := self._burst_of(problem, hours):
                yield burst

    def _new_problem_within(self, burst: _Burst) -> _Burst | None:
        """The problem behind a theme's burst, where that theme is only the nearest to it."""
        connection, looked_at = self._connection, burst.comments[:LATEST]
        problem = main_problem(connection, problem_points(connection, looked_at))
        if not (problem and problem.theme and problem.theme == burst.subject):
            return None
        observed, usual, _ = (figure[COMPLAINTS] for figure in burst.counts)
        explained = observed * len(problem.points.keys()) / len(looked_at)
        if explained < (observed - usual) / 2:
            return None
        is_new = is_new_to_theme(connection, problem, problem.theme, self._now - burst.hours * HOUR)
        return self._burst_of(problem, burst.hours) if is_new else None

    def _burst_of(self, problem: Problem, hours: int) -> _Burst | None:
        counted = self._complaints[hours].count(problem)
        if counted and bursts.reaches(RAISE[hours], *counted[1])[COMPLAINTS]:
            return _Burst("problem", None, hours, counted[1], sorted(counted[0]), problem)
        return None

    def _joins_an_incident(self, burst: _Burst) -> bool:
        """Whether incidents or hidden themes explain the burst. Its comments join the incident."""
        connection, looked_at = self._connection, burst.comments[:LATEST]
        points = problem_points(connection, looked_at)
        theme = burst.subject if isinstance(burst.subject, int) else None
        own = burst.problem or main_problem(connection, points, theme)
        explained: dict[int, set[Key]] = {}
        for found in self._known:
            shared = set(looked_at).intersection(alerts.comments_of(connection, found.id, False))
            if not found.ended_at and (problem := self._problem(found)):
                shared |= problem.comments_near(points, RELATED)
                if own and burst.kind == "problem" and own.centre @ problem.centre >= RELATED:
                    shared = set(looked_at)
            explained[found.id] = shared
        hidden = self._in_hidden_themes(burst.hours).intersection(looked_at)
        part = len(hidden.union(*explained.values())) / len(looked_at)
        observed, usual, variance = (figure[_measure(burst.kind)] for figure in burst.counts)
        if part * observed < (observed - usual) / 2:
            # It is not theirs, but it must be a burst without their comments too.
            rest = observed * (1 - part)
            return not bursts.reaches(RAISE[burst.hours], rest, usual, variance)
        owner = max(self._known, key=lambda found: len(explained[found.id]), default=None)
        if owner and not owner.ended_at and len(explained[owner.id]) > len(hidden):
            alerts.add_comments(connection, owner.id, burst.comments, own=False)
            if burst.hours <= owner.hours:
                alerts.still_going(connection, owner.id, self._now)
        return True

    def _in_hidden_themes(self, hours: int) -> set[Key]:
        live, connection = self._topics[hours].live, self._connection
        hidden = [theme.id for theme in self._catalog.roots() if theme.hidden]
        return {key for id in hidden for key in activity.recent_comments(connection, live, id)}

    def _begin(self, burst: _Burst) -> None:
        at, subject = _measure(burst.kind), burst.subject
        found = Incident(
            burst.kind,
            subject if isinstance(subject, str) else None,
            None,
            burst.hours,
            round(burst.counts.observed[at]),
            float(burst.counts.mean[at]),
            self._now,
            self._now,
            theme=subject if isinstance(subject, int) else None,
        )
        found.id = alerts.begin(self._connection, found, self._destinations)
        alerts.add_comments(self._connection, found.id, burst.comments)
        self._known.append(found)
