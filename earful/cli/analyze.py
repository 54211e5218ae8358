import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC

import click
import msgspec

from earful.cli.common.file_options import file_options
from earful.cli.common.options import format_option
from earful.cli.common.scoring import Scorer, with_scorer
from earful.cli.common.terminal import highlighted, note
from earful.errors import EarfulError
from earful.ingest.chunks import in_chunks
from earful.ingest.files.options import NO_COLUMN, FileOptions
from earful.types import Aspect, Comment, Record, Reject, parse_record


@click.command("analyze")
@click.argument("file", required=False)
@click.option(
    "--text", "texts", multiple=True, help="A comment, instead of a file. May be repeated."
)
@format_option("text", "jsonl")
@file_options
@with_scorer
def command(
    file: str | None,
    texts: tuple[str, ...],
    form: str,
    options: FileOptions,
    score: Scorer,
) -> None:
    """Show the aspects in a file or a text, without storing anything."""
    if (file and texts) or (not file and not texts and sys.stdin.isatty()):
        raise EarfulError('Give either a file or a text, as in --text "Great food, slow service".')
    for chunk in in_chunks(_from_texts(texts) if texts else _from_file(file or "-", options)):
        comments = [item for item in chunk if isinstance(item, Comment)]
        results = score([comment.text for comment in comments])
        if comments:
            click.echo(
                "\n".join(map(_json_line if form == "jsonl" else _text_line, comments, results))
            )
        for reject in (item for item in chunk if isinstance(item, Reject)):
            note(f"Skipped {reject.origin}: {reject.reason}.")


def _from_texts(texts: Iterable[str]) -> Iterator[Record]:
    for number, text in enumerate(texts, 1):
        yield parse_record({"source": "text", "id": number, "text": text}, UTC)


def _from_file(name: str, options: FileOptions) -> Iterator[Record | Reject]:
    from earful.ingest.files.description import describe
    from earful.ingest.files.reader import open_comments
    from earful.ingest.files.rows import Stamp

    # Dates play no part here, so one that is ambiguous or unreadable need stop nothing.
    undated = options.columns | {"created_at": NO_COLUMN, "revised_at": NO_COLUMN}
    with open_comments(name, replace(options, columns=undated, erase_authors=True)) as file:
        for line in describe(file, brief=True):
            note(line)
        yield from file.records(Stamp("file"))


def _json_line(comment: Comment, aspects: list[Aspect] | None) -> str:
    line = {
        "id": comment.id,
        "text": comment.text,
        "scored": aspects is not None,
        "aspects": aspects or [],
    }
    return msgspec.json.encode(line).decode()


def _text_line(comment: Comment, aspects: list[Aspect] | None) -> str:
    return highlighted(comment.text, aspects)
