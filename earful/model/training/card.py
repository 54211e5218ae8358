"""The model card: what a model learned from, and how well it scores."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from earful.model.folder import BUNDLED, ModelConfig, read_config
from earful.model.metrics import Scores
from earful.model.training.recipe import Recipe, Split


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def _name(split: Split) -> str:
    return "/".join(
        Path(split.path).parts[-2:]
    )  # a whole path would give away the trainer's folders


def write_up(
    recipe: Recipe,
    config: ModelConfig,
    sizes: Sequence[int],
    scores: Sequence[tuple[Split, Scores]],
) -> str:
    origin = recipe.encoder or f"earful model {read_config(Path(recipe.start or BUNDLED)).version}"
    data = _table(
        ["file", "domain", "texts", "labels", "credit", "licence"],
        (
            [
                _name(data),
                data.domain,
                size,
                "model-labelled by a teacher" if data.teacher else "its own",
                data.credit,
                data.licence,
            ]
            for data, size in zip(recipe.train, sizes, strict=True)
        ),
    )
    results = _table(
        ["file", "domain", "precision", "recall", "F1", "extraction F1", "polarity accuracy"],
        (
            [
                _name(split),
                split.domain,
                *(
                    f"{figure:.1f}"
                    for figure in (
                        s.precision,
                        s.recall,
                        s.f1,
                        s.extraction.f1,
                        s.polarity_accuracy,
                    )
                ),
            ]
            for split, s in scores
        ),
    )
    sections = [
        f"# earful model {config.version}",
        f"A cascade for aspect sentiment in English, started from {origin}, with "
        f"{config.encoder['num_hidden_layers']} layers and {'int8' if recipe.int8 else 'float32'} "
        f"weights. Domains: {', '.join(config.domains)}.",
        recipe.notes.strip(),
        "## Scores",
        "Micro-averaged over exact spans with their polarity, from the weights as stored. Polarity "
        "accuracy is among the spans found exactly. The threshold and the calibration were chosen "
        f"on the dev files.\n\n{results}"
        if scores
        else "Not measured: the recipe has no dev or test file.",
        "## Training data",
        data,
    ]
    return "\n\n".join(filter(None, sections)) + "\n"
