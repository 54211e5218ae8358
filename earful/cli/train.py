from pathlib import Path

import click

from earful.cli.common.tables import write_rows
from earful.cli.common.terminal import note
from earful.model.analyzer import require_torch
from earful.model.training.recipe import read_recipe


@click.command("train")
@click.argument("recipe_file", metavar="RECIPE", type=click.Path(path_type=Path))
def command(recipe_file: Path) -> None:
    """Train a model from a TOML recipe. Run it again to resume."""
    recipe = read_recipe(recipe_file)
    require_torch("Training")
    from earful.model.training.run import train

    if scores := train(recipe):
        write_rows(
            ["file", "domain", "precision", "recall", "f1"],
            ([split.path, split.domain, s.precision, s.recall, s.f1] for split, s in scores),
        )
    note(f"The model is in {recipe.output}.")
