"""Turns a trained network into one with int8 layers, scaled to fit sample inputs."""

import copy
from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from earful.model.int8 import Int8Embedding, Int8Linear
from earful.model.networks.reader import Network
from earful.model.tokens import Batch

# Candidate bounds for a layer's inputs, as shares of the largest value seen.
CLIPS = (1.0, 0.85, 0.7, 0.6, 0.5, 0.4, 0.3)


def _layer_inputs(network: Network, batches: Sequence[Batch]) -> dict[str, list[Tensor]]:
    seen: dict[str, list[Tensor]] = defaultdict(list)
    real = torch.empty(0)
    hooks = [
        layer.register_forward_pre_hook(
            lambda _, inputs, name=name: seen[name].append(inputs[0][real].half())
        )
        for name, layer in network.encoder.named_modules(prefix="encoder")
        if isinstance(layer, nn.Linear)
    ]
    for batch in batches:
        ids, real, domain, _ = map(torch.from_numpy, batch)
        network.encode(ids, real, domain)
    for hook in hooks:
        hook.remove()
    return seen


def _fit(layer: nn.Linear, inputs: Tensor) -> Int8Linear:
    # A few channels are many times larger than the rest. Half of that gap moves into the weights.
    peaks = inputs.abs().amax(0)
    smoothing = (peaks.median() / peaks.clamp(min=peaks.median())).sqrt()
    inputs = inputs * smoothing
    low, high = inputs.min().item(), inputs.max().item()
    peak = max(-low, high)

    def bounds(share: float) -> tuple[float, float]:
        return max(low, -share * peak), min(high, share * peak)

    def error(share: float) -> float:
        bottom, top = bounds(share)
        step = max(top - bottom, 1e-6) / 255
        return ((inputs.clamp(bottom, top) / step).round() * step - inputs).square().sum().item()

    return Int8Linear(layer, smoothing, *bounds(min(CLIPS, key=error)))


@torch.no_grad()
def quantize(network: Network, batches: Sequence[Batch]) -> Network:
    network = copy.deepcopy(network).cpu().eval()
    for name, inputs in _layer_inputs(network, batches).items():
        layer = network.get_submodule(name)
        assert isinstance(layer, nn.Linear)
        network.set_submodule(name, _fit(layer, torch.cat(inputs).float()))
    words = network.encoder.get_input_embeddings()
    assert isinstance(words, nn.Embedding)
    network.encoder.set_input_embeddings(Int8Embedding(words))
    return network
