from functools import partial
from pathlib import Path

import click

from earful.cli.backup import backup, restore
from earful.cli.common.options import with_settings
from earful.cli.common.terminal import note
from earful.config import Settings
from earful.errors import EarfulError
from earful.storage.admin.logins import create_login, drop_login, login_names
from earful.storage.database import open_database
from earful.storage.embedded.gateway import HOST, PORT, serve_gateway
from earful.storage.embedded.server import SOCKET, EmbeddedServer
from earful.web.listening import listen
from earful.workers.roles import run_roles


@click.group("database", commands=[backup, restore])
def command() -> None:
    """Back up, restore, and let BI tools in."""


@command.command()
@click.argument("name", default="earful_reader")
@click.option("--remove", is_flag=True, help="Remove the login instead.")
@with_settings
def login(name: str, remove: bool, settings: Settings) -> None:
    """Create a read-only login that sees the reporting views alone.

    Run it again for a new password.
    """
    with open_database(settings) as engine, engine.begin() as connection:
        if remove:
            drop_login(connection, name)
            click.echo(f"Removed {name}.")
            return
        password = create_login(connection, name)
    url = engine.url
    own = url.host or url.query.get("host", "localhost"), url.port or 5432
    host, port = own if settings.database_url else (HOST, PORT)
    facts = {"host": host, "port": port, "database": url.database, "user": name}
    for label, value in (facts | {"password": password}).items():
        click.echo(f"{label:<10}{value}")
    note("The password is shown only now.")
    if not settings.database_url:
        note("That port is open while `earful database share` runs.")


@command.command()
@click.option("--port", type=click.IntRange(0, 65535), default=PORT, show_default=True)
@click.option("--host", default=HOST, show_default=True, help="Traffic is not encrypted.")
@with_settings
def share(port: int, host: str, settings: Settings) -> None:
    """Open the embedded database to those logins on a TCP port, until stopped."""
    if settings.database_url:
        raise EarfulError("This is for the embedded database. Point the tool at your own server.")
    with listen(host, port) as listener, open_database(settings) as engine:
        server = EmbeddedServer(Path(settings.home))
        with engine.connect() as connection:
            if not (names := login_names(connection)):
                raise EarfulError("There is no login yet. Create one with `earful database login`.")
            server.demand_passwords()
            connection.exec_driver_sql("SELECT pg_reload_conf()")
        address = f"{host}:{listener.getsockname()[1]}"
        click.echo(f"Database: postgresql://{names[0]}@{address}/{engine.url.database}")
        note("Ctrl+C closes the port.")
        run_roles(partial(serve_gateway, listener, server.sockets / SOCKET))
