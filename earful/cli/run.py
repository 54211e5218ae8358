from functools import partial

import click
from sqlalchemy import Engine

from earful.broker.publisher import Publisher
from earful.cli.common.options import port_option, with_settings
from earful.cli.common.service import serve
from earful.config import Settings
from earful.web.app import create_app
from earful.web.server import Dashboard
from earful.workers.collect import collect_roles
from earful.workers.roles import Role
from earful.workers.scheduler import scheduled_roles
from earful.workers.scoring_roles import scoring_roles


@click.command("run")
@port_option
@with_settings
def command(port: int | None, settings: Settings) -> None:
    """Run every role on this machine, until stopped."""
    run_everything(settings, port)


def run_everything(settings: Settings, port: int | None, open_browser: bool = False) -> None:
    def roles(engine: Engine, settings: Settings, publisher: Publisher) -> list[Role]:
        everything: list[Role] = [
            *collect_roles(engine, settings, publisher),
            *scoring_roles(engine, settings, publisher),
            *scheduled_roles(engine, settings),
            partial(dashboard.serve, create_app(engine, settings, publisher)),
        ]
        click.echo(f"Dashboard: {dashboard.url}")
        if open_browser:
            dashboard.open_in_browser()
        return everything

    with Dashboard(settings, port) as dashboard:
        serve(settings, roles)
