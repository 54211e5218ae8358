from collections.abc import Sequence

import click
import msgspec
from sqlalchemy import Engine

from earful.broker.publisher import open_publisher
from earful.cli.common.options import format_option, with_settings
from earful.cli.common.tables import write_rows
from earful.cli.common.terminal import escape
from earful.config import Settings
from earful.errors import EarfulError
from earful.learning import registry
from earful.learning.status import Retraining, retraining_status
from earful.storage.admin.workers import live_workers
from earful.storage.database import open_database
from earful.storage.feeds.health import FeedHealth, feed_health
from earful.storage.learning.runs import Run, read_runs
from earful.storage.queries.counts import reject_count, source_counts
from earful.storage.queries.losses import recent_losses
from earful.storage.state import State, read_state
from earful.storage.themes.catalog import ThemeStatus, theme_status


@click.command("status")
@format_option("table", "json")
@with_settings
def command(form: str, settings: Settings) -> None:
    """Show the backlog, the model, the workers, and each source with what is wrong."""
    with open_database(settings) as engine, engine.connect() as connection:
        with connection.begin():
            registry.introduce(connection)
        state, model = read_state(connection), registry.find(connection, "live")
        retraining, runs = retraining_status(connection), read_runs(connection, 1)
        own = f"{engine.url.database} on {engine.url.host or 'this machine'}"
        backlog, trouble = _backlog(engine, settings)
        facts = {
            "database": own if settings.database_url else f"embedded, in {settings.home}",
            "broker": trouble
            or (
                f"Kafka at {', '.join(settings.kafka_addresses)}"
                if settings.kafka_servers
                else "the inbox"
            ),
            "time_zone": state.zone.key,
            "model": f"{model.version} ({model.origin})",
            "backlog": backlog,
            "rejects": reject_count(connection),
        }
        sources, feeds, workers = (
            source_counts(connection),
            feed_health(connection, settings),
            live_workers(connection),
        )
        losses, themes = recent_losses(connection), theme_status(connection)
    if form == "json":
        parts = {"sources": sources, "feeds": feeds, "workers": workers, "retraining": retraining}
        latest = {"last_run": runs[0] if runs else None, "losses": losses, "themes": themes}
        click.echo(msgspec.json.encode(facts | parts | latest))
        return

    when = state.when
    facts |= _learning(retraining, runs, state)
    facts["themes"] = _themes(themes)
    facts["backlog"] = "unknown" if backlog is None else f"{backlog:,} messages"
    if backlog and not workers:
        facts["backlog"] = (
            f"{facts['backlog']}, and no worker: start `earful run` or `earful worker`"
        )
    for name, value in facts.items():
        click.echo(escape(f"{name.replace('_', ' '):<11}{value}"))
    for loss in losses:
        click.echo(escape(f"{'lost':<11}{when(loss.noticed_at)}: {loss.summary}"))
    _section(
        ["source", "comments", "not scored", "last comment"],
        [[s.source, s.comments, s.not_scored, when(s.last_comment)] for s in sources],
    )
    _section(
        ["feed", "connector", "last answer", "next try", "state"],
        [
            [f.source, f.connector, when(f.checked_at), _next_try(f, state), _state(f)]
            for f in feeds
        ],
    )
    _section(
        ["worker", "model", "device", "records", "since"],
        [[w.name, w.model_version, w.device, w.records, when(w.started_at)] for w in workers],
    )
    for worker in workers:
        if worker.problem:
            click.echo(escape(f"{worker.name}: {worker.problem}"))
    if not sources:
        click.echo("\nNo comments yet. Add some with `earful import FILE --source NAME`.")


def _backlog(engine: Engine, settings: Settings) -> tuple[int | None, str | None]:
    """The rest of the status matters most when the broker is down, so that is no error here."""
    try:
        with open_publisher(engine, settings) as publisher:
            return publisher.backlog(), None
    except EarfulError as error:
        return None, str(error)


def _themes(now: ThemeStatus) -> str:
    line = f"{now.themes:,}" + (", being counted again" if now.recounting else "")
    if now.without_points:
        line += (
            f". {now.without_points:,} comments were stored before earful had themes: "
            "`earful rescore` reads them."
        )
    return line


def _learning(now: Retraining, runs: list[Run], state: State) -> dict[str, str]:
    if now.next_at:
        plan = f"next at {state.when(now.next_at)}, if there are {now.least_new_labels} new labels"
    elif now.scheduler_running:
        plan = "the schedule is off: use `earful retrain`"
    else:
        plan = "no scheduler: start `earful run`, or use `earful retrain`"
    lines = {
        "labels": f"{now.labels:,}, of which {now.new_labels:,} are new",
        "retraining": (now.problem or plan).removeprefix("Retraining "),
    }
    for run in runs:
        lines["last run"] = f"{state.when(run.started_at)}, {run.verdict}. {run.reason}".strip()
    return lines


def _next_try(feed: FeedHealth, state: State) -> str:
    return state.when(feed.next_try_at) if feed.next_try_at else ""


def _state(feed: FeedHealth) -> str:
    state = {
        "collecting": "collecting",
        "waiting": "waiting for an answer",
        "failing": f"failing: {feed.problem}",
        "stopped": "stopped: start `earful run`",
        "died": "its collector died: start `earful run`",
    }[feed.state]
    return f"{state} ({feed.notice})" if feed.notice else state


def _section(columns: list[str], rows: Sequence[Sequence[object]]) -> None:
    if rows:
        click.echo()
        write_rows(columns, rows)
