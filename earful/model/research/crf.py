"""A linear-chain CRF.

`emissions` scores each tag at each cell. `transitions` holds, for each row, the score of going from
one tag to the next. Cells outside `mask` follow those inside it, and take no part.
"""

import torch
from torch import Tensor


def _forward(emissions: Tensor, transitions: Tensor, mask: Tensor) -> Tensor:
    totals = [emissions[:, 0]]
    for at in range(1, mask.shape[1]):
        step = (totals[-1][..., None] + transitions).logsumexp(1) + emissions[:, at]
        totals.append(torch.where(mask[:, at, None], step, totals[-1]))
    return torch.stack(totals, 1)


def log_likelihood(emissions: Tensor, transitions: Tensor, mask: Tensor, tags: Tensor) -> Tensor:
    row = torch.arange(len(tags), device=tags.device)[:, None]
    emitted = emissions.take_along_dim(tags[..., None], -1)[..., 0] * mask
    moved = transitions[row, tags[:, :-1], tags[:, 1:]] * mask[:, 1:]
    everything = _forward(emissions, transitions, mask)[:, -1].logsumexp(-1)
    return emitted.sum(1) + moved.sum(1) - everything


def marginals(emissions: Tensor, transitions: Tensor, mask: Tensor) -> Tensor:
    """The chance of each tag at each cell."""
    ahead = [torch.zeros_like(emissions[:, 0])]
    for at in range(mask.shape[1] - 1, 0, -1):
        step = (transitions + (emissions[:, at] + ahead[-1])[:, None]).logsumexp(2)
        ahead.append(torch.where(mask[:, at, None], step, ahead[-1]))
    return (_forward(emissions, transitions, mask) + torch.stack(ahead[::-1], 1)).softmax(-1)


def viterbi(emissions: Tensor, transitions: Tensor, mask: Tensor) -> Tensor:
    """The likeliest tags of each row."""
    best, trail = emissions[:, 0], []
    unmoved = torch.arange(emissions.shape[2], device=emissions.device)
    for at in range(1, mask.shape[1]):
        step, before = (best[..., None] + transitions).max(1)
        best = torch.where(mask[:, at, None], step + emissions[:, at], best)
        trail.append(torch.where(mask[:, at, None], before, unmoved))
    tags = [best.argmax(1, keepdim=True)]
    for before in reversed(trail):
        tags.append(before.gather(1, tags[-1]))
    return torch.cat(tags[::-1], 1)
