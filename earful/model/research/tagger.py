"""Unified tagging: each token's one tag gives its place in a span and that span's polarity."""

import torch
from torch import Tensor, nn

from earful.model.folder import ModelConfig
from earful.model.networks.base import AspectTargets, Network, members
from earful.model.research import crf
from earful.types import POLARITIES

# A tag is `place * KINDS + polarity`. The last one is outside every span.
BEGIN, INSIDE, END, SINGLE = range(4)
KINDS = len(POLARITIES)
OUTSIDE = 4 * KINDS


def tags_of(opens: Tensor, last: Tensor, polarity: Tensor) -> Tensor:
    """The tags of the spans that start where `opens` is set."""
    covered, first = (members(last) & opens[..., None]).max(1)
    column = torch.arange(last.shape[1], device=last.device)
    closes = last.gather(1, first) == column
    place = torch.where(
        first == column, torch.where(closes, SINGLE, BEGIN), torch.where(closes, END, INSIDE)
    )
    return torch.where(covered, place * KINDS + polarity.gather(1, first), OUTSIDE)


def spans_of(tags: Tensor) -> tuple[Tensor, Tensor]:
    """Where a well-formed span starts, and its last token. Mixed polarities make no span."""
    place, polarity = tags // KINDS, tags % KINDS
    column = torch.arange(tags.shape[1], device=tags.device)
    carries_on = tags[:, None] == (INSIDE * KINDS + polarity)[..., None]
    stop = ((column > column[:, None]) & ~carries_on).max(-1).indices
    closed = (place == BEGIN) & (stop > column) & (tags.gather(1, stop) == END * KINDS + polarity)
    return closed | (place == SINGLE), torch.where(closed, stop, column)


class Tagger(Network):
    def __init__(self, config: ModelConfig, encoder: nn.Module | None = None) -> None:
        super().__init__(config, encoder)
        self.tags = nn.Linear(self.width, OUTSIDE + 1)
        nn.init.constant_(self.tags.bias[:OUTSIDE], -3.0)  # most tokens are outside
        # Each domain's own. Left at zero, they make the CRF a softmax over each token.
        self.transitions = nn.Parameter(
            torch.zeros(self.domains.num_embeddings, OUTSIDE + 1, OUTSIDE + 1),
            requires_grad=config.design.head == "crf",
        )

    def _chain(self, hidden: Tensor, mask: Tensor, domain: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self.tags(hidden).float(), self.transitions[domain], mask

    def loss(
        self, hidden: Tensor, mask: Tensor, domain: Tensor, can_end: Tensor, wanted: AspectTargets
    ) -> tuple[Tensor, Tensor]:
        tags = tags_of(wanted.boundaries[..., 0] >= 0.5, wanted.last, wanted.polarities.argmax(-1))
        surprise = -crf.log_likelihood(*self._chain(hidden, mask, domain), tags)
        return surprise, torch.zeros_like(surprise)

    def aspects(
        self, hidden: Tensor, mask: Tensor, domain: Tensor, can_end: Tensor
    ) -> tuple[Tensor, ...]:
        chain = self._chain(hidden, mask, domain)
        tags, chances = crf.viterbi(*chain), crf.marginals(*chain)
        opens, last = spans_of(tags)
        # A span is as sure as its least sure tag.
        sure = chances.take_along_dim(tags[..., None], -1).mT
        score = torch.where(members(last), sure, 1.0).amin(-1) * (opens & can_end.gather(1, last))

        by_place = chances[..., :OUTSIDE].unflatten(-1, (4, KINDS))
        starts = by_place[..., BEGIN, :] + by_place[..., SINGLE, :]
        ends = by_place[..., END, :] + by_place[..., SINGLE, :]
        boundaries = torch.stack([starts.sum(-1), ends.sum(-1)], -1).logit(1e-6)
        return score, last, tags % KINDS, boundaries, starts.clamp(min=1e-12).log()
