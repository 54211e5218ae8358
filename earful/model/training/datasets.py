"""A recipe's training sets: read, cleared of evaluation texts, and labelled by their teachers."""

import logging
from functools import cache
from itertools import chain
from pathlib import Path
from random import Random
from typing import NamedTuple

import msgspec
from tqdm import tqdm

from earful.model.analyzer import Analyzer
from earful.model.folder import BUNDLED
from earful.model.labels import check_labels, fingerprint, read_labels, read_texts
from earful.model.labels.checks import REPEAT
from earful.model.labels.files import read_stated_domains
from earful.model.training.augment import hardest, remix, targets
from earful.model.training.recipe import Recipe, TrainingSet
from earful.model.training.soft_labels import SoftLabel, from_label, from_teacher
from earful.types import DEFAULT_DOMAIN, Label

log = logging.getLogger(__name__)

TEACHER_CHUNK = 2000


class Dataset(NamedTuple):
    data: TrainingSet
    labels: list[SoftLabel]
    # By text, a further domain under which it is sometimes read.
    narrower: dict[str, str]


def read_datasets(recipe: Recipe, work: Path, space: str | None = None) -> list[Dataset]:
    """A teacher whose vectors are in `space` marks points as well as aspects."""
    excluded = {line for path in recipe.exclude for line in Path(path).read_text().split()}
    for split in (*recipe.dev, *recipe.test):
        excluded.update(map(fingerprint, read_texts(Path(split.path))))

    datasets: list[Dataset] = []
    load = cache(lambda folder: Analyzer(Path(folder)))
    for number, data in enumerate(recipe.train):
        path, saved = Path(data.path), work / f"taught-{number}.json"
        unlabelled = data.teacher and not data.remixed
        labels = [Label(text, []) for text in read_texts(path)] if unlabelled else read_labels(path)
        kept = _fit_to_train_on(labels, excluded, path)[: data.limit]
        if data.sample:
            kept = Random(recipe.seed + number).sample(kept, min(data.sample, len(kept)))
        if data.teacher and not saved.exists():
            texts = [label.text for label in kept]
            if data.remixed:
                mixed = _remixed(kept, data, datasets, Random(recipe.seed + number))
                texts = [text for text in mixed if fingerprint(text) not in excluded]
            if data.hardest:
                texts = hardest(load(recipe.start or BUNDLED), texts, data.domain, data.hardest)
            _teach(load(data.teacher), texts, data, recipe.temperature, space, saved)
        soft_labels = (
            msgspec.json.decode(saved.read_bytes(), type=list[SoftLabel])
            if data.teacher
            else list(map(from_label, kept))
        )
        is_general = data.domain == DEFAULT_DOMAIN and recipe.narrower
        datasets.append(Dataset(data, soft_labels, _narrower(path, recipe) if is_general else {}))
    return datasets


def _fit_to_train_on(labels: list[Label], excluded: set[str], path: Path) -> list[Label]:
    unique, report = check_labels(labels, excluded)
    report.counts.pop(REPEAT, None)  # here a repeat stays, as weight
    for line in report.lines():
        log.info("%s: %s", path, line)
    fit = {label.text for label in unique}
    return [label for label in labels if label.text in fit]


def _remixed(
    labels: list[Label], data: TrainingSet, earlier: list[Dataset], random: Random
) -> list[str]:
    alike = (dataset.labels for dataset in earlier if dataset.data.domain == data.domain)
    return remix(labels, targets(chain.from_iterable(alike)), data.remixed, random)


def _narrower(path: Path, recipe: Recipe) -> dict[str, str]:
    stated = read_stated_domains(path).items()
    return {text: recipe.narrower[domain] for text, domain in stated if domain in recipe.narrower}


def _teach(
    teacher: Analyzer,
    texts: list[str],
    data: TrainingSet,
    temperature: float,
    space: str | None,
    saved: Path,
) -> None:
    soft_labels: list[SoftLabel] = []
    for low in tqdm(range(0, len(texts), TEACHER_CHUNK), f"Labelling {data.path}"):
        soft_labels += from_teacher(
            teacher, texts[low : low + TEACHER_CHUNK], data.domain, temperature, space
        )
    partial = saved.with_suffix(".partial")
    partial.write_bytes(msgspec.json.encode(soft_labels))
    partial.replace(saved)
