"""One training run, from a recipe to a model folder."""

import hashlib
import logging
import shutil
from pathlib import Path

import msgspec
import numpy as np
from safetensors.torch import save
from tokenizers import Tokenizer

from earful.errors import EarfulError
from earful.model.analyzer import Analyzer
from earful.model.folder import CARD, TOKENIZER, WEIGHTS, ModelConfig, write_config
from earful.model.labels import read_labels
from earful.model.metrics import Scores, score_predictions
from earful.model.networks.base import Network
from earful.model.runtimes.torch import pick_device
from earful.model.training.card import write_up
from earful.model.training.datasets import read_datasets
from earful.model.training.examples import Examples
from earful.model.training.export import write_graph
from earful.model.training.loop import fit
from earful.model.training.point_labels import label_points
from earful.model.training.quantize import WEIGHT_BITS, quantize
from earful.model.training.recipe import Recipe, Split
from earful.model.training.start import starting_point
from earful.model.training.tuning import tune
from earful.types import DEFAULT_DOMAIN, Label

log = logging.getLogger(__name__)

# Windows whose activations set the int8 scales.
CALIBRATION_WINDOWS = 384

Splits = list[tuple[Split, list[Label]]]


def train(recipe: Recipe) -> list[tuple[Split, Scores]]:
    """Writes `recipe.output` whole or not at all. A run that was stopped carries on."""
    output = Path(recipe.output)
    if output.exists():
        raise EarfulError(f"{output} exists already. Remove it, or change `output` in the recipe.")
    device = pick_device(recipe.device)
    network, tokenizer, config = starting_point(recipe)
    for split in (*recipe.dev, *recipe.test):
        config.domain_index(split.domain)
    dev = [(split, read_labels(Path(split.path))) for split in recipe.dev]
    test = [(split, read_labels(Path(split.path))) for split in recipe.test]

    work = _work_folder(recipe)
    datasets = read_datasets(recipe, work, network.points.space if network.points else None)
    sizes = [len(dataset.labels) for dataset in datasets]
    if network.points:
        label_points(recipe, datasets, network.points, work)
        config.space = network.points.space
    examples = Examples(recipe, datasets, tokenizer, config)
    taught = sum(len(dataset.labels) for dataset in datasets if dataset.data.teacher)
    log.info(
        "Training on %s: %s labels%s.",
        device.type,
        f"{sum(sizes) - taught:,}",
        f", and another model's reading of {taught:,} texts" * bool(taught),
    )
    before = [weight.detach().clone() for weight in network.parameters() if recipe.averaged]
    fit(network.to(device), examples, recipe, work / "checkpoint.pt")
    for weight, first in zip(network.cpu().parameters(), before, strict=False):
        weight.data.lerp_(first, recipe.averaged)
    for name in recipe.copies:
        vectors = network.domains.weight.data
        vectors[config.row(name)] = vectors[config.row(DEFAULT_DOMAIN)]

    draft = work / "model"
    recipe = msgspec.structs.replace(recipe, int8=recipe.int8 and config.is_plain)
    _save(network, tokenizer, config, examples if recipe.int8 else None, draft)
    scores = _finish(draft, recipe, sizes, dev, test)
    draft.rename(output)
    shutil.rmtree(work)
    return scores


def _finish(
    draft: Path, recipe: Recipe, sizes: list[int], dev: Splits, test: Splits
) -> list[tuple[Split, Scores]]:
    """Tunes, scores and describes the weights as they are stored."""
    analyzer = Analyzer(draft, "cpu" if recipe.int8 else recipe.device)
    analyzer.config.window = recipe.reading_window or recipe.window
    tune(
        analyzer,
        [label for _, labels in dev for label in labels],
        [split.domain for split, labels in dev for _ in labels],
    )
    write_config(draft, analyzer.config)
    scores = [
        (split, score_predictions(labels, predictions))
        for split, labels in dev + test
        for predictions in [analyzer.analyze([x.text for x in labels], split.domain, split.source)]
    ]
    card = write_up(recipe, analyzer.config, sizes, scores)
    (draft / CARD).write_text(card, encoding="utf-8")
    return scores


def _work_folder(recipe: Recipe) -> Path:
    """Holds the checkpoint, and remembers which recipe and data it belongs to."""
    digest = hashlib.sha256(
        msgspec.json.encode(msgspec.structs.replace(recipe, device="auto", notes=""))
    )
    for data in recipe.train:
        with Path(data.path).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    work = Path(f"{Path(recipe.output)}.work")
    work.mkdir(parents=True, exist_ok=True)
    mark = work / "recipe.sha256"
    begun = mark.exists() and any(path != mark for path in work.iterdir())
    if begun and mark.read_text() != digest.hexdigest():
        raise EarfulError(
            f"{work} holds an unfinished run of another recipe, or of other data. "
            "Remove it to start afresh."
        )
    mark.write_text(digest.hexdigest())
    return work


def _save(
    network: Network,
    tokenizer: Tokenizer,
    config: ModelConfig,
    calibration: Examples | None,
    folder: Path,
) -> None:
    folder.mkdir(exist_ok=True)
    if calibration:
        log.info("Quantising to int8.")
        rows = np.random.default_rng(0).permutation(len(calibration.tokens.text))
        rows = rows[:CALIBRATION_WINDOWS]
        batches = np.array_split(rows, -(-len(rows) // 16))
        network = quantize(network, [calibration.batch(batch)[0] for batch in batches])
        config.weight_bits = WEIGHT_BITS
    weights = save(network.state_dict())
    (folder / WEIGHTS).write_bytes(weights)
    if calibration:
        write_graph(network, folder)
    tokenizer.save(str(folder / TOKENIZER), pretty=False)
    config.version = hashlib.sha256(weights).hexdigest()[:12]
    write_config(folder, config)
