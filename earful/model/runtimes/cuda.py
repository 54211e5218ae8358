"""Runs the plain cascade on a GPU: in half precision, as a CUDA graph for each shape of batch.

Every call into torch lets go of Python's lock and must wait to get it back. So a batch makes three:
one copy in, one replay, and one copy out.
"""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from earful.model.folder import ModelConfig
from earful.model.runtimes.torch import TorchRuntime
from earful.model.tokens import Array, Inputs, like_lengths

log = logging.getLogger(__name__)

WIDTH_STEP = 4
FEWEST_ROWS = 16
# Below this many tokens a batch takes as long as an empty one, so padding costs nothing.
SMALL_BATCH = 2048
# The other fused kernels take no mask, or are compiled anew for each shape.
ATTENTION = [SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]

# Graphs share their working memory, and a process may record only one at a time.
_gpu = threading.Lock()

Step = Callable[[], Tensor]


class InHalf(nn.Module):
    """An encoder in half precision. The heads around it stay exact, and cost next to nothing."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder.half()

    def get_input_embeddings(self) -> Any:
        return self.encoder.get_input_embeddings()

    def forward(self, inputs_embeds: Tensor, attention_mask: Tensor) -> tuple[Tensor]:
        read = self.encoder(
            inputs_embeds=inputs_embeds.half(), attention_mask=attention_mask.half()
        )
        return (read[0].float(),)


class _Recorder:
    def __init__(self) -> None:
        self._pool, self._stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()

    def forget(self) -> None:
        """A pool ends with its last graph. The stream stays, since cuBLAS keeps memory for each."""
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, step: Step) -> Step:
        """`step` as a graph. Its result must be read before any other graph is replayed."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            step()  # libraries set themselves up at first use, which cannot be recorded
        graph = torch.cuda.CUDAGraph()
        # By default it would forbid other threads the GPU, and one may be loading the next model.
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            outputs = step()

        def replay() -> Tensor:
            graph.replay()
            return outputs

        return replay


class CudaRuntime(TorchRuntime):
    streams = 2  # one batch is laid out and read while the GPU has the other

    def __init__(self, folder: Path, config: ModelConfig, device: torch.device) -> None:
        super().__init__(folder, config, device)
        self._network.encoder = InHalf(self._network.encoder)
        self._widest = config.window + len(config.markers)
        self._steps: dict[tuple[int, ...], tuple[Tensor, Step]] = {}
        self._record = _Recorder() if device.type == "cuda" else None

    @property
    def graphs(self) -> int:
        return len(self._steps) if self._record else 0

    def batches(self, lengths: Array) -> Iterator[Array]:
        small = len(lengths) * lengths.max(initial=0) <= SMALL_BATCH
        return like_lengths(_round_up(lengths, WIDTH_STEP), self.batch_tokens, 0 if small else 1)

    def shape(self, rows: int, width: int) -> tuple[int, int]:
        """The padded shape. There are four numbers of rows from one power of two to the next."""
        step = max(FEWEST_ROWS, 1 << max(rows.bit_length() - 3, 0))
        return _round_up(rows, step), max(width, min(_round_up(width, WIDTH_STEP), self._widest))

    def _run(self, batch: Inputs) -> Sequence[Array]:
        rows, width = batch.ids.shape
        fields = np.zeros((len(batch), *self.shape(rows, width)), np.int32)
        fields[:, :rows, :width] = np.broadcast_arrays(
            *batch._replace(domain=batch.domain[:, None])
        )
        with _gpu, torch.inference_mode(), sdpa_kernel(ATTENTION):
            inputs, step = self._step(fields.shape)
            inputs.copy_(torch.from_numpy(fields))
            outputs = step().cpu().numpy()[:rows, :width]
        last, polarity = outputs[..., 1].astype(np.int64), outputs[..., 2].astype(np.int64)
        aspects = outputs[..., 0], last, polarity, outputs[..., 3:5], outputs[..., 5:8]
        return (*aspects, outputs[..., 8:]) if self._network.points else aspects

    def _step(self, shape: tuple[int, ...]) -> tuple[Tensor, Step]:
        if shape not in self._steps:
            inputs = torch.zeros(shape, dtype=torch.int32, device=self._device)
            step: Step = partial(_forward, self._network, inputs)
            try:
                step = self._record(step) if self._record else step
            except RuntimeError as error:
                # At once: a failed recording may take along memory that the graphs share.
                self._forget_graphs()
                if isinstance(error, torch.OutOfMemoryError):
                    raise
                reason = str(error).partition("\n")[0]
                log.warning("Going on without CUDA graphs, which is slower: %s", reason)
                self._record = None
            self._steps[shape] = inputs, step
        return self._steps[shape]

    def _forget_graphs(self) -> None:
        self._steps.clear()
        if self._record:
            self._record.forget()

    def _free_memory(self) -> None:
        with _gpu:
            self._forget_graphs()
            super()._free_memory()


def _forward(network: nn.Module, inputs: Tensor) -> Tensor:
    ids, mask, domain, can_end = inputs
    outputs = network(ids, mask.bool(), domain[:, 0], can_end.bool())
    return torch.cat([part.float().reshape(*ids.shape, -1) for part in outputs], -1)


def _round_up(number: Any, step: int) -> Any:
    return -(-number // step) * step
