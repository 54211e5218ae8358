"""Chooses a model's threshold and calibration on dev labels."""

import numpy as np
import torch
from msgspec.structs import replace
from torch.nn.functional import binary_cross_entropy_with_logits

from earful.model.analyzer import Analyzer
from earful.model.decoding import logit
from earful.model.metrics import judge
from earful.model.tokens import Array
from earful.types import Label

# Coarse on purpose: a finer grid would follow the noise of a small dev set.
THRESHOLDS = (0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6)
LEAST_ASPECTS = 100


def _calibration(scores: Array, right: Array) -> tuple[float, float]:
    odds, target = torch.from_numpy(logit(scores)), torch.from_numpy(right).double()
    identity = torch.tensor([1.0, 0.0], dtype=torch.float64)
    line = identity.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([line], line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        misfit = binary_cross_entropy_with_logits(line[0] * odds + line[1], target, reduction="sum")
        total = misfit + (line - identity).square().sum()  # keeps it finite when all are right
        total.backward()
        return total

    optimizer.step(loss)
    slope, intercept = line.tolist()
    return round(slope, 4), round(intercept, 4)


def tune(analyzer: Analyzer, labels: list[Label], domains: list[str]) -> None:
    """Sets both in `analyzer.config`, unless the labels are too few to choose by."""
    gold = sum(len(label.aspects) for label in labels)
    if gold < LEAST_ASPECTS:
        return
    analyzer.config = replace(analyzer.config, threshold=THRESHOLDS[0], calibration={})
    predictions = analyzer.analyze([label.text for label in labels], domains)
    scores = np.array([aspect.confidence for aspects in predictions for aspect in aspects])
    right = np.array([both for _, both in judge(labels, predictions)], bool)
    best = max(THRESHOLDS, key=lambda at: right[scores >= at].sum() / ((scores >= at).sum() + gold))
    under = np.repeat(domains, list(map(len, predictions)))
    kept = {domain: (under == domain) & (scores >= best) for domain in dict.fromkeys(domains)}
    # Each domain apart: one line for all would lend one domain's overconfidence to the others.
    calibration = {
        domain: _calibration(scores[rows], right[rows])
        for domain, rows in kept.items()
        if rows.sum() >= LEAST_ASPECTS
    }
    analyzer.config = replace(analyzer.config, threshold=best, calibration=calibration)
