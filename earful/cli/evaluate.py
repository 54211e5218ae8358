from pathlib import Path

import click
import msgspec

import earful
from earful.cli.options import format_option, model_options, with_settings
from earful.cli.tables import write_rows
from earful.config import Settings
from earful.model.labels import read_labels
from earful.model.metrics import score_predictions
from earful.types import Device


@click.command("evaluate")
@click.argument("file", type=click.Path(path_type=Path))
@format_option("table", "json")
@model_options
@with_settings
def command(
    file: Path, form: str, domain: str, model: str | None, device: Device | None, settings: Settings
) -> None:
    """Score a model against labels. Only an exact span with the right polarity counts."""
    labels = read_labels(file)
    analyzer = earful.load(model or settings.model, device or settings.device)
    scores = score_predictions(labels, analyzer.analyze([label.text for label in labels], domain))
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
