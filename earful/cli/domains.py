from pathlib import Path

import click

from earful.cli.common.options import with_settings
from earful.cli.common.scoring import live_option
from earful.cli.common.tables import write_rows
from earful.cli.common.terminal import note
from earful.config import Settings
from earful.model.embeddings import Embeddings, plot, read_embeddings
from earful.model.folder import BUNDLED

NEIGHBOURS = 3


def _of_live_model(settings: Settings) -> Embeddings:
    from earful.learning import registry
    from earful.storage.database import open_database

    with open_database(settings) as engine, engine.begin() as connection:
        registry.introduce(connection)
        with registry.unpacked(connection, settings, registry.find(connection, "live")) as folder:
            return read_embeddings(folder)


@click.command("domains")
@click.option("--model", metavar="DIR", help="A model folder, instead of the bundled model.")
@click.option("--plot", "file", metavar="FILE.svg", type=click.Path(path_type=Path))
@live_option
@with_settings
def command(model: str | None, file: Path | None, live: bool, settings: Settings) -> None:
    """List a model's domain embeddings with their nearest neighbours, and plot them."""
    if file and file.suffix.lower() != ".svg":
        raise click.BadParameter("the plot is an SVG, so end its name in .svg", param_hint="--plot")
    if model and live:
        raise click.UsageError("Give --model or --live, not both.")
    folder = Path(model or settings.model or BUNDLED).expanduser()
    embeddings = _of_live_model(settings) if live else read_embeddings(folder)

    def nearest(row: int) -> str:
        return ", ".join(
            f"{name} {gap:.2f}" for name, gap in embeddings.neighbours(row, NEIGHBOURS)
        )

    write_rows(
        ["embedding", "nearest, by distance"],
        ([name, nearest(row)] for row, name in enumerate(embeddings.names)),
    )
    if file:
        file.write_text(plot(embeddings), encoding="utf-8")
        note(f"The plot is in {file}.")
