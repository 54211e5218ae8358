"""What a run's texts teach about points: their labels, or else what the model knew before."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earful.model.analyzer import Analyzer
from earful.model.folder import BUNDLED
from earful.model.labels.points import LEAVING, VAGUE, LabelledPoint, PointLabel, read_points
from earful.model.networks.point_head import LITERAL_SHARE, PointHead
from earful.model.points import FLAGS, KIND, VECTOR, point_spans, softmax, span_means, token_features
from earful.model.tokens import Array
from earful.model.training.datasets import TEACHER_CHUNK, Course
from earful.model.training.lessons import Lesson, Mark
from earful.model.training.recipe import Recipe
from earful.model.training.sentence_vectors import sentence_vectors, unit
from earful.types import KINDS

CLAUSE = re.compile(r"\w[^.!?,;\n]{8,}")
# Of a text without labelled points, so many clauses teach their literal vectors.
MOST_CLAUSES = 2


def mark_points(recipe: Recipe, courses: Sequence[Course], head: PointHead, work: Path) -> None:
    """Fills in the marks of every lesson."""
    if recipe.gist_encoder:
        _from_labels(recipe.gist_encoder, courses, head, work)
        return
    start = Analyzer(recipe.start or BUNDLED, recipe.device)
    for data, lessons, _ in courses:
        for low in range(0, len(lessons), TEACHER_CHUNK):
            _rehearse(start, lessons[low : low + TEACHER_CHUNK], data.domain)


def _stored(vector: Array) -> bytes:
    return vector.astype(np.float16).tobytes()


def _rehearse(start: Analyzer, lessons: list[Lesson], domain: str) -> None:
    """The starting model's own points, which hold them in place while the encoder moves."""
    row = start.config.row(domain) if domain in start.domains else 0
    tokens = start.tokenize([lesson.text for lesson in lessons], np.full(len(lessons), row))
    features = token_features(tokens, start.run(tokens))
    first, stop = point_spans(tokens, features)
    means = span_means(features, first, stop)
    traits = np.hstack([softmax(means[:, KIND]), 1 / (1 + np.exp(-means[:, FLAGS]))])
    for lesson in lessons:
        lesson.tagged = [(0, len(lesson.text))]
    for at, text in enumerate(np.searchsorted(tokens.bounds, first, "right") - 1):
        span = int(tokens.starts[first[at]]), int(tokens.ends[stop[at] - 1])
        lessons[text].marks.append(Mark(*span, traits[at].tolist(), _stored(means[at, VECTOR])))


def _from_labels(encoder: str, courses: Sequence[Course], head: PointHead, work: Path) -> None:
    labels: dict[str, PointLabel] = {}
    for path in dict.fromkeys(course.data.path for course in courses):
        labels |= read_points(Path(path))
    lessons = [lesson for course in courses for lesson in course.lessons]
    labelled: list[tuple[Mark, str, LabelledPoint]] = []
    for lesson in lessons:
        if label := labels.get(lesson.text):
            lesson.tagged = [(0, len(lesson.text))]
            for point in label.points or []:
                lesson.marks.append(Mark(point.start, point.end, _traits(point)))
                if point.gist not in (VAGUE, LEAVING):
                    labelled.append((lesson.marks[-1], label.product, point))
        else:
            clauses = sorted(CLAUSE.finditer(lesson.text), key=lambda clause: -len(clause[0]))
            lesson.marks = [Mark(*clause.span()) for clause in clauses[:MOST_CLAUSES]]

    marks = [mark for lesson in lessons for mark in lesson.marks]
    quotes = [lesson.text[m.start : m.end] for lesson in lessons for m in lesson.marks]
    names = [name for _, _, point in labelled for name in (point.gist, point.theme) if name]
    vectors = sentence_vectors(encoder, [*quotes, *names], work / "vectors.npy")
    literals = np.stack([vectors[quote] for quote in quotes])
    gists = _gist_targets([(product, point) for _, product, point in labelled], vectors)
    centre, axes = head.centre.numpy(), head.axes.numpy()
    if not axes.any():
        _fit_space(np.vstack([gists, literals]), centre, axes)
    for mark, literal in zip(marks, unit((literals - centre) @ axes), strict=True):
        mark.literal = _stored(literal)
    for (mark, _, _), gist in zip(labelled, unit((gists - centre) @ axes), strict=True):
        mark.vector = _stored(gist + LITERAL_SHARE * np.frombuffer(mark.literal or b"", np.float16))


def _traits(point: LabelledPoint) -> list[float]:
    flags = point.gist == VAGUE, point.gist == LEAVING
    return list(map(float, (*(point.kind == kind for kind in KINDS), *flags)))


def _gist_targets(points: list[tuple[str, LabelledPoint]], vectors: dict[str, Array]) -> Array:
    """Each point's gist, moved half way to its theme, so that a theme's points lie together."""
    targets = np.stack([vectors[point.gist] for _, point in points])
    themes = defaultdict(list)
    for row, (product, point) in enumerate(points):
        if point.theme:
            themes[product, point.theme].append(row)
    for (_, name), rows in themes.items():
        targets[rows] += unit(unit(targets[rows].mean(0)) + vectors[name])
    return unit(targets)


def _fit_space(vectors: Array, centre: Array, axes: Array) -> None:
    """Sets both in place, to the mean and the first principal components."""
    centre[:] = vectors.mean(0)
    _, components = np.linalg.eigh(np.cov(vectors.T))
    axes[:] = components[:, ::-1][:, : axes.shape[1]]
