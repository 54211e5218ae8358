"""List themes: the largest problems first, then requests and praise."""

import textwrap
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, get_args

import click
from click.core import ParameterSource
from sqlalchemy import Connection

from earful.cli.common.filtering import with_filter
from earful.cli.common.options import format_option
from earful.cli.common.tables import write_rows, write_structs
from earful.cli.common.terminal import escape, note
from earful.cli.theme_edits import EDIT_COMMANDS, embed
from earful.errors import EarfulError
from earful.insights.empty import why_empty
from earful.insights.theme_list import ListedTheme, ThemeList, list_largest
from earful.insights.words import counted
from earful.storage.queries.filters import Filter, day_of
from earful.storage.state import read_state
from earful.storage.themes.catalog import find_theme, list_themes, theme_status
from earful.storage.themes.counts import theme_counts
from earful.storage.themes.groups import GROUPS, READ
from earful.storage.themes.points import ShownPoint, latest_points
from earful.storage.themes.quotes import finer_points, theme_quotes
from earful.storage.themes.reading import search_meaning
from earful.storage.themes.tables import name_key
from earful.types import Side

# The title of each list in a table, and how many rows it has by default.
SECTIONS = {"complaint": ("Problems", 15), "request": ("Requests", 5), "praise": ("Praise", 5)}
QUOTE_WIDTH = 70


class _Percent(float):
    def __format__(self, _: str) -> str:
        return "<1%" if 0 < self < 0.005 else f"{float(self):.0%}"


def _quoted(quote: str | None, width: int = QUOTE_WIDTH) -> str:
    words = " ".join((quote or "").split())
    return f"“{textwrap.wrap(words, width)[0]}…”" if len(words) > width else words and f"“{words}”"


def _change(row: ListedTheme) -> str:
    if not row.moved:
        return ""
    arrow = "▲" if row.moved == "up" else "▼"
    return f"{arrow} new" if row.change is None else f"{arrow} {row.change:.1f}×"


@click.command("list")
@with_filter(versus=True)
@click.option("--side", type=click.Choice(get_args(Side)), help="Requests are on the problem side.")
@click.option(
    "--limit",
    type=click.IntRange(1),
    help="Of each kind. Default: a few in a table, otherwise all.",
)
@format_option("table", "json", "csv", "xlsx")
def list_(
    connection: Connection, chosen: Filter, side: Side | None, limit: int | None, form: str
) -> None:
    """List themes: the largest problems first, then requests and praise."""
    most = limit or (SECTIONS["complaint"][1] + 1 if form == "table" else None)
    found = list_largest(connection, chosen, datetime.now(UTC), most)
    themes = [row for row in found.themes if side in (None, row.side)]
    if form != "table":
        write_structs(ListedTheme, themes, form)
    elif found.headlines.comments:
        _show_list(connection, found._replace(themes=themes), limit)
    _explain(connection, chosen, found.headlines.comments, bool(themes))


def _show_list(connection: Connection, found: ThemeList, limit: int | None) -> None:
    total = found.headlines

    def share(count: int) -> str:
        return format(_Percent(count / total.comments))

    click.echo(
        f"{counted(total.comments, 'comment')}: {share(total.complaining)} complain, "
        f"and {share(total.leaving)} leave or threaten to."
    )
    is_cut = False
    for kind, (title, usual) in SECTIONS.items():
        rows = [
            [row.theme, row.comments, _Percent(row.share), _change(row), _quoted(row.quote)]
            for row in found.themes
            if row.kind == kind
        ]
        if rows:
            click.echo()
            write_rows([title, "comments", "share", "change", "quote"], rows[: limit or usual])
            is_cut |= len(rows) > (limit or usual)
    click.echo(
        f"\nComplaints that fit no theme: {counted(total.no_theme, 'comment')} "
        f"({share(total.no_theme)}). Only vague ones: {total.vague:,} ({share(total.vague)})."
    )
    if found.compared and any(row.moved for row in found.themes):
        earlier, later = (_days(connection, period) for period in found.compared)
        click.echo(f"▲▼ The share moved beyond chance: {later}, against {earlier}.")
    if found.themes:
        more = "--limit lists more. " if is_cut else ""
        first = found.themes[0]
        note(f"{more}To read {_quoted(first.theme)}: earful themes show {first.id}")


def _days(connection: Connection, period: Filter) -> str:
    zone, until = read_state(connection).zone, period.until or datetime.now(UTC)
    return f"{day_of(period.since or until, zone)} to {day_of(until - timedelta.resolution, zone)}"


