from functools import partial

import click
from sqlalchemy import Engine

from earful.broker.publisher import Publisher
from earful.cli.common.options import port_option, with_settings
from earful.cli.common.service import serve
from earful.config import Settings
from earful.web.app import create_app
from earful.web.server import Dashboard
from earful.workers.roles import Role


@click.command("web")
@port_option
@with_settings
def command(port: int | None, settings: Settings) -> None:
    """Serve the dashboard and the API alone, until stopped."""

    def roles(engine: Engine, settings: Settings, publisher: Publisher) -> list[Role]:
        app = create_app(engine, settings, publisher)
        click.echo(f"Dashboard: {dashboard.url}")
        return [partial(dashboard.serve, app)]

    with Dashboard(settings, port) as dashboard:
        serve(settings, roles)
