from pathlib import Path

import click
import msgspec

from earful.cli.common.options import format_option
from earful.cli.common.scoring import Scorer, with_scorer
from earful.cli.common.tables import write_rows
from earful.cli.common.terminal import note
from earful.learning.gate import GENERAL_CHECK
from earful.model.labels import read_labels
from earful.model.metrics import score_predictions


@click.command("evaluate")
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--general-check", is_flag=True, help="Use retraining's general check as FILE.")
@format_option("table", "json")
@with_scorer
def command(file: Path | None, general_check: bool, form: str, score: Scorer) -> None:
    """Score a model against labels. Only an exact span with the right polarity counts."""
    if general_check == bool(file):
        raise click.UsageError("Give either a FILE of labels or --general-check.")
    labels = read_labels(file or GENERAL_CHECK)
    found = score([label.text for label in labels])
    note(score.describe())
    scores = score_predictions(labels, [aspects or [] for aspects in found])
    if form == "json":
        click.echo(msgspec.json.encode(scores))
        return
    matches = {"span and polarity": scores, "span alone": scores.extraction}
    write_rows(
        ["match", "precision", "recall", "f1"],
        ([name, match.precision, match.recall, match.f1] for name, match in matches.items()),
    )
    click.echo(f"\nPolarity is right for {scores.polarity_accuracy:.2f}% of the spans found.")
    click.echo(
        f"{scores.texts:,} texts, {scores.gold:,} aspects labelled, {scores.predicted:,} predicted."
    )
