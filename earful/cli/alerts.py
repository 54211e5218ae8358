from datetime import UTC, datetime

import click
import msgspec
from sqlalchemy import Connection

from earful.cli.common.options import format_option, with_settings
from earful.cli.common.terminal import escape, note
from earful.config import Settings
from earful.errors import EarfulError
from earful.insights.alerts.messages import recent_alerts
from earful.storage.database import open_database
from earful.storage.queries.counts import snapshot
from earful.storage.state import read_state
from earful.storage.themes.catalog import find_theme
from earful.storage.watches import Watch, add_watch, find_watch, list_watches, remove_watch

Wanted = tuple[str | None, int | None]

words_argument = click.argument("words", nargs=-1)
theme_option = click.option("--theme", "themes", multiple=True, help="A theme's name or number.")


@click.group("alerts")
def command() -> None:
    """List the latest alerts, and choose words or themes to watch."""


@command.command("list")
@format_option("table", "json")
@with_settings
def list_(form: str, settings: Settings) -> None:
    """Show the alerts of the last two weeks, and what is watched."""
    with open_database(settings) as engine, snapshot(engine) as connection:
        state, alerts = read_state(connection), recent_alerts(connection, datetime.now(UTC))
        watches = list_watches(connection)
    if form == "json":
        click.echo(msgspec.json.encode(alerts))
        return
    for alert in alerts:
        over = f"over {state.when(alert.ended_at)}" if alert.ended_at else "going on"
        click.secho(escape(alert.title), bold=True)
        click.echo(escape(f"  {alert.detail} Raised {state.when(alert.raised_at)}, {over}."))
        for excerpt in alert.excerpts:
            click.echo(escape(f"  “{excerpt}”"))
    if not alerts:
        note("No alerts in the last two weeks.")
    if watches:
        click.echo(escape(f"Watching: {', '.join(map(_name, watches))}."))


def _name(watch: Watch) -> str:
    return watch.words or f"the theme {watch.theme}"


def _wanted(
    connection: Connection, words: tuple[str, ...], themes: tuple[str, ...]
) -> list[Wanted]:
    if not words and not themes:
        raise EarfulError("Give words, or --theme.")
    wanted: list[Wanted] = [(each, None) for each in words]
    return wanted + [(None, find_theme(connection, theme).id) for theme in themes]


@command.command()
@words_argument
@theme_option
@with_settings
def watch(words: tuple[str, ...], themes: tuple[str, ...], settings: Settings) -> None:
    """Alert on any live comment that has one of WORDS, or a theme.

    Each of WORDS is written as in a search: lawsuit* also finds "lawsuits".
    """
    with open_database(settings) as engine, engine.begin() as connection:
        added = [add_watch(connection, *each) for each in _wanted(connection, words, themes)]
    click.echo(escape(f"Watching {', '.join(map(_name, added))}."))
    if not settings.alerts.enabled:
        note("Alerts are switched off in the settings, so none will be raised.")


@command.command()
@words_argument
@theme_option
@with_settings
def unwatch(words: tuple[str, ...], themes: tuple[str, ...], settings: Settings) -> None:
    """Stop watching WORDS, or a theme."""
    with open_database(settings) as engine, engine.begin() as connection:
        names = []
        for each in _wanted(connection, words, themes):
            if not (found := find_watch(connection, *each)):
                raise EarfulError(f"{each[0] or 'That theme'} is not being watched.")
            while same := find_watch(connection, *each):  # merged themes may have one each
                remove_watch(connection, same.id)
            names.append(_name(found))
    click.echo(escape(f"No longer watching {', '.join(names)}."))
