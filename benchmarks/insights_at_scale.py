"""The brief, the preview of a new theme and the alert rules, on a year of comments.

python -m benchmarks.insights_at_scale FOLDER

Run `benchmarks.themes_at_scale` on FOLDER first, which fills its database and finds the themes.
"""

import sys
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Engine, text

from benchmarks.year import made_up_vectors, milliseconds, open_year
from earful.insights.alerts.health import alert_health
from earful.insights.alerts.rules import check_alerts
from earful.insights.brief import make_brief
from earful.storage.queries.counts import snapshot
from earful.storage.queries.filter_options import read_filter
from earful.storage.themes.edits import preview


def ask(engine: Engine, question: Callable[..., object], *arguments: object) -> float:
    def run() -> None:
        with snapshot(engine) as connection:
            question(connection, *arguments)

    return milliseconds(run)


def questions(engine: Engine) -> None:
    for since in ("7d", "30d", "365d"):
        taken = ask(engine, make_brief, read_filter(UTC, since=since), datetime.now(UTC))
        print(f"The brief on {since}: {taken:.0f}")
    example = made_up_vectors()[0].tobytes()
    print(f"The preview of a new theme: {ask(engine, preview, 'problem', [example]):.0f}")


def alerts(engine: Engine) -> None:
    """As if every source had long been live. Nothing is committed."""
    with engine.connect() as connection:
        now = connection.scalar(text("SELECT max(created_at) FROM earful.comments"))
        check_alerts(connection, now)
        connection.execute(text("UPDATE earful.watched SET since = '2000-01-01'"))
        check = milliseconds(lambda: check_alerts(connection, now))
        health = milliseconds(lambda: alert_health(connection, now))
    print(f"A check of the alert rules: {check:.0f}. Their health, for the page: {health:.0f}")


def main(folder: Path) -> None:
    print("Milliseconds")
    with open_year(folder) as engine:
        questions(engine)
        alerts(engine)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
