import shlex
from contextlib import ExitStack

import click
from tqdm import tqdm

from earful.broker.publisher import open_publisher
from earful.cli.common.file_options import file_options
from earful.cli.common.options import with_settings
from earful.cli.common.terminal import escape, note
from earful.config import Settings
from earful.errors import EarfulError
from earful.ingest.files.description import describe
from earful.ingest.files.options import FileOptions
from earful.ingest.files.reader import CommentFile, open_comments
from earful.source_names import source_name
from earful.storage.database import open_database
from earful.tasks.importing import Importer
from earful.tasks.tally import Tally


@click.command("import")
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--source", required=True, help="A name for this feed. Use it again for later exports."
)
@click.option(
    "--erase-authors",
    is_flag=True,
    help="Let a row that is marked as deleted, with no id or text, erase all by its author.",
)
@file_options
@with_settings
def command(files: tuple[str, ...], source: str, options: FileOptions, settings: Settings) -> None:
    """Score and store the comments in FILES. `-` is standard input."""
    source = source_name(source)
    with ExitStack() as stack:
        opened = [stack.enter_context(open_comments(name, options)) for name in files]
        engine = stack.enter_context(open_database(settings))
        publisher = stack.enter_context(open_publisher(engine, settings))
        importer = Importer(engine, settings, publisher, source)
        tallies = [_import(importer, importer.with_earlier_answers(file)) for file in opened]
        importer.finish()
    if all(0 < tally.read == tally.rejected for tally in tallies):
        raise EarfulError("Every row was rejected.")
    if settings.kafka_servers:
        note("Kafka has them. `earful status` shows how far the workers are.")
    note(f"Next: earful themes --source {shlex.quote(source)}")


def _import(importer: Importer, file: CommentFile) -> Tally:
    for line in describe(file):
        note(line)
    with tqdm(total=file.row_count, unit=" rows", delay=2, disable=None, leave=False) as bar:
        tally = importer.run(file, lambda done, *_: bar.update(done - bar.n))
    click.echo(escape(f"{file.name}: ") + "\n  ".join(map(escape, tally.lines())))
    return tally
