import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from datetime import UTC
from pathlib import Path

import click

from earful.cli.common.analyses import FORMATS, Analysed, write_analyses
from earful.cli.common.file_options import file_options
from earful.cli.common.output import new_file
from earful.cli.common.scoring import Scorer, with_scorer
from earful.cli.common.terminal import highlighted, note
from earful.errors import EarfulError
from earful.ingest.chunks import in_chunks
from earful.ingest.files.options import FileOptions
from earful.types import Comment, Record, Reject, parse_record


@click.command("analyze")
@click.argument("file", required=False)
@click.option(
    "--text", "texts", multiple=True, help="A comment, instead of a file. May be repeated."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", *FORMATS], case_sensitive=False),
    help="Default: by the ending of --output, or else text.",
)
@click.option("--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="A new file.")
@file_options
@with_scorer
def command(
    file: str | None,
    texts: tuple[str, ...],
    form: str | None,
    output: Path | None,
    options: FileOptions,
    score: Scorer,
) -> None:
    """Show the aspects and points in a file or a text, without storing anything."""
    if (file and texts) or (not file and not texts and sys.stdin.isatty()):
        raise EarfulError('Give either a file or a text, as in --text "Great food, slow service".')
    if output and (form := form or output.suffix[1:].lower()) not in FORMATS:
        raise EarfulError(f"End the name in .{', .'.join(FORMATS)}, or give one as --format.")
    if form == "parquet" and not output and sys.stdout.isatty():
        raise EarfulError("Parquet needs a file: add -o results.parquet.")
    chunks = _analysed(_from_texts(texts) if texts else _from_file(file or "-", options), score)
    if form and form != "text":
        with new_file(output) if output else nullcontext(sys.stdout.buffer) as stream:
            write_analyses(chunks, form, stream, saved=bool(output))
        return
    for chunk in chunks:
        lines = (highlighted(c.text, found.aspects if found else None) for c, found in chunk)
        click.echo("\n".join(lines))


def _analysed(items: Iterable[Record | Reject], score: Scorer) -> Iterator[list[Analysed]]:
    for chunk in in_chunks(items):
        if comments := [item for item in chunk if isinstance(item, Comment)]:
            found = score.analyzer.read([c.text for c in comments], score.domain, score.source)
            yield list(zip(comments, found, strict=True))
        for reject in (item for item in chunk if isinstance(item, Reject)):
            note(f"Skipped {reject.origin}: {reject.reason}.")


def _from_texts(texts: Iterable[str]) -> Iterator[Record]:
    for number, text in enumerate(texts, 1):
        yield parse_record({"source": "text", "id": number, "text": text}, UTC)


def _from_file(name: str, options: FileOptions) -> Iterator[Record | Reject]:
    from earful.ingest.files.description import describe
    from earful.ingest.files.reader import open_comments
    from earful.ingest.files.rows import Stamp

    with open_comments(name, options.for_texts_only()) as file:
        for line in describe(file, brief=True):
            note(line)
        yield from file.records(Stamp("file"))
