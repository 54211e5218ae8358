import click

from earful.cli.options import format_option, with_settings
from earful.cli.tables import write_structs
from earful.cli.terminal import note
from earful.config import Settings
from earful.storage.database import open_database
from earful.storage.filters import Filter, parse_period
from earful.storage.questions import TopicCount, source_names, topic_counts
from earful.storage.state import read_state

TABLE_ROWS = 25


@click.command("report")
@click.option("--source")
@click.option("--subject")
@click.option("--topic")
@click.option("--since", help="2026-03-01, 2026-03-01T14:00, or a time ago: 7d, 12h.")
@click.option("--until", help="Likewise. A day is included whole.")
@click.option(
    "--limit", type=click.IntRange(1), help=f"Default: {TABLE_ROWS} in a table, otherwise all."
)
@format_option("table", "json", "csv", "xlsx")
@with_settings
def command(
    source: str | None,
    subject: str | None,
    topic: str | None,
    since: str | None,
    until: str | None,
    limit: int | None,
    form: str,
    settings: Settings,
) -> None:
    """List topics with their praise, complaints and net, the most mentioned first."""
    with open_database(settings) as engine, engine.connect() as connection:
        chosen = Filter(
            source, subject, topic, *parse_period(since, until, read_state(connection).zone)
        )
        shortened = form == "table" and not limit
        topics = topic_counts(connection, chosen, TABLE_ROWS + 1 if shortened else limit)
        if not topics:
            note(_why_empty(chosen, source_names(connection)))
    if topics or form != "table":
        write_structs(TopicCount, topics[:TABLE_ROWS] if shortened else topics, form)
    if shortened and len(topics) > TABLE_ROWS:
        note(f"These are the top {TABLE_ROWS}. --limit shows more.")


def _why_empty(chosen: Filter, sources: list[str]) -> str:
    if not sources:
        return "No comments yet. Add some with `earful import FILE --source NAME`."
    if chosen.source and chosen.source not in sources:
        return f"No source is named {chosen.source!r}. There are: {', '.join(sources)}."
    return "No aspects match."
