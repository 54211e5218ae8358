import threading

import click
from msgspec.structs import replace
from tqdm import tqdm

from earful.cli.common.options import device_option, with_settings
from earful.cli.common.terminal import note
from earful.config import Settings
from earful.errors import EarfulError
from earful.insights.empty import why_empty
from earful.learning.live_model import LiveModel
from earful.learning.rescoring import Rescorer
from earful.learning.themes import update_themes
from earful.storage.database import open_database
from earful.storage.learning.rescoring import backlog
from earful.storage.queries.filter_options import OPTIONS, read_filter
from earful.storage.state import read_state
from earful.storage.themes.catalog import theme_status
from earful.types import Device


@click.command("rescore")
@click.option("--source")
@click.option("--since", help=OPTIONS["since"].help)
@click.option("--until", help=OPTIONS["until"].help)
@device_option
@with_settings
def command(
    source: str | None,
    since: str | None,
    until: str | None,
    device: Device | None,
    settings: Settings,
) -> None:
    """Have the live model read the comments that another model read, the newest first.

    It also reads comments that were stored before earful had themes, and then finds themes.
    It may be stopped at any time. Run it again, and it goes on where it left off.
    """
    settings = replace(settings, device=device or settings.device)
    with open_database(settings) as engine:
        with engine.connect() as connection:
            chosen = read_filter(read_state(connection).zone, source, since=since, until=until)
            if source and (problem := why_empty(connection, chosen)):
                raise EarfulError(problem)
        model = LiveModel(engine, settings)
        with engine.connect() as connection:
            left = backlog(connection, chosen, model.analyzer.version)
        done = 0
        with (
            Rescorer(engine, settings, model, threading.Event()) as rescorer,
            tqdm(total=left.stale, unit=" comments", delay=2, disable=None, leave=False) as bar,
        ):
            for stored in rescorer.run(chosen):
                done += stored
                bar.update(stored)
        found = update_themes(engine, changed=done)
        with engine.connect() as connection:
            left = backlog(connection, chosen, model.analyzer.version)
            found = found and theme_status(connection).themes > 0
    click.echo(f"Rescored {done:,} with model {model.analyzer.version}.")
    if found:
        click.echo("  Themes were found from them. `earful themes` lists them.")
    if left.blanked:
        click.echo(f"  {left.blanked:,} left alone, since retention has removed the text.")
    if left.stale:
        note(f"Another model has scored {left.stale:,} meanwhile. See `earful status` for which.")
