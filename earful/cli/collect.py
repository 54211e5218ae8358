import click

from earful.broker.publisher import open_publisher
from earful.cli.options import with_settings
from earful.config import Settings
from earful.errors import EarfulError
from earful.storage.database import open_database
from earful.workers.collect import collect_roles
from earful.workers.roles import run_roles


@click.command("collect")
@with_settings
def command(settings: Settings) -> None:
    """Run the connectors and publish what they find, until stopped."""
    if all(source.connector is None for source in settings.sources.values()):
        raise EarfulError("No source has a connector. Add one to earful.toml: see `earful init`.")
    with open_database(settings) as engine, open_publisher(engine, settings) as publisher:
        run_roles(*collect_roles(engine, settings, publisher))
