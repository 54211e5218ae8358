import logging
import threading

import click
from sqlalchemy import Engine

from earful.broker.publisher import Publisher
from earful.cli.common.options import with_settings
from earful.cli.common.service import serve
from earful.config import Settings
from earful.workers.collect import collect_roles
from earful.workers.roles import Role

log = logging.getLogger(__name__)


@click.command("collect")
@with_settings
def command(settings: Settings) -> None:
    """Run the connectors and publish what they find, until stopped."""
    serve(settings, _roles)


def _roles(engine: Engine, settings: Settings, publisher: Publisher) -> list[Role]:
    if not (roles := collect_roles(engine, settings, publisher)):
        log.warning("No source has a connector. Add one to earful.toml, and start again.")
    return [*roles, _stay_up]


def _stay_up(stop: threading.Event) -> None:
    """Even with nothing to do, or a supervisor would restart it for ever."""
    stop.wait()
