from functools import partial

import click

from earful.broker.inbox import Inbox
from earful.cli.options import port_option, with_settings
from earful.cli.terminal import note
from earful.config import Settings
from earful.storage.database import open_database
from earful.web.app import create_app
from earful.web.server import Dashboard
from earful.workers.roles import run_roles
from earful.workers.score import Worker, serve_inbox


@click.command("run")
@port_option
@with_settings
def command(port: int | None, settings: Settings) -> None:
    """Run the worker and the dashboard on this machine, until stopped."""
    with (
        Dashboard(settings.web_port if port is None else port) as dashboard,
        open_database(settings) as engine,
    ):
        worker = Worker(engine, settings)
        note(f"Scoring with model {worker.analyzer.version} on {worker.analyzer.device}.")
        click.echo(f"Dashboard: {dashboard.url}")
        run_roles(
            partial(serve_inbox, Inbox(engine), worker),
            partial(dashboard.serve, create_app(engine)),
        )
