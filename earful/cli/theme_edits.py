"""The subcommands of `earful themes` that change themes."""

from collections.abc import Callable
from typing import Any, get_args

import click
from sqlalchemy import Connection
from tqdm import tqdm

from earful.cli.common.options import format_option, with_settings
from earful.cli.common.tables import write_rows, write_structs
from earful.cli.common.terminal import escape, note
from earful.config import Settings
from earful.errors import EarfulError
from earful.insights.words import counted
from earful.learning.themes import recount, update_themes
from earful.storage.database import open_database
from earful.storage.state import read_state
from earful.storage.themes import edits
from earful.storage.themes.catalog import theme_status
from earful.storage.themes.points import points_of
from earful.types import Side, storable


def embed(texts: list[str]) -> list[bytes]:
    """All models that can go live share the bundled one's vectors."""
    from earful.model.analyzer import Analyzer

    if not all(text.strip() for text in texts):
        raise EarfulError("Give some words, not an empty text.")
    return Analyzer(None, "cpu").embed(texts)


def _progress_bar() -> "tqdm[Any]":
    return tqdm(desc="Counting themes", unit=" comments", delay=2, disable=None, leave=False)


def _run(
    settings: Settings, change: Callable[[Connection], edits.Edit], undo: bool = False
) -> None:
    with open_database(settings) as engine, _progress_bar() as bar:
        with engine.begin() as connection:
            edit = change(connection)
        click.echo(escape(f"Undid: {edit.summary}" if undo else edit.summary))
        if changed := recount(engine, progress=bar.update):
            click.echo(f"Counted {counted(changed, 'comment')} again.")
        if undo and edit.action == "add":  # themes that had become part of it are found again
            update_themes(engine, progress=bar.update)
    if not undo:
        note(f"To take it back: earful themes undo {edit.id}")


@click.command()
@click.argument("name")
@click.option(
    "--like",
    "examples",
    multiple=True,
    metavar="TEXT",
    help="A description, or what a customer might write. Repeat it for more. Default: NAME.",
)
@click.option("--side", type=click.Choice(get_args(Side)), default="problem", show_default=True)
@click.option("--preview", is_flag=True, help="Show what it would catch, and save nothing.")
@with_settings
def add(
    name: str, examples: tuple[str, ...], side: Side, preview: bool, settings: Settings
) -> None:
    """Add a theme by describing it, or by examples."""
    vectors = embed(list(examples) or [name])

    def show_preview(connection: Connection) -> None:
        found = edits.preview(connection, side, vectors)
        sources = ", ".join(f"{n:,} from {theme or 'no theme'}" for theme, n in found.taken_from)
        caught = (
            f"It {'would catch' if preview else 'catches'} {counted(found.comments, 'comment')}"
        )
        click.echo(escape(f"{caught}: {sources}." if sources else f"{caught} so far."))
        for point in found.quotes:
            click.echo(escape(f"  “{point.quote}”"))

    def show_and_add(connection: Connection) -> edits.Edit:
        edits.check_name(connection, name)
        show_preview(connection)
        return edits.add(connection, name, side, vectors)

    if not preview:
        _run(settings, show_and_add)
        return
    with open_database(settings) as engine, engine.connect() as connection:
        show_preview(connection)


@click.command()
@click.argument("theme")
@click.argument("name")
@with_settings
def rename(theme: str, name: str, settings: Settings) -> None:
    """Give THEME a new NAME."""
    _run(settings, lambda connection: edits.rename(connection, theme, name))


@click.command()
@click.argument("themes", nargs=-1, required=True)
@click.option("--into", required=True, metavar="THEME")
@with_settings
def merge(themes: tuple[str, ...], into: str, settings: Settings) -> None:
    """Count THEMES under another."""
    _run(settings, lambda connection: edits.merge(connection, themes, into))


@click.command()
@click.argument("theme")
@click.option("--parts", type=click.IntRange(2, edits.MOST_PARTS), default=2, show_default=True)
@with_settings
def split(theme: str, parts: int, settings: Settings) -> None:
    """Split THEME into new themes."""
    _run(settings, lambda connection: edits.split(connection, theme, parts))


@click.command()
@click.argument("theme")
@click.option("--undo", is_flag=True, help="Show it again.")
@with_settings
def hide(theme: str, undo: bool, settings: Settings) -> None:
    """Leave THEME out of lists, alerts and views."""
    _run(settings, lambda connection: edits.hide(connection, theme, not undo))


@click.command()
@click.option("--source", required=True)
@click.option("--id", "id_", required=True, help="The comment's id.")
@click.option("--at", type=int, help="A character of the point, if the comment has several.")
@click.option("--to", metavar="THEME", help="Default: no theme.")
@with_settings
def move(source: str, id_: str, at: int | None, to: str | None, settings: Settings) -> None:
    """Move one point out of its theme, or into another. `show` lists source, id and at."""

    def change(connection: Connection) -> edits.Edit:
        key = storable(source), storable(id_)
        points = points_of(connection, [key])[key]
        if at is None and len(points) > 1:
            choices = "; ".join(f"--at {point.start} for {point.quote[:60]!r}" for point in points)
            raise EarfulError(f"The comment has {len(points)} points. Add {choices}.")
        start = points[0].start if at is None and points else at or 0
        return edits.move(connection, source, id_, start, to)

    _run(settings, change)


@click.command()
@click.argument("edit", type=int, required=False)
@with_settings
def undo(edit: int | None, settings: Settings) -> None:
    """Take back the latest edit, or the one numbered EDIT."""
    _run(settings, lambda connection: edits.undo(connection, edit), undo=True)


@click.command()
@format_option("table", "json")
@with_settings
def history(form: str, settings: Settings) -> None:
    """List the edits in force, the newest first."""
    with open_database(settings) as engine, engine.connect() as connection:
        made, state = edits.history(connection), read_state(connection)
    if form == "json":
        write_structs(edits.Edit, made, form)
    elif made:
        write_rows(
            ["edit", "made", "what"], [[e.id, state.when(e.made_at), e.summary] for e in made]
        )
    else:
        note("No theme has been edited.")


@click.command()
@with_settings
def find(settings: Settings) -> None:
    """Find themes again now, without waiting for more comments. Edits stay."""
    with open_database(settings) as engine, _progress_bar() as bar:
        update_themes(engine, force=True, progress=bar.update)
        with engine.connect() as connection:
            click.echo(f"{counted(theme_status(connection).themes, 'theme')} in all.")


EDIT_COMMANDS = [add, rename, merge, split, hide, move, undo, history, find]
