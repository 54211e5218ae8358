from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from earful.cli.common.options import format_option, with_settings
from earful.cli.common.tables import write_rows
from earful.cli.common.terminal import note
from earful.config import Settings
from earful.errors import EarfulError
from earful.learning import registry
from earful.learning.status import list_models
from earful.learning.switching import changing_models, roll_back, switch_to
from earful.storage.database import open_database
from earful.storage.learning.models import drop_files, live_version, lock_models
from earful.storage.learning.runs import read_runs
from earful.storage.state import read_state


@click.group("models")
def command() -> None:
    """List the models and the retraining runs, and choose the live model."""


@contextmanager
def _looking(settings: Settings) -> Iterator[Connection]:
    with open_database(settings) as engine, engine.begin() as connection:
        registry.introduce(connection)
        yield connection


@contextmanager
def _transaction(settings: Settings, switching: bool = True) -> Iterator[Connection]:
    followed = settings if switching else replace(settings, model=None)
    with open_database(settings) as engine, changing_models(engine, followed) as connection:
        yield connection


@command.command("list")
@format_option("table", "json")
@with_settings
def list_(form: str, settings: Settings) -> None:
    """Show every model, newest first."""
    with _looking(settings) as connection:
        models, state = list_models(connection), read_state(connection)
    if form == "json":
        click.echo(msgspec.json.encode(models))
        return
    write_rows(
        ["version", "state", "origin", "from", "added", "MB"],
        (
            [m.version, m.state, m.origin, m.base, state.when(m.added_at), m.size / 1e6]
            for m in models
        ),
    )


@command.command()
@click.option("--count", type=click.IntRange(1, 100_000), default=20, show_default=True)
@format_option("table", "json")
@with_settings
def runs(count: int, form: str, settings: Settings) -> None:
    """Show the latest retraining runs. `json` has their data and scores."""
    with _looking(settings) as connection:
        found, state = read_runs(connection, count), read_state(connection)
    if form == "json":
        click.echo(msgspec.json.encode(found))
    elif found:
        write_rows(
            ["run", "started", "verdict", "candidate", "why"],
            ([r.number, state.when(r.started_at), r.verdict, r.candidate, r.reason] for r in found),
        )
    else:
        note("There has been no run yet. Start one with `earful retrain`.")


@command.command()
@click.argument("version")
@with_settings
def activate(version: str, settings: Settings) -> None:
    """Make a model live, without the gate. VERSION may be its first letters, or `bundled`."""
    with _transaction(settings) as connection:
        outcome = switch_to(connection, settings, version)
    click.echo(outcome)


@command.command()
@with_settings
def rollback(settings: Settings) -> None:
    """Go back to the model that was live before. Run it again to go further."""
    with _transaction(settings) as connection:
        outcome = roll_back(connection, settings)
    click.echo(outcome)


@command.command("import")
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--activate", "now", is_flag=True, help="Make it live too.")
@with_settings
def import_(folder: Path, now: bool, settings: Settings) -> None:
    """Store a model folder in the database."""
    registry.load(folder, settings)
    with _transaction(settings, switching=now) as connection:
        version = registry.add(connection, folder, "imported")
        outcome = (
            switch_to(connection, settings, version)
            if now or version == live_version(connection)
            else f"Imported model {version}. To use it: `earful models activate {version}`."
        )
    click.echo(outcome)


@command.command()
@click.argument("version")
@click.argument("folder", type=click.Path(path_type=Path))
@with_settings
def export(version: str, folder: Path, settings: Settings) -> None:
    """Write a model to a new folder. VERSION may be `live`."""
    registry.require_new(folder)
    with (
        _transaction(settings, switching=False) as connection,
        TemporaryDirectory(dir=folder.parent, suffix=".partial") as partial,
    ):
        model = registry.find(connection, version)
        registry.unpack(connection, model, draft := Path(partial, "model"))
        draft.rename(folder)
    click.echo(f"Model {model.version} is in {folder}.")


@command.command()
@click.argument("version")
@with_settings
def remove(version: str, settings: Settings) -> None:
    """Drop a model's files now, as when it learned from labels that were since erased."""
    with _transaction(settings, switching=False) as connection:
        lock_models(connection)
        model, live = registry.find(connection, version), registry.find(connection, "live")
        if model.version == registry.bundled_version():
            raise EarfulError("The bundled model is part of earful, and cannot be removed.")
        if model.version in (live.version, live.base):
            role = "live" if model == live else "the one that the live model is retrained from"
            raise EarfulError(f"Model {model.version} is {role}. Activate another first.")
        drop_files(connection, model.version)
        registry.sweep_cache(connection, settings)
    click.echo(f"Removed model {model.version}.")
