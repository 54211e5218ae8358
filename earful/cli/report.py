import click
from sqlalchemy import Connection

from earful.cli.common.filtering import with_filter
from earful.cli.common.options import format_option
from earful.cli.common.tables import write_structs
from earful.cli.common.terminal import note
from earful.storage.queries.counts import TopicCount, topic_counts
from earful.storage.queries.filters import Filter

TABLE_ROWS = 25


@click.command("report")
@with_filter()
@click.option(
    "--limit", type=click.IntRange(1), help=f"Default: {TABLE_ROWS} in a table, otherwise all."
)
@format_option("table", "json", "csv", "xlsx")
def command(connection: Connection, chosen: Filter, limit: int | None, form: str) -> None:
    """List topics with their praise, complaints and net, the most mentioned first."""
    shortened = form == "table" and not limit
    topics = topic_counts(connection, chosen, TABLE_ROWS + 1 if shortened else limit)
    if not topics:
        from earful.insights.empty import why_empty  # slow to import, and seldom needed

        note(why_empty(connection, chosen) or "No aspects match.")
    if topics or form != "table":
        write_structs(TopicCount, topics[:TABLE_ROWS] if shortened else topics, form)
    if shortened and len(topics) > TABLE_ROWS:
        note(f"These are the top {TABLE_ROWS}. --limit shows more.")
