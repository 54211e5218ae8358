from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import click
import msgspec
from sqlalchemy import Engine

from earful.broker.publisher import open_publisher
from earful.cli.options import format_option, with_settings
from earful.cli.tables import write_rows
from earful.cli.terminal import harmless
from earful.config import Settings
from earful.errors import EarfulError
from earful.model.folder import BUNDLED, read_config
from earful.storage.database import open_database
from earful.storage.feeds import FeedHealth, feed_health
from earful.storage.questions import reject_count, source_counts
from earful.storage.state import read_state
from earful.storage.workers import live_workers


@click.command("status")
@format_option("table", "json")
@with_settings
def command(form: str, settings: Settings) -> None:
    """Show the backlog, the workers, and each source with what is wrong."""
    model = read_config(Path(settings.model or BUNDLED))
    with open_database(settings) as engine, engine.connect() as connection:
        zone = read_state(connection).zone
        own = f"{engine.url.database} on {engine.url.host or 'this machine'}"
        backlog, trouble = _backlog(engine, settings)
        facts = {
            "database": own if settings.database_url else f"embedded, in {settings.home}",
            "broker": trouble
            or (
                f"Kafka at {', '.join(settings.kafka_addresses)}"
                if settings.kafka_servers
                else "the inbox"
            ),
            "time_zone": zone.key,
            "model": f"{model.version} ({settings.model or 'bundled'})",
            "backlog": backlog,
            "rejects": reject_count(connection),
        }
        sources, feeds, workers = (
            source_counts(connection),
            feed_health(connection),
            live_workers(connection),
        )
    if form == "json":
        click.echo(
            msgspec.json.encode(facts | {"sources": sources, "feeds": feeds, "workers": workers})
        )
        return

    def when(moment: datetime | None) -> str:
        return f"{moment.astimezone(zone):%Y-%m-%d %H:%M}" if moment else "never"

    facts["backlog"] = "unknown" if backlog is None else f"{backlog:,} messages"
    if backlog and not workers:
        facts["backlog"] = (
            f"{facts['backlog']}, and no worker: start `earful run` or `earful worker`"
        )
    for name, value in facts.items():
        click.echo(harmless(f"{name.replace('_', ' '):<11}{value}"))
    _section(
        ["source", "comments", "not scored", "last comment"],
        [[s.source, s.comments, s.not_scored, when(s.last_comment)] for s in sources],
    )
    _section(
        ["feed", "connector", "last answer", "state"],
        [[f.source, f.connector, when(f.checked_at), _state(f)] for f in feeds],
    )
    _section(
        ["worker", "model", "device", "records", "since"],
        [[w.name, w.model_version, w.device, w.records, when(w.started_at)] for w in workers],
    )
    if not sources:
        click.echo("\nNo comments yet. Add some with `earful import FILE --source NAME`.")


def _backlog(engine: Engine, settings: Settings) -> tuple[int | None, str | None]:
    """The rest of the status matters most when the broker is down, so that is no error here."""
    try:
        with open_publisher(engine, settings) as publisher:
            return publisher.backlog(), None
    except EarfulError as error:
        return None, str(error)


def _state(feed: FeedHealth) -> str:
    state = feed.problem or ("ok" if feed.running else "not collecting: start `earful run`")
    return f"{state} ({feed.notice})" if feed.notice else state


def _section(columns: list[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        click.echo()
        write_rows(columns, rows)
