import shlex
from collections.abc import Callable
from pathlib import Path

import click

from earful.cli.common.options import format_option, with_settings
from earful.cli.common.tables import write_rows, write_structs
from earful.cli.common.terminal import escape, note
from earful.config import Settings
from earful.model.folder import BUNDLED
from earful.storage.database import open_database
from earful.storage.queries.counts import snapshot
from earful.storage.topics.editing import RuleEdit, RuleEditor, changing_rules
from earful.storage.topics.merges import Rules, TopicRule


@click.group("topics")
def command() -> None:
    """Merge, split, rename and ignore topics. Each applies to all history, and can be undone."""


def _edit(settings: Settings, change: Callable[[RuleEditor], RuleEdit]) -> None:
    with (
        open_database(settings) as engine,
        engine.begin() as connection,
        changing_rules(connection) as rules,
    ):
        summary = change(rules).summary
    click.echo(escape(summary))


@command.command("list")
@format_option("table", "json")
@with_settings
def list_(form: str, settings: Settings) -> None:
    """Show what is merged and what is ignored."""
    with open_database(settings) as engine, engine.connect() as connection:
        rules = Rules(connection).listed()
    if form == "json":
        write_structs(TopicRule, rules, form)
    elif rules:
        rows = [[r.topic, ", ".join(r.includes), "yes" if r.ignored else ""] for r in rules]
        write_rows(TopicRule.__struct_fields__, rows)
    else:
        note("Nothing is merged or ignored. `earful topics suggest` has ideas.")


@command.command()
@format_option("table", "json")
@with_settings
def suggest(form: str, settings: Settings) -> None:
    """List merges that may be worth making. None is applied."""
    from earful.insights.suggestions import Suggestion, suggest_merges

    with open_database(settings) as engine, snapshot(engine) as connection:
        found = suggest_merges(connection, Path(settings.model or BUNDLED))
    if found or form == "json":
        write_structs(Suggestion, found, form)
    if not found:
        note("No two topics look alike.")
    elif form == "table":
        first = shlex.join([found[0].topic, "--into", found[0].into])
        note(f"To take one: earful topics merge {first}")


@command.command()
@click.argument("topics", nargs=-1, required=True)
@click.option("--into", required=True, metavar="TOPIC", help="One that exists, or a new name.")
@with_settings
def merge(topics: tuple[str, ...], into: str, settings: Settings) -> None:
    """Count TOPICS under another."""
    _edit(settings, lambda rules: rules.merge(topics, into))


@command.command()
@click.argument("topic")
@with_settings
def split(topic: str, settings: Settings) -> None:
    """Take TOPIC out of its merge, or undo the merges into it."""
    _edit(settings, lambda rules: rules.split(topic))


@command.command()
@click.argument("topic")
@click.argument("name")
@with_settings
def rename(topic: str, name: str, settings: Settings) -> None:
    """Show TOPIC under a new NAME."""
    _edit(settings, lambda rules: rules.rename(topic, name))


@command.command()
@click.argument("topics", nargs=-1, required=True)
@click.option("--undo", is_flag=True, help="Count them again.")
@with_settings
def ignore(topics: tuple[str, ...], undo: bool, settings: Settings) -> None:
    """Leave TOPICS out of every count."""
    _edit(settings, lambda rules: rules.ignore(topics, not undo))


@command.command("undo")
@with_settings
def undo_(settings: Settings) -> None:
    """Take back the latest edit to topics. Run it again to go further."""
    _edit(settings, RuleEditor.undo)
