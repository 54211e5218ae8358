"""What a run's texts teach about points: their labels, a teacher's, or the model's own."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earful.errors import EarfulError
from earful.model.analyzer import Analyzer
from earful.model.folder import BUNDLED
from earful.model.labels.points import LEAVING, VAGUE, LabelledPoint, PointLabel, read_points
from earful.model.networks.point_head import LITERAL_SHARE, PointHead
from earful.model.tokens import Array
from earful.model.training.datasets import TEACHER_CHUNK, Dataset
from earful.model.training.recipe import Recipe
from earful.model.training.sentence_vectors import sentence_vectors, unit
from earful.model.training.soft_labels import SoftLabel, SoftPoint, mark_points, stored
from earful.types import KINDS

CLAUSE = re.compile(r"\w[^.!?,;\n]{8,}")
# Of a text without labelled points, so many clauses teach their literal vectors.
MOST_CLAUSES = 2


def label_points(recipe: Recipe, datasets: Sequence[Dataset], head: PointHead, work: Path) -> None:
    """Fills in the points of every soft label."""
    if recipe.gist_encoder:
        _from_labels(recipe.gist_encoder, datasets, head, work)
        return
    start = Analyzer(recipe.start or BUNDLED, recipe.device)
    for data, labels, _ in datasets:
        unmarked = [label for label in labels if not label.tagged]
        for low in range(0, len(unmarked), TEACHER_CHUNK):
            _rehearse(start, unmarked[low : low + TEACHER_CHUNK], data.domain)


def _rehearse(start: Analyzer, labels: list[SoftLabel], domain: str) -> None:
    """The starting model's own points, which hold them in place while the encoder moves."""
    row = start.config.row(domain) if domain in start.domains else 0
    tokens = start.tokenize([label.text for label in labels], np.full(len(labels), row))
    mark_points(labels, tokens, start.run(tokens))


def _from_labels(encoder: str, datasets: Sequence[Dataset], head: PointHead, work: Path) -> None:
    stated: dict[str, PointLabel] = {}
    for path in dict.fromkeys(dataset.data.path for dataset in datasets):
        stated |= read_points(Path(path))
    untaught = [
        (data, label)
        for data, labels, _ in datasets
        for label in labels
        if label.text in stated or not label.tagged
    ]
    labelled: list[tuple[SoftPoint, str, LabelledPoint]] = []
    for data, label in untaught:
        if known := stated.get(label.text):
            label.tagged, label.points = [(0, len(label.text))] * data.point_spans, []
            for point in known.points or []:
                label.points.append(SoftPoint(point.start, point.end, _traits(point)))
                if point.gist not in (VAGUE, LEAVING):
                    labelled.append((label.points[-1], known.product, point))
        else:
            clauses = sorted(CLAUSE.finditer(label.text), key=lambda clause: -len(clause[0]))
            label.points = [SoftPoint(*clause.span()) for clause in clauses[:MOST_CLAUSES]]
    if not labelled:
        raise EarfulError("`gist_encoder` is set, but no training file has `points` with gists.")

    marks = [mark for _, label in untaught for mark in label.points]
    quotes = [label.text[m.start : m.end] for _, label in untaught for m in label.points]
    names = [name for _, _, point in labelled for name in (point.gist, point.theme) if name]
    vectors = sentence_vectors(encoder, [*quotes, *names], work / "vectors.npy")
    literals = np.stack([vectors[quote] for quote in quotes])
    gists = _gist_targets([(product, point) for _, product, point in labelled], vectors)
    centre, axes = head.centre.numpy(), head.axes.numpy()
    if not axes.any():
        _fit_space(np.vstack([gists, literals]), centre, axes)
    for mark, literal in zip(marks, unit((literals - centre) @ axes), strict=True):
        mark.literal = stored(literal)
    for (mark, _, _), gist in zip(labelled, unit((gists - centre) @ axes), strict=True):
        mark.vector = stored(gist + LITERAL_SHARE * np.frombuffer(mark.literal or b"", np.float16))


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
