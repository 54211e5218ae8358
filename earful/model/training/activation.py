"""Fits a SiLU to GELU, channel by channel, since the CPU runs it in a third of the time.

The usual SiLU(1.702 x) / 1.702 is not close enough: it lowers every span's score by a seventh.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

USUAL_SLOPE = 1.702
BINS, BINS_A_UNIT = 256, 8
# Each channel also sees this much of the whole layer's inputs, for what its own sample lacks.
POOLED = 0.02
STEPS, DAMPING = 4, 1e-5


class FittedSilu(NamedTuple):
    """gain · SiLU(slope · x + shift). It is off by a constant, for the next bias to take up."""

    slope: Tensor
    shift: Tensor
    gain: Tensor

    def __call__(self, inputs: Tensor) -> Tensor:
        return torch.nn.functional.silu(inputs * self.slope + self.shift, True).mul_(self.gain)


def _histograms(inputs: Tensor) -> tuple[Tensor, Tensor]:
    """For each channel and bin, the mean of its inputs and their share."""
    bins = (inputs * BINS_A_UNIT + BINS / 2).clamp_(0, BINS - 1).long()
    counts, sums = (
        inputs.new_zeros(BINS, inputs.shape[1]).scatter_add_(0, bins, values).T.double()
        for values in (torch.ones_like(inputs), inputs)
    )
    counts, sums = (part + POOLED * part.mean(0) for part in (counts, sums))
    return sums / counts.clamp(min=1e-12), counts / len(inputs)


def fit_silu(activation: Callable[[Tensor], Tensor], inputs: Tensor) -> FittedSilu:
    """Least squares over the rows of `inputs`, by a few steps of Gauss-Newton."""
    x, share = _histograms(inputs)
    wanted = activation(x)
    usual = x.new_tensor([USUAL_SLOPE, 0, 1 / USUAL_SLOPE, 0])
    best = usual.repeat(len(x), 1)

    def miss(fit: Tensor) -> Tensor:
        slope, shift, gain, constant = fit.T[..., None]
        return wanted.sub(FittedSilu(slope, shift, gain)(x)).sub(constant)

    for _ in range(STEPS):
        slope, shift, gain, _constant = best.T[..., None]
        inner = slope * x + shift
        gate = inner.sigmoid()
        rise = gain * gate * (1 + inner * (1 - gate))
        effects = torch.stack([rise * x, rise, inner * gate, torch.ones_like(x)], 1)
        weighted = effects * share[:, None]
        normal = weighted @ effects.mT + DAMPING * torch.eye(len(usual))
        tried = best + torch.linalg.solve(normal, weighted @ miss(best)[..., None])[..., 0]
        before, after = ((miss(fit).square() * share).sum(1, True) for fit in (best, tried))
        best = torch.where(after < before, tried, best)
    return FittedSilu(*best.float().T[:3])
