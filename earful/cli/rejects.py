import click

from earful.broker.publisher import open_publisher
from earful.cli.common.options import format_option, with_settings
from earful.cli.common.tables import write_rows, write_structs
from earful.cli.common.terminal import note
from earful.config import Settings
from earful.storage.database import open_database
from earful.storage.write.rejects import KeptReject, forget_rejects, kept_rejects
from earful.tasks.sending import retry_rejects

PAYLOAD_SHOWN = 60


@click.command("rejects")
@click.argument("action", type=click.Choice(["list", "retry", "clear"]), default="list")
@click.argument("ids", type=int, nargs=-1)
@format_option("table", "json", "csv")
@with_settings
def command(action: str, ids: tuple[int, ...], form: str, settings: Settings) -> None:
    """List what was set aside, try it again or clear it: all of it, or only IDS."""
    with open_database(settings) as engine, engine.begin() as connection:
        if action == "clear":
            click.echo(f"Cleared {forget_rejects(connection, list(ids) or None):,}.")
            return
        chosen = (reject for reject in kept_rejects(connection) if not ids or reject.id in ids)
        if action == "retry":
            with open_publisher(engine, settings) as publisher:
                accepted, refused = retry_rejects(engine, settings, publisher, chosen)
            click.echo(f"{accepted:,} accepted, {refused:,} still rejected.")
        elif form != "table":
            write_structs(KeptReject, chosen, form)
        elif rows := [[r.id, r.origin, r.reason, r.payload[:PAYLOAD_SHOWN]] for r in chosen]:
            write_rows(["id", "origin", "reason", "payload"], rows)
        else:
            note("Nothing has been set aside.")
