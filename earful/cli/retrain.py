import socket
from pathlib import Path

import click
import msgspec

from earful.cli.common.options import device_option, format_option, with_settings
from earful.cli.common.tables import write_rows
from earful.cli.common.terminal import escape
from earful.config import Settings
from earful.errors import EarfulError
from earful.learning.registry import require_new
from earful.learning.rescoring import gone_live
from earful.learning.retraining import retrain
from earful.model.analyzer import require_torch
from earful.storage.database import open_database
from earful.storage.learning.runs import Run, read_runs, run_lock
from earful.types import Device


@click.command("retrain")
@click.option(
    "--candidate",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Also write the candidate to this new folder, whatever the verdict.",
)
@device_option
@format_option("table", "json")
@with_settings
def command(candidate: Path | None, device: Device | None, form: str, settings: Settings) -> None:
    """Train on the labels, and make the result live if it proves better."""
    require_torch("Retraining")
    if candidate:
        require_new(candidate)
    settings = msgspec.structs.replace(settings, device=device or settings.device)
    with open_database(settings) as engine, run_lock(engine) as session:
        if session is None:
            with engine.connect() as connection:
                going = [r.machine for r in read_runs(connection, 1) if r.verdict == "running"]
            where = f" on {going[0]}" if going and going[0] != socket.gethostname() else ""
            raise EarfulError(f"Another run is under way{where}. See `earful models runs`.")
        run = retrain(session, settings, copy_to=candidate)
    if run.verdict in ("failed", "interrupted"):
        raise EarfulError(run.reason)
    if form == "json":
        click.echo(msgspec.json.encode(run))
    else:
        _show(run, settings)


def _show(run: Run, settings: Settings) -> None:
    if run.scores:
        write_rows(
            ["check", "source", "texts", "old F1", "new F1", "wins %"],
            (
                [
                    *(score[name] for name in ("check", "source", "texts", "live", "candidate")),
                    int(100 * score["better"]),
                ]
                for score in run.scores
            ),
        )
        click.echo()
    click.echo(escape(f"{run.verdict.capitalize()}. {run.reason}"))
    if run.verdict == "promoted":
        click.echo(gone_live(str(run.candidate), settings))
    else:
        click.echo(f"Model {run.live} stays live.")
