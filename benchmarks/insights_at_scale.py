"""What changed, cost in stars, segments, the brief and the alert rules, on a year of comments.

python -m benchmarks.insights_at_scale FOLDER

Run `benchmarks.themes_at_scale` on FOLDER first, which fills its database and finds the themes.
"""

import sys
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Engine, text

from benchmarks.queries import FILTERS, milliseconds
from earful.config import Settings
from earful.insights.alerts.health import alert_health
from earful.insights.alerts.rules import check_alerts
from earful.insights.brief import make_brief
from earful.insights.changes import what_changed
from earful.insights.cost import costs_in_stars
from earful.insights.segments import concentrations
from earful.storage.database import open_database
from earful.storage.queries.counts import snapshot
from earful.storage.queries.filter_options import read_filter
from earful.storage.themes.counts import ranked_themes

PERIODS = ("7d", "30d", "365d")


def ask(engine: Engine, question: Callable[..., object], *arguments: object) -> float:
    def run() -> None:
        with snapshot(engine) as connection:
            question(connection, *arguments)

    return milliseconds(run)


def questions(engine: Engine) -> None:
    with snapshot(engine) as connection:
        theme = ranked_themes(connection, read_filter(UTC), quotes=False).problems[0].id
    for since in PERIODS:
        for name, options in FILTERS.items():
            typed = {
                key: [value] if key in ("tag", "rating") and isinstance(value, str) else value
                for key, value in options.items()
            }
            chosen, now = read_filter(UTC, since=since, **typed), datetime.now(UTC)
            times = {
                "changes": ask(engine, what_changed, chosen, now),
                "costs": ask(engine, costs_in_stars, chosen),
                "segments": ask(engine, concentrations, chosen, theme),
                "brief": ask(engine, make_brief, chosen, now),
            }
            print(f"{since}, {name}: " + ", ".join(f"{k} {ms:.0f}" for k, ms in times.items()))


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
    with open_database(Settings(home=str(folder / "home"))) as engine:
        questions(engine)
        alerts(engine)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
