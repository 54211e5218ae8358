import shlex
import threading
from contextlib import ExitStack

import click
from tqdm import tqdm

from earful.broker.publisher import open_publisher
from earful.cli.common.options import file_options, source_name, with_settings
from earful.cli.common.terminal import escape, note
from earful.config import Settings
from earful.errors import EarfulError
from earful.ingest.files.options import FileOptions
from earful.ingest.files.reader import open_comments
from earful.ingest.files.rows import Stamp
from earful.storage.database import open_database
from earful.storage.state import read_state
from earful.storage.write.erasure import refuse_if_erased
from earful.storage.write.imports import revision_of_file
from earful.tasks.importing import Tally, import_records, sender
from earful.workers.scheduler import apply_retention


@click.command("import")
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--source", required=True, help="A name for this feed. Use it again for later exports."
)
@file_options
@with_settings
def command(files: tuple[str, ...], source: str, options: FileOptions, settings: Settings) -> None:
    """Score and store the comments in FILES. `-` is standard input."""
    source = source_name(source)
    with ExitStack() as stack:
        opened = [stack.enter_context(open_comments(name, options)) for name in files]
        engine = stack.enter_context(open_database(settings))
        with engine.connect() as connection:
            refuse_if_erased(connection, source)
        publisher, stop = stack.enter_context(open_publisher(engine, settings)), threading.Event()
        send = sender(engine, settings, publisher, stop)
        usable = False
        for file in opened:
            note(file.describe())
            with engine.begin() as connection:
                zone, key = read_state(connection)
                reading = repr((file.reading, options.encoding, zone.key))
                revised = revision_of_file(
                    connection, source, file.sha256(), file.identity(), reading
                )
            stamp = Stamp(source, zone, key, revised)
            with tqdm(
                total=file.row_count, unit=" rows", delay=2, disable=None, leave=False
            ) as bar:
                tally = import_records(engine, send, file.records(stamp), bar.update, stop)
            _summarise(file.name, tally)
            usable |= tally.read > tally.rejected or not tally.read
        apply_retention(engine, settings)
    if not usable:
        raise EarfulError("Every row was rejected.")
    if settings.kafka_servers:
        note("Kafka has them. `earful status` shows how far the workers are.")
    note(f"Next: earful report --source {shlex.quote(source)}")


def _summarise(name: str, tally: Tally) -> None:
    deletions = f"{tally.deletions:,} deletions, " if tally.deletions else ""
    lines = [
        f"{name}: {tally.read:,} read: {tally.new:,} new, {tally.changed:,} changed, {deletions}"
        f"{tally.known:,} already known, {tally.rejected:,} rejected."
    ]
    if tally.not_scored:
        lines.append(f"  {tally.not_scored:,} stored but not scored: not English.")
    if tally.clashing:
        lines.append(
            f"  {tally.clashing:,} repeated an id with another text, and one of each was kept. "
            "For edits, name their time with --revised-column. Otherwise pass --id-column none."
        )
    lines += [f"  Rejected {reject.origin}: {reject.reason}." for reject in tally.first_rejects]
    if more := tally.rejected - len(tally.first_rejects):
        lines.append(f"  And {more:,} more: see `earful rejects`.")
    click.echo("\n".join(map(escape, lines)))
