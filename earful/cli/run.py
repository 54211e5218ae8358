from functools import partial

import click

from earful.broker.inbox import Inbox
from earful.broker.publisher import open_publisher
from earful.cli.options import port_option, with_settings
from earful.cli.terminal import note
from earful.config import Settings
from earful.storage.database import open_database
from earful.web.app import create_app
from earful.web.server import Dashboard
from earful.workers.alerting import alert_roles
from earful.workers.collect import collect_roles
from earful.workers.roles import Role, run_roles
from earful.workers.score import Worker, serve_inbox


@click.command("run")
@port_option
@with_settings
def command(port: int | None, settings: Settings) -> None:
    """Run every role on this machine, until stopped."""
    run_everything(settings, port)


def run_everything(settings: Settings, port: int | None, open_browser: bool = False) -> None:
    with (
        Dashboard(settings, port) as dashboard,
        open_database(settings) as engine,
        open_publisher(engine, settings) as publisher,
    ):
        worker = Worker(engine, settings)
        roles: list[Role] = [
            *collect_roles(engine, settings, publisher),
            *alert_roles(engine, settings),
            partial(dashboard.serve, create_app(engine, settings, publisher)),
        ]
        note(f"Scoring with model {worker.analyzer.version} on {worker.analyzer.device}.")
        click.echo(f"Dashboard: {dashboard.url}")
        if open_browser:
            dashboard.open_in_browser()
        run_roles(partial(serve_inbox, Inbox(engine), worker), *roles)
