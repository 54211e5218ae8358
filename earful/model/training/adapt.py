"""Teaches a model its users' labels, while it goes on reading other text as it did."""

import math
from collections.abc import Iterable
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec

from earful.model.folder import read_config
from earful.model.training.recipe import Recipe, TrainingSet
from earful.model.training.run import train
from earful.types import DEFAULT_DOMAIN, Device, Label

# A source's labels are read about this many times in all, within these bounds on each.
READINGS = 1600
FEWEST_PASSES, MOST_PASSES = 2, 10
# A wider network needs smaller steps. This is 3e-5 for the bundled model.
RATE_TIMES_WIDTH = 3e-5 * 384
# Longer anchors would cost more than they guard.
ANCHOR_CHARACTERS = 400
# The share of anchors for the built-in domains that no source starts from.
OTHER_DOMAINS = 0.2


class SourceLabels(NamedTuple):
    domain: str
    labels: list[Label]


def _written(path: Path, labels: Iterable[Label]) -> str:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(msgspec.json.Encoder().encode_lines(labels))
    return str(path)


def _passes(labels: list[Label]) -> int:
    return min(max(round(READINGS / len(labels)), FEWEST_PASSES), MOST_PASSES)


def _guard(
    start: Path, domains: list[str], used: set[str], texts: list[str], readings: int, folder: Path
) -> list[TrainingSet]:
    """The old model's reading of `texts`, under built-in domains only: it undoes no correction."""
    random, sets = Random(0), []
    used = (used | {DEFAULT_DOMAIN}) & set(domains)
    for number, domain in enumerate(domains):
        share = 1 / len(used) if domain in used else OTHER_DOMAINS / (len(domains) - len(used))
        wanted = math.ceil(share * readings)
        chosen = random.sample(texts, min(wanted, len(texts)))
        path = _written(folder / f"{number}.jsonl", (Label(text, []) for text in chosen))
        repeat = round(wanted / len(chosen))
        sets.append(
            TrainingSet(
                path,
                domain,
                repeat=repeat,
                teacher=str(start),
                credit="Stored comments; the demo's",
            )
        )
    return sets


def adaptation(
    start: Path, sources: dict[str, SourceLabels], anchors: list[str], output: Path, work: Path
) -> Recipe:
    """The recipe, with the files that it names written into `work`."""
    sets, readings = [], 0
    for number, (source, (domain, labels)) in enumerate(sources.items()):
        if labels:
            path = _written(work / "labels" / f"{number}.jsonl", labels)
            sets.append(TrainingSet(path, domain, source, _passes(labels), credit="Your labels"))
            readings += _passes(labels) * len(labels)
    # A labelled text, read both ways, shows the model that only the embedding tells them apart.
    labelled = [label.text for _, labels in sources.values() for label in labels]
    texts = list(dict.fromkeys(text[:ANCHOR_CHARACTERS] for text in (*labelled, *anchors)))
    config, used = read_config(start), {data.domain for data in sets}
    sets += _guard(start, config.domains, used, texts, readings, work / "anchors")
    return Recipe(
        str(output),
        sets,
        start=str(start),
        reading_window=config.window,
        epochs=1,
        notes="Made by retraining. `earful models runs` has its scores at the gate.",
        batch_size=16,
        learning_rate=RATE_TIMES_WIDTH / config.encoder["hidden_size"],
        dropout=0,
        averaged=0.2,
        embedding_learning_rate=5e-3,
    )


def adapt(
    start: Path,
    sources: dict[str, SourceLabels],
    anchors: list[str],
    output: Path,
    device: Device = "auto",
) -> None:
    """Writes a model that has an embedding for each source, whole or not at all."""
    with TemporaryDirectory(dir=output.parent) as work:
        recipe = adaptation(start, sources, anchors, output, Path(work))
        train(msgspec.structs.replace(recipe, device=device))
