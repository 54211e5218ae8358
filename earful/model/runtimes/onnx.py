"""Runs a model's int8 graph on the CPU, without torch."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from earful.model.cores import usable_cores
from earful.model.folder import GRAPH, ModelConfig, damaged
from earful.model.tokens import Array, Inputs, like_lengths

# ONNX Runtime reports usage to its maker unless this is set before it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

# Larger batches outgrow a core's cache, and smaller ones read the weights more often.
BATCH_TOKENS = 320


def _has_vnni() -> bool:
    facts = Path("/proc/cpuinfo")
    return facts.exists() and b"_vnni" in facts.read_bytes()


class OnnxRuntime:
    device = "cpu"

    def __init__(self, folder: Path, config: ModelConfig) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a batch per core beats all cores on one batch
        options.enable_mem_pattern = False  # it keeps a plan for every shape it has seen
        options.log_severity_level = 4
        if config.weight_bits == 8 and not _has_vnni():
            # x86 then overflows on signed weights. Unsigned ones are exact, but much slower.
            options.add_session_config_entry("session.x64quantprecision", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                folder / GRAPH,
                options,
                providers=["CPUExecutionProvider"],
                # The fused operator takes eight times as long as the two that it replaces.
                disabled_optimizers=["SkipLayerNormFusion"],
            )
        except Exception as error:  # its error classes share no base
            raise damaged(folder, error) from None

    @property
    def streams(self) -> int:
        return usable_cores()

    def batches(self, lengths: Array) -> Iterator[Array]:
        return like_lengths(lengths, BATCH_TOKENS)

    def run(self, batch: Inputs) -> Sequence[Array]:
        outputs: Sequence[Array] = self._session.run(None, batch._asdict())
        return outputs
