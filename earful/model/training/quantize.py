"""Turns a trained network into one with int8 layers, scaled to fit sample inputs."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from typing import Final

import torch
from torch import Tensor, nn

from earful.model.networks.base import Network
from earful.model.networks.int8 import Int8Embedding, Int8Linear, Silu, row_scales
from earful.model.tokens import Inputs

# Candidate bounds for a layer's inputs, as shares of the largest value seen.
CLIPS = (1.0, 0.85, 0.7, 0.6, 0.5, 0.4, 0.3)
# An x86 CPU without VNNI adds pairs of products in 16 bits, which full 8-bit weights overflow.
WEIGHT_BITS: Final = 7
DAMPING = 0.02


def _layer_inputs(network: Network, batches: Sequence[Inputs]) -> dict[nn.Module, list[Tensor]]:
    seen: dict[nn.Module, list[Tensor]] = defaultdict(list)
    real = torch.empty(0)
    hooks = [
        layer.register_forward_pre_hook(
            lambda layer, inputs: seen[layer].append(inputs[0][real].half())
        )
        for layer in network.encoder.modules()
        if isinstance(layer, nn.Linear)
    ]
    for batch in batches:
        ids, real, domain, _ = map(torch.from_numpy, batch)
        network.encode(ids, real, domain)
    for hook in hooks:
        hook.remove()
    return seen


def _rounded(weight: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Rounds one column at a time, and lets the later columns make up for its error.

    This is GPTQ (Frantar et al. 2022). Returns the whole numbers and each row's scale.
    """
    scale, largest = row_scales(weight, WEIGHT_BITS), (1 << WEIGHT_BITS - 1) - 1
    products = inputs.T @ inputs
    products.diagonal().add_(DAMPING * products.diagonal().mean() + 1e-6)
    shares = torch.linalg.cholesky(torch.linalg.inv(products.double()), upper=True).float()
    shares = (shares / shares.diagonal()[:, None]).T.contiguous()
    columns = (weight / scale[:, None]).T.contiguous()
    errors = torch.zeros_like(columns)
    for at, column in enumerate(columns):
        wanted = column - shares[at, :at] @ errors[:at]
        column.copy_(wanted.round().clamp(-largest, largest))
        errors[at] = wanted - column
    return columns.T.to(torch.int8), scale


def _fit(layer: nn.Linear, given: Tensor) -> Int8Linear:
    # A few channels are many times larger than the rest. Half of that gap moves into the weights.
    peaks = given.abs().amax(0)
    smoothing = (peaks.median() / peaks.clamp(min=peaks.median())).sqrt()
    inputs = given * smoothing
    low, high = inputs.min().item(), inputs.max().item()
    peak, rounded = max(-low, high), torch.empty_like(inputs)

    def bounds(share: float) -> tuple[float, float]:
        return max(low, -share * peak), min(high, share * peak)

    def error(share: float) -> float:
        bottom, top = bounds(share)
        step = max(top - bottom, 1e-6) / 255
        torch.clamp(inputs, bottom, top, out=rounded).div_(step).round_().mul_(step)
        return rounded.sub_(inputs).square_().sum().item()

    int8, scale = _rounded(layer.weight / smoothing, inputs)
    return Int8Linear(layer, int8, scale, smoothing, *bounds(min(CLIPS, key=error)))


def _streamline(network: Network) -> None:
    config = network.encoder.config
    if config.model_type not in ("bert", "roberta", "xlm-roberta"):
        return
    for block in network.encoder.encoder.layer:
        # Attention is linear in its values, so they can carry the smoothing of its output.
        value, mixing = block.attention.self.value, block.attention.output.dense
        value.output_gain.copy_(mixing.smoothing)
        mixing.smoothed_already = True
        if config.hidden_act == "silu":
            block.intermediate.intermediate_act_fn = Silu()


@torch.no_grad()
def quantize(network: Network, batches: Sequence[Inputs]) -> Network:
    network = copy.deepcopy(network).cpu().eval()
    seen = _layer_inputs(network, batches)
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.Linear) and layer in seen:
            network.set_submodule(name, _fit(layer, torch.cat(seen[layer]).float()))
    _streamline(network)
    words = network.encoder.get_input_embeddings()
    assert isinstance(words, nn.Embedding)
    network.encoder.set_input_embeddings(Int8Embedding(words))
    return network
