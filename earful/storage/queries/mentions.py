"""Counts of aspects by topic, read from the packed cells of `earful.mentions`."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, text

from earful.storage.queries.binary import binary_pairs
from earful.storage.queries.filters import Filter, Grain, step_of
from earful.storage.state import read_state
from earful.storage.tables import aspects, compose, define
from earful.storage.topics.merges import Rules

# The last axis holds positive, negative and neutral.
Counts = NDArray[np.int64]
# A topic's cells: three polarities and a gap, then the same again for those taken back.
CELLS = 8

LOAD = """
    SELECT json_build_array(start, source, subject, sum(comments))::text, string_agg(cells, '')
    FROM (
        SELECT {day_start} AS start, source, {subject} AS subject, comments, cells
        FROM earful.mentions WHERE {days}
        UNION ALL
        SELECT {row_start}, source, {subject}, 1, cells FROM (
            SELECT source, created_at, subject, string_agg(int4send(8 * number
                + CASE polarity WHEN 'positive' THEN 0 WHEN 'negative' THEN 1 ELSE 2 END
            ), '') AS cells
            FROM earful.aspects JOIN earful.topics USING (topic) WHERE {cut}
            GROUP BY created_at, source, comment_id, subject
        ) AS single
    ) AS pieces GROUP BY start, source, subject
"""
# Subjects other than those asked for are lumped together, as there may be thousands.
SUBJECT = "CASE WHEN subject = ANY(CAST(:subjects AS text[])) THEN subject END"


class Slot(NamedTuple):
    start: date
    source: str
    subject: str | None
    # Those with at least one aspect.
    comments: int
    cells: NDArray[np.int32]


class Topics:
    """Numbers and names. Topics that are merged count under the lowest number among them."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.rules = Rules(connection)
        last = connection.scalar(text("SELECT coalesce(max(number), 0) FROM earful.topics"))
        # No topic has the number 0, so the ignored ones go there.
        self.leaders = np.arange(last + 1)
        self._numbers: dict[str, int] = {}
        ruled = """
            SELECT number, counted_as, hidden FROM earful.topic_rules JOIN earful.topics
            USING (topic) ORDER BY number
        """
        for number, name, hidden in connection.execute(text(ruled)):
            self.leaders[number] = 0 if hidden else self._numbers.setdefault(name, number)

    def number(self, typed: str) -> int | None:
        lowest = text("SELECT min(number) FROM earful.topics WHERE topic = ANY(:members)")
        found: int | None = self._connection.scalar(lowest, {"members": self.rules.members(typed)})
        return found

    def names(self, numbers: Iterable[int]) -> list[str]:
        wanted = [int(number) for number in numbers]
        statement = """
            SELECT coalesce(json_agg(topic ORDER BY place), '[]') FROM earful.topics
            JOIN unnest(CAST(:numbers AS int[])) WITH ORDINALITY AS wanted (number, place)
            USING (number)
        """
        listed = "{" + ",".join(map(str, wanted)) + "}"
        names = self._connection.scalar(text(statement), {"numbers": listed})
        merged = {number: name for name, number in self._numbers.items()}
        return [merged.get(number, name) for number, name in zip(wanted, names, strict=True)]

    def ranked(self, scores: Counts, limit: int | None = None) -> list[tuple[int, str]]:
        """The topics that score above 0, highest first and then by name."""
        least = np.partition(scores, -limit)[-limit] if limit and limit < len(scores) else 1
        numbers = np.flatnonzero(scores >= max(least, 1))
        rows = zip((-scores[numbers]).tolist(), self.names(numbers), numbers.tolist(), strict=True)
        return [(number, name) for _, name, number in sorted(rows)[:limit]]


def _standing(cells: Counts) -> Counts:
    counts = cells.reshape(*cells.shape[:-1], cells.shape[-1] // CELLS, CELLS)
    return counts[..., :3] - counts[..., 4:7]


class Mentions:
    """The aspects of a filter, whatever its topic. The connection must keep one snapshot."""

    def __init__(
        self,
        connection: Connection,
        topics: Topics,
        chosen: Filter,
        grain: Grain = "week",
        subjects: Sequence[str] = (),
    ) -> None:
        zone, totals = read_state(connection).zone, define("mentions", "day source subject")
        days, cut = chosen.split(totals, aspects, zone, grain)
        single = define("single", "created_at", None)
        statement = compose(
            LOAD.replace("{subject}", SUBJECT),
            days=days,
            cut=cut,
            day_start=step_of(totals, grain, zone),
            row_start=step_of(single, grain, zone),
        )
        parameters = statement.compile().params | {"subjects": list(subjects)}
        self._leaders = topics.leaders
        start = datetime if grain == "hour" else date
        about = msgspec.json.Decoder(tuple[start, str, str | None, int]).decode  # type: ignore[valid-type]
        self.slots = [
            Slot(*about(facts), np.frombuffer(cells, ">i4").astype(np.int32))
            for facts, cells in binary_pairs(connection, statement.text, parameters)
        ]
        # Cells that cancel out may name a topic that is gone, past the last that stands.
        highest = max((int(slot.cells.max()) for slot in self.slots), default=0) // CELLS
        self._size = max(highest + 1, len(self._leaders))

    def by_topic(self) -> Counts:
        """A row for each number of `Topics`."""
        cells = np.zeros(self._size * CELLS, np.int64)
        for slot in self.slots:
            np.add.at(cells, slot.cells, 1)
        stored = _standing(cells)[: len(self._leaders)]
        moved = np.flatnonzero(self._leaders != np.arange(len(stored)))
        np.add.at(stored, self._leaders[moved], stored[moved])
        stored[moved] = stored[0] = 0
        return stored

    def by_slot(self, numbers: Sequence[int]) -> Counts:
        """For each slot, a row for each of `numbers`, then one for all other topics."""
        rows = np.full(self._size, len(numbers))
        rows[list(numbers)] = range(len(numbers))
        rows[0] = len(numbers) + 1
        rows[: len(self._leaders)] = rows[self._leaders]
        width = (len(numbers) + 2) * CELLS
        places = (rows[:, None] * CELLS + np.arange(CELLS)).ravel().astype(np.uint16)
        cells = np.zeros((len(self.slots), width), np.int64)
        for at, slot in enumerate(self.slots):
            cells[at] = np.bincount(places.take(slot.cells), minlength=width)
        return _standing(cells)[:, :-1]
