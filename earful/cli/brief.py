from datetime import UTC, datetime
from pathlib import Path

import click
from sqlalchemy import Connection

from earful.cli.common.filtering import with_filter
from earful.cli.common.terminal import note
from earful.errors import EarfulError
from earful.insights.brief import make_brief, render
from earful.insights.brief.rendering import Format
from earful.insights.empty import why_empty
from earful.storage.queries.filters import Filter

ENDINGS: dict[str, Format] = {
    ".html": "html",
    ".htm": "html",
    ".md": "markdown",
    ".markdown": "markdown",
}


@click.command("brief")
@with_filter(topic=False, versus=True)
@click.option(
    "--format",
    "form",
    type=click.Choice(["html", "markdown"], case_sensitive=False),
    help="Default: by the ending of --output, or else markdown.",
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="A .html or .md file."
)
def command(
    connection: Connection, chosen: Filter, form: Format | None, output: Path | None
) -> None:
    """Write one page on the top problems, what changed and the top requests."""
    if not (form := form or (ENDINGS.get(output.suffix.lower()) if output else "markdown")):
        raise EarfulError("End the file's name in .html or .md, or give --format.")
    if problem := why_empty(connection, chosen):
        raise EarfulError(problem)
    page = render(make_brief(connection, chosen, datetime.now(UTC)), form)
    if output:
        output.write_text(page, encoding="utf-8")
        note(f"Wrote {output}.")
    else:
        click.echo(page, nl=False)
