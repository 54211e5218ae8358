import shlex
from functools import partial

import click

from earful.broker.inbox import Inbox
from earful.cli.common.options import port_option, with_settings
from earful.cli.common.terminal import note
from earful.config import Settings
from earful.ingest.sample import NOTICE
from earful.storage.database import open_database
from earful.storage.state import forget_everything
from earful.web.app import create_app
from earful.web.server import Dashboard
from earful.workers.demo import demo_jobs, demo_settings, replay_sample
from earful.workers.jobs import run_jobs
from earful.workers.roles import run_roles
from earful.workers.score import Worker, serve_inbox


@click.command("demo")
@port_option
@click.option("--no-browser", is_flag=True, help="Do not open the dashboard.")
@with_settings
def command(port: int | None, no_browser: bool, settings: Settings) -> None:
    """Replay an invented sample as live feeds, and serve the dashboard."""
    own = demo_settings(settings)
    with (
        Dashboard(settings, port, or_any=port is None) as dashboard,
        open_database(own) as engine,
    ):
        with engine.begin() as connection:
            forget_everything(connection)
        inbox, worker = Inbox(engine), Worker(engine, own)
        note(NOTICE)
        note(f"In another terminal, try: EARFUL_HOME={shlex.quote(own.home)} earful changes")
        click.echo(f"Dashboard: {dashboard.url}  (Ctrl+C stops it)")
        if not no_browser:
            dashboard.open_in_browser()
        run_roles(
            partial(replay_sample, inbox),
            partial(serve_inbox, inbox, worker),
            partial(dashboard.serve, create_app(engine, own, inbox, NOTICE)),
            partial(run_jobs, engine, demo_jobs(engine, own)),
        )
