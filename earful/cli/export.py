from pathlib import Path

import click
from sqlalchemy import Connection

from earful.cli.common.filtering import with_filter
from earful.cli.common.output import new_file
from earful.cli.common.tables import write_rows
from earful.cli.common.terminal import note
from earful.errors import EarfulError
from earful.insights.empty import why_empty
from earful.insights.export import WRITERS, format_for, write_file
from earful.storage.queries.exports import CONTENTS, Content, export_rows
from earful.storage.queries.filters import Filter
from earful.types import POLARITIES, Polarity


@click.command("export")
@click.argument("content", type=click.Choice(CONTENTS), default="aspects")
@with_filter()
@click.option("--polarity", type=click.Choice(POLARITIES))
@click.option(
    "--format",
    "form",
    type=click.Choice(list(WRITERS), case_sensitive=False),
    help="Default: by the ending of --output, or else csv.",
)
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="A new file.")
def command(
    connection: Connection,
    chosen: Filter,
    content: Content,
    polarity: Polarity | None,
    form: str | None,
    output: Path | None,
) -> None:
    """Write aspects (the default), comments, topics, points or themes to a file.

    The formats are CSV, TSV, Excel, JSON and JSON Lines.
    """
    if content not in ("comments", "aspects") and polarity:
        raise EarfulError(f"--polarity chooses comments or aspects, not {content}.")
    if problem := why_empty(connection, chosen):
        note(problem)
    form = format_for(output.name if output else "", form)
    columns, rows = export_rows(connection, content, chosen, polarity)
    if not output:
        write_rows(columns, rows, form)
        return
    with new_file(output) as file:
        write_file(columns, rows, form, file)
