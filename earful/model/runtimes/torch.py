"""Runs the network on torch: as it is written, for a model that has no quicker way."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from earful.errors import EarfulError
from earful.model.cores import usable_cores
from earful.model.folder import WEIGHTS, ModelConfig, damaged
from earful.model.networks.base import Network
from earful.model.networks.build import build_network
from earful.model.networks.int8 import dequantize
from earful.model.tokens import Array, Inputs, like_lengths

log = logging.getLogger(__name__)


def gpu_problem() -> str | None:
    """Why torch cannot use a GPU here, if it cannot."""
    if not torch.cuda.is_available():
        return "torch finds no CUDA GPU"
    # torch calls a GPU available even when its build has no kernels for one so old.
    try:
        torch.ones(1, device="cuda").add_(1).item()
    except RuntimeError as error:
        problem = f"torch cannot run on this GPU: {str(error).splitlines()[0]}"
        log.warning("%s", problem[0].upper() + problem[1:])
        return problem
    return None


def pick_device(name: str) -> torch.device:
    if torch.get_num_threads() > usable_cores():  # torch knows nothing of a container's quota
        torch.set_num_threads(usable_cores())
    if name == "cpu":
        return torch.device("cpu")
    problem = gpu_problem()
    if problem and name == "cuda":
        raise EarfulError(f"Device 'cuda' was asked for, but {problem}.")
    return torch.device("cpu" if problem else "cuda")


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

    def __init__(self, folder: Path, config: ModelConfig, device: torch.device) -> None:
        self._device, self.device = device, device.type
        self.batch_tokens = 16_384 if self.device == "cuda" else 1024
        network = read_network(folder, config)
        try:
            self._network = network.to(device)
        except torch.OutOfMemoryError:
            raise _no_room("the model") from None
        except RuntimeError as error:  # a GPU that is too full even to start on, among others
            raise EarfulError(f"Cannot use the GPU: {str(error).splitlines()[0]}") from None

    def batches(self, lengths: Array) -> Iterator[Array]:
        return like_lengths(lengths, self.batch_tokens)

    def run(self, batch: Inputs) -> Sequence[Array]:
        """Out of memory, it halves this batch and all that follow."""
        rows, size = len(batch.ids), batch.ids.size
        if size <= self.batch_tokens or rows == 1:
            try:
                return self._run(batch)
            except torch.OutOfMemoryError:
                if rows == 1:
                    raise _no_room("a single text") from None
            # Only here has the error let go of the tensors in its frames.
            self._free_memory()
            self.batch_tokens = min(self.batch_tokens, size // 2)
            log.warning("The GPU ran out of memory. Batches now hold %d tokens.", self.batch_tokens)
        halves = [
            self.run(Inputs(*(field[half] for field in batch)))
            for half in (slice(rows // 2), slice(rows // 2, None))
        ]
        return [np.concatenate(parts) for parts in zip(*halves, strict=True)]

    def _run(self, batch: Inputs) -> Sequence[Array]:
        with torch.inference_mode(), autocast(self._device):
            outputs = self._network(*(torch.from_numpy(array).to(self._device) for array in batch))
        return [output.cpu().numpy() for output in outputs]

    def _free_memory(self) -> None:
        torch.cuda.empty_cache()


def _no_room(what: str) -> EarfulError:
    return EarfulError(f"The GPU has no memory left for {what}. Free some, or use device 'cpu'.")
