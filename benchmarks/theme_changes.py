"""Whether `earful changes` and the alerts notice a problem that rises in real comments.

python -m benchmarks.theme_changes FOLDER [TRIALS] [WEEKLY]

FOLDER has NAME.jsonl and NAME.labels.jsonl for each product. Each text is scored once. Every trial
then stores its comments in an empty database, and finds themes among them alone.

By default no labelled comment is used twice, which leaves 55 to 125 comments a week. With WEEKLY,
that many a week are drawn with replacement, to stand in for a larger product.
"""

import json
import sys
import tempfile
import threading
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

from sqlalchemy import Engine, text

import earful
from earful.config import Settings
from earful.insights.alerts.messages import recent_alerts
from earful.insights.alerts.rules import check_alerts
from earful.insights.changes import theme_changes
from earful.insights.theme_changes import ThemeChange
from earful.learning.themes import update_themes
from earful.storage.database import open_database
from earful.storage.queries.counts import snapshot
from earful.storage.queries.filters import Filter
from earful.storage.state import forget_everything
from earful.storage.write.store import ScoredText, store
from earful.types import Comment
from earful.workers.scheduler import find_themes

FIRST = datetime(2024, 3, 4, tzinfo=UTC)
WEEK, MINUTE = timedelta(7), timedelta(minutes=1)
# The theme's share in each of four weeks.
SHARES = (0.04, 0.04, 0.04, 0.2)
# The trials take each product's largest labelled problems in turn.
PROBLEMS = 3
RUDE = """The woman at the desk rolled her eyes at me when I asked a simple question.
Your agent hung up on me mid sentence.
I have never been spoken to so rudely.
The man who served us was arrogant and condescending.
One of your employees shouted at my elderly mother.
The manager laughed in my face when I complained.
Got snapped at just for asking where to go.
Your people could use a lesson in basic manners.
The receptionist was downright nasty.
The rep talked to me like I was an idiot.
Such a disrespectful crew today.
The supervisor was dismissive and walked off while I was talking.
We were treated like a nuisance by everyone working there.
The lady on the phone had a terrible attitude.
An attendant swore at us.
Unfriendly, sarcastic and impatient with every customer.
The guy at the counter sneered and told me to deal with it.
I was mocked by the person who was meant to help me.
Your team was hostile from the moment I said hello.
The adviser kept interrupting and called me a liar.
Staff were incredibly rude.
The clerk was curt and could not have cared less.
She barked orders at us without a please or a thank you.
Whoever answered my call was insulting.
The workers ignored us and then got aggressive.
Really impolite service from the host.
He raised his voice and humiliated me in front of everyone.
The cashier huffed and threw my card back at me.
Never met such ill-mannered personnel.
The assistant was snide and patronising throughout.""".splitlines()


class Pipeline:
    def __init__(self, engine: Engine) -> None:
        self.engine, self._analyzer = engine, earful.load(device="cpu")
        self._readings: dict[str, ScoredText] = {}

    def _read(self, items: list[tuple[str, str]]) -> list[ScoredText]:
        new = [words for _, words in items if words not in self._readings]
        for words, found in zip(new, self._analyzer.read(new), strict=True):
            aspects, points = (found.aspects, found.points) if found else (None, None)
            self._readings[words] = ScoredText(aspects, self._analyzer.version, points)
        return [self._readings[words] for _, words in items]

    def add(self, dated: list[tuple[dict, datetime]]) -> None:
        now = datetime.now(UTC)
        comments = [Comment("s", row["id"], row["text"], at, now) for row, at in dated]
        store(self.engine, comments, self._read)

    def start_with(self, dated: list[tuple[dict, datetime]]) -> None:
        with self.engine.begin() as connection:
            forget_everything(connection)
        self.add(dated)
        update_themes(self.engine, force=True)

    def rises(self) -> list[ThemeChange]:
        with snapshot(self.engine) as connection:
            return theme_changes(connection, Filter(), datetime.now(UTC))[0]

    def members(self) -> dict[int, set[str]]:
        statement = """
            SELECT theme_id, comment_id FROM reporting.points
            WHERE theme_id IS NOT NULL AND kind <> 'praise'
        """
        found = defaultdict(set)
        with self.engine.connect() as connection:
            for theme, id in connection.execute(text(statement)):
                found[theme].add(id)
        return found


def problems_of(row: dict) -> set[str]:
    return {p["theme"] for p in row["points"] if p.get("theme") and p["kind"] != "praise"}


def with_a_rise(
    rows: list[dict], problem: str, random: Random, weekly: int = 0
) -> list[tuple[dict, datetime]]:
    """Four equal weeks, in which the problem has `SHARES` of the comments."""
    pools = [[row for row in rows if (problem in problems_of(row)) == has] for has in (True, False)]
    if weekly:
        pools = [random.choices(pool, k=len(SHARES) * weekly) for pool in pools]
    else:
        pools = [random.sample(pool, len(pool)) for pool in pools]
        weekly = int(min(len(pools[0]) / sum(SHARES), len(pools[1]) / (len(SHARES) - sum(SHARES))))
    dated = []
    for week, share in enumerate(SHARES):
        for pool, count in zip(pools, (share * weekly, (1 - share) * weekly), strict=True):
            for _ in range(min(round(count), len(pool))):
                row = pool.pop() | {"id": str(len(dated))}
                dated.append((row, FIRST + WEEK * (week + random.random())))
    return dated


