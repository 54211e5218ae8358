"""What every command that runs until it is stopped has in common."""

from collections.abc import Callable

from sqlalchemy import Engine

from earful.broker.publisher import Publisher, open_publisher
from earful.cli.common.logs import configure_logging
from earful.config import Settings
from earful.storage.database import open_database
from earful.workers.monitoring import monitoring_roles
from earful.workers.roles import Role, run_roles


def serve(settings: Settings, roles: Callable[[Engine, Settings, Publisher], list[Role]]) -> None:
    configure_logging(settings.log_format, timed=True)
    with open_database(settings) as engine, open_publisher(engine, settings) as publisher:
        running: list[Role] = []
        monitoring = monitoring_roles(engine, settings, publisher, running)
        running += roles(engine, settings, publisher)
        run_roles(*running, *monitoring)
