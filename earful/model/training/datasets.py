"""A recipe's training sets: read, cleared of evaluation texts, and labelled by their teachers."""

import logging
from pathlib import Path

import msgspec
from tqdm import tqdm

from earful.model.analyzer import Analyzer
from earful.model.labels import fingerprint, read_labels, read_texts
from earful.model.training.recipe import Recipe, TrainingSet
from earful.types import Label

log = logging.getLogger(__name__)

TEACHER_CHUNK = 2000


def read_sets(recipe: Recipe, work: Path) -> list[list[Label]]:
    excluded = {line for path in recipe.exclude for line in Path(path).read_text().split()}
    for split in (*recipe.dev, *recipe.test):
        excluded.update(map(fingerprint, read_texts(Path(split.path))))

    sets = []
    for number, data in enumerate(recipe.train):
        path = Path(data.path)
        labels = (
            [Label(text, []) for text in read_texts(path)] if data.teacher else read_labels(path)
        )
        kept = [label for label in labels if fingerprint(label.text) not in excluded]
        if dropped := len(labels) - len(kept):
            log.info("%s: left out %d texts that are kept for evaluation.", path, dropped)
        kept = kept[: data.limit]
        if data.teacher:
            kept = _taught(kept, data, Path(data.teacher), work / f"taught-{number}.json")
        sets.append(kept)
    return sets


def _taught(labels: list[Label], data: TrainingSet, teacher: Path, cache: Path) -> list[Label]:
    if not cache.exists():
        analyzer = Analyzer(teacher)
        taught: list[Label] = []
        for low in tqdm(range(0, len(labels), TEACHER_CHUNK), f"Labelling {data.path}"):
            texts = [label.text for label in labels[low : low + TEACHER_CHUNK]]
            taught += map(Label, texts, analyzer.analyze(texts, data.domain))
        partial = cache.with_suffix(".partial")
        partial.write_bytes(msgspec.json.encode(taught))
        partial.replace(cache)
    return msgspec.json.decode(cache.read_bytes(), type=list[Label])
