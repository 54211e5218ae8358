from datetime import UTC, datetime, time, timedelta, tzinfo

import click
import msgspec
from sqlalchemy import Connection

from earful.cli.common.filtering import with_filter
from earful.cli.common.options import format_option
from earful.cli.common.tables import write_rows
from earful.cli.common.terminal import escape, note
from earful.insights.changes import Changes, what_changed
from earful.insights.empty import why_empty
from earful.insights.topic_changes import Side, TopicChange
from earful.insights.words import shortened
from earful.storage.queries.filters import Filter
from earful.storage.state import read_state


@click.command("changes")
@with_filter(topic=False, versus=True)
@click.option("--limit", type=click.IntRange(1), default=8, show_default=True, help="Topics.")
@format_option("table", "json")
def command(connection: Connection, chosen: Filter, limit: int, form: str) -> None:
    """Say which problems rose, and explain the move in net, topic by topic.

    Without --since, the period is the latest that has enough comments, from a week up.
    """
    zone = read_state(connection).zone
    found = what_changed(connection, chosen, datetime.now(UTC), limit)
    if problem := why_empty(connection, chosen):
        note(problem)
    if form == "json":
        click.echo(msgspec.json.encode(found))
    elif not problem:
        _show_themes(found)
        _show_topics(found, zone)


def _period(side: Side, zone: tzinfo) -> str:
    since, until = side.since.astimezone(zone), side.until.astimezone(zone)
    if since.time() == until.time() == time():
        return f"{since.date()} to {until.date() - timedelta(1)}"
    return f"{since:%Y-%m-%d %H:%M} to {until:%Y-%m-%d %H:%M}"


class _Signed(float):
    def __format__(self, _: str) -> str:
        return f"{float(self):+z.3f}"


def _row(topic: TopicChange, doubt: str) -> list[object]:
    part, volume = round(topic.part, 3), round(topic.from_volume, 3)
    nets = [
        "none" if side.net is None else f"{side.net:+z.2f}" for side in (topic.before, topic.after)
    ]
    return [
        topic.topic,
        *map(_Signed, (part, volume, round(part - volume, 3))),
        f"{topic.before.mentions:,} -> {topic.after.mentions:,}",
        " -> ".join(nets),
        ", ".join([*topic.reasons, *([doubt] if topic.noise else [])]),
    ]


def _show_themes(found: Changes) -> None:
    for theme in found.themes:
        click.secho(escape(theme.sentence), bold=True)
        for point in theme.quotes:
            click.echo(escape(f"  “{shortened(point.quote)}” ({point.source})"))
        click.echo()
    if not found.themes:
        click.secho(f"{found.theme_summary}\n", bold=True)


def _show_topics(found: Changes, zone: tzinfo) -> None:
    click.secho(escape(found.net_summary), bold=True)
    for name, side in (("Before", found.before), ("After", found.after)):
        click.echo(f"{name + ':':<8}{_period(side, zone)}, {side.mentions:,} mentions")
    if not found.comparable and found.before.mentions:
        click.echo("The data begins inside the earlier period, so only shares are compared.")
    if found.change is None:
        return
    doubt = "may be the model" if found.model_changed else "noise"
    rows = [_row(topic, doubt) for topic in found.topics]
    if found.other_topics:
        # It takes up the rounding, so that the column adds up as printed.
        rest = round(found.change, 3) - sum(round(topic.part, 3) for topic in found.topics)
        rows.append([f"({found.other_topics:,} more)", _Signed(round(rest, 3)), *[None] * 5])
    rows.append(["(all)", _Signed(round(found.change, 3)), *[None] * 5])
    click.echo()
    write_rows(["topic", "part", "volume", "opinion", "mentions", "net", "why"], rows)
    if found.new_topics:
        named = ", ".join(f"{new.topic} ({new.after.mentions:,})" for new in found.new_topics)
        click.echo(f"\nNew topics: {escape(named)}")
    telling = [topic for topic in found.topics if not topic.noise]
    for topic in telling + [new for new in found.new_topics if new not in telling]:
        click.secho(f"\n{escape(topic.topic)}", bold=True)
        for quote in topic.quotes:
            click.echo(escape(f"  “{quote.excerpt(topic.topic)}” ({quote.source})"))
