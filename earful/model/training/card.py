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


def _origin(recipe: Recipe) -> str:
    origins = [recipe.encoder, recipe.vectors and Path(recipe.vectors).name]
    if not recipe.is_fresh:
        origins.append(f"earful model {read_config(Path(recipe.start or BUNDLED)).version}")
    return " and ".join(filter(None, origins))


def _parts(config: ModelConfig) -> str:
    design, layers = config.design, config.encoder.get("num_hidden_layers")
    head = "a cascade" if design.head == "cascade" else f"a {design.head} tagger"
    encoder = f"{layers} transformer layers" if layers else "word vectors"
    return f"{head} on {encoder}" + (" and a BiLSTM" if design.lstm_layers else "")


def write_up(
    recipe: Recipe,
    config: ModelConfig,
    sizes: Sequence[int],
    scores: Sequence[tuple[Split, Scores]],
) -> str:
    data = _table(
        ["file", "domain", "texts", "labels", "credit", "licence"],
        (
            [
                _name(data),
                f"source {data.source}" if data.source else data.domain,
                size,
                "remixed, " * bool(data.remixed)
                + ("model-labelled by a teacher" if data.teacher else "its own"),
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
        f"Aspect sentiment in English: {_parts(config)}, with "
        f"{'int8' if recipe.int8 else 'float32'} weights, started from {_origin(recipe)}. "
        f"Domains: {', '.join(config.domains)}.",
        recipe.notes.strip(),
        "## Scores",
        "Micro-averaged over exact spans with their polarity, from the weights as stored. Polarity "
        "accuracy is among the spans found exactly. The threshold and the calibration were chosen "
        f"on the dev files.\n\n{results}"
        if scores
        else "The recipe has no dev or test file.",
        "## Training data",
        data,
    ]
    return "\n\n".join(filter(None, sections)) + "\n"
