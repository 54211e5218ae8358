"""The events of a chaos run, and what must be stored after them, worked out without earful."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from random import Random

from sqlalchemy import Engine

from earful.types import Comment, Deletion, Record
from tests.support.database import MARKS, rows

START = datetime(2026, 3, 1, tzinfo=UTC)


class Ledger:
    def __init__(self, comments: int, seed: int) -> None:
        random = Random(seed)
        self.standing: dict[tuple[str, str], Comment] = {}
        self.deleted: set[tuple[str, str]] = set()
        self.malformed: set[str] = set()
        # Malformed messages that name a deleted comment, and so go with it.
        self.erased: set[str] = set()
        timed: list[tuple[float, Record | bytes]] = []

        def send(event: Record | bytes, number: int) -> None:
            # Far enough apart to overtake one another, and now and then twice.
            for _ in range(1 + (random.random() < 0.1)):
                timed.append((number + random.uniform(0, comments / 10), event))

        for number in range(comments):
            key = source, id = random.choice("abc"), str(number)
            written = START + timedelta(minutes=random.randrange(5000))
            for revision in range(1 + (random.random() < 0.15)):
                words = (f"{random.choice('+-~')}topic{random.randrange(40)}" for _ in range(2))
                revised = written + timedelta(hours=revision)
                text = f"{' '.join(words)} {number}.{revision}"
                self.standing[key] = Comment(source, id, text, written, revised)
                send(self.standing[key], number)
            if random.random() < 0.05:
                del self.standing[key]
                self.deleted.add(key)
                send(Deletion(source, True, id), number)
            if random.random() < 0.002:
                broken = random.choice(['{{"source": "a", "id": "{}', "not JSON {}", "{}"]).format(
                    number
                )
                erased = "source" in broken and ("a", id) in self.deleted
                (self.erased if erased else self.malformed).add(broken)
                send(broken.encode(), number)
        self.events = [event for _, event in sorted(timed, key=lambda pair: pair[0])]

    @staticmethod
    def stored_count(engine: Engine) -> int:
        return int(rows(engine, "SELECT count(*) FROM reporting.comments")[0][0])

    def discrepancies(self, engine: Engine) -> dict[str, int]:
        stored = rows(engine, "SELECT source, id, text FROM reporting.comments")
        texts = {(source, id): text for source, id, text in stored}
        rejects = {payload for (payload,) in rows(engine, "SELECT payload FROM earful.rejects")}
        return {
            "lost": len(self.standing.keys() - texts.keys()),
            "stale": sum(texts.get(key, c.text) != c.text for key, c in self.standing.items()),
            "doubled": len(stored) - len(texts),
            "resurrected": len(self.deleted & texts.keys()),
            "malformed but not set aside": len(self.malformed - rejects),
            "erased but kept as a reject": len(self.erased & rejects),
            "wrongly reported as lost": sum(
                count for (count,) in rows(engine, "SELECT messages FROM earful.kafka_losses")
            ),
            "wrong hourly totals": self._wrong(engine, "hourly", "hour"),
            "wrong daily totals": self._wrong(engine, "daily", "day"),
        }

    def _wrong(self, engine: Engine, view: str, period: str) -> int:
        expected: Counter[tuple[object, ...]] = Counter()
        for comment in self.standing.values():
            assert comment.created_at
            hour = comment.created_at.replace(minute=0)
            for word in set(comment.text.split()[:-1]):  # one vote, however often it is said
                when = hour if period == "hour" else hour.date()
                expected[comment.source, word[1:], when, MARKS[word[0]]] += 1
        columns = ", ".join(MARKS.values())
        for *key, plus, minus, neutral in rows(
            engine, f"SELECT source, topic, {period}, {columns} FROM reporting.{view}"
        ):
            for polarity, count in zip(MARKS.values(), (plus, minus, neutral), strict=True):
                expected[*key, polarity] -= count
        return sum(map(bool, expected.values()))
