from collections import defaultdict
from pathlib import Path

import click
import msgspec

from earful.cli.common.options import with_settings
from earful.cli.common.output import new_file
from earful.cli.common.terminal import escape, note
from earful.config import Settings
from earful.errors import EarfulError
from earful.insights.words import counted
from earful.model.labels import check_labels, fingerprint, read_label_file, read_texts
from earful.source_names import source_name
from earful.storage.database import open_database
from earful.storage.learning.labels import Saved, kept_labels, remove_imported, save_labels
from earful.storage.queries.counts import source_names
from earful.types import Label, storable
from earful.workers.scheduler import apply_retention

FILE = click.Path(dir_okay=False, path_type=Path)


@click.group("labels")
def command() -> None:
    """Import, export and remove labels: people's verdicts, which outrank the model and train it."""


def _summary(source: str, saved: Saved) -> str:
    said = (
        f"{source}: {saved.added:,} added, {saved.changed:,} changed, {saved.unchanged:,} known. "
    )
    if saved.added or saved.changed:
        said += f"Corrected {counted(saved.comments, 'stored comment')}. "
    if saved.outranked:
        said += (
            f"Kept {counted(saved.outranked, 'label')} from the dashboard in place of the "
            "file's (--replace overrides). "
        )
    if saved.erased:
        said += f"Left out {saved.erased:,} whose comment was erased. "
    if saved.expired:
        said += f"Kept no text of {saved.expired:,}, past `keep_text_days`."
    return escape(said.strip())


@command.command("import")
@click.argument("files", metavar="FILE...", type=FILE, nargs=-1, required=True)
@click.option("--source", metavar="NAME", help="Needed unless the file names its sources.")
@click.option(
    "--evaluation",
    type=FILE,
    multiple=True,
    help="Leave out the texts in this file, which you keep to evaluate on.",
)
@click.option("--replace", is_flag=True, help="Also replace labels made on the dashboard.")
@with_settings
def import_(
    files: tuple[Path, ...],
    source: str | None,
    evaluation: tuple[Path, ...],
    replace: bool,
    settings: Settings,
) -> None:
    """Read JSON Lines, Label Studio's .json, SemEval's .xml or PyABSA's .atepc.

    A label applies to each comment of the source that has its very text, now or later.
    """
    source = None if source is None else source_name(source)
    reserved = {fingerprint(text) for path in evaluation for text in read_texts(path)}
    labels: dict[str, list[Label]] = defaultdict(list)
    ids: dict[str, dict[str, str]] = defaultdict(dict)
    for path in files:
        found = read_label_file(path)
        for line in found.left_out.lines():
            note(f"{path}: {line}")
        for label, origin in zip(found.labels, found.origins, strict=True):
            if not (name := storable(source or origin.source)):
                raise EarfulError(f"{path} does not say which source it is for. Add --source NAME.")
            labels[name].append(label)
            if origin.id and origin.source in (None, name):
                ids[name][label.text] = origin.id
    with open_database(settings) as engine:
        with engine.connect() as connection:
            known = source_names(connection)
        for name, given in labels.items():
            kept, report = check_labels(given, reserved)
            for line in report.lines():
                note(f"{name}: {line}")
            click.echo(_summary(name, save_labels(engine, name, kept, ids[name], replace)))
            if known and name not in known:
                note(f"No comment is stored under {name!r} yet. Sources: {', '.join(known)}.")
        apply_retention(engine, settings)


@command.command("remove")
@click.argument("file", type=FILE, required=False)
@click.option("--source", metavar="NAME", required=True)
@with_settings
def remove(file: Path | None, source: str, settings: Settings) -> None:
    """Undo an import: remove a source's imported labels, or those on the texts in FILE.

    Labels made on the dashboard stay. Nothing is barred from being imported again.
    """
    source, texts = source_name(source), read_texts(file) if file else None
    with open_database(settings) as engine, engine.begin() as connection:
        labels, comments = remove_imported(connection, source, texts)
    said = f"{source}: removed {counted(labels, 'imported label')}."
    if comments:
        said += f" {counted(comments, 'comment')} went back to the model's reading."
    click.echo(escape(said))


@command.command("export")
@click.option("--source", metavar="NAME", help="Default: all.")
@click.option("--output", "-o", type=FILE, help="A new .jsonl file, instead of standard output.")
@with_settings
def export(source: str | None, output: Path | None, settings: Settings) -> None:
    """Write the latest label of each text as JSON Lines, for `import`, `train` or `evaluate`."""
    if output and output.suffix.lower() not in (".jsonl", ".ndjson"):
        raise EarfulError("Labels are written as JSON Lines, so end the file's name in .jsonl.")
    with open_database(settings) as engine, engine.connect() as connection:
        rows = msgspec.to_builtins(list(kept_labels(connection, storable(source))))
    for row in rows:
        for aspect in row["aspects"]:
            del aspect["confidence"]
    lines = msgspec.json.Encoder().encode_lines(rows)
    if not rows:
        where = "" if source is None else f" for {source!r}"
        note(f"There are no labels{where}. Correct comments on the dashboard, or import some.")
    if not output:
        click.echo(lines, nl=False)
        return
    with new_file(output) as file:
        file.write(lines)
