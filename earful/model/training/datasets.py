"""A recipe's training sets: read, cleared of evaluation texts, and labelled by their teachers."""

import logging
from pathlib import Path
from typing import NamedTuple

import msgspec
from tqdm import tqdm

from earful.model.analyzer import Analyzer
from earful.model.labels import check_labels, fingerprint, read_labels, read_texts
from earful.model.labels.checks import REPEAT
from earful.model.labels.files import read_stated_domains
from earful.model.training.lessons import Lesson, from_label, from_teacher
from earful.model.training.recipe import Recipe, TrainingSet
from earful.types import DEFAULT_DOMAIN, Label

log = logging.getLogger(__name__)

TEACHER_CHUNK = 2000


class Course(NamedTuple):
    data: TrainingSet
    lessons: list[Lesson]
    # By text, a further domain under which it is sometimes read.
    narrower: dict[str, str]


def read_courses(recipe: Recipe, work: Path) -> list[Course]:
    excluded = {line for path in recipe.exclude for line in Path(path).read_text().split()}
    for split in (*recipe.dev, *recipe.test):
        excluded.update(map(fingerprint, read_texts(Path(split.path))))

    courses = []
    for number, data in enumerate(recipe.train):
        path = Path(data.path)
        labels = (
            [Label(text, []) for text in read_texts(path)] if data.teacher else read_labels(path)
        )
        kept = _fit_to_train_on(labels, excluded, path)[: data.limit]
        if data.teacher:
            texts, cache = [label.text for label in kept], work / f"taught-{number}.json"
            lessons = _taught(texts, data, Path(data.teacher), recipe.temperature, cache)
        else:
            lessons = list(map(from_label, kept))
        is_general = data.domain == DEFAULT_DOMAIN and recipe.narrower
        courses.append(Course(data, lessons, _narrower(path, recipe) if is_general else {}))
    return courses


def _fit_to_train_on(labels: list[Label], excluded: set[str], path: Path) -> list[Label]:
    unique, report = check_labels(labels, excluded)
    report.counts.pop(REPEAT, None)  # here a repeat stays, as weight
    for line in report.lines():
        log.info("%s: %s", path, line)
    fit = {label.text for label in unique}
    return [label for label in labels if label.text in fit]


def _narrower(path: Path, recipe: Recipe) -> dict[str, str]:
    stated = read_stated_domains(path).items()
    return {text: recipe.narrower[domain] for text, domain in stated if domain in recipe.narrower}


def _taught(
    texts: list[str], data: TrainingSet, folder: Path, temperature: float, cache: Path
) -> list[Lesson]:
    if not cache.exists():
        teacher = Analyzer(folder)
        lessons: list[Lesson] = []
        for low in tqdm(range(0, len(texts), TEACHER_CHUNK), f"Labelling {data.path}"):
            chunk = texts[low : low + TEACHER_CHUNK]
            lessons += from_teacher(teacher, chunk, data.domain, temperature)
        partial = cache.with_suffix(".partial")
        partial.write_bytes(msgspec.json.encode(lessons))
        partial.replace(cache)
    return msgspec.json.decode(cache.read_bytes(), type=list[Lesson])
