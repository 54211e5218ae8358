from pathlib import Path

import click
import msgspec

from earful.broker.inbox import Inbox
from earful.cli.options import format_option, with_settings
from earful.cli.tables import write_rows
from earful.config import Settings
from earful.model.folder import BUNDLED, read_config
from earful.storage.database import open_database
from earful.storage.questions import reject_count, source_counts
from earful.storage.state import read_state


@click.command("status")
@format_option("table", "json")
@with_settings
def command(form: str, settings: Settings) -> None:
    """Show the database, the model, the backlog and each source."""
    model = read_config(Path(settings.model or BUNDLED))
    with open_database(settings) as engine, engine.connect() as connection:
        url, zone = engine.url, read_state(connection).zone
        facts = {
            "database": f"{url.database} on {url.host or 'this machine'}"
            if settings.database_url
            else f"embedded, in {settings.home}",
            "time_zone": zone.key,
            "model": f"{model.version} ({settings.model or 'bundled'})",
            "backlog": Inbox(engine).backlog(),
            "rejects": reject_count(connection),
        }
        sources = source_counts(connection)
    if form == "json":
        click.echo(msgspec.json.encode(facts | {"sources": sources}))
        return
    for name, value in facts.items():
        click.echo(f"{name.replace('_', ' '):<11}{value}")
    click.echo()
    if not sources:
        click.echo("No comments yet. Add some with `earful import FILE --source NAME`.")
        return
    write_rows(
        ["source", "comments", "not scored", "last comment"],
        (
            [
                s.source,
                s.comments,
                s.not_scored,
                f"{s.last_comment.astimezone(zone):%Y-%m-%d %H:%M}",
            ]
            for s in sources
        ),
    )