def rise_trial(
    pipeline: Pipeline, rows: list[dict], problem: str, seed: str, weekly: int
) -> tuple[bool, bool]:
    """Whether the problem leads, and whether any rise is reported once the dates are shuffled.

    The leading theme is right if it holds more of the problem's comments than any other theme, or
    if most of its comments have the problem.
    """
    random = Random(seed)
    dated = with_a_rise(rows, problem, random, weekly)
    pipeline.start_with(dated)
    wanted = {row["id"] for row, _ in dated if problem in problems_of(row)}
    members, rises = pipeline.members(), pipeline.rises()
    lead = members[rises[0].id] if rises and rises[0].id else set()
    shared, most = len(lead & wanted), max(len(ids & wanted) for ids in members.values())
    leads = bool(shared) and (shared == most or 2 * shared > len(lead))
    said = rises[0].sentence if rises else "No rise."
    print(f"  {'right' if leads else 'WRONG'}: {problem} ({len(wanted)} of {len(dated)}): {said}")

    dates = random.sample([at for _, at in dated], len(dated))
    pipeline.add([(row, at) for (row, _), at in zip(dated, dates, strict=True)])
    return leads, bool(pipeline.rises())


def live_trial(pipeline: Pipeline, rows: list[dict], live: list[str]) -> list[str]:
    """The titles of the alerts when `live` arrives in half an hour, after two steady weeks."""
    random, start = Random(0), datetime.now(UTC)
    pipeline.start_with([(row, start - 2 * WEEK * random.random()) for row in rows])
    for minute in range(0, len(live) + 1, 3):
        now = start + minute * MINUTE
        arrived = list(enumerate(live))[max(minute - 3, 0) : minute]
        pipeline.add([({"id": f"live{n}", "text": words}, now) for n, words in arrived])
        with pipeline.engine.begin() as connection:
            check_alerts(connection, now, silence=False)
            # Themes are stamped by the real clock, and this one runs ahead of it.
            connection.execute(
                text("UPDATE earful.theme_state SET found_at = :at"), {"at": now - MINUTE}
            )
        find_themes(pipeline.engine, threading.Event())
    with snapshot(pipeline.engine) as connection:
        return [f"{alert.title} ({alert.detail})" for alert in recent_alerts(connection, now)]


def steady_trial(pipeline: Pipeline, rows: list[dict]) -> int:
    """The alerts in a day of ordinary comments, after four others like it. Checked every hour."""
    random, start, hour = Random(0), datetime.now(UTC), 60 * MINUTE
    dated = [(row, start + random.uniform(-96, 24) * hour) for row in rows]
    pipeline.start_with([(row, at) for row, at in dated if at <= start])
    for now in (start + hours * hour for hours in range(25)):
        pipeline.add([(row, at) for row, at in dated if now - hour < at <= now])
        with pipeline.engine.begin() as connection:
            check_alerts(connection, now, silence=False)
    with snapshot(pipeline.engine) as connection:
        return len(recent_alerts(connection, now))


def read(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def main(folder: Path, trials: int = 10, weekly: int = 0) -> None:
    results, alerts, steady = [], [], 0
    with tempfile.TemporaryDirectory() as home, open_database(Settings(home=home)) as engine:
        pipeline = Pipeline(engine)
        for path in sorted(folder.glob("*.labels.jsonl")):
            name, rows = path.name.removesuffix(".labels.jsonl"), read(path)
            print(name)
            sizes = Counter(problem for row in rows for problem in sorted(problems_of(row)))
            largest = [problem for problem, _ in sizes.most_common(PROBLEMS)]
            # Each product has its own seeds, or all would share the same shuffled dates.
            results += [
                rise_trial(pipeline, rows, largest[n % PROBLEMS], f"{name} {n}", weekly)
                for n in range(trials)
            ]
            everything = read(folder / f"{name}.jsonl")
            steady += steady_trial(pipeline, everything)
            alerts.append(live_trial(pipeline, everything, RUDE))
            print(
                f"  Thirty complaints of rude staff: {'; '.join(alerts[-1]) or 'no alert'}",
                flush=True,
            )
    leads, false = (sum(result[at] for result in results) for at in (0, 1))
    print(f"The rising problem leads in {leads} of {len(results)} trials.")
    print(f"With dates shuffled, a rise is reported in {false} of {len(results)}.")
    print(f"Rude staff raise one alert in {sum(len(a) == 1 for a in alerts)} of {len(alerts)}.")
    print(f"An ordinary day of each product raises {steady} alerts in all.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
