"""`earful database backup` and `restore`."""

from pathlib import Path

import click

from earful.cli.common.options import with_settings
from earful.config import Settings
from earful.storage.admin import backup as storage
from earful.storage.database import open_database


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@with_settings
def backup(file: Path, settings: Settings) -> None:
    """Write the whole database to FILE. Everything may keep running."""
    with open_database(settings) as engine:
        storage.back_up(engine, file)
    click.echo(f"Wrote {file}.")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@with_settings
def restore(file: Path, settings: Settings) -> None:
    """Fill a new database from a backup."""
    with file.open("rb") as content, open_database(settings) as engine:
        storage.refuse_unless_empty(engine)
        if settings.kafka_servers:
            from earful.broker.kafka import Kafka

            with Kafka(engine, settings) as kafka:
                storage.restore(engine, content)
                kafka.ignore_group_offsets()
        else:
            storage.restore(engine, content)
        made = storage.made_at(engine, content)
    click.echo(f"Restored {file}, made at {made}." if made else f"Restored {file}.")
    click.echo(
        "It holds whatever was erased after it was made. "
        "Repeat each later `earful erase` before you start earful."
    )
