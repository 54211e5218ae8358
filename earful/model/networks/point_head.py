"""The head that marks points: their spans, kinds, flags and vectors."""

import hashlib
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from earful.model.points import FLAGS, KIND, TAGS, VECTOR
from earful.types import KINDS, VECTOR_WIDTH

UNITS = 256
# The width of the sentence encoder whose vectors are projected into the model's space.
GIST_WIDTH = 384
# A vector is the point's gist plus this much of its literal words. The words tell apart the
# things that training never saw.
LITERAL_SHARE = 0.4
TAG_WEIGHT, TRAIT_WEIGHT, DISTANCE_WEIGHT, NEIGHBOUR_WEIGHT = 0.3, 0.7, 3.0, 1.0
NEIGHBOUR_TEMPERATURE = 0.08


class PointTargets(NamedTuple):
    """What a batch should give. A tag of -1, or a row of zeros, is not known."""

    tags: Tensor
    # For each marked span, its share in each cell of the batch.
    members: Tensor
    traits: Tensor
    vectors: Tensor
    literals: Tensor
    # Vectors of other points, to which a span should be as near as its target is.
    neighbours: Tensor


class PointHead(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.token = nn.Linear(width, UNITS)
        self.context = nn.Linear(width, UNITS, bias=False)
        self.features = nn.Linear(width + UNITS, VECTOR.stop + VECTOR_WIDTH)
        nn.init.normal_(self.features.weight, std=1e-3)
        nn.init.zeros_(self.features.bias)
        # From the sentence encoder's vectors to ours. Keeping it keeps the space in later runs.
        self.centre = nn.Buffer(torch.zeros(GIST_WIDTH))
        self.axes = nn.Buffer(torch.zeros(GIST_WIDTH, VECTOR_WIDTH))

    @property
    def space(self) -> str:
        return hashlib.sha256(self.axes.cpu().numpy().tobytes()).hexdigest()[:12]

    def forward(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Each token's features, and the literal part of its vector."""
        inner = functional.relu(self.token(hidden) + self.context(hidden[:, :1]))
        outputs = self.features(torch.cat([hidden, inner], -1)).float()
        rest, gist, literal = outputs.split([VECTOR.start, VECTOR_WIDTH, VECTOR_WIDTH], -1)
        return torch.cat([rest, gist + LITERAL_SHARE * literal], -1), literal

    def loss(self, hidden: Tensor, wanted: PointTargets) -> Tensor:
        """Summed over the batch."""
        features, literal = (part.flatten(0, 1) for part in self(hidden))
        tagging = functional.cross_entropy(
            features[:, TAGS], wanted.tags.flatten(), ignore_index=-1, reduction="sum"
        )
        spans = wanted.members @ features
        kinds, flags = wanted.traits.split([len(KINDS), 2], -1)
        judging = -(kinds * spans[:, KIND].log_softmax(-1)).sum()
        judging += functional.binary_cross_entropy_with_logits(
            spans[:, FLAGS], flags, kinds.sum(-1, keepdim=True), reduction="sum"
        )
        distance = _distance(spans[:, VECTOR], wanted.vectors)
        distance += _distance(wanted.members @ literal, wanted.literals)
        known = wanted.vectors.any(-1)
        ours, theirs = (
            (functional.normalize(vectors[known]) @ wanted.neighbours.T / NEIGHBOUR_TEMPERATURE)
            for vectors in (spans[:, VECTOR], wanted.vectors)
        )
        ranking = functional.kl_div(ours.log_softmax(-1), theirs.softmax(-1), reduction="sum")
        total: Tensor = (
            TAG_WEIGHT * tagging
            + TRAIT_WEIGHT * judging
            + DISTANCE_WEIGHT * distance
            + NEIGHBOUR_WEIGHT * ranking
        )
        return total


def _distance(found: Tensor, wanted: Tensor) -> Tensor:
    return (found - wanted)[wanted.any(-1)].square().sum()
