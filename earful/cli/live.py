"""The model for a command that needs no database, unless it is asked for the live one."""

import click

from earful.cli.terminal import note
from earful.config import Settings
from earful.model.analyzer import Analyzer

live_option = click.option(
    "--live", is_flag=True, help="Read with the database's live model, as the workers do."
)


def choose_model(settings: Settings, live: bool) -> Analyzer:
    if live:
        from earful.storage.database import open_database
        from earful.workers.live_model import LiveModel

        with open_database(settings) as engine:
            return LiveModel(engine, settings).analyzer
    analyzer = Analyzer(settings.model, settings.device)
    if settings.model_cache.exists():  # only a model other than the bundled one leaves that
        note(f"Reading with model {analyzer.version}. Add --live for the one that workers use.")
    return analyzer
