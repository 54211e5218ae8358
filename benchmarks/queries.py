"""Every request of the dashboard, over HTTP, on a year of comments.

python -m benchmarks.queries FOLDER [RUNS] [PERIOD]...

Run `benchmarks.themes_at_scale` on FOLDER first, which fills its database and finds the themes.
"""

import sys
from collections.abc import Sequence
from contextlib import closing
from datetime import UTC
from pathlib import Path
from typing import Any

import httpx
from sqlalchemy import Engine

from benchmarks.year import RUNS, milliseconds, open_year
from earful.storage.queries.counts import snapshot, topic_counts
from earful.storage.queries.exports import ASPECTS
from earful.storage.queries.filter_options import read_filter
from earful.storage.tables import compose
from tests.support.cli import Earful
from tests.support.machine import ROOT

Query = dict[str, Any]

RAW = """
    SELECT topic, count(*) FILTER (WHERE polarity = 'positive'),
        count(*) FILTER (WHERE polarity = 'negative'), count(*) FILTER (WHERE polarity = 'neutral')
    FROM (
        SELECT DISTINCT source, comment_id, topic, polarity FROM reporting.aspects WHERE {where}
    ) AS votes GROUP BY topic ORDER BY count(*) DESC, topic
"""
PERIODS = ("24h", "7d", "30d", "365d")
FILTERS: dict[str, Query] = {
    "no filter": {},
    "source and subject": {"source": "source0", "subject": "subject5"},
    "rating 1-2": {"rating": ["1-2"]},
    "a tag of half": {"tag": ["os=ios"]},
    "two tags and a rating, 1 in 600": {"tag": ["os=ios", "country=c10"], "rating": ["1"]},
    "a word": {"search": "battery"},
}
UNFILTERED = ("status", "alerts", "themes/catalog", "topics/suggestions", "review")
# The page leaves a search out of these if the first request of its view had to.
AFTER_THE_FIRST = ("changes", "themes/costs", "themes/details", "topics/themes")


def requests_of(largest: int, smallest: int) -> dict[str, list[Query]]:
    """By path. Each view asks about a theme or a topic in its own way."""
    themes: list[Query] = [{"theme": largest}, {"theme": smallest}]
    topics: list[Query] = [{"topic": "topic1"}, {"topic": "topic40000"}]
    return {
        "themes": [{"limit": 11}],
        "changes": [{}],
        "themes/costs": [{}],
        "themes/page": themes[:1],
        "themes/details": themes,
        "overview": topics[:1],
        "topics/themes": topics,
        "comments": [{}, *themes, *topics, {"polarity": "neutral"}],
        "search": [{"meaning": "The app crashes"}],
        "segments": [{}],
    }


def time_requests(api: httpx.Client, runs: int, periods: Sequence[str]) -> None:
    def get(path: str, query: Query) -> float:
        return milliseconds(lambda: api.get(path, params=query).raise_for_status(), runs)

    problems = api.get("themes", params={"limit": 1000, "since": "7d"}).json()["problems"]
    requests = requests_of(problems[0]["id"], problems[-1]["id"])
    get("search", {"meaning": "Loads the model", "since": "1h"})
    print(f"Milliseconds: the median of {runs} runs, for the slowest request to each path.")
    print("| period | filter |", " | ".join(requests), "|")
    for since in periods:
        for name, options in FILTERS.items():
            first = later = options | {"since": since}
            if "search" in first and api.get("themes", params=first).json()["search_left_out"]:
                later = first | {"search": ""}
            times = [
                max(get(path, (later if path in AFTER_THE_FIRST else first) | one) for one in kinds)
                for path, kinds in requests.items()
            ]
            print(f"| {since} | {name} |", " | ".join(f"{ms:.0f}" for ms in times), "|")
        by_theme = get("overview", {"since": since, "theme": problems[0]["id"]})
        by_topic = get("themes", {"since": since, "topic": "topic1"})
        print(f"In the API only: overview by theme {by_theme:.0f}, themes by topic {by_topic:.0f}")
    print(", ".join(f"{path} {get(path, {}):.0f}" for path in UNFILTERED))


def check_against_raw_rows(engine: Engine) -> None:
    chosen = read_filter(UTC, since="30d")
    with snapshot(engine) as connection:
        found = topic_counts(connection, chosen)
        raw = connection.execute(compose(RAW, where=chosen.where(ASPECTS))).all()
    assert [(r.topic, r.positive, r.negative, r.neutral) for r in found] == raw
    print(f"The counts of all {len(found):,} topics of 30 days equal those from single aspects.")


def main(folder: Path, runs: str = str(RUNS), *periods: str) -> None:
    earful = Earful(folder, PYTHONPATH=str(ROOT))
    with open_year(folder) as engine, closing(earful):
        check_against_raw_rows(engine)
        url = earful.start("web", "--port", 0).stdout.readline().split()[1]
        with httpx.Client(base_url=f"{url}/api", timeout=600) as api:
            time_requests(api, int(runs), periods or PERIODS)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
