"""The cascade: two taggers find the targets' boundaries, and a classifier judges each target."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from earful.model.folder import ModelConfig
from earful.model.networks.base import IMPOSSIBLE, AspectTargets, Network, from_each_token, members
from earful.types import POLARITIES

POLARITY_UNITS = 200


class Cascade(Network):
    def __init__(self, config: ModelConfig, encoder: nn.Module | None = None) -> None:
        super().__init__(config, encoder)
        self.boundaries = nn.Linear(self.width, 2)
        if self.design.fusion == "cnn":
            self.convolution = nn.Conv1d(2 * self.width, POLARITY_UNITS, 3, padding=1)
        else:
            self.span = nn.Linear(self.width, POLARITY_UNITS)
        if self.design.fusion == "concatenate":
            self.context = nn.Linear(self.width, POLARITY_UNITS, bias=False)
        self.polarity = nn.Linear(POLARITY_UNITS, len(POLARITIES))
        nn.init.constant_(self.boundaries.bias, -3.0)  # few tokens are boundaries

    def classify(self, hidden: Tensor, last: Tensor) -> Tensor:
        """Polarity logits for the span that runs from each token to its entry in `last`."""
        logits: Tensor = self.polarity(functional.relu(self._fuse(hidden, members(last))))
        return logits

    def _fuse(self, hidden: Tensor, inside: Tensor) -> Tensor:
        context = hidden[:, :1]
        if self.design.fusion == "cnn":
            features: Tensor = self.convolution(
                torch.cat([hidden, context.expand_as(hidden)], -1).mT
            ).mT
            return torch.where(inside[..., None], features[:, None], 0.0).amax(2)
        inside = inside.to(hidden.dtype)
        means = inside @ hidden / inside.sum(-1, keepdim=True).clamp(min=1)
        if self.design.fusion == "add":
            return cast(Tensor, self.span(means + context))
        # The sum of two projections is one layer over the span and its context, concatenated.
        return cast(Tensor, self.span(means) + self.context(context))

    def loss(
        self, hidden: Tensor, mask: Tensor, domain: Tensor, can_end: Tensor, wanted: AspectTargets
    ) -> tuple[Tensor, Tensor]:
        # Sums, not means: a span must weigh the same among short texts as among long ones.
        finding = functional.binary_cross_entropy_with_logits(
            self.boundaries(hidden).float(),
            wanted.boundaries,
            weight=torch.stack([wanted.can_start, can_end], -1).float(),
            reduction="none",
        )
        judged = self.classify(hidden, wanted.last).float().log_softmax(-1)
        judging = -(judged * wanted.polarities).sum(-1) * wanted.boundaries[..., 0]
        return finding.sum((1, 2)), (judging * wanted.can_start).sum(1)

    def aspects(
        self, hidden: Tensor, mask: Tensor, domain: Tensor, can_end: Tensor
    ) -> tuple[Tensor, ...]:
        boundaries = self.boundaries(hidden).float()
        start, end = boundaries.unbind(-1)
        end = torch.where(can_end, end, IMPOSSIBLE)
        # The log chance that a token is an end and that none lies between the start and it.
        passed = -functional.softplus(end)
        before = passed.cumsum(1) - passed
        nearest = (end + passed + before)[:, None] - before[..., None]
        pairing, last = torch.where(from_each_token(hidden), nearest, 2 * IMPOSSIBLE).max(-1)
        polarities = self.classify(hidden, last).float()
        chance, polarity = polarities.softmax(-1).max(-1)
        return start.sigmoid() * pairing.exp() * chance, last, polarity, boundaries, polarities
