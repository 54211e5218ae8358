"""Runs the network on torch: on a GPU, or for a model that has no CPU graph."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from earful.errors import EarfulError
from earful.model.folder import WEIGHTS, ModelConfig, damaged
from earful.model.int8 import dequantize
from earful.model.networks import build_network
from earful.model.networks.reader import Network
from earful.model.tokens import Array, Batch


def pick_device(name: str) -> torch.device:
    available = torch.cuda.is_available()
    if name == "cuda" and not available:
        raise EarfulError("Device 'cuda' was asked for, but torch finds no CUDA GPU.")
    return torch.device("cuda" if available and name != "cpu" else "cpu")


def autocast(device: torch.device) -> torch.autocast:
    """Half precision where the hardware has it: emulated, it is slower than full precision."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)


def read_network(folder: Path, config: ModelConfig) -> Network:
    """The folder's network in full precision, whether it is stored so or as int8."""
    network = build_network(config)
    try:
        network.load_state_dict(dequantize(load_file(folder / WEIGHTS)))
    except (SafetensorError, RuntimeError) as error:
        raise damaged(folder, error) from None
    return network.eval()


class TorchRuntime:
    streams = 1

    def __init__(self, folder: Path, config: ModelConfig, device: str) -> None:
        self._device = pick_device(device)
        self.device = self._device.type
        self.batch_tokens = 32_768 if self.device == "cuda" else 1024
        self._network = read_network(folder, config).to(self._device)

    def run(self, batch: Batch) -> Sequence[Array]:
        with torch.inference_mode(), autocast(self._device):
            outputs = self._network(*(torch.from_numpy(array).to(self._device) for array in batch))
        return [output.cpu().numpy() for output in outputs]
