import click

from earful.cli.common.options import with_settings
from earful.cli.common.service import serve
from earful.config import Settings
from earful.workers.scheduler import scheduled_roles


@click.command("scheduler")
@with_settings
def command(settings: Settings) -> None:
    """Run the periodic jobs: themes, alerts, briefs, retraining and retention."""
    serve(settings, lambda engine, settings, _: scheduled_roles(engine, settings))
