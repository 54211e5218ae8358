import click

from earful.cli.common.options import format_option, with_settings
from earful.cli.common.tables import write_rows
from earful.config import Settings
from earful.storage.admin.readonly import run_query
from earful.storage.database import open_database


@click.command("sql")
@click.argument("query")
@format_option("table", "json", "csv")
@with_settings
def command(query: str, form: str, settings: Settings) -> None:
    """Run a read-only query.

    The views are in the schema `reporting`: comments, aspects, hourly, daily, points and
    themes_daily.
    """
    with open_database(settings) as engine, run_query(engine, query) as (columns, rows):
        write_rows(columns, rows, form)