def _explain(connection: Connection, chosen: Filter, comments: int, has_themes: bool) -> None:
    status = theme_status(connection)
    if status.without_points:
        note(
            f"{counted(status.without_points, 'comment')} were stored before earful had themes, "
            "and are not counted here. `earful rescore` reads them."
        )
    if status.recounting:
        note(
            "History is being counted again, so these numbers may still move. "
            "If that was interrupted, `earful themes find` finishes it."
        )
    if has_themes or status.without_points:
        return
    if not comments:
        note(why_empty(connection, chosen) or "No comments match.")
    elif status.themes:
        note("No theme has any of these comments.")
    elif status.found_at:
        note("No themes yet: too few comments say the same thing. They appear as more arrive.")
    else:
        note("Themes have not been looked for yet. `earful themes find` does it now.")


def _write_points(points: Sequence[ShownPoint], form: str, theme: bool = False) -> None:
    if form != "table":
        write_structs(ShownPoint, points, form)
        return
    rows = [
        [p.source, p.comment_id, p.start, *[p.theme] * theme, _quoted(p.quote, 100)] for p in points
    ]
    write_rows(["source", "id", "at", *["theme"] * theme, "point"], rows)


@click.command()
@click.argument("name")
@with_filter()
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True)
def show(connection: Connection, chosen: Filter, name: str, limit: int) -> None:
    """Show a theme's finer points, typical quotes and latest points.

    NAME may also be its id, or one of: complaining, leaving, vague, "no theme".
    """
    if (theme := GROUPS.get(name_key(name))) is None:
        info = find_theme(connection, name)
        theme, name = info.id, f"{info.name} (theme {info.id}{', hidden' * info.hidden})"
    if problem := why_empty(connection, chosen):
        raise EarfulError(problem)
    counts = theme_counts(connection, chosen)
    share = _Percent(counts[theme] / max(counts[READ], 1))
    click.secho(escape(f"{name}: {counted(counts[theme], 'comment')}, {share} of all."), bold=True)
    if finer := finer_points(connection, chosen, theme):
        click.echo()
        write_rows(["Finer points", "share"], [[part.name, _Percent(part.share)] for part in finer])
    if quotes := theme_quotes(connection, chosen, theme):
        click.secho("\nTypical", bold=True)
        click.echo("\n".join(escape(_quoted(point.quote, 100)) for point in quotes))
        click.secho("\nLatest", bold=True)
        _write_points(latest_points(connection, chosen, theme, limit).shown, "table")


@click.command()
@click.argument("words")
@with_filter()
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True)
@format_option("table", "json", "csv", "xlsx")
def search(connection: Connection, chosen: Filter, words: str, limit: int, form: str) -> None:
    """List the points that mean the same as WORDS, the closest first."""
    if problem := why_empty(connection, chosen):
        note(problem)
    found = search_meaning(connection, chosen, embed([words])[0], limit)
    if found.best or form != "table":
        _write_points(found.best, form, theme=True)
    if not found.best and not problem:
        note("No point is close to that.")
    if found.latest_only:
        note(f"Looked at the latest {found.looked_at:,} comments only. --until goes further back.")


@click.command()
@with_filter(topic=False)
def hidden(connection: Connection, chosen: Filter) -> None:
    """List the hidden themes."""
    counts = theme_counts(connection, chosen)
    if themes := [theme for theme in list_themes(connection, hidden=True) if theme.hidden]:
        write_rows(["id", "theme", "comments"], [[t.id, t.name, counts[t.id]] for t in themes])
    else:
        note("No theme is hidden.")


@click.pass_context
def _list_by_default(context: click.Context, /, **options: Any) -> None:
    if not context.invoked_subcommand:
        context.invoke(list_, **options)
        return
    context.obj = options.pop("config") or context.obj
    if any(context.get_parameter_source(name) == ParameterSource.COMMANDLINE for name in options):
        raise click.UsageError(f"Put the options after `{context.invoked_subcommand}`.")


command = click.Group(
    "themes",
    [show, search, hidden, *EDIT_COMMANDS],
    invoke_without_command=True,
    callback=_list_by_default,
    params=list_.params,
    help=f"{list_.help}\n\nThe commands below read one theme, or shape them. Name a theme by its "
    "name, in any case, or by its id. Every edit applies to all history, and can be undone.",
)
